package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

const (
	// heartbeatWindow is how far back an operator's pauses count. A week has its nights and its weekend.
	heartbeatWindow = 7 * 24 * 60 * 60_000
	heartbeatPauses = 3
)

// Heartbeats reports, by name, when each operator's records come.
func (e *Engine) Heartbeats() []model.Heartbeat {
	beats := make([]model.Heartbeat, 0, len(e.operators))
	for _, op := range e.sortedOperators() {
		beat := model.Heartbeat{Operator: op.name, Cluster: op.cluster, Witness: model.WitnessLog, Lines: op.coverage.lines, Live: op.isLive()}
		switch op.admittedBy {
		case source.ByEvents:
			beat.Witness = model.WitnessEvent
		case source.ByAudit:
			beat.Witness = model.WitnessAudit
		}
		if !op.silence.broken {
			beat.Idle = time.Duration(op.silence.length) * time.Millisecond
		}
		if len(op.activity) > 0 && op.newest > 0 {
			from := max(op.activity[0].From, op.newest-heartbeatWindow)
			beat.From = instant(from)
			beat.To = instant(op.newest)
			beat.Pauses = op.longestPauses(from)
		}
		beats = append(beats, beat)
	}
	return beats
}

// isLive reports whether a container's lines have kept pace with their arrival, and are not far behind it.
func (op *operator) isLive() bool {
	const minPaced, maxLag = 10_000, 5 * 60_000
	for _, s := range op.streams {
		if c := &s.clock; c.lagSince != 0 && c.newest-c.lagSince >= minPaced && c.lag-c.behind <= maxLag {
			return true
		}
	}
	return false
}

// longestPauses returns those in the operator's activity between a time and its newest line.
func (op *operator) longestPauses(from int64) (pauses []model.Pause) {
	add := func(length, end int64) {
		if length > 0 {
			pauses = append(pauses, model.Pause{Length: time.Duration(length) * time.Millisecond, End: instant(end)})
		}
	}
	for i, span := range op.activity {
		if span.To < from || span.From > op.newest {
			continue
		}
		if i > 0 {
			add(span.From-max(op.activity[i-1].To, from), span.From)
		}
		// Spans that had to be joined no longer say how many pauses they hold, so there may be many.
		for range heartbeatPauses {
			add(span.Hole, span.To)
		}
	}
	slices.SortStableFunc(pauses, func(a, b model.Pause) int { return cmp.Compare(b.Length, a.Length) })
	return pauses[:min(len(pauses), heartbeatPauses)]
}
