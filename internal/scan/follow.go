package scan

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
)

// Follow reads inputs as they are written, until they end or ctx does. At each
// tick it reports the alerts that have fired or resolved since the last.
func (s *Scanner) Follow(ctx context.Context, inputs []Input, ticks <-chan time.Time, report func(model.Alert) error) (Result, error) {
	e, err := engine.New(s.Rules, s.Config)
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var mu sync.Mutex // guards e
	readers, reading := errgroup.WithContext(ctx)
	p := s.start(reading, true)
	for _, input := range inputs {
		readers.Go(func() error {
			return merge(reading, []*cursor{p.open(reading, input, mostWorkers)}, func(events []model.Observation) error {
				mu.Lock()
				defer mu.Unlock()
				return observe(e, events)
			})
		})
	}
	ended := make(chan error, 1)
	go func() { ended <- readers.Wait() }()

	told := map[string]model.Status{}
	for last := s.Now(); ; {
		var at time.Time
		select {
		case at = <-ticks:
		case err := <-ended:
			if err != nil && !errors.Is(err, context.Canceled) {
				return Result{}, err
			}
			e.Finish()
			_, err = reportChanges(e.Alerts(), told, report)
			return result(e), err
		}
		// A laptop that slept saw nothing, which is not the operator's silence.
		const longestTick = 10 * time.Second
		mu.Lock()
		e.Tick(at, min(max(at.Sub(last), 0), longestTick))
		alerts := e.Alerts()
		mu.Unlock()
		last = at
		if told, err = reportChanges(alerts, told, report); err != nil {
			return Result{}, err
		}
	}
}

func reportChanges(alerts []model.Alert, told map[string]model.Status, report func(model.Alert) error) (map[string]model.Status, error) {
	now := make(map[string]model.Status, len(alerts))
	for _, a := range notify.WithRivals(alerts, alerts) {
		if now[a.ID] = a.Status; told[a.ID] != a.Status {
			if err := report(a); err != nil {
				return nil, err
			}
		}
	}
	return now, nil
}
