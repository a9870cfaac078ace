package scan

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// Follow reads pipes as they are written, until they end or ctx does, and files as they are. At each
// tick it reports the alerts that have fired or resolved since the last.
func (s *Scanner) Follow(ctx context.Context, contents *bundle.Contents, ticks <-chan time.Time, report func(model.Alert) error) (Result, error) {
	e, err := s.newEngine()
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var mu sync.Mutex // guards e
	readers, reading := errgroup.WithContext(ctx)
	p := s.newPipeline(contents, true, auditSink{mu: &mu, take: func(event *audit.Event) error {
		ingestAudit(e, event, s.Now())
		return nil
	}})
	observe := func(observations []model.Observation, d source.Delivery) error {
		mu.Lock()
		defer mu.Unlock()
		e.Observe(observations, d)
		return nil
	}
	var files []inputLog
	for _, input := range slices.Concat(p.pickOperators(), inputsOf(contents.Events)) {
		if input.Pipe {
			readers.Go(func() error { return p.read(reading, []inputLog{input}, observe) })
		} else {
			files = append(files, input)
		}
	}
	readers.Go(func() error { return p.read(reading, files, observe) })
	ended := make(chan error, 1)
	go func() { ended <- readers.Wait() }()

	follower := correlator.NewFollower()
	for last := s.Now(); ; {
		var at time.Time
		select {
		case at = <-ticks:
		case err := <-ended:
			if err != nil && !errors.Is(err, context.Canceled) {
				return Result{}, err
			}
			mu.Lock() // an input that is waiting in a read may yet bring audit events
			defer mu.Unlock()
			e.Finish()
			err = reportEach(follower.Update(s.Now(), e.Changes()), report)
			return p.result(e), err
		}
		// A laptop that slept saw nothing, which is not the operator's silence.
		const maxTick = 10 * time.Second
		mu.Lock()
		e.Tick(at, min(max(at.Sub(last), 0), maxTick))
		changes := e.Changes()
		mu.Unlock()
		last = at
		if err := reportEach(follower.Update(at, changes), report); err != nil {
			return Result{}, err
		}
	}
}

func reportEach(alerts []model.Alert, report func(model.Alert) error) error {
	for _, a := range alerts {
		if err := report(a); err != nil {
			return err
		}
	}
	return nil
}
