package correlator

import (
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// maxSymptoms is how many symptoms of one incident are each worth a message.
	maxSymptoms = 8
	// outgrownRetention is how long an incident still takes objects with a symptom that its own objects have outgrown.
	outgrownRetention = 15 * time.Minute
)

// incident is an open incident. One that is past stays open for a while, to take the rest of its backlog quietly.
type incident struct {
	id   string
	past bool
	// since is the event time at which its first symptom began.
	since time.Time
	// members are its firing alerts or, if it is past, all of them. Silenced ones are among them.
	members map[string]*member
	// outgrown holds when each symptom that used to lead one of its faults gave way to another.
	outgrown map[operatorSymptom]time.Time
	// summary is of the audible members, as they last were if there are none, and peak is as it was when it had the most objects.
	summary, peak Summary
	// sent counts notifications, to keep their ids apart, and recorded the alerts that the history has kept.
	sent, recorded int
	told           told
}

func newIncident(id string, past bool) *incident {
	return &incident{id: id, past: past, members: map[string]*member{}, outgrown: map[operatorSymptom]time.Time{}}
}

func (in *incident) class() class {
	if in.past {
		return pastClass
	}
	return liveClass
}

// urgency orders the incidents that have something to say at one tick.
func (in *incident) urgency() int {
	if in.past || len(in.members) == 0 {
		return -1
	}
	return in.told.severity.Rank()
}

// member is the outline of an alert: what says which it is and how it is
// linked. It holds no count and no log text, which would go stale.
type member struct {
	model.Alert
	cause    string
	incident *incident
	// untold is set if the alert has been silenced since it fired, so that no sink knows of it.
	untold bool
}

func (m *member) update(a model.Alert) {
	silencedBy := m.SilencedBy
	m.Alert, m.cause = outline(a), rootCause(&a)
	m.SilencedBy = silencedBy
}

func (m *member) silenced() bool { return len(m.SilencedBy) > 0 }

func outline(a model.Alert) model.Alert {
	return model.Alert{
		ID: a.ID, Rule: a.Rule, Detector: a.Detector, Severity: a.Severity, Status: a.Status,
		Cluster: a.Cluster, Operator: a.Operator, Controller: a.Controller,
		Object: a.Object, Targets: a.Targets, Owners: a.Owners, Actors: a.Actors,
		StartedAt: a.StartedAt, FiredAt: a.FiredAt, LastSeenAt: a.LastSeenAt,
		Evidence: model.Evidence{Field: a.Evidence.Field, ErrorKey: a.Evidence.ErrorKey},
	}
}

func (in *incident) alerts(keep func(*member) bool) []*model.Alert {
	alerts := make([]*model.Alert, 0, len(in.members))
	for _, m := range in.members {
		if keep(m) {
			alerts = append(alerts, &m.Alert)
		}
	}
	return alerts
}

// audible returns the members that no silence covers. Messages name and count only those.
func (in *incident) audible() []*model.Alert {
	return in.alerts(func(m *member) bool { return !m.silenced() })
}

// knownToSinks reports whether the sinks have been told of a member, and so take the incident to be open.
func (in *incident) knownToSinks() bool {
	return len(in.alerts(func(m *member) bool { return !m.untold })) > 0
}

// join adds alerts that are in order of priority, and opens the incident if they are the first to be told.
func (in *incident) join(t *tick, alerts []*model.Alert, reopened bool) {
	if len(alerts) == 0 {
		return
	}
	opening, wasSilent := !in.knownToSinks(), len(in.audible()) == 0
	for id := range in.members {
		if n := t.plan[id]; n.outgrown {
			in.outgrown[n.operatorSymptom()] = t.now
		}
	}
	head := model.Notification{Reason: model.ReasonUpdated}
	alerts = in.admit(t, alerts, &head)
	if len(alerts) == 0 {
		return
	}
	if opening {
		in.since, in.summary, in.peak, in.told = alerts[0].StartedAt, Summary{}, Summary{}, told{openedAt: t.now, interval: t.cfg.FollowUpInterval}
	}
	news, wasCritical := head.Unsilenced, in.told.severity == model.Critical
	for _, a := range alerts {
		in.since = earliest(in.since, a.StartedAt)
		news = in.told.learn(t.plan[a.ID]) || news
	}
	if slices.ContainsFunc(alerts, func(a *model.Alert) bool { return a.PreviousSeverity.Rank() > a.Severity.Rank() }) {
		// After a severity has been lowered, raising it again is news.
		in.told.severity = slices.MaxFunc(in.audible(), bySeverity).Severity
	}
	head.Escalated = !opening && !in.past && !wasCritical && in.told.severity == model.Critical
	before := in.summary
	in.summary = summarize(in.audible(), Scope{})
	in.told.noteGrowth(before.Scope, in.summary.Scope, t.now)
	if in.summary.Objects >= in.peak.Objects {
		in.peak = in.summary
	}

	switch {
	case in.past:
		head.Reason, head.Quiet = model.ReasonPast, !opening
	case wasSilent:
		head.Reason, head.Reopened = model.ReasonOpened, reopened || !opening
	case !news:
		followUp := in.told.dueFollowUp(t, in.summary.Scope)
		in.told.noteFollowUp(t, followUp)
		head.Quiet = followUp == noFollowUp
	}
	in.notify(t, head, alerts)
}

func bySeverity(a, b *model.Alert) int { return a.Severity.Rank() - b.Severity.Rank() }

// admit makes members of alerts, and returns those that no silence covers. It notes in head if one was silenced before.
func (in *incident) admit(t *tick, alerts []*model.Alert, head *model.Notification) (audible []*model.Alert) {
	for _, a := range alerts {
		m := in.members[a.ID]
		if m == nil {
			m = &member{incident: in, untold: true}
			in.members[a.ID] = m
		}
		wasSilenced := m.silenced()
		if !m.untold && m.Severity != a.Severity {
			a.PreviousSeverity = m.Severity
		}
		m.update(*a)
		if m.SilencedBy = t.plan[a.ID].silencedBy; !m.silenced() {
			m.untold, head.Unsilenced, audible = false, head.Unsilenced || wasSilenced, append(audible, a)
		}
	}
	return audible
}

// leave takes out the members that have ended. The sinks hear of the end of each alert that they
// know, even a silenced one, so that a pager's incident closes. For them the incident ends with the last.
func (in *incident) leave(t *tick, alerts []*model.Alert) {
	var known []*model.Alert
	for _, a := range alerts {
		if !in.members[a.ID].untold {
			known = append(known, a)
		}
		delete(in.members, a.ID)
	}
	if len(known) == 0 {
		return
	}
	if !in.knownToSinks() {
		in.summary = in.peak
		// People hear once that a cluster is dismissed, and not again for each of its incidents.
		news := func(a *model.Alert) bool { return a.Resolution != model.Dismissed || isLogsStopped(a) }
		in.notify(t, model.Notification{Reason: model.ReasonResolved, Quiet: !slices.ContainsFunc(known, news)}, known)
		return
	}
	if audible := in.audible(); len(audible) > 0 {
		in.summary = summarize(audible, Scope{})
	}
	in.notify(t, model.Notification{Reason: model.ReasonUpdated, Quiet: true}, known)
}

// revisit speaks of an incident because time has passed. While no partition
// shows any of its alerts there is nothing current to say, so the message waits.
func (in *incident) revisit(t *tick) {
	if in.past {
		return
	}
	followUp := in.told.dueFollowUp(t, in.summary.Scope)
	remind := t.cfg.ReminderInterval > 0 && t.now.Sub(in.told.at) >= t.cfg.ReminderInterval
	if followUp == noFollowUp && !remind || len(in.unchanged(t, nil)) == 0 {
		return
	}
	reason := model.ReasonReminder
	if followUp != noFollowUp {
		reason = model.ReasonUpdated
	}
	in.told.noteFollowUp(t, followUp)
	in.notify(t, model.Notification{Reason: reason}, nil)
}

// told is what people know of an incident, from its notifications that were not quiet.
type told struct {
	at       time.Time
	scope    Scope
	severity model.Severity
	// symptoms and causes are those of the alerts that were news.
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

// learn reports whether an alert is news: it brings a new symptom, a worse severity or the first fight.
func (k *told) learn(n *node) (news bool) {
	symptom := symptomOf(n.Alert)
	known := slices.Contains(k.symptoms, symptom) || slices.Contains(k.causes, n.Rule+" "+n.cause)
	if !known && len(k.symptoms) < maxSymptoms {
		k.symptoms, news = append(k.symptoms, symptom), true
		if n.cause != "" {
			k.causes = append(k.causes, n.Rule+" "+n.cause)
		}
	}
	if n.Severity.Rank() > k.severity.Rank() {
		k.severity, news = n.Severity, true
	}
	if len(n.rivals) > 0 && !k.fight {
		k.fight, news = true, true
	}
	return news
}
