package stored

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Alert is a model.Alert as it is stored.
type Alert struct {
	ID               string    `json:"id"`
	Rule             string    `json:"rule"`
	Detector         string    `json:"detector"`
	Severity         string    `json:"severity"`
	Status           string    `json:"status"`
	Cluster          string    `json:"cluster,omitempty"`
	Operator         string    `json:"operator"`
	Controller       string    `json:"controller,omitempty"`
	Object           object    `json:"object,omitzero"`
	Targets          []object  `json:"targets,omitempty"`
	StartedAt        time.Time `json:"started_at"`
	FiredAt          time.Time `json:"fired_at"`
	LastSeenAt       time.Time `json:"last_seen_at"`
	ResolvedAt       time.Time `json:"resolved_at,omitzero"`
	Resolution       string    `json:"resolution,omitempty"`
	Historic         bool      `json:"historic,omitempty"`
	Count            int64     `json:"count,omitempty"`
	Summary          string    `json:"summary,omitempty"`
	NextStep         string    `json:"next_step,omitempty"`
	Evidence         evidence  `json:"evidence,omitzero"`
	SideEffect       bool      `json:"side_effect,omitempty"`
	Advice           bool      `json:"advice,omitempty"`
	Actors           []actor   `json:"actors,omitempty"`
	Owners           []object  `json:"owners,omitempty"`
	Version          *version  `json:"version,omitempty"`
	Incident         string    `json:"incident,omitempty"`
	Rivals           []rival   `json:"rivals,omitempty"`
	SilencedBy       []string  `json:"silenced_by,omitempty"`
	Unseen           bool      `json:"unseen,omitempty"`
	PreviousSeverity string    `json:"previous_severity,omitempty"`
}

// FromAlert returns the stored form of an alert.
func FromAlert(a model.Alert) Alert {
	return Alert{
		ID: a.ID, Rule: a.Rule, Detector: a.Detector, Severity: string(a.Severity), Status: string(a.Status),
		Cluster: a.Cluster, Operator: a.Operator, Controller: a.Controller,
		Object: fromObject(a.Object), Targets: Each(a.Targets, fromObject), Owners: Each(a.Owners, fromObject),
		StartedAt: a.StartedAt, FiredAt: a.FiredAt, LastSeenAt: a.LastSeenAt, ResolvedAt: a.ResolvedAt,
		Resolution: string(a.Resolution), Historic: a.Historic, Advice: a.Advice, SideEffect: a.SideEffect,
		Count: a.Count, Summary: a.Summary, NextStep: a.NextStep, Evidence: fromEvidence(a.Evidence),
		Actors:  Each(a.Actors, func(a model.Actor) actor { return actor(a) }),
		Version: (*version)(a.Version), Incident: a.Incident, Rivals: Each(a.Rivals, fromRival), SilencedBy: a.SilencedBy, Unseen: a.Unseen,
		PreviousSeverity: string(a.PreviousSeverity),
	}
}

// Model returns the alert that was stored.
func (a Alert) Model() model.Alert {
	return model.Alert{
		ID: a.ID, Rule: a.Rule, Detector: a.Detector, Severity: model.Severity(a.Severity), Status: model.Status(a.Status),
		Cluster: a.Cluster, Operator: a.Operator, Controller: a.Controller,
		Object: a.Object.model(), Targets: Each(a.Targets, object.model), Owners: Each(a.Owners, object.model),
		StartedAt: a.StartedAt, FiredAt: a.FiredAt, LastSeenAt: a.LastSeenAt, ResolvedAt: a.ResolvedAt,
		Resolution: model.Resolution(a.Resolution), Historic: a.Historic, Advice: a.Advice, SideEffect: a.SideEffect,
		Count: a.Count, Summary: a.Summary, NextStep: a.NextStep, Evidence: a.Evidence.model(),
		Actors:  Each(a.Actors, func(a actor) model.Actor { return model.Actor(a) }),
		Version: (*model.Version)(a.Version), Incident: a.Incident, Rivals: Each(a.Rivals, rival.model), SilencedBy: a.SilencedBy, Unseen: a.Unseen,
		PreviousSeverity: model.Severity(a.PreviousSeverity),
	}
}

type object struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Resource  string `json:"resource,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

func fromObject(o model.Object) object { return object(o) }

func (o object) model() model.Object { return model.Object(o) }

type version struct {
	Image    string    `json:"image"`
	Previous string    `json:"previous,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	Next     string    `json:"next,omitempty"`
}

type actor struct {
	Name     string `json:"name,omitempty"`
	Manager  string `json:"manager,omitempty"`
	Workload string `json:"workload,omitempty"`
	Count    int64  `json:"count,omitempty"`
}

type evidence struct {
	Unit               string        `json:"unit,omitempty"`
	RatePerMinute      float64       `json:"rate_per_minute,omitempty"`
	PeriodSeconds      float64       `json:"period_seconds,omitempty"`
	Threshold          string        `json:"threshold,omitempty"`
	ThresholdPerMinute float64       `json:"threshold_per_minute,omitempty"`
	Cycle              []string      `json:"cycle,omitempty"`
	Field              string        `json:"field,omitempty"`
	Values             []string      `json:"values,omitempty"`
	Fields             []fieldChange `json:"fields,omitempty"`
	Webhooks           []string      `json:"webhooks,omitempty"`
	PrecededBy         *precursor    `json:"preceded_by,omitempty"`
	Unchanged          int64         `json:"unchanged,omitempty"`
	Compared           int64         `json:"compared,omitempty"`
	FurtherWrites      int64         `json:"further_writes,omitempty"`
	Error              string        `json:"error,omitempty"`
	ErrorKey           string        `json:"error_key,omitempty"`
	Lines              []string      `json:"lines,omitempty"`
	Callers            []string      `json:"callers,omitempty"`
	History            []span        `json:"history,omitempty"`
	Before             []span        `json:"before,omitempty"`
	After              []span        `json:"after,omitempty"`
	Abridged           bool          `json:"abridged,omitempty"`
	Watch              *Watch        `json:"watch,omitempty"`
}

func fromEvidence(e model.Evidence) evidence {
	return evidence{
		Unit: e.Unit, RatePerMinute: e.RatePerMinute, PeriodSeconds: e.PeriodSeconds,
		Threshold: e.Threshold, ThresholdPerMinute: e.ThresholdPerMinute,
		Cycle: e.Cycle, Field: e.Field, Values: e.Values, Error: e.Error, ErrorKey: e.ErrorKey, Lines: e.Lines, Callers: e.Callers,
		Webhooks: e.Webhooks, PrecededBy: fromPrecursor(e.PrecededBy), Unchanged: e.Unchanged, Compared: e.Compared, FurtherWrites: e.FurtherWrites,
		Fields:  Each(e.Fields, func(f model.FieldChange) fieldChange { return fieldChange(f) }),
		History: Each(e.History, fromSpan), Before: Each(e.Before, fromSpan), After: Each(e.After, fromSpan), Abridged: e.Abridged,
		Watch: Optional(e.Watch, FromWatch),
	}
}

func (e evidence) model() model.Evidence {
	return model.Evidence{
		Unit: e.Unit, RatePerMinute: e.RatePerMinute, PeriodSeconds: e.PeriodSeconds,
		Threshold: e.Threshold, ThresholdPerMinute: e.ThresholdPerMinute,
		Cycle: e.Cycle, Field: e.Field, Values: e.Values, Error: e.Error, ErrorKey: e.ErrorKey, Lines: e.Lines, Callers: e.Callers,
		Webhooks: e.Webhooks, PrecededBy: e.PrecededBy.model(), Unchanged: e.Unchanged, Compared: e.Compared, FurtherWrites: e.FurtherWrites,
		Fields:  Each(e.Fields, func(f fieldChange) model.FieldChange { return model.FieldChange(f) }),
		History: Each(e.History, span.model), Before: Each(e.Before, span.model), After: Each(e.After, span.model), Abridged: e.Abridged,
		Watch: Optional(e.Watch, Watch.Model),
	}
}

type fieldChange struct {
	Path     string   `json:"path"`
	Values   []string `json:"values,omitempty"`
	Managers []string `json:"managers,omitempty"`
}

type precursor struct {
	Actor  string    `json:"actor"`
	At     time.Time `json:"at"`
	Object object    `json:"object"`
	Paths  []string  `json:"paths,omitempty"`
}

func fromPrecursor(p *model.Precursor) *precursor {
	if p == nil {
		return nil
	}
	return &precursor{Actor: p.Actor, At: p.At, Object: fromObject(p.Object), Paths: p.Paths}
}

func (p *precursor) model() *model.Precursor {
	if p == nil {
		return nil
	}
	return &model.Precursor{Actor: p.Actor, At: p.At, Object: p.Object.model(), Paths: p.Paths}
}

type span struct {
	Start   time.Time `json:"start"`
	Seconds float64   `json:"seconds"`
	Count   int64     `json:"count"`
}

func fromSpan(s model.Span) span { return span(s) }

func (s span) model() model.Span { return model.Span(s) }

type rival struct {
	AlertID    string `json:"alert_id"`
	Operator   string `json:"operator"`
	Controller string `json:"controller,omitempty"`
	Object     object `json:"object"`
	Target     object `json:"target"`
}

func fromRival(r model.Rival) rival {
	return rival{AlertID: r.AlertID, Operator: r.Operator, Controller: r.Controller, Object: object(r.Object), Target: object(r.Target)}
}

func (r rival) model() model.Rival {
	return model.Rival{AlertID: r.AlertID, Operator: r.Operator, Controller: r.Controller, Object: r.Object.model(), Target: r.Target.model()}
}
