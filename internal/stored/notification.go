package stored

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Notification is a model.Notification as it waits for the sinks.
type Notification struct {
	ID         string      `json:"id"`
	Incident   string      `json:"incident"`
	Reason     string      `json:"reason"`
	Quiet      bool        `json:"quiet,omitempty"`
	Reopened   bool        `json:"reopened,omitempty"`
	Unsilenced bool        `json:"unsilenced,omitempty"`
	Escalated  bool        `json:"escalated,omitempty"`
	Watched    bool        `json:"watched,omitempty"`
	Recipient  string      `json:"recipient,omitempty"`
	Silence    *Silence    `json:"silence,omitempty"`
	At         time.Time   `json:"at"`
	Operator   string      `json:"operator"`
	Title      string      `json:"title"`
	Since      time.Time   `json:"since"`
	Objects    int         `json:"objects"`
	Operators  int         `json:"operators"`
	Clusters   int         `json:"clusters"`
	Alerts     []Alert     `json:"alerts"`
	Changed    int         `json:"changed"`
	Omitted    int         `json:"omitted,omitempty"`
	Headcounts []headcount `json:"headcounts,omitempty"`
}

// FromNotification returns the stored form of a notification.
func FromNotification(n model.Notification) Notification {
	return Notification{
		ID: n.ID, Incident: n.Incident, Reason: string(n.Reason), Quiet: n.Quiet, Reopened: n.Reopened,
		Unsilenced: n.Unsilenced, Escalated: n.Escalated, Watched: n.Watched, Recipient: n.Recipient, Silence: Optional(n.Silence, FromSilence),
		At: n.At, Operator: n.Operator, Title: n.Title, Since: n.Since,
		Objects: n.Objects, Operators: n.Operators, Clusters: n.Clusters,
		Alerts: Each(n.Alerts, FromAlert), Changed: n.Changed, Omitted: n.Omitted, Headcounts: Each(n.Headcounts, fromHeadcount),
	}
}

// Model returns the notification that was stored.
func (n Notification) Model() model.Notification {
	return model.Notification{
		ID: n.ID, Incident: n.Incident, Reason: model.Reason(n.Reason), Quiet: n.Quiet, Reopened: n.Reopened,
		Unsilenced: n.Unsilenced, Escalated: n.Escalated, Watched: n.Watched, Recipient: n.Recipient, Silence: Optional(n.Silence, Silence.Model),
		At: n.At, Operator: n.Operator, Title: n.Title, Since: n.Since,
		Objects: n.Objects, Operators: n.Operators, Clusters: n.Clusters,
		Alerts: Each(n.Alerts, Alert.Model), Changed: n.Changed, Omitted: n.Omitted, Headcounts: Each(n.Headcounts, headcount.model),
	}
}

type headcount struct {
	Cluster   string `json:"cluster,omitempty"`
	Operator  string `json:"operator"`
	Namespace string `json:"namespace"`
	Rule      string `json:"rule"`
	Detector  string `json:"detector"`
	Severity  string `json:"severity"`
	Objects   int    `json:"objects"`
}

func fromHeadcount(h model.Headcount) headcount {
	return headcount{
		Cluster: h.Cluster, Operator: h.Operator, Namespace: h.Namespace,
		Rule: h.Rule, Detector: h.Detector, Severity: string(h.Severity), Objects: h.Objects,
	}
}

func (h headcount) model() model.Headcount {
	return model.Headcount{
		Cluster: h.Cluster, Operator: h.Operator, Namespace: h.Namespace,
		Rule: h.Rule, Detector: h.Detector, Severity: model.Severity(h.Severity), Objects: h.Objects,
	}
}
