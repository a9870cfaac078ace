package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// maxSnapshotAge is how long after its reading began a snapshot takes new readers.
	maxSnapshotAge = time.Second
	readTimeout    = 15 * time.Second
)

// snapshot is one reading of the alerts and operators. Its readers share it, and never change it.
type snapshot struct {
	at     time.Time
	alerts []model.Alert
	// operators have the firing count that alerts gives.
	operators []model.Operator
	// gap says what the reading lacks.
	gap string

	// The rest is read or worked out for the first reader that needs it.
	history     func() (model.History, error)
	newestFirst func() []*model.Alert
	view        func() *fleetView
}

func takeSnapshot(ctx context.Context, source Source, now time.Time) (*snapshot, error) {
	ctx, cancel := detach(ctx)
	defer cancel()
	alerts, err := source.Alerts(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the alerts: %w", err)
	}
	gap := source.Gap()
	operators, err := source.Operators(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the operators: %w", err)
	}
	s := &snapshot{at: now, alerts: alerts, operators: recountFiring(operators, alerts), gap: cmp.Or(gap, source.Gap())}
	s.history = sync.OnceValues(func() (model.History, error) {
		ctx, cancel := detach(ctx)
		defer cancel()
		return source.History(ctx)
	})
	s.view = sync.OnceValue(func() *fleetView {
		history, _ := s.history() // The page says if it is missing.
		return newFleetView(s.alerts, s.operators, history, now)
	})
	s.newestFirst = sync.OnceValue(func() []*model.Alert {
		sorted := make([]*model.Alert, len(alerts))
		for i := range alerts {
			sorted[i] = &alerts[i]
		}
		slices.SortFunc(sorted, byNewest)
		return sorted
	})
	return s, nil
}

// detach lets a reading outlast the request that began it, since other readers may be waiting for it.
func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
}

// byNewest does not depend on an alert's status or count.
func byNewest(a, b *model.Alert) int {
	return cmp.Or(b.FiredAt.Compare(a.FiredAt), cmp.Compare(a.ID, b.ID))
}

// recountFiring leaves advice and backlogs out of each operator's count, as the list of incidents does.
func recountFiring(operators []model.Operator, alerts []model.Alert) []model.Operator {
	firing := map[string]int{}
	for i := range alerts {
		if a := &alerts[i]; live(a) && !a.Advice {
			for _, name := range operatorsOf(a) {
				firing[name]++
			}
		}
	}
	operators = slices.Clone(operators)
	for i := range operators {
		operators[i].Firing = firing[operators[i].Name]
	}
	return operators
}

// snapshots lets requests that overlap share one snapshot. It keeps none while nobody reads.
type snapshots struct {
	source Source
	now    func() time.Time

	mu      sync.Mutex
	current *sharedSnapshot
}

type sharedSnapshot struct {
	at      time.Time
	readers int
	// taken is closed once snapshot or err is set.
	taken    chan struct{}
	snapshot *snapshot
	err      error
}

// read calls use with a snapshot, and returns the error of either.
func (s *snapshots) read(ctx context.Context, use func(*snapshot) error) error {
	shared, first := s.join()
	defer s.leave(shared)
	if first {
		shared.take(ctx, s.source)
	}
	if <-shared.taken; shared.err != nil {
		return shared.err
	}
	return use(shared.snapshot)
}

func (s *sharedSnapshot) take(ctx context.Context, source Source) {
	defer close(s.taken)
	s.snapshot, s.err = takeSnapshot(ctx, source, s.at)
}

func (s *snapshots) join() (_ *sharedSnapshot, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := s.now(); s.current == nil || now.Sub(s.current.at) > maxSnapshotAge {
		s.current = &sharedSnapshot{at: now, taken: make(chan struct{})}
	}
	s.current.readers++
	return s.current, s.current.readers == 1
}

// expire makes the next reader take a new snapshot, as after a change.
func (s *snapshots) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = nil
}

func (s *snapshots) leave(shared *sharedSnapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if shared.readers--; shared.readers == 0 && s.current == shared {
		s.current = nil
	}
}
