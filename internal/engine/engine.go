// Package engine runs the detectors over log lines and keeps the life cycle of
// their alerts. Both serve and scan use it.
//
// An Engine is deterministic: the same calls give the same alerts and ids, with
// or without a Snapshot and Restore between them. It reads no clock, and is not
// safe for concurrent use.
package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/detectors"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// Stats are an engine's gauges, and its totals since New.
type Stats struct {
	Operators, Objects int
	// Lines counts the records of operators, and SkippedLines those of other workloads.
	Lines, SkippedLines              int64
	RepeatedBatches                  int64
	EvictedObjects, EvictedOperators int64
}

// Engine turns one partition's lines into alerts.
type Engine struct {
	cfg       Config
	set       *ruleset.Set
	masker    *mask.Masker
	reader    *meaning.Reader
	detectors map[string]detectors.Detector
	// observers are the detectors of the rules, each once.
	observers []detectors.Detector
	// offline is set for a log that is read to its end, rather than as it is written.
	offline bool

	progress
	operators map[string]*operator
	// seen indexes progress.Batches.
	seen map[uint64]struct{}
	// dirty are the objects with lines not yet judged, and open those with an open alert.
	dirty []subject
	open  map[*history.Object]*operator
	stats Stats

	// The rest is scratch space.
	sighting detectors.Sighting
	judged   []judging
	entries  []layout.Entry
	events   []model.Observation
}

// progress is the engine's stored state apart from its operators.
type progress struct {
	// Uptime is the engine's own time, in milliseconds: the sum of its ticks.
	Uptime, SweptAt int64
	// Now is the stream time of the latest batch or tick, in Unix milliseconds.
	Now int64
	// Seen counts all events, and Judged is what it was at the last judging.
	Seen, Judged int64
	Batch        uint32
	// Batches are the hashes of recent batches, oldest first.
	Batches []uint64
	// Resolved are the resolved alerts, oldest first, and Listed how many of them there were after the last tick.
	Resolved []ended
	Listed   int
}

// ended is a resolved alert, and the engine's own time when it was resolved.
type ended struct {
	Alert model.Alert
	At    int64
}

type subject struct {
	operator *operator
	object   *history.Object
}

// New returns an engine for lines that arrive as they are written.
func New(set *ruleset.Set, cfg Config) (*Engine, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	masker, err := mask.New(cfg.Evidence.Mask)
	e := &Engine{
		cfg: cfg, masker: masker, detectors: detectors.All(),
		operators: map[string]*operator{}, seen: map[uint64]struct{}{}, open: map[*history.Object]*operator{},
	}
	e.sighting.Clean, e.sighting.Excerpt = masker.Clean, e.excerpt
	e.SetRules(set)
	return e, err
}

// NewOffline returns an engine for a log that is read to its end. It takes no
// ticks: call Finish after the last line.
func NewOffline(set *ruleset.Set, cfg Config) (*Engine, error) {
	e, err := New(set, cfg)
	if err == nil {
		e.offline = true
	}
	return e, err
}

// SetRules replaces the rules. Counts are kept, and open alerts are judged anew at the next tick.
func (e *Engine) SetRules(set *ruleset.Set) {
	e.set, e.reader, e.observers = set, meaning.NewReader(set), nil
	for _, rule := range set.Rules {
		if d := e.detectors[rule.Detector]; !slices.Contains(e.observers, d) {
			e.observers = append(e.observers, d)
		}
	}
	for object, op := range e.open {
		e.touch(op, object)
	}
}

func (e *Engine) excerpt(event *model.Event) string {
	const longestLine = 1000
	if !e.cfg.Evidence.RawLines {
		return ""
	}
	return e.masker.Clean(event.Raw, longestLine)
}

// Tick judges what has arrived, and lets elapsed pass: the time since the
// previous tick during which loopwatch was running. at is the stream's time.
func (e *Engine) Tick(at time.Time, elapsed time.Duration) {
	e.Now, e.Uptime = at.UnixMilli(), e.Uptime+elapsed.Milliseconds()
	for _, op := range e.operators {
		// Lines came at some moment since the last tick, so that time was no silence.
		if op.Silence += elapsed.Milliseconds(); op.Spoke {
			op.Silence, op.Spoke = 0, false
		}
	}
	e.forgetResolved()
	e.judge(false)
	e.Listed = len(e.Resolved)
}

// Finish judges the end of an offline log: no late lines can come any more.
func (e *Engine) Finish() { e.judge(true) }

// NextTick is how soon after the last tick the engine wants the next, or 0 for never.
func (e *Engine) NextTick() time.Duration {
	switch {
	case e.Seen > e.Judged || len(e.dirty) > 0:
		return time.Second
	case len(e.open) > 0:
		return 10 * time.Second
	case len(e.operators) > 0 || len(e.Resolved) > 0:
		return time.Minute
	}
	return 0
}

// Alerts returns the firing alerts and the recently resolved ones, in the order in which they began.
func (e *Engine) Alerts() []model.Alert {
	alerts := make([]model.Alert, 0, len(e.open)+len(e.Resolved))
	for object := range e.open {
		for _, episode := range object.Episodes {
			if episode.Alert != nil {
				alerts = append(alerts, *episode.Alert)
			}
		}
	}
	for i := range e.Resolved {
		alerts = append(alerts, e.Resolved[i].Alert)
	}
	slices.SortFunc(alerts, func(a, b model.Alert) int { return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.ID, b.ID)) })
	return alerts
}

// Changes returns, in its present state, every alert that has fired, stopped being
// historic, changed its severity or resolved since the previous call. It may
// also return others, as it does after Restore.
func (e *Engine) Changes() []model.Alert { return e.Alerts() }

// Stats returns the engine's gauges and totals.
func (e *Engine) Stats() Stats {
	stats := e.stats
	stats.Operators = len(e.operators)
	return stats
}
