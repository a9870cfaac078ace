package scan

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/ingest/lokipull"
	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// maxMerged bounds the files that are open at once. More are read an operator at a time.
const maxMerged = 32

// Result is what a scan found.
type Result struct {
	// Alerts has one alert per episode, in its final state.
	Alerts []model.Alert
	// Advice has the findings that are true but fail nothing, in the same form.
	Advice    []model.Alert
	Operators []model.Operator
	// Suspicions are by operator, for those that have no alert and whose log is too short to be sure of.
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
	r := Result{Operators: e.Operators(), Suspicions: map[string][]engine.Suspicion{}, Stats: e.Stats()}
	firing := map[string]bool{}
	for _, a := range alerts {
		if a.Advice {
			r.Advice = append(r.Advice, a)
			continue
		}
		r.Alerts = append(r.Alerts, a)
		firing[a.Operator] = firing[a.Operator] || a.Status == model.Firing
		if len(a.Actors) > 0 && a.Status == model.Firing {
			firing[audit.Source(a.Cluster).Operator()] = true
		}
	}
	for i := range r.Operators {
		// A few pasted lines are worth describing, however far apart they are and even if they have no times.
		const pastedLines = 50
		if op := &r.Operators[i]; !firing[op.Name] && (short(op) || op.Lines <= pastedLines && len(e.Suspicions(op.Name)) > 0) {
			r.Suspicions[op.Name] = e.Suspicions(op.Name)
		}
	}
	return r
}

// Understood reports whether anything in the input could be judged.
func (r *Result) Understood() bool {
	return slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return op.Visibility != model.VisibilityNone })
}

// consumer takes the observations of one chunk of an input. They are valid during the call.
type consumer func([]model.Observation, source.Delivery) error

// judge is an engine for logs that are read afterwards. No ticks prompt it, so it is judged every so many records.
type judge struct {
	*engine.Engine
	judgedAt int64
}

func (s *Scanner) newJudge() (*judge, error) {
	e, err := s.newEngine()
	return &judge{Engine: e}, err
}

func (s *Scanner) newEngine() (*engine.Engine, error) {
	e, err := engine.New(s.Rules, s.Config)
	if err == nil {
		e.ReportPanics(func(p *engine.Panic) { s.Warn(p) })
	}
	return e, err
}

func (j *judge) observe(observations []model.Observation, d source.Delivery) error {
	j.Observe(observations, d)
	j.judgeIfDue()
	return nil
}

// judgeIfDue lets each judging stand for a minute of waiting for late records.
func (j *judge) judgeIfDue() {
	const interval = 1 << 14
	if lines := j.Stats().Lines; lines-j.judgedAt >= interval {
		j.judgedAt = lines
		j.Judge(time.Minute)
	}
}

// Scan reads inputs to their end, merged by time.
func (s *Scanner) Scan(ctx context.Context, inputs []Input) (Result, error) {
	j, err := s.newJudge()
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sorter, sink := sortAudit()
	defer sink.close(sorter)
	if err := s.start(ctx, false, sink).read(ctx, inputs, j.observe); err != nil {
		return Result{}, err
	}
	if err := j.observeAudit(ctx, sorter, inputs, s.Now()); err != nil {
		return Result{}, err
	}
	j.Finish()
	return result(j.Engine), nil
}

// Observations passes what the detectors would see of inputs to emit, and each finished
// write in an audit log to emitWrite. They are valid during the call, and there is one call at a time.
func (s *Scanner) Observations(ctx context.Context, inputs []Input, emit func([]model.Observation) error, emitWrite func(*audit.Event) error) error {
	const maxStreams = 4096
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	streams := map[model.Source]*source.Stream{}
	sink := auditSink{keepHeartbeats: true, mu: &sync.Mutex{}, take: emitWrite}
	return s.start(ctx, false, sink).read(ctx, inputs, func(observations []model.Observation, d source.Delivery) error {
		sink.mu.Lock()
		defer sink.mu.Unlock()
		for rest := observations; len(rest) > 0; {
			run := source.SameSource(rest)
			stream := streams[*run[0].Source]
			if stream == nil {
				if len(streams) >= maxStreams {
					clear(streams)
				}
				stream = &source.Stream{}
				streams[run[0].Source.Clone()] = stream
			}
			stream.Complete(run, d)
			rest = rest[len(run):]
		}
		return emit(observations)
	})
}

func (p *pipeline) read(ctx context.Context, inputs []Input, consume consumer) error {
	for _, group := range groups(inputs) {
		cursors := make([]*cursor, len(group))
		for i, input := range group {
			cursors[i] = p.open(ctx, input, max(1, maxWorkers/len(group)))
		}
		if err := merge(ctx, cursors, consume); err != nil {
			return err
		}
	}
	return nil
}

func groups(inputs []Input) (all [][]Input) {
	if len(inputs) <= maxMerged {
		return [][]Input{inputs}
	}
	index := map[string]int{}
	for _, input := range inputs {
		operator := input.Source.Operator()
		at, ok := index[operator]
		if !ok || len(all[at]) == maxMerged {
			at, index[operator], all = len(all), len(all), append(all, nil)
		}
		all[at] = append(all[at], input)
	}
	return all
}

// merge takes chunk after chunk from the cursor that is furthest behind.
func merge(ctx context.Context, cursors []*cursor, consume consumer) error {
	var open []*cursor
	for due := cursors; ; {
		for _, c := range due {
			more, err := c.advance(ctx)
			if err != nil {
				return err
			}
			if more {
				open = append(open, c)
			}
		}
		if len(open) == 0 {
			return nil
		}
		first := slices.MinFunc(open, func(a, b *cursor) int { return cmp.Compare(a.start(), b.start()) })
		if err := consume(first.chunk.observations, first.delivery); err != nil {
			return err
		}
		open, due = slices.DeleteFunc(open, func(c *cursor) bool { return c == first }), []*cursor{first}
	}
}

// Loki judges what a query selects between two times. As in serve, and unlike
// with a file, a workload must show itself to be an operator.
func (s *Scanner) Loki(ctx context.Context, cfg lokipull.Config, from, to time.Time, log *slog.Logger, progress func(time.Time)) (Result, error) {
	j, err := s.newJudge()
	if err != nil {
		return Result{}, err
	}
	door, skipped := source.NewDoor(nil), 0
	err = lokipull.Read(ctx, cfg, from, to, log, func(b model.Batch) error {
		n, err := door.Pass(ctx, []model.Batch{b}, s.Config.Admission(s.Rules), to, func(passed []model.Batch) error {
			for _, b := range passed {
				j.IngestFrom(b, source.Delivery{Now: to})
			}
			return nil
		})
		skipped += n
		j.judgeIfDue()
		return err
	}, progress)
	if err != nil {
		return Result{}, err
	}
	j.Finish()
	r := result(j.Engine)
	r.Stats.SkippedLines += int64(skipped)
	return r, nil
}
