package app

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
)

// BenchmarkServe measures the whole path, from a Forward socket through the
// synced stream to the detectors. One operation is one line. The senders run in
// the same process, so their work is included.
func BenchmarkServe(b *testing.B) {
	b.Run("1 sender of 2000-line chunks", func(b *testing.B) { benchmarkServe(b, 1, 2000) })
	b.Run("200 senders of 10-line chunks", func(b *testing.B) { benchmarkServe(b, 200, 10) })
}

func benchmarkServe(b *testing.B, senders, chunkLines int) {
	r := start(b, testConfig(b))
	log := logOf((b.N + senders - 1) / senders)
	shippers := make([]*demo.Shipper, senders)
	for i := range shippers {
		source := demo.Source()
		source.Namespace = fmt.Sprint("team-", i)
		shippers[i] = r.dial(source)
	}
	const processed, stored = "loopwatch_records_processed_total", "loopwatch_log_messages_stored_total"
	lines, cpu := float64(senders*len(log)), cpuSeconds(b)
	b.ReportAllocs()
	b.ResetTimer()

	var group errgroup.Group
	for _, shipper := range shippers {
		group.Go(func() error {
			for chunk := range slices.Chunk(log, chunkLines) {
				if err := shipper.Send(chunk); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	r.await("every line", func() bool { return r.metric(processed) >= lines })

	b.StopTimer()
	b.ReportMetric(lines/(cpuSeconds(b)-cpu), "lines/CPU-s")
	b.ReportMetric(lines/r.metric(stored), "lines/sync")
}

// logOf returns a log of the simulated operator that ends before now.
func logOf(lines int) []model.Record {
	const leastLinesPerSecond = 10
	now := time.Now()
	return demo.New(1, now.Add(-time.Duration(lines)*time.Second/leastLinesPerSecond)).Until(now)[:lines]
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
