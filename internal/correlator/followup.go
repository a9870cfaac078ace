package correlator

import "time"

const (
	// maxFollowUpInterval caps the growing wait between regular follow-ups.
	maxFollowUpInterval = 12 * time.Hour

	// An incident has surged when it has surgeFactor times the objects last told, and surgeObjects more.
	surgeFactor  = 3
	surgeObjects = 10
	// A surge is told once nothing has joined for the follow-up interval divided by
	// lullDivisor, and at the latest after it divided by overdueDivisor: 1m and 5m by default.
	lullDivisor    = 15
	overdueDivisor = 3
)

// followUp is a reason to tell people that an incident's size has changed.
type followUp int

const (
	noFollowUp followUp = iota
	regularFollowUp
	// surgeFollowUp does not wait for the interval, because the number last told is far out.
	surgeFollowUp
	// afterSurgeFollowUp gives the count once a surge that was told too early has ended.
	afterSurgeFollowUp
)

func (k *told) noteGrowth(before, after Scope, now time.Time) {
	if after.Objects > before.Objects || after.Operators > before.Operators {
		k.joined += after.Objects - before.Objects
		k.joinedAt = now
	}
}

// dueFollowUp returns the follow-up that is due for an incident of the given
// scope. Each early one raises the number told, so any incident takes only a few.
func (k *told) dueFollowUp(t *tick, now Scope) followUp {
	was, waited := k.scope, t.now.Sub(k.at)
	grownByAQuarter := k.joined > 0 && k.joined*4 >= was.Objects
	halved := was.Objects >= 4 && now.Objects*2 <= was.Objects
	spread := now.Operators > was.Operators
	if (grownByAQuarter || halved || spread) && waited >= k.interval {
		return regularFollowUp
	}

	surged := now.Objects >= max(surgeFactor*was.Objects, was.Objects+surgeObjects) || spread && now.Operators >= 2*was.Operators
	lull := t.now.Sub(k.joinedAt) >= t.cfg.FollowUpInterval/lullDivisor
	overdue := waited >= t.cfg.FollowUpInterval/overdueDivisor
	switch {
	case surged && (lull || overdue):
		return surgeFollowUp
	case k.surged && lull && now.Objects*4 >= was.Objects*5:
		return afterSurgeFollowUp
	}
	return noFollowUp
}

// noteFollowUp records that a follow-up is being sent. A regular one doubles the wait for the next.
func (k *told) noteFollowUp(t *tick, kind followUp) {
	if kind == regularFollowUp {
		k.interval = max(min(2*k.interval, maxFollowUpInterval), t.cfg.FollowUpInterval)
	}
	if kind != noFollowUp {
		k.surged = kind == surgeFollowUp
	}
}
