package engine

import (
	"fmt"
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// busyLog is objects polled every 30 s, with four lines a pass.
func busyLog(objects, passes int) (l log) {
	for i := range objects {
		l = append(l, logtest.Passes(fmt.Sprint("queue-", i), 30*second*time.Duration(i)/time.Duration(objects), 30*second, passes,
			line{Message: "start reconciling"}, child("reconciled Service", "web"), line{Message: "checked the backups"}, line{Message: "update status successfully"})...)
	}
	return l
}

func benchmarkIngest(b *testing.B, batches []model.Batch) {
	set, lines := loadRules(b), 0
	b.ReportAllocs()
	for b.Loop() {
		r := newRig(b, set, DefaultConfig(), 24*hour)
		for i, batch := range batches {
			for _, routed := range source.Route(batch) {
				r.Ingest(routed, r.now)
			}
			if lines += len(batch.Records); i%10 == 0 {
				r.wait(second)
			}
		}
	}
	b.ReportMetric(float64(lines)/b.Elapsed().Seconds(), "lines/s")
}

func BenchmarkIngest(b *testing.B) {
	for _, layout := range logtest.Layouts() {
		b.Run("layout="+layout, func(b *testing.B) { benchmarkIngest(b, chunks(busyLog(1000, 25), layout, 2000)) })
	}
	// No two messages are equal, so none is known from a cache.
	b.Run("layout=prose", func(b *testing.B) {
		var l log
		for i := range 100_000 {
			l = append(l, line{At: time.Duration(i) * 30 * ms, Message: fmt.Sprintf("Finished syncing Queue shop/queue-%d in %dµs", i%1000, i)})
		}
		benchmarkIngest(b, chunks(l, "klog", 2000))
	})
	b.Run("layout=no-operator", func(b *testing.B) {
		var l log
		for i := range 100_000 {
			l = append(l, line{Message: "GET /cart", Fields: []string{"client", "192.0.2.7", "agent", fmt.Sprintf("%0200d", i), "status", "200"}})
		}
		batches := chunks(l, "json", 2000)
		for i := range batches {
			batches[i].Source.Pod = "web-0"
		}
		benchmarkIngest(b, batches)
	})
}

// BenchmarkSnapshot also reports what a tracked object takes, after as many polls as are kept.
func BenchmarkSnapshot(b *testing.B) {
	const objects = 10_000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	r, before := newRig(b, loadRules(b), DefaultConfig(), 24*hour), heap()
	for pass := range 40 {
		var l log
		for i := range objects {
			l = append(l, logtest.Passes(fmt.Sprint("queue-", i), time.Duration(pass)*30*second, 0, 1)...)
		}
		r.send(chunks(l, "json", 2000)...)
	}
	perObject := (heap() - before) / objects
	b.ReportAllocs()
	for b.Loop() {
		if err := r.Snapshot(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(perObject, "heap-B/object")
}
