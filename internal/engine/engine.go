// Package engine runs the detectors over observations and keeps the life cycle
// of their alerts. Both serve and scan use it.
//
// An Engine is deterministic: the same calls give the same alerts and ids, with
// or without a Snapshot and Restore between them. It reads no clock, and is not
// safe for concurrent use. Its times are Unix milliseconds.
package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/detectors"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/source"
)

// Stats are an engine's gauges, and its totals since New.
type Stats struct {
	Operators, Objects int
	// Lines counts the records of operators, and SkippedLines those of other workloads.
	Lines, SkippedLines int64
	// RefusedLines counts the records of workloads that came after the last for which there was room. See RaiseLimits.
	RefusedLines int64
	// RepeatedLines counts the records that were dropped as repeats, and RepeatedBatches the batches that were dropped whole.
	RepeatedLines, RepeatedBatches   int64
	EvictedObjects, EvictedOperators int64
	// Panics counts the times that the reader or a detector failed on a record.
	Panics int64
}

// Engine turns one partition's records into alerts.
type Engine struct {
	cfg       Config
	masker    *cleaner
	detectors []detector
	// specs has each detector's, by name.
	specs map[string]*detect.Spec
	// auditDetectors and auditSpecs are the same for audit logs.
	auditDetectors []detector
	auditSpecs     map[string]*detect.Spec
	// pacer is the detector that counts reconciles, if there is one.
	pacer detect.Pacer

	rules *ruleset.Set
	// readerVersion says how the rules have lines read.
	readerVersion uint64
	admission     source.Admission
	tools         source.Tools
	// rulesApplied is false until the state has been brought in line with new rules or settings.
	rulesApplied bool

	// arrival is the stream time of the latest batch or tick. It is 0 for a log that is read afterwards.
	arrival int64
	// uptime is the engine's own time, in which it waits for late records: the sum of its ticks.
	uptime, sweptAt int64
	// seen counts all observations, and judged is what it was at the last judging.
	seen, judged int64
	// finished is set once no more records can come.
	finished bool

	batches   recentBatches
	operators map[string]*operator
	// dirty are the objects with observations that have not been judged, and
	// watched those with an episode that time alone can change.
	dirty   []*object
	watched map[*object]struct{}
	// firing counts the objects with an open alert, and maxFiring bounds it.
	firing, maxFiring int
	// keepOperators is set where none may be forgotten.
	keepOperators bool
	alerts        alertLog
	stats         Stats
	panics        panicReporter

	// The rest is scratch space.
	input        detect.Input
	env          env
	entries      []layout.Entry
	observations []model.Observation
	judgements   []judgement
	request      detect.Request
	auditLine    model.Observation
}

type detector struct {
	detect.Detector
	spec *detect.Spec
	// off is set while no rule uses it.
	off bool
}

// New returns an engine with the built-in detectors.
func New(set *ruleset.Set, cfg Config) (*Engine, error) {
	return newEngine(detectors.Builtin(), set, cfg)
}

func newEngine(registry detect.Registry, set *ruleset.Set, cfg Config) (*Engine, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	masker, err := mask.New(cfg.Evidence.Mask)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		cfg: cfg, masker: &cleaner{Masker: masker}, specs: map[string]*detect.Spec{}, auditSpecs: map[string]*detect.Spec{},
		operators: map[string]*operator{}, watched: map[*object]struct{}{}, maxFiring: maxFiring,
	}
	for _, d := range detect.List(registry) {
		spec := d.Spec()
		if spec.Audit {
			spec.NewState = func() snapshot.Value { return &detect.Attribution{} }
			e.auditDetectors = append(e.auditDetectors, detector{Detector: d, spec: &spec})
			e.auditSpecs[spec.Name] = &spec
		} else {
			e.detectors = append(e.detectors, detector{Detector: d, spec: &spec})
			e.specs[spec.Name] = &spec
		}
		if pacer, ok := d.(detect.Pacer); ok {
			e.pacer = pacer
		}
	}
	e.env.Engine, e.input.Env = e, &e.env
	e.SetRules(set)
	return e, nil
}

// detectorsOf returns the detectors that read an operator's log, or an audit log, and their specs by name.
func (e *Engine) detectorsOf(op *operator) ([]detector, map[string]*detect.Spec) {
	if op.audit != nil {
		return e.auditDetectors, e.auditSpecs
	}
	return e.detectors, e.specs
}

// Tick judges what has arrived, and lets elapsed pass: the time since the
// previous tick during which loopwatch was running. at is the stream's time.
func (e *Engine) Tick(at time.Time, elapsed time.Duration) {
	e.arrival = at.UnixMilli()
	for _, op := range e.operators {
		op.tick(elapsed.Milliseconds())
	}
	e.alerts.expire(e.uptime + elapsed.Milliseconds())
	if e.Judge(elapsed) {
		e.forgetIdle()
	}
}

// Judge is Tick for a log that is read afterwards, where no time passes in which
// an operator could be silent. waited counts only as waiting for late records.
// It reports whether idle counters were looked for, as they are every few minutes.
func (e *Engine) Judge(waited time.Duration) (swept bool) {
	e.uptime += waited.Milliseconds()
	e.judge()
	swept = e.uptime-e.sweptAt >= sweepInterval
	if swept {
		e.sweep()
	}
	return swept
}

// Finish judges the end of a log, when no late records can come any more.
func (e *Engine) Finish() {
	e.finished = true
	e.judge()
}

// NextTick is how soon after the last tick the engine wants the next, or 0 for never.
func (e *Engine) NextTick() time.Duration {
	switch {
	case e.seen > e.judged || len(e.dirty) > 0:
		return time.Second
	case e.firing > 0:
		return 10 * time.Second
	case len(e.operators) > 0 || len(e.alerts.resolved) > 0:
		return time.Minute
	}
	return 0
}

// Alerts returns the firing alerts and the recently resolved ones, in the order in which they began.
func (e *Engine) Alerts() []model.Alert {
	alerts := make([]model.Alert, 0, e.firing+len(e.alerts.resolved))
	for o := range e.watched {
		for _, ep := range o.episodes {
			if ep.alert != nil {
				alerts = append(alerts, *ep.alert)
			}
		}
	}
	for _, r := range e.alerts.resolved {
		alerts = append(alerts, *r.alert)
	}
	slices.SortFunc(alerts, func(a, b model.Alert) int { return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.ID, b.ID)) })
	return alerts
}

// Changes returns every alert that has fired, stopped being historic, changed its
// severity or resolved since the previous call, once each and in its latest such
// state. It may also return others, as it does after Restore.
func (e *Engine) Changes() []model.Alert { return e.alerts.takeChanges() }

// Stats returns the engine's gauges and totals.
func (e *Engine) Stats() Stats {
	stats := e.stats
	stats.Operators = len(e.operators)
	return stats
}

func instant(millis int64) time.Time { return time.UnixMilli(millis).UTC() }
