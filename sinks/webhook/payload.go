package webhook

import (
	"maps"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/sinks/internal/promalert"
)

// payload is Alertmanager's version 4, plus incident and each alert's detail.
type payload struct {
	Version           string        `json:"version"`
	GroupKey          string        `json:"groupKey"`
	TruncatedAlerts   int           `json:"truncatedAlerts"`
	Status            model.Status  `json:"status"`
	Receiver          string        `json:"receiver"`
	GroupLabels       prom.LabelSet `json:"groupLabels"`
	CommonLabels      prom.LabelSet `json:"commonLabels"`
	CommonAnnotations prom.LabelSet `json:"commonAnnotations"`
	ExternalURL       string        `json:"externalURL"`
	Incident          incident      `json:"incident"`
	Alerts            []alert       `json:"alerts"`
}

type incident struct {
	ID        string       `json:"id"`
	Title     string       `json:"title"`
	Reason    model.Reason `json:"reason"`
	Quiet     bool         `json:"quiet"`
	Objects   int          `json:"objects"`
	Operators int          `json:"operators"`
	Clusters  int          `json:"clusters"`
	Changed   int          `json:"changed"`
	Escalated bool         `json:"escalated,omitempty"`
	Watched   bool         `json:"watched,omitempty"`
	// Abridged counts the alerts, from the last, that have lost their annotations and evidence to the limit on size.
	Abridged int `json:"abridged,omitempty"`
}

type alert struct {
	Status       model.Status  `json:"status"`
	Labels       prom.LabelSet `json:"labels"`
	Annotations  prom.LabelSet `json:"annotations"`
	StartsAt     time.Time     `json:"startsAt"`
	EndsAt       time.Time     `json:"endsAt"`
	GeneratorURL string        `json:"generatorURL"`
	Fingerprint  string        `json:"fingerprint"`
	Detail       model.Alert   `json:"detail"`
}

func (s *sink) payload(n model.Notification) payload {
	p := payload{
		Version: "4", GroupKey: n.Incident, TruncatedAlerts: n.Omitted, Status: n.Status(), Receiver: s.name,
		GroupLabels: groupLabels(n), ExternalURL: s.links.ExternalURL,
		Incident: incident{
			ID: n.Incident, Title: n.Title, Reason: n.Reason, Quiet: n.Quiet,
			Objects: n.Objects, Operators: n.Operators, Clusters: n.Clusters, Changed: n.Changed, Escalated: n.Escalated, Watched: n.Watched,
		},
	}
	for _, a := range n.Alerts {
		labels, annotations := promalert.Labels(a), promalert.Annotations(a, s.links)
		p.Alerts = append(p.Alerts, alert{
			Status: a.Status, Labels: labels, Annotations: annotations, StartsAt: a.StartedAt, EndsAt: a.ResolvedAt,
			GeneratorURL: s.links.Page(a.ID), Fingerprint: labels.Fingerprint().String(), Detail: a,
		})
		p.CommonLabels, p.CommonAnnotations = common(p.CommonLabels, labels), common(p.CommonAnnotations, annotations)
	}
	return p
}

// groupLabels are the incident's operator and, unless it spans several, its cluster.
func groupLabels(n model.Notification) prom.LabelSet {
	labels := map[string]string{"operator": n.Operator}
	if n.Clusters == 1 {
		labels["cluster"] = n.Alerts[0].Cluster
	}
	return promalert.Set(labels)
}

// common narrows shared, which is nil at first, to the pairs that set has too.
func common(shared, set prom.LabelSet) prom.LabelSet {
	if shared == nil {
		return set.Clone()
	}
	maps.DeleteFunc(shared, func(name prom.LabelName, value prom.LabelValue) bool { return set[name] != value })
	return shared
}
