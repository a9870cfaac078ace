// Package promalert gives an alert the labels and annotations by which the
// Prometheus family knows it.
package promalert

import (
	"maps"
	"strconv"
	"strings"

	prom "github.com/prometheus/common/model"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/internal/wording"
)

// maxValueBytes is Loki's limit for a label's value.
const maxValueBytes = 2048

// Labels returns what identifies an alert; only the severity can change while the alert fires.
func Labels(a model.Alert) prom.LabelSet {
	return Set(map[string]string{
		"alertname": a.Rule, "alert_id": a.ID, "job": "loopwatch", "detector": a.Detector, "severity": string(a.Severity),
		"cluster": a.Cluster, "operator": a.Operator, "namespace": a.Object.Namespace, "name": a.Object.Name,
	})
}

// Annotations returns what describes an alert, and may change.
func Annotations(a model.Alert, links sinks.Links) prom.LabelSet {
	var fields []string
	for _, field := range a.Evidence.Fields {
		fields = append(fields, field.String())
	}
	return Set(map[string]string{
		"summary": a.Summary, "description": a.NextStep, "kind": a.Object.Kind, "controller": a.Controller,
		"count": strconv.FormatInt(a.Count, 10), "error": a.Evidence.Error, "cycle": strings.Join(a.Evidence.Cycle, " → "),
		"fight":    strings.Join(wording.Fights([]model.Alert{a}, wording.Plain), " "),
		"incident": a.Incident, "resolution": string(a.Resolution), "logs_url": links.Logs(a),
		"silenced_by": strings.Join(a.SilencedBy, ","), "runbook_url": links.Runbook(a), "version_change": a.Version.Note(),
		"fields": strings.Join(fields, "; "),
	})
}

// Set makes values printable and bounded, and drops the empty ones.
func Set(values map[string]string) prom.LabelSet {
	set := make(prom.LabelSet, len(values))
	for name, value := range values {
		set[prom.LabelName(name)] = prom.LabelValue(text.Cut(text.Printable(value), maxValueBytes))
	}
	maps.DeleteFunc(set, func(_ prom.LabelName, value prom.LabelValue) bool { return value == "" })
	return set
}
