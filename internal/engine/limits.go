package engine

import (
	"cmp"
	"slices"

	"github.com/loopwatch/loopwatch/internal/history"
)

const (
	// A track keeps this many buckets while its object is calm, and this many,
	// an hour of unbroken activity, while it is troubled. None keeps more than a day of them.
	calmBuckets, troubledBuckets = 12, 360
	mostBuckets                  = 8640

	// sweepEvery is how often, in the engine's own time, idle state is looked for.
	sweepEvery = 10 * 60_000
	// An object is forgotten this long after its last line, in event time, and an operator after this much silence.
	objectMemory, operatorMemory = 60 * 60_000, 7 * 24 * 60 * 60_000
	// Resolved alerts are listed for this long, and no more than this many.
	resolvedMemory, mostResolved = 24 * 60 * 60_000, 1000
)

// trim forgets the episodes that have just been closed, and bounds the buckets of the rule's tracks.
func (j *judging) trim() {
	if ep := j.episode; ep != nil && ep.Closed != j.Closed {
		j.eachTrack(func(t *history.Track) {
			t.Forget(ep.Closed)
			j.Object.Lose(t, ep.Closed)
		})
	}
	var open history.Stretch
	if ep := j.episode; ep != nil && ep.Earlier > 0 {
		return // what is still to be raised must stay until then
	} else if ep != nil && ep.Alert != nil {
		open = ep.Run.Stretch
	}
	j.eachTrack(func(t *history.Track) {
		if len(t.Buckets) <= calmBuckets {
			return
		}
		if dropped := t.Trim(j.keep(t), open); dropped != 0 {
			j.Object.Lose(t, dropped)
		}
	})
}

// keep is how many buckets a track may need.
func (j *judging) keep(t *history.Track) int {
	o, keep := j.Object, int64(calmBuckets)
	switch {
	case o.Trace != nil && t.Late: // a shuffled backlog is coming in, and its gaps may yet be filled
		return mostBuckets
	case o.Trace != nil && o.Last-o.Trace.Stirred < objectMemory:
		keep = troubledBuckets
	}
	period := t.All().Period()
	for _, c := range j.Rule.When {
		// A track at less than half a condition's pace is not about to meet it.
		if within := c.Within.Milliseconds(); t.Late || period <= 2*within/c.Count {
			keep = max(keep, max(c.For.Milliseconds()/history.SlotMillis, min(c.Count, within/history.SlotMillis))+2)
		}
	}
	return int(min(keep, mostBuckets))
}

// sweep forgets what can no longer be part of an episode. State that was added
// to since the last sweep stays whatever its event time, as more of a backlog may follow.
func (e *Engine) sweep() {
	e.SweptAt = e.Uptime
	for name, op := range e.operators {
		for _, o := range op.objects {
			for _, t := range o.Tracks {
				t.Late = false
			}
			if o.Firing() > 0 {
				continue
			}
			e.sweepObject(op, o)
			// An offline engine keeps its objects for the totals that it reports.
			if len(o.Tracks) == 0 && op.now()-o.Last > objectMemory && !e.offline {
				e.forget(op, o)
			}
		}
		if len(op.objects) == 0 && op.Silence > operatorMemory {
			delete(e.operators, name)
		}
	}
}

func (e *Engine) sweepObject(op *operator, o *history.Object) {
	o.Tracks = slices.DeleteFunc(o.Tracks, func(t *history.Track) bool {
		fresh, latest := t.Fresh, t.Latest()
		if t.Fresh = false; t.Note != nil {
			latest = max(latest, t.Note.At)
		}
		if o.Trace == nil {
			t.IDs.Edges = nil
		}
		return !fresh && op.now()-latest > e.memoryFor(op, o, t)
	})
	if o.Trace != nil && op.now()-o.Trace.Stirred > objectMemory {
		o.Trace = nil
	}
}

// memoryFor is how long after its last occurrence a track can still matter.
func (e *Engine) memoryFor(op *operator, o *history.Object, t *history.Track) int64 {
	memory := int64(objectMemory)
	if t.Kind == history.Restarts { // a start is remembered until the next, however long the process lives
		return operatorMemory
	}
	for _, rule := range e.set.Rules {
		if e.detectors[rule.Detector].Counts(rule, t) {
			memory = max(memory, e.set.RuleFor(rule, op.Name, o.Object).Quiet.Milliseconds())
		}
	}
	return memory
}

// evictObjects forgets the idlest tenth of the objects, the calm before the
// troubled, and never one with an open alert. It reports whether there is room now.
func (e *Engine) evictObjects() bool {
	if len(e.open)+len(e.operators) >= e.stats.Objects {
		return false
	}
	e.judge(false)
	idle := make([]subject, 0, e.stats.Objects)
	for _, op := range e.operators {
		for _, o := range op.objects {
			if o.Name != "" && o.Firing() == 0 {
				idle = append(idle, subject{op, o})
			}
		}
	}
	worth := func(o *history.Object) int64 {
		switch {
		case o.Trace != nil:
			return o.Seen + 1<<61
		case o.Passes > 1 || o.Errors > 0: // a flood of names that are each seen once must not push out those that recur
			return o.Seen + 10*int64(e.cfg.State.MaxObjects)
		}
		return o.Seen
	}
	slices.SortFunc(idle, func(a, b subject) int {
		return cmp.Or(cmp.Compare(worth(a.object), worth(b.object)), cmp.Compare(a.object.Seen, b.object.Seen))
	})
	for _, s := range idle[:min(len(idle), e.stats.Objects-e.cfg.State.MaxObjects*9/10)] {
		e.forget(s.operator, s.object)
		e.stats.EvictedObjects++
	}
	return e.stats.Objects < e.cfg.State.MaxObjects
}

// evictOperator forgets the idlest operator that has no open alert, and reports whether there was one.
func (e *Engine) evictOperator() bool {
	e.judge(false)
	firing := map[*operator]bool{}
	for _, op := range e.open {
		firing[op] = true
	}
	var idlest *operator
	for _, op := range e.operators {
		if !firing[op] && (idlest == nil || cmp.Or(cmp.Compare(op.Seen, idlest.Seen), cmp.Compare(op.Name, idlest.Name)) < 0) {
			idlest = op
		}
	}
	e.stats.EvictedOperators++
	if idlest != nil {
		delete(e.operators, idlest.Name)
		e.stats.Objects -= len(idlest.objects)
	}
	return idlest != nil
}

// forgetResolved drops the oldest resolved alerts, but none that has yet to be listed after a tick.
func (e *Engine) forgetResolved() {
	old := 0
	for old < e.Listed && (len(e.Resolved)-old > mostResolved || e.Uptime-e.Resolved[old].At > resolvedMemory) {
		old++
	}
	e.Resolved = slices.Delete(e.Resolved, 0, old)
}
