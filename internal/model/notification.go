package model

import "time"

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
)

// Notification is one message about one incident: what a sink sends.
type Notification struct {
	// ID is the same on every retry and replay, and holds no dot.
	ID string `json:"id"`
	// Incident is the same in every notification about one incident.
	Incident string `json:"incident"`
	Reason   Reason `json:"reason"`
	// At is the stream time at which the notification was made.
	At       time.Time `json:"at"`
	Operator string    `json:"operator"`
	Alerts   []Alert   `json:"alerts"`
}
