package sinktest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/sinks"
)

// Links has both addresses set.
func Links() sinks.Links {
	return sinks.Links{ExternalURL: "https://loopwatch.example.com", LogsURL: "https://logs.example.com/?app={workload}&q={name}"}
}

// Alert returns a firing reconcile loop on the named Widget.
func Alert(name string) model.Alert {
	start := time.Date(2026, 1, 15, 10, 0, 0, 0, time.UTC)
	return model.Alert{
		ID: "id-" + name, Rule: "reconcile-loop", Detector: "reconcile-loop", Severity: model.Warning, Status: model.Firing,
		Operator: "widget-system/widget-operator", Controller: "widget", Object: model.Object{Kind: "Widget", Namespace: "shop", Name: name},
		StartedAt: start, FiredAt: start.Add(time.Minute), LastSeenAt: start.Add(5 * time.Minute), Count: 1500,
		Summary:  "Widget shop/" + name + " was reconciled 1,500 times in 5m.",
		NextStep: "Run `kubectl get widget " + name + " -n shop`.",
		Evidence: model.Evidence{Unit: "passes", Cycle: []string{"reconciling", "updating Deployment <name>"}},
	}
}

// Opened returns the start of an incident with one object for each alert.
func Opened(alerts ...model.Alert) model.Notification {
	return model.Notification{
		ID: "opened1", Incident: "incident1", Reason: model.ReasonOpened, At: time.Now().UTC(), Operator: alerts[0].Operator,
		Title: "Reconcile loop on " + alerts[0].Object.String(), Since: alerts[0].StartedAt, Objects: len(alerts), Alerts: alerts, Changed: len(alerts),
	}
}

// Resolved returns the end of the incident that opened starts.
func Resolved(opened model.Notification) model.Notification {
	n := opened
	n.ID, n.Reason, n.At, n.Alerts = "resolved1", model.ReasonResolved, opened.At.Add(time.Millisecond), nil
	for _, a := range opened.Alerts {
		a.Status, a.Resolution, a.ResolvedAt = model.Resolved, model.Settled, a.LastSeenAt.Add(time.Minute)
		n.Alerts = append(n.Alerts, a)
	}
	return n
}

// Silenced returns the notification that a silence now covers the incident that opened starts.
func Silenced(opened model.Notification) model.Notification {
	n := opened
	n.ID, n.Reason, n.Alerts = "silenced1", model.ReasonSilenced, slices.Clone(opened.Alerts)
	n.Silence = &model.Silence{ID: "s1", Author: "ana", Comment: "<!channel> fixed in *v2*", ExpiresAt: opened.Since.Add(24 * time.Hour)}
	for i := range n.Alerts {
		n.Alerts[i].SilencedBy = []string{n.Silence.ID}
	}
	return n
}

// Ended returns the end of an incident with one alert for each resolution.
func Ended(resolutions ...model.Resolution) model.Notification {
	n := Resolved(Opened(slices.Repeat([]model.Alert{Alert("a")}, len(resolutions))...))
	for i, resolution := range resolutions {
		n.Alerts[i].Resolution = resolution
	}
	return n
}

// Hostile returns a notification in which every text that can come from a log
// is long, and tries to mention, link, close a quote and steer a terminal.
func Hostile() model.Notification {
	s := "<!channel> <@U123> @here <https://evil.example|click> ``` * \"}, x=\"y\\ &lt; \x1b[2J\u202e\xff\r\n" + strings.Repeat("<é&>", 700)
	object := model.Object{Kind: s, Namespace: s, Name: s}
	var alerts []model.Alert
	for _, rule := range []string{"stuck-error", "value-flap", "create-delete", "conflict-storm", "reconcile-loop"} {
		a := Alert(rule)
		a.Rule, a.Detector, a.Operator, a.Controller, a.Object, a.Summary, a.NextStep = rule, rule, s, s, object, "see "+s[:900], s
		a.Targets, a.Version = []model.Object{object}, &model.Version{Image: s, Previous: "a" + s}
		a.Rivals = []model.Rival{{Operator: rule + s, Controller: s, Object: object, Target: object}}
		a.Evidence = model.Evidence{Cycle: []string{s, s}, Field: s, Values: []string{s}, Lines: []string{s}}
		if rule == "value-flap" {
			a.AddWatch(&model.Watch{Findings: []model.WatchFinding{
				{Object: object, Summary: s, NextStep: s, Fields: []model.FieldChange{{Path: s, Values: []string{s}, Managers: []string{s}}}},
			}})
		}
		if rule == "stuck-error" {
			a.Evidence.Error = s
		}
		alerts = append(alerts, a)
	}
	return Opened(alerts...)
}

// Send fails the test unless the sink wants and takes each notification.
func Send(t *testing.T, sink sinks.Sink, notifications ...model.Notification) {
	t.Helper()
	for _, n := range notifications {
		if !sink.Wants(n) {
			t.Fatalf("the sink does not want %s", n.ID)
		}
		if err := sink.Send(t.Context(), n); err != nil {
			t.Fatalf("send %s: %v", n.ID, err)
		}
	}
}
