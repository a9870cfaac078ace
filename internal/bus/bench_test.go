//go:build linux || darwin

package bus

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/loopwatch/loopwatch/internal/model"
)

// sampleBatch returns controller-runtime lines of about 370 bytes.
func sampleBatch(operator string, lines int) model.Batch {
	random, batch := rand.New(rand.NewPCG(1, 1)), batchOf(operator)
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var object int
	var pass string
	for i := range lines {
		if i%4 == 0 {
			object, pass, at = random.IntN(1000), noise(random.Uint64(), 36), at.Add(25*time.Millisecond)
		}
		batch.Records = append(batch.Records, model.Record{Time: at.Add(time.Duration(i)), Line: fmt.Sprintf(
			`{"level":"info","ts":%q,"msg":"step %d of reconciling","controller":"database","controllerGroup":"databases.example.com",`+
				`"controllerKind":"Database","Database":{"name":"database-%04[3]d","namespace":"team-%02[4]d"},"namespace":"team-%02[4]d",`+
				`"name":"database-%04[3]d","reconcileID":%[5]q,"statefulSetName":"sts-database-%04[3]d"}`,
			at.Format(time.RFC3339Nano), i%4, object, object%50, pass)})
	}
	return batch
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// measure reports the cost of storing and reading back what send appends, the embedded server included.
func measure(b *testing.B, lines int, send func(r *replica)) {
	r := open(b, DefaultConfig(), b.TempDir()).run(withRelay(func() Detectors {
		m := newTally("v1")
		m.pace = time.Second // as the engine's
		return m
	}))
	r.awaitReady()
	b.ReportAllocs()
	b.ResetTimer()
	began := cpuSeconds(b)
	send(r)
	eventually(b, func() error {
		if got := testutil.ToFloat64(r.metrics.processed); got < float64(lines*b.N) {
			return fmt.Errorf("%v records processed", got)
		}
		return nil
	})
	b.StopTimer()
	b.ReportMetric(float64(lines*b.N)/(cpuSeconds(b)-began), "lines/CPU-s")
	b.ReportMetric(testutil.ToFloat64(r.metrics.messagesStored)/float64(b.N), "syncs/op")
}

func BenchmarkChunks(b *testing.B) {
	for _, lines := range []int{100, 2000} {
		batch := sampleBatch("operator", lines)
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			measure(b, lines, func(r *replica) {
				for range b.N {
					must(b, r.Append(b.Context(), []model.Batch{batch}))
				}
			})
		})
	}
}

// One operation is one second, in which each of 200 senders appends five lines at a moment of its own.
func BenchmarkSmallSenders(b *testing.B) {
	const senders, lines = 200, 5
	measure(b, senders*lines, func(r *replica) {
		var sending sync.WaitGroup
		start := time.Now()
		for i := range senders {
			batches := []model.Batch{sampleBatch(fmt.Sprint("operator-", i), lines)}
			sending.Go(func() {
				for second := range b.N {
					time.Sleep(time.Until(start.Add(time.Duration(second*senders+i) * time.Second / senders)))
					if err := r.Append(b.Context(), batches); err != nil {
						b.Error(err)
					}
				}
			})
		}
		sending.Wait()
	})
}

func BenchmarkDecode(b *testing.B) {
	body, _ := appendBatch(nil, sampleBatch("operator", 2000), formatVersion)
	data := seal(body)
	var d decoder
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := d.decode(&message{sealed: data}); err != nil {
			b.Fatal(err)
		}
		d.release()
	}
}
