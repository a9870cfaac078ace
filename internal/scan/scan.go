package scan

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/ingest/lokipull"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
)

// mostMerged bounds the files that are open at once. More are read an operator at a time.
const mostMerged = 32

// Result is what a scan found.
type Result struct {
	// Alerts has one alert per episode, in its final state.
	Alerts    []model.Alert
	Operators []model.Operator
	// Suspicions are by operator, for those whose log is too short to be sure of.
	Suspicions map[string][]engine.Suspicion
	Stats      engine.Stats
}

// enoughLog is the least log in which every detector could fire.
const enoughLog = 6 * time.Minute

func short(op *model.Operator) bool {
	return op.Visibility != model.VisibilityNone && op.LastLineAt.Sub(op.FirstLineAt) < enoughLog
}

func result(e *engine.Engine) Result {
	_, alerts := correlator.Correlate(e.Alerts())
	r := Result{Alerts: alerts, Operators: e.Operators(), Suspicions: map[string][]engine.Suspicion{}, Stats: e.Stats()}
	for i := range r.Operators {
		if op := &r.Operators[i]; short(op) {
			r.Suspicions[op.Name] = e.Suspicions(op.Name)
		}
	}
	return r
}

// Understood reports whether anything in the input could be judged.
func (r *Result) Understood() bool {
	return slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return op.Visibility != model.VisibilityNone })
}

// Scan reads inputs to their end, merged by time.
func (s *Scanner) Scan(ctx context.Context, inputs []Input) (Result, error) {
	e, err := engine.NewOffline(s.Rules, s.Config)
	if err != nil {
		return Result{}, err
	}
	if err := s.Events(ctx, inputs, func(events []model.Observation) error { return observe(e, events) }); err != nil {
		return Result{}, err
	}
	e.Finish()
	return result(e), nil
}

func observe(e *engine.Engine, events []model.Observation) error {
	for len(events) > 0 {
		run := sameSource(events)
		e.Observe(run[0].Source.Operator(), run)
		events = events[len(run):]
	}
	return nil
}

// Events passes the events of inputs to emit, merged by time. They are valid during the call.
func (s *Scanner) Events(ctx context.Context, inputs []Input, emit func([]model.Observation) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return s.start(ctx, false).events(ctx, inputs, emit)
}

func (p *pipeline) events(ctx context.Context, inputs []Input, emit func([]model.Observation) error) error {
	for _, group := range groups(inputs) {
		cursors := make([]*cursor, len(group))
		for i, input := range group {
			cursors[i] = p.open(ctx, input, max(1, mostWorkers/len(group)))
		}
		if err := merge(ctx, cursors, emit); err != nil {
			return err
		}
	}
	return nil
}

func groups(inputs []Input) (all [][]Input) {
	if len(inputs) <= mostMerged {
		return [][]Input{inputs}
	}
	index := map[string]int{}
	for _, input := range inputs {
		operator := input.Source.Operator()
		at, ok := index[operator]
		if !ok || len(all[at]) == mostMerged {
			at, index[operator], all = len(all), len(all), append(all, nil)
		}
		all[at] = append(all[at], input)
	}
	return all
}

// merge takes from the cursor that is furthest behind, up to where the next one stands.
func merge(ctx context.Context, cursors []*cursor, emit func([]model.Observation) error) error {
	for {
		var first *cursor
		limit := int64(math.MaxInt64)
		for i := 0; i < len(cursors); i++ {
			c := cursors[i]
			switch more, err := c.fill(ctx); {
			case err != nil:
				return err
			case !more:
				cursors, i = slices.Delete(cursors, i, i+1), i-1
			case first == nil:
				first = c
			case c.events[0].Time < first.events[0].Time:
				first, limit = c, first.events[0].Time
			default:
				limit = min(limit, c.events[0].Time)
			}
		}
		if first == nil {
			return nil
		}
		n := 1
		for n < len(first.events) && first.events[n].Time <= limit {
			n++
		}
		if err := emit(first.events[:n]); err != nil {
			return err
		}
		first.events = first.events[n:]
	}
}

// Loki judges what a query selects between two times. As in serve, and unlike
// with a file, a workload must show itself to be an operator.
func (s *Scanner) Loki(ctx context.Context, cfg lokipull.Config, from, to time.Time, log *slog.Logger, progress func(time.Time)) (Result, error) {
	e, err := engine.NewOffline(s.Rules, s.Config)
	if err != nil {
		return Result{}, err
	}
	err = lokipull.Read(ctx, cfg, from, to, log, func(b model.Batch) error {
		for _, routed := range engine.Route(b) {
			e.Ingest(routed, to)
		}
		return nil
	}, progress)
	if err != nil {
		return Result{}, err
	}
	e.Finish()
	return result(e), nil
}
