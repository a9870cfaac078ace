// Package scan runs the engine over files, bundles, pipes or Loki, with no NATS, and reports what it finds.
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
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// maxMerged bounds the files that are open at once. More are read an operator at a time.
const maxMerged = 32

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
		e.RaiseLimits()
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

// Scan reads the operators' logs to their end, merged by time. The end of interrupt, which found must have
// been opened with, ends the reading. What has been read by then is still judged.
func (s *Scanner) Scan(interrupt context.Context, found *bundle.Contents) (Result, error) {
	j, err := s.newJudge()
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(interrupt))
	defer cancel()
	sorter, sink := sortAudit()
	defer sink.close(sorter)
	p := s.start(ctx, found, false, sink)
	inputs := p.pickOperators()
	if err := p.readBundle(ctx, inputs, j); err != nil {
		return Result{}, err
	}
	p.noteInterruption(interrupt)
	if err := j.observeAudit(ctx, sorter, inputs, s.Now()); err != nil {
		return Result{}, err
	}
	j.Finish()
	return p.result(j.Engine), nil
}

// readBundle reads the logs and then the Events, since the kubelet's count only for a pod that is known to be an operator's.
func (p *pipeline) readBundle(ctx context.Context, logs []Input, j *judge) error {
	p.status = newPodStatus(p.Scanner, p.found)
	err := p.read(ctx, logs, func(observations []model.Observation, d source.Delivery) error {
		p.status.noteCauses(observations)
		return j.observe(observations, d)
	})
	if err != nil {
		return err
	}
	p.status.judge(j.Operators())
	return p.read(ctx, inputsOf(p.found.Events), func(observations []model.Observation, d source.Delivery) error {
		return j.observe(slices.DeleteFunc(observations, p.status.refutes), d)
	})
}

// pickOperators returns the inputs to read, and notes the workloads that are passed over.
func (p *pipeline) pickOperators() []Input {
	inputs, others := p.pick(p.found.Logs)
	if len(others) > 0 {
		p.found.Skipped[bundle.NotOperator] = others
	}
	var size int64
	for _, input := range inputs {
		if size += input.Size; input.Size == 0 {
			return inputs
		}
	}
	p.Size.Store(size)
	return inputs
}

// Observations passes what the detectors would see of all logs to emit, and each finished
// write in an audit log to emitWrite. They are valid during the call, and there is one call at a time.
func (s *Scanner) Observations(ctx context.Context, found *bundle.Contents, emit func([]model.Observation) error, emitWrite func(*audit.Event) error) error {
	const maxStreams = 4096
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	streams := map[model.Source]*source.Stream{}
	sink := auditSink{keepHeartbeats: true, mu: &sync.Mutex{}, take: emitWrite}
	return s.start(ctx, found, false, sink).read(ctx, inputsOf(slices.Concat(found.Logs, found.Events)), func(observations []model.Observation, d source.Delivery) error {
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
	if err != nil && ctx.Err() == nil {
		return Result{}, err
	}
	j.Finish()
	p := &pipeline{Scanner: s, found: &bundle.Contents{}}
	p.noteInterruption(ctx)
	r := p.result(j.Engine)
	r.Stats.SkippedLines += int64(skipped)
	return r, nil
}
