package model

import (
	"time"
)

// Reason says why a notification is sent.
type Reason string

// The reasons for a notification.
const (
	// ReasonOpened starts an incident.
	ReasonOpened Reason = "opened"
	// ReasonUpdated reports a symptom or object that has joined or left an incident.
	ReasonUpdated Reason = "updated"
	// ReasonReminder says that an incident goes on.
	ReasonReminder Reason = "reminder"
	// ReasonResolved ends an incident.
	ReasonResolved Reason = "resolved"
	// ReasonPast reports, once, an incident that was over before its lines arrived.
	ReasonPast Reason = "past"
	// ReasonSilenced reports that a silence now covers alerts which have been told. They still fire.
	ReasonSilenced Reason = "silenced"
)

// Notification is one message about one incident: what a sink sends.
type Notification struct {
	// ID is the same on every retry and replay, and holds no dot.
	ID string `json:"id"`
	// Incident is the same in every notification about one incident.
	Incident string `json:"incident"`
	Reason   Reason `json:"reason"`
	// Quiet marks a change that is for the record only, such as one more object
	// failing alike. Sinks that people read pass over it.
	Quiet bool `json:"quiet,omitempty"`
	// Reopened marks the start of an incident that has been reported as over, and turns out to go on.
	Reopened bool `json:"reopened,omitempty"`
	// Unsilenced marks alerts that are told because the silence on them has ended.
	Unsilenced bool `json:"unsilenced,omitempty"`
	// Escalated marks the change by which an open incident has become critical.
	Escalated bool `json:"escalated,omitempty"`
	// Watched marks an update whose changes are what a watch has found on those alerts.
	Watched bool `json:"watched,omitempty"`
	// Recipient names the only sink that is to get it: a new one, which has missed the incident's start.
	Recipient string `json:"recipient,omitempty"`
	// Silence is set for ReasonSilenced.
	Silence *Silence `json:"silence,omitempty"`
	// At is the stream time at which the notification was made.
	At time.Time `json:"at"`
	// Operator is the incident's. Of several, it is the one whose alert fired first.
	Operator string `json:"operator"`
	// Title names the incident's symptoms and its object, or counts its objects.
	Title string `json:"title"`
	// Since is the event time at which the incident's first symptom began.
	Since time.Time `json:"since"`
	// Objects counts the objects that are firing or, at the end, the most that fired at once.
	Objects int `json:"objects"`
	// Operators and Clusters count those that the objects belong to. An operator
	// counts once in each cluster, and a cluster with no name is not counted.
	Operators int `json:"operators"`
	Clusters  int `json:"clusters"`
	// Alerts is never empty. The first Changed of them have just fired, changed
	// their severity or resolved, and each such change is in exactly one notification.
	// The rest were firing already; Omitted more are firing and were left out.
	Alerts  []Alert `json:"alerts"`
	Changed int     `json:"changed"`
	Omitted int     `json:"omitted,omitempty"`
	// Headcounts break Objects down where a change takes several notifications, so
	// that a sink with matchers can count its part from the first of them.
	Headcounts []Headcount `json:"headcounts,omitempty"`
}

// Headcount counts one operator's objects in one namespace, by their leading alert.
type Headcount struct {
	Cluster   string   `json:"cluster,omitempty"`
	Operator  string   `json:"operator"`
	Namespace string   `json:"namespace"`
	Rule      string   `json:"rule"`
	Detector  string   `json:"detector"`
	Severity  Severity `json:"severity"`
	Objects   int      `json:"objects"`
}

// Changes returns the alerts that have just fired, changed their severity or resolved.
func (n Notification) Changes() []Alert {
	return n.Alerts[:min(max(n.Changed, 0), len(n.Alerts))]
}

// Status is that of the incident as a whole.
func (n Notification) Status() Status {
	if n.Reason == ReasonResolved || n.Reason == ReasonPast {
		return Resolved
	}
	return Firing
}
