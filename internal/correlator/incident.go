package correlator

import (
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// maxSymptoms is how many symptoms of one incident are each worth a message.
	maxSymptoms = 8
	// supersededRetention is how long an incident still takes new objects by a symptom that no longer leads any of its faults.
	supersededRetention = 15 * time.Minute
)

// incident is an open incident. One that is past stays open for a while, to take the rest of its backlog quietly.
type incident struct {
	id   string
	past bool
	// since is the event time at which its first symptom began.
	since time.Time
	// members are its firing alerts or, if it is past, all of them. Silenced ones are among them.
	members map[string]*member
	// superseded holds when each symptom that used to lead one of its faults gave way to another.
	superseded map[operatorSymptom]time.Time
	// summary is of the unsilenced members, as they last were if there are none, and peak is as it was when it had the most objects.
	summary, peak Summary
	// sent counts notifications, to keep their ids apart, and recorded the alerts that the history has kept.
	sent, recorded int
	notified       notifyLog
}

func newIncident(id string, past bool) *incident {
	return &incident{id: id, past: past, members: map[string]*member{}, superseded: map[operatorSymptom]time.Time{}}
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
	return in.notified.severity.Rank()
}

// member is the outline of an alert: what says which it is and how it is
// linked. It holds no count and no log text, which would go stale.
type member struct {
	model.Alert
	cause    string
	incident *incident
	// unsent is set if the alert has been silenced since it fired, so that no sink knows of it.
	unsent bool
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

// unsilenced returns the members that no silence covers. Messages name and count only those.
func (in *incident) unsilenced() []*model.Alert {
	return in.alerts(func(m *member) bool { return !m.silenced() })
}

// knownToSinks reports whether the sinks have been told of a member, and so take the incident to be open.
func (in *incident) knownToSinks() bool {
	return len(in.alerts(func(m *member) bool { return !m.unsent })) > 0
}

// join adds alerts, which are in order of priority, and notifies the sinks of those that are not silenced.
// Reopened says that one of them had resolved in this same incident.
func (in *incident) join(t *tick, alerts []*model.Alert, reopened bool) {
	if len(alerts) == 0 {
		return
	}
	for id := range in.members {
		if n := t.plan[id]; n.superseded {
			in.superseded[n.operatorSymptom()] = t.now
		}
	}
	opening := !in.knownToSinks()
	hadNoUnsilenced := len(in.unsilenced()) == 0
	alerts, silenceEnded := in.addMembers(t, alerts)
	if len(alerts) == 0 {
		return
	}
	if opening {
		in.since, in.summary, in.peak = alerts[0].StartedAt, Summary{}, Summary{}
		in.notified = notifyLog{openedAt: t.now, interval: t.cfg.FollowUpInterval}
	}
	wasCritical := in.notified.severity == model.Critical
	isNews := in.noteAlerts(t, alerts) || silenceEnded

	n := model.Notification{Reason: model.ReasonUpdated, Unsilenced: silenceEnded}
	n.Escalated = !opening && !in.past && !wasCritical && in.notified.severity == model.Critical
	switch {
	case in.past:
		n.Reason, n.Quiet = model.ReasonPast, !opening
	case hadNoUnsilenced:
		n.Reason, n.Reopened = model.ReasonOpened, reopened || !opening
	case !isNews:
		followUp := in.notified.dueFollowUp(t, in.summary.Scope)
		in.notified.noteFollowUp(t, followUp)
		n.Quiet = followUp == noFollowUp
	}
	in.notify(t, n, alerts)
}

// noteAlerts brings the incident's start, severity and summary up to date with alerts
// that have just joined it. It reports whether any of them is worth a message.
func (in *incident) noteAlerts(t *tick, alerts []*model.Alert) (isNews bool) {
	for _, a := range alerts {
		in.since = earliest(in.since, a.StartedAt)
		if in.notified.noteAlert(t.plan[a.ID]) {
			isNews = true
		}
	}
	if slices.ContainsFunc(alerts, func(a *model.Alert) bool { return a.PreviousSeverity.Rank() > a.Severity.Rank() }) {
		// Record the lower severity, so that a later rise is worth a message again.
		in.notified.severity = slices.MaxFunc(in.unsilenced(), bySeverity).Severity
	}
	before := in.summary
	in.summary = summarize(in.unsilenced(), Scope{})
	in.notified.noteGrowth(before.Scope, in.summary.Scope, t.now)
	if in.summary.Objects >= in.peak.Objects {
		in.peak = in.summary
	}
	return isNews
}

func bySeverity(a, b *model.Alert) int { return a.Severity.Rank() - b.Severity.Rank() }

// addMembers makes members of alerts, and returns those that no silence covers.
// It also reports whether one of those was silenced until now.
func (in *incident) addMembers(t *tick, alerts []*model.Alert) (unsilenced []*model.Alert, silenceEnded bool) {
	for _, a := range alerts {
		m := in.members[a.ID]
		if m == nil {
			m = &member{incident: in, unsent: true}
			in.members[a.ID] = m
		}
		wasSilenced := m.silenced()
		if !m.unsent && m.Severity != a.Severity {
			a.PreviousSeverity = m.Severity
		}
		m.update(*a)
		m.SilencedBy = t.plan[a.ID].silencedBy
		if m.silenced() {
			continue
		}
		m.unsent = false
		silenceEnded = silenceEnded || wasSilenced
		unsilenced = append(unsilenced, a)
	}
	return unsilenced, silenceEnded
}

// leave takes out the members that have ended. The sinks hear of the end of each alert that they
// know, even a silenced one, so that a pager's incident closes. For them the incident ends with the last.
func (in *incident) leave(t *tick, alerts []*model.Alert) {
	var known []*model.Alert
	for _, a := range alerts {
		if !in.members[a.ID].unsent {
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
	if unsilenced := in.unsilenced(); len(unsilenced) > 0 {
		in.summary = summarize(unsilenced, Scope{})
	}
	in.notify(t, model.Notification{Reason: model.ReasonUpdated, Quiet: true}, known)
}

// notifyIfDue sends a follow-up or a reminder whose time has come. While no partition
// shows any of its alerts there is nothing current to say, so the message waits.
func (in *incident) notifyIfDue(t *tick) {
	if in.past {
		return
	}
	followUp := in.notified.dueFollowUp(t, in.summary.Scope)
	remind := t.cfg.ReminderInterval > 0 && t.now.Sub(in.notified.at) >= t.cfg.ReminderInterval
	if followUp == noFollowUp && !remind || len(in.unchanged(t, nil)) == 0 {
		return
	}
	reason := model.ReasonReminder
	if followUp != noFollowUp {
		reason = model.ReasonUpdated
	}
	in.notified.noteFollowUp(t, followUp)
	in.notify(t, model.Notification{Reason: reason}, nil)
}
