package engine

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/detectors"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// Without ticks to prompt it, the engine judges after this many events.
	offlineJudging, liveJudging = 1 << 14, 1 << 17
	// An offline engine traces its first objects from their first line, so that even a short excerpt can be described.
	tracedAtOnce = 32
)

// Observe takes events that were read elsewhere, as scan reads them, all of one
// operator. The log is trusted to be an operator's, except for the kubelet's
// Events, which are about any pod.
func (e *Engine) Observe(name string, events []model.Observation) {
	first := &events[0]
	op := e.operator(name, first.Source.Cluster, func() string {
		switch {
		case first.Layout != layout.Event:
			return "input"
		case first.Background:
			return e.admitByName(name)
		}
		return "events"
	})
	if op == nil {
		e.stats.SkippedLines += int64(len(events))
		return
	}
	e.observe(op, events)
}

func (e *Engine) observe(op *operator, events []model.Observation) {
	e.stats.Lines += int64(len(events))
	for i := range events {
		event := &events[i]
		e.Seen++
		if op.Coverage.note(event); event.Time > 0 {
			// A time that is borrowed from the line before confirms nothing, but the time of arrival does.
			if arrival := max(event.Millis()-e.Now, e.Now-event.Millis()) < 10_000; arrival || event.Stamp.Nanos != 0 || event.Envelope != 0 {
				op.advance(event.Millis(), event.Envelope/1e6)
			}
			e.count(op, event)
		}
	}
	op.Seen, op.Spoke = e.Seen, true
	switch unjudged := e.Seen - e.Judged; {
	case e.offline && unjudged >= offlineJudging:
		// Offline there is no arrival time to wait in, so each judging stands for a minute of it.
		e.Uptime += 60_000
		e.judge(false)
	case unjudged >= liveJudging:
		e.judge(false)
	}
}

// count shows an event to the detectors.
func (e *Engine) count(op *operator, seen *model.Observation) {
	event := &model.Event{
		Source: seen.Source, Raw: seen.Raw, Time: seen.Time, Layout: seen.Layout, Message: seen.Message, Template: seen.Template, Signature: seen.Signature,
		Controller: seen.Controller, Object: seen.Object, Claim: model.Claim(seen.ObjectFrom), ClusterScoped: seen.ClusterScoped, Echo: seen.IsEvent,
		Background: seen.Background, Operative: seen.AboutReconcile, PassID: seen.ReconcileID, Mark: seen.Mark, Requeue: seen.RequeueAfter,
		Failure: seen.Failure, Error: seen.Error, Action: seen.Action, Done: seen.Done, Target: seen.Target, Values: seen.Values,
		Life: model.Life(seen.Process), Tally: model.Tally(seen.Series), Matches: seen.Matches,
	}
	named := event.Object
	switch {
	case event.Life != "" && slices.Contains(e.set.Admission.Sidecars, event.Source.Container):
		return
	case event.Life != "", event.Claim == model.ClaimNone:
		named = model.Object{}
	case event.Echo && event.Failure == "" && event.Action == "" && len(event.Values)+len(event.Matches) == 0:
		return // most Events tell of nothing that a detector counts
	}
	o := e.object(op, named, event.ClusterScoped)
	if o == nil {
		return
	}
	s := &e.sighting
	s.Event, s.At, s.Weight, s.Pass, s.Batch = event, event.Millis(), 1, 0, e.Batch
	s.Anonymous = op.Coverage.Tied*20 < op.Coverage.Lines
	if event.PassID != "" {
		s.Pass = uint32(xxhash.Sum64String(event.PassID)) | 1
	}
	if e.offline && o.Lines == 0 && e.stats.Objects <= tracedAtOnce {
		o.Stir(s.At)
	}
	o.Lines, o.Seen, o.Last = o.Lines+1, e.Seen, max(o.Last, s.At)
	e.learnKind(o, named.Kind, event.Claim)
	e.touch(op, o)

	if event.Tally.ID == 0 {
		e.show(o, s)
		return
	}
	// An Event says only how often it has happened between two times, so those occurrences are spread evenly.
	const mostPoints = 30
	end := s.At
	added, since := o.Recount(event.Tally, end)
	added = min(added, 1<<31)
	for points, i := min(added, mostPoints), int64(0); i < points; i++ {
		s.At, s.Weight = end-(end-since)*(points-1-i)/max(points-1, 1), added*(i+1)/points-added*i/points
		e.show(o, s)
	}
}

func (e *Engine) show(o *history.Object, s *detectors.Sighting) {
	for _, d := range e.observers {
		d.Observe(o, s)
	}
	if o.Recording() && !s.Background && (!s.Echo || s.Layout == layout.Event) {
		detectors.Trace(o, s)
	}
}

// learnKind keeps the first kind that a line gives its owner, in the best spelling seen.
func (e *Engine) learnKind(o *history.Object, kind string, claim model.Claim) {
	owned := claim == model.ClaimOwner
	if kind != "" && kind != o.Kind && (o.Kind == "" || owned && !o.Owned || strings.EqualFold(kind, o.Kind) && kind < o.Kind) {
		o.Kind = e.masker.Clean(kind, longestName)
	}
	o.Owned = o.Owned || owned
}

func (e *Engine) touch(op *operator, o *history.Object) {
	if !o.Dirty {
		o.Dirty, e.dirty = true, append(e.dirty, subject{op, o})
	}
}
