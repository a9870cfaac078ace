package stored

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// HistoryRecord is a model.HistoryRecord as it is stored.
type HistoryRecord struct {
	ID       string       `json:"id"`
	Incident pastIncident `json:"incident"`
	Closed   bool         `json:"closed,omitempty"`
	Alerts   []Alert      `json:"alerts,omitempty"`
}

// FromHistoryRecord returns the stored form of a record.
func FromHistoryRecord(r model.HistoryRecord) HistoryRecord {
	in := r.Incident
	return HistoryRecord{ID: r.ID, Closed: r.Closed, Alerts: Each(r.Alerts, FromAlert), Incident: pastIncident{
		ID: in.ID, AlertID: in.AlertID, Detector: in.Detector, Resolution: string(in.Resolution),
		Title: in.Title, Operator: in.Operator, Objects: in.Objects, Operators: in.Operators, Clusters: in.Clusters, Severity: string(in.Severity),
		StartedAt: in.StartedAt, LastSeenAt: in.LastSeenAt, ResolvedAt: in.ResolvedAt,
		Troubles: Each(in.Troubles, func(t model.Trouble) trouble { return trouble(t) }), AlertsLeftOut: in.AlertsLeftOut,
	}}
}

// Model returns the record that was stored.
func (r HistoryRecord) Model() model.HistoryRecord {
	in := r.Incident
	return model.HistoryRecord{ID: r.ID, Closed: r.Closed, Alerts: Each(r.Alerts, Alert.Model), Incident: model.PastIncident{
		ID: in.ID, AlertID: in.AlertID, Detector: in.Detector, Resolution: model.Resolution(in.Resolution),
		Title: in.Title, Operator: in.Operator, Objects: in.Objects, Operators: in.Operators, Clusters: in.Clusters, Severity: model.Severity(in.Severity),
		StartedAt: in.StartedAt, LastSeenAt: in.LastSeenAt, ResolvedAt: in.ResolvedAt,
		Troubles: Each(in.Troubles, func(t trouble) model.Trouble { return model.Trouble(t) }), AlertsLeftOut: in.AlertsLeftOut,
	}}
}

type pastIncident struct {
	ID            string    `json:"id"`
	AlertID       string    `json:"alert_id"`
	Detector      string    `json:"detector"`
	Resolution    string    `json:"resolution"`
	Title         string    `json:"title"`
	Operator      string    `json:"operator"`
	Objects       int       `json:"objects"`
	Operators     int       `json:"operators"`
	Clusters      int       `json:"clusters"`
	Severity      string    `json:"severity"`
	StartedAt     time.Time `json:"started_at"`
	LastSeenAt    time.Time `json:"last_seen_at"`
	ResolvedAt    time.Time `json:"resolved_at"`
	Troubles      []trouble `json:"troubles,omitempty"`
	AlertsLeftOut int       `json:"alerts_left_out,omitempty"`
}

type trouble struct {
	Cluster  string    `json:"cluster,omitempty"`
	Operator string    `json:"operator"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
}
