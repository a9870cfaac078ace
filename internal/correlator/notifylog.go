package correlator

import (
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// maxFollowUpInterval caps the growing wait between regular follow-ups.
	maxFollowUpInterval = 12 * time.Hour

	// An incident has surged when it has surgeFactor times the objects last told, and surgeObjects more.
	surgeFactor  = 3
	surgeObjects = 10
	// A surge is reported once nothing has joined for the follow-up interval divided by
	// stableDivisor, and at the latest after it divided by overdueDivisor: 1m and 5m by default.
	stableDivisor  = 15
	overdueDivisor = 3
)

// notifyLog records what people know of an incident, from its notifications that were not quiet.
type notifyLog struct {
	at       time.Time
	scope    Scope
	severity model.Severity
	// symptoms and causes are those of the alerts that were worth a message.
	symptoms, causes []string
	fight            bool

	// joined counts the objects that have joined since at, and joinedAt is when the incident last grew.
	joined   int
	joinedAt time.Time
	// surged is set while the last follow-up is one that told of a surge, which may not have been over.
	surged bool
	// interval is the least time from at to a regular follow-up.
	interval time.Duration
	// openedAt is when the sinks were first told. It is zero for an incident from format 1.
	openedAt time.Time
}

// noteAlert records an alert, and reports whether it is worth a message: it brings
// a new symptom, a worse severity or the first fight.
func (l *notifyLog) noteAlert(n *node) (isNews bool) {
	symptom := symptomOf(n.Alert)
	known := slices.Contains(l.symptoms, symptom) || slices.Contains(l.causes, n.Rule+" "+n.cause)
	if !known && len(l.symptoms) < maxSymptoms {
		l.symptoms, isNews = append(l.symptoms, symptom), true
		if n.cause != "" {
			l.causes = append(l.causes, n.Rule+" "+n.cause)
		}
	}
	if n.Severity.Rank() > l.severity.Rank() {
		l.severity, isNews = n.Severity, true
	}
	if len(n.rivals) > 0 && !l.fight {
		l.fight, isNews = true, true
	}
	return isNews
}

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

func (l *notifyLog) noteGrowth(before, after Scope, now time.Time) {
	if after.Objects > before.Objects || after.Operators > before.Operators {
		l.joined += after.Objects - before.Objects
		l.joinedAt = now
	}
}

// dueFollowUp returns the follow-up that is due for an incident of the given
// scope. Each early one raises the number told, so any incident takes only a few.
func (l *notifyLog) dueFollowUp(t *tick, now Scope) followUp {
	was, waited := l.scope, t.now.Sub(l.at)
	grownByAQuarter := l.joined > 0 && l.joined*4 >= was.Objects
	halved := was.Objects >= 4 && now.Objects*2 <= was.Objects
	spread := now.Operators > was.Operators
	if (grownByAQuarter || halved || spread) && waited >= l.interval {
		return regularFollowUp
	}

	surged := now.Objects >= max(surgeFactor*was.Objects, was.Objects+surgeObjects) || spread && now.Operators >= 2*was.Operators
	stable := t.now.Sub(l.joinedAt) >= t.cfg.FollowUpInterval/stableDivisor
	overdue := waited >= t.cfg.FollowUpInterval/overdueDivisor
	switch {
	case surged && (stable || overdue):
		return surgeFollowUp
	case l.surged && stable && now.Objects*4 >= was.Objects*5:
		return afterSurgeFollowUp
	}
	return noFollowUp
}

// noteFollowUp records that a follow-up is being sent. A regular one doubles the wait for the next.
func (l *notifyLog) noteFollowUp(t *tick, kind followUp) {
	if kind == regularFollowUp {
		l.interval = max(min(2*l.interval, maxFollowUpInterval), t.cfg.FollowUpInterval)
	}
	if kind != noFollowUp {
		l.surged = kind == surgeFollowUp
	}
}
