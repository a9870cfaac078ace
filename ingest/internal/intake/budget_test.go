package intake

import (
	"bytes"
	"io"
	"log/slog"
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
		if err := late.take(1); ReasonOf(err) != Busy || time.Since(start) != patience {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
		time.AfterFunc(patience/2, within.End)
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
