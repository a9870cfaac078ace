package stored

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// NotificationV1 is a notification in format 1, where an incident had one operator.
type NotificationV1 struct {
	ID         string    `json:"id"`
	Incident   string    `json:"incident"`
	Reason     string    `json:"reason"`
	Quiet      bool      `json:"quiet"`
	At         time.Time `json:"at"`
	Operator   string    `json:"operator"`
	Title      string    `json:"title"`
	Since      time.Time `json:"since"`
	Objects    int       `json:"objects"`
	Alerts     []AlertV1 `json:"alerts"`
	Changed    int       `json:"changed"`
	Omitted    int       `json:"omitted"`
	Headcounts []struct {
		Namespace string `json:"namespace"`
		Rule      string `json:"rule"`
		Detector  string `json:"detector"`
		Severity  string `json:"severity"`
		Objects   int    `json:"objects"`
	} `json:"headcounts"`
}

// Model returns the notification that was stored.
func (n NotificationV1) Model() model.Notification {
	result := model.Notification{
		ID: n.ID, Incident: n.Incident, Reason: model.Reason(n.Reason), Quiet: n.Quiet,
		At: n.At, Operator: n.Operator, Title: n.Title, Since: n.Since, Objects: n.Objects, Operators: 1,
		Alerts: Each(n.Alerts, AlertV1.Model), Changed: n.Changed, Omitted: n.Omitted,
	}
	var cluster string
	for i := range result.Alerts {
		result.Alerts[i].Incident, cluster = n.Incident, result.Alerts[i].Cluster
	}
	if cluster != "" {
		result.Clusters = 1
	}
	for _, h := range n.Headcounts {
		result.Headcounts = append(result.Headcounts, model.Headcount{
			Cluster: cluster, Operator: n.Operator, Namespace: h.Namespace,
			Rule: h.Rule, Detector: h.Detector, Severity: model.Severity(h.Severity), Objects: h.Objects,
		})
	}
	return result
}

// AlertV1 is an alert in format 1, which never stored its rivals.
type AlertV1 struct {
	ID         string     `json:"id"`
	Rule       string     `json:"rule"`
	Detector   string     `json:"detector"`
	Severity   string     `json:"severity"`
	Status     string     `json:"status"`
	Cluster    string     `json:"cluster"`
	Operator   string     `json:"operator"`
	Controller string     `json:"controller"`
	Object     objectV1   `json:"object"`
	Targets    []objectV1 `json:"targets"`
	StartedAt  time.Time  `json:"started_at"`
	FiredAt    time.Time  `json:"fired_at"`
	LastSeenAt time.Time  `json:"last_seen_at"`
	ResolvedAt time.Time  `json:"resolved_at"`
	Resolution string     `json:"resolution"`
	Historic   bool       `json:"historic"`
	Count      int64      `json:"count"`
	Summary    string     `json:"summary"`
	NextStep   string     `json:"next_step"`
	Evidence   evidenceV1 `json:"evidence"`
}

// Model returns the alert that was stored.
func (a AlertV1) Model() model.Alert {
	return model.Alert{
		ID: a.ID, Rule: a.Rule, Detector: a.Detector, Severity: model.Severity(a.Severity), Status: model.Status(a.Status),
		Cluster: a.Cluster, Operator: a.Operator, Controller: a.Controller,
		Object: a.Object.model(), Targets: Each(a.Targets, objectV1.model),
		StartedAt: a.StartedAt, FiredAt: a.FiredAt, LastSeenAt: a.LastSeenAt, ResolvedAt: a.ResolvedAt,
		Resolution: model.Resolution(a.Resolution), Historic: a.Historic,
		Count: a.Count, Summary: a.Summary, NextStep: a.NextStep, Evidence: a.Evidence.model(),
	}
}

type objectV1 struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (o objectV1) model() model.Object {
	return model.Object{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

type evidenceV1 struct {
	Unit               string   `json:"unit"`
	RatePerMinute      float64  `json:"rate_per_minute"`
	PeriodSeconds      float64  `json:"period_seconds"`
	Threshold          string   `json:"threshold"`
	ThresholdPerMinute float64  `json:"threshold_per_minute"`
	Cycle              []string `json:"cycle"`
	Field              string   `json:"field"`
	Values             []string `json:"values"`
	Error              string   `json:"error"`
	ErrorKey           string   `json:"error_key"`
	Lines              []string `json:"lines"`
	History            []spanV1 `json:"history"`
}

func (e evidenceV1) model() model.Evidence {
	return model.Evidence{
		Unit: e.Unit, RatePerMinute: e.RatePerMinute, PeriodSeconds: e.PeriodSeconds,
		Threshold: e.Threshold, ThresholdPerMinute: e.ThresholdPerMinute,
		Cycle: e.Cycle, Field: e.Field, Values: e.Values, Error: e.Error, ErrorKey: e.ErrorKey, Lines: e.Lines,
		History: Each(e.History, spanV1.model),
	}
}

type spanV1 struct {
	Start   time.Time `json:"start"`
	Seconds float64   `json:"seconds"`
	Count   int64     `json:"count"`
}

func (s spanV1) model() model.Span {
	return model.Span{Start: s.Start, Seconds: s.Seconds, Count: s.Count}
}
