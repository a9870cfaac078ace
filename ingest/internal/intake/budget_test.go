package intake

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

func newInput(inFlight int64) *Input {
	limits := Limits{MaxBodyBytes: 1 << 20, MaxDecodedBytes: 1 << 20, MaxInFlightBytes: inFlight}
	return NewGate(limits, nil, slog.New(slog.DiscardHandler)).Input("test")
}

func TestBudgetRefusesWhileOthersHoldIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := newInput(100)
		within, overdrawn, late := in.Begin(t.Context()), in.Begin(t.Context()), in.Begin(t.Context())
		if within.take(100) != nil || overdrawn.take(50) != nil {
			t.Fatal("the budget and its one overdraft were refused")
		}
		start := time.Now()
		if err := late.take(1); ReasonOf(err) != Busy || time.Since(start) != maxMemoryWait {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
		time.AfterFunc(maxMemoryWait/2, within.End)
		if err := late.take(1); err != nil {
			t.Errorf("memory came back in time, yet: %v", err)
		}
	})
}

// Thirty bodies, each as large as the whole budget, arrive at once.
func TestHalfReadBodiesDoNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 256 << 10
		in := newInput(size)
		var senders sync.WaitGroup
		for i := range 30 {
			senders.Go(func() {
				job := in.Begin(t.Context())
				defer job.End()
				body := bytes.Repeat([]byte{byte(i)}, size)
				got, err := job.ReadBody(slow{iotest.HalfReader(bytes.NewReader(body))})
				if held := in.gate.budget.inUse(); err != nil || !bytes.Equal(got, body) || held > 3*size {
					t.Errorf("sender %d: %v, with %d bytes in flight", i, err, held)
				}
			})
		}
		senders.Wait()
		if held := in.gate.budget.inUse(); held != 0 {
			t.Errorf("%d bytes are still held", held)
		}
	})
}

type slow struct{ io.Reader }

func (s slow) Read(b []byte) (int, error) {
	time.Sleep(100 * time.Microsecond) // in the test's own time
	return s.Reader.Read(b)
}

// paced gives size bytes at each step, until it is interrupted.
type paced struct {
	size        int
	step        time.Duration
	interrupted chan struct{}
}

func (p paced) Read(b []byte) (int, error) {
	select {
	case <-time.After(p.step):
		return min(p.size, len(b)), nil
	case <-p.interrupted:
		return 0, os.ErrDeadlineExceeded
	}
}

func TestOnlyAStalledSenderLosesItsMemoryAndOnlyToAnother(t *testing.T) {
	for name, c := range map[string]struct {
		paced
		evicted bool
	}{
		"silent":          {paced{size: 1, step: time.Hour}, true},
		"trickling":       {paced{size: 1, step: 10 * time.Millisecond}, true},
		"slow but steady": {paced{size: 4 << 10, step: 100 * time.Millisecond}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in, done := newInput(1), make(chan error, 1)
				c.interrupted = make(chan struct{})
				go func() {
					job := in.Begin(t.Context())
					_, err := job.ReadBody(io.LimitReader(job.From(c.paced, func() { close(c.interrupted) }), 512<<10))
					job.End()
					done <- err
				}()
				if time.Sleep(5 * time.Second); len(done) > 0 {
					t.Fatalf("with nobody waiting, it ended with %v", <-done)
				}
				waiterErr := in.Begin(t.Context()).take(1)
				if err := <-done; (waiterErr == nil) != c.evicted || (ReasonOf(err) == TooSlow) != c.evicted {
					t.Errorf("the sender got %v, and the waiter %v", err, waiterErr)
				}
			})
		})
	}
}
