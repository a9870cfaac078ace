package model

import "time"

// History is the incidents that are over.
type History struct {
	// Incidents has the latest to end first. The slice is shared, and must not be changed.
	Incidents []PastIncident
	// Troubles are those of all alerts that have ended, also in incidents that go
	// on, by operator and then by time. One operator's do not overlap.
	Troubles []Trouble
	// Since is when the oldest thing that is kept was stored, or zero if nothing is.
	Since time.Time
	// Full is set while the history is at its size limit, so that incidents leave it before their 30 days.
	Full bool
}

// PastIncident is the outline of an incident that is over.
type PastIncident struct {
	ID string `json:"id"`
	// AlertID and Detector are those of the first of its alerts to end, and Resolution that of the last.
	AlertID    string     `json:"alert_id"`
	Detector   string     `json:"detector"`
	Resolution Resolution `json:"resolution"`
	// Title, Operator and the counts are as they were when the incident had the most objects.
	Title      string    `json:"title"`
	Operator   string    `json:"operator"`
	Objects    int       `json:"objects"`
	Operators  int       `json:"operators"`
	Clusters   int       `json:"clusters"`
	Severity   Severity  `json:"severity"`
	StartedAt  time.Time `json:"started_at"`
	LastSeenAt time.Time `json:"last_seen_at"`
	ResolvedAt time.Time `json:"resolved_at"`
	// Troubles say which operators and clusters it concerned, and when.
	Troubles []Trouble `json:"troubles"`
	// AlertsLeftOut counts the alerts of a large incident that were not kept.
	AlertsLeftOut int `json:"alerts_left_out,omitempty"`
}

// Trouble is a stretch of event time in which an operator had at least one alert.
type Trouble struct {
	Cluster  string    `json:"cluster,omitempty"`
	Operator string    `json:"operator"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
}

// HistoryRecord is what is stored when some alerts of an incident end.
type HistoryRecord struct {
	// ID is the same on every replay.
	ID string
	// Incident describes the incident as it was just before, with the times and troubles of the alerts that ended.
	Incident PastIncident
	// Closed is set if no alert of the incident is left firing.
	Closed bool
	Alerts []Alert
}
