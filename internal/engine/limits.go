package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// A counter keeps calmBuckets while its object is calm, and troubledBuckets, an hour
	// of unbroken activity, while it is troubled. None keeps more than a day of them.
	calmBuckets, troubledBuckets, maxBuckets = 12, 360, 8640
	// sweepInterval is how often, in uptime, idle state is looked for.
	sweepInterval = 10 * 60_000
	// An object is forgotten this long after its last line, and an operator after this much silence.
	objectRetention, operatorRetention = 60 * 60_000, 7 * 24 * 60 * 60_000
	// maxFiring bounds the objects with an open alert, beyond each operator's share.
	maxFiring = 10_000
	// Of one operator's open alerts under one rule, maxDetailed keep all their evidence. Its advice is limited to maxAdvice.
	maxDetailed, maxAdvice = 100, 1000
)

// hasRoom reports whether the object can have an alert. Once maxFiring objects have
// one, there is room only for an operator that has less than its share of them, and for
// as many critical alerts again. So no operator's flood hides another's fault.
func (j *judgement) hasRoom() bool {
	op := j.object.operator
	if j.episode.advice {
		return op.open[j.Rule.Name] < maxAdvice
	}
	share := max(j.maxFiring/len(j.operators), 1)
	limit := j.maxFiring
	if j.Rule.Severity == model.Critical {
		limit *= 2
	}
	return j.object.firing || j.firing < limit || op.firing < share
}

// abridge leaves out of an alert's evidence what takes most memory, and what its many siblings show as well.
func abridge(e *model.Evidence) {
	e.Cycle, e.Lines, e.Callers = nil, nil, nil
	e.History, e.Before, e.After = nil, nil, nil
	e.Abridged = true
}

// RaiseLimits is for an engine that does the work of all partitions, and reports once
// at the end. It has room for more operators and alerts. It forgets no operator to
// make room for another, but counts the other's records in Stats.RefusedLines.
func (e *Engine) RaiseLimits() {
	const operatorFactor, firingFactor = 16, 4
	e.cfg.State.MaxOperators *= operatorFactor
	e.maxFiring, e.keepOperators = firingFactor*maxFiring, true
}

// isFull reports whether a new operator would be refused whatever it is.
func (e *Engine) isFull() bool {
	return e.keepOperators && len(e.operators) >= e.cfg.State.MaxOperators
}

// skip counts the records of a workload that has no state.
func (e *Engine) skip(records int) {
	if e.isFull() {
		e.stats.RefusedLines += int64(records)
	} else {
		e.stats.SkippedLines += int64(records)
	}
}

// trim drops the episodes that have just been finished, and bounds the buckets of the rule's counters.
func (j *judgement) trim() {
	var folded history.Stretch
	if ep := j.episode; ep != nil {
		for c := range j.Counters() {
			c.InEpisode = c.InEpisode && ep.active()
			if ep.finished > j.After {
				c.Finish(ep.finished)
			}
		}
		run := ep.current
		if ep.ended != nil {
			run = ep.ended.run
		}
		// A counter can fold only one episode, and only once that will not be checked against the conditions again.
		hasSeveral := ep.earlier > 0 || (ep.open() && ep.ended != nil)
		if hasSeveral || (ep.active() && !j.confirmed(run)) {
			return
		}
		folded = run.Stretch
	}
	for c := range j.Counters() {
		if len(c.Buckets) > calmBuckets {
			c.Trim(j.bucketsNeeded(c), folded)
		}
	}
}

// bucketsNeeded returns how many of a counter's newest buckets must be kept to judge it.
func (j *judgement) bucketsNeeded(c *detect.Counter) int {
	o, needed := j.object, int64(calmBuckets)
	switch {
	case o.Trace != nil && c.Late(): // a shuffled backlog is coming in, and its gaps may yet be filled
		return maxBuckets
	case o.Trace != nil && o.last-o.Trace.TroubledAt < objectRetention:
		needed = troubledBuckets
	case c.Late():
		needed += history.Horizon / history.SlotMillis
	}
	needed = max(needed, j.detector.spec.MinBuckets)
	period, incomplete := c.All().Period(), 0
	if o.operator.audit != nil {
		period, incomplete = settledPace(c, o.operator.newest)
	}
	for _, condition := range j.Rule.When {
		// A counter at less than half a condition's pace is not about to meet it.
		if within := condition.Within.Milliseconds(); c.Late() || period <= 2*within/condition.Count {
			needed = max(needed, 2+max(condition.For.Milliseconds()/history.SlotMillis, min(condition.Count, within/history.SlotMillis)))
		}
	}
	return int(min(needed, maxBuckets)) + incomplete
}

// sweep drops the counters and traces that can no longer be part of an episode. One
// that was added to since the last sweep stays whatever its time, as more of a backlog may follow.
func (e *Engine) sweep() {
	e.sweptAt = e.uptime
	for _, op := range e.operators {
		for o := range op.objects.all() {
			_, watched := e.watched[o]
			now := e.now(o)
			o.Counters = slices.DeleteFunc(o.Counters, func(c *detect.Counter) bool {
				idle := now - c.LastSeen()
				return !c.Sweep() && !watched && idle > objectRetention && idle > e.retention(o, c)
			})
			if !watched && o.Trace != nil && now-o.Trace.TroubledAt > objectRetention {
				o.Trace = nil
			}
		}
	}
}

// retention is how long after its last occurrence a counter can still matter.
func (e *Engine) retention(o *object, c *detect.Counter) int64 {
	_, specs := e.detectorsOf(o.operator)
	retention := specs[c.Detector].Retention
	for _, rule := range e.rules.Rules {
		if !detect.Belongs(c, rule) {
			continue
		}
		rule = e.ruleFor(rule, o)
		retention = max(retention, rule.Quiet)
		for _, condition := range rule.When {
			retention = max(retention, condition.Within)
		}
	}
	return retention.Milliseconds()
}

// forgetIdle forgets the objects, containers and operators of which a sweep has left nothing.
func (e *Engine) forgetIdle() {
	for _, op := range e.operators {
		for o := range op.objects.all() {
			if _, watched := e.watched[o]; !watched && len(o.Counters) == 0 && e.now(o)-o.last > objectRetention {
				e.forget(o)
			}
		}
		maps.DeleteFunc(op.streams, func(_ string, s *stream) bool { return s.clock.silence.length > operatorRetention })
		if op.objects.size == 0 && op.silence.length > operatorRetention {
			delete(e.operators, op.name)
		}
	}
}

// evictObjects forgets the idlest tenth of the objects, the calm before the
// troubled, and never one with an open alert. It reports whether there is room now.
func (e *Engine) evictObjects() bool {
	if e.firing+len(e.operators) >= e.stats.Objects {
		return false
	}
	e.judge()
	idle := make([]*object, 0, e.stats.Objects)
	for _, op := range e.operators {
		for o := range op.objects.all() {
			if o.Name != "" && !o.firing {
				idle = append(idle, o)
			}
		}
	}
	// The objects that are worth least are evicted first.
	worth := func(o *object) int64 {
		switch {
		case o.Trace != nil:
			return o.seen + 1<<61
		case o.Reconciles > 1 || o.Errors > 0: // a flood of names that are each seen once must not push out those that recur
			return o.seen + 10*int64(e.cfg.State.MaxObjects)
		}
		return o.seen
	}
	slices.SortFunc(idle, func(a, b *object) int {
		return cmp.Or(cmp.Compare(worth(a), worth(b)), cmp.Compare(a.seen, b.seen), cmp.Compare(a.Name, b.Name))
	})
	for _, o := range idle[:min(len(idle), e.stats.Objects-e.cfg.State.MaxObjects*9/10)] {
		e.forget(o)
		e.stats.EvictedObjects++
	}
	return e.stats.Objects < e.cfg.State.MaxObjects
}

// evictOperator forgets the idlest operator that has no open alert, and reports whether there was one.
func (e *Engine) evictOperator() bool {
	e.judge()
	var idlest *operator
	for _, op := range e.operators {
		if op.firing == 0 && (idlest == nil || cmp.Or(cmp.Compare(op.seen, idlest.seen), cmp.Compare(op.name, idlest.name)) < 0) {
			idlest = op
		}
	}
	e.stats.EvictedOperators++
	if idlest != nil {
		e.removeOperator(idlest)
	}
	return idlest != nil
}

// removeOperator forgets an operator, and ends its alerts.
func (e *Engine) removeOperator(op *operator) {
	for _, o := range slices.SortedFunc(op.objects.all(), func(a, b *object) int { return cmp.Compare(a.seen, b.seen) }) {
		for _, ep := range o.episodes {
			e.cutShort(o, ep)
		}
		e.watch(o)
		e.forget(o)
	}
	e.dirty = slices.DeleteFunc(e.dirty, func(o *object) bool { return o.operator == op })
	delete(e.operators, op.name)
}

func (e *Engine) sortedOperators() []*operator {
	return slices.SortedFunc(maps.Values(e.operators), func(a, b *operator) int { return cmp.Compare(a.name, b.name) })
}
