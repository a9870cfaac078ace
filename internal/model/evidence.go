package model

import (
	"strings"
	"time"
)

// Evidence is what the log showed. Each detector fills in the parts that apply.
type Evidence struct {
	// Unit is what Count counts, in the plural: passes, conflicts, failures, ….
	Unit string `json:"unit,omitempty"`
	// RatePerMinute and PeriodSeconds are means over the episode.
	RatePerMinute float64 `json:"rate_per_minute,omitempty"`
	PeriodSeconds float64 `json:"period_seconds,omitempty"`
	// Threshold is the condition that was met, in words, and ThresholdPerMinute the least rate that meets it.
	Threshold          string  `json:"threshold,omitempty"`
	ThresholdPerMinute float64 `json:"threshold_per_minute,omitempty"`
	// Cycle is one pass of what repeats, as message templates.
	Cycle []string `json:"cycle,omitempty"`
	// Field is the field that flaps, and Values one round of its values.
	Field  string   `json:"field,omitempty"`
	Values []string `json:"values,omitempty"`
	// Fields are the object's fields that keep changing, as the audit log or a watch shows them.
	Fields []FieldChange `json:"fields,omitempty"`
	// Watch is set once serve has watched the object. The correlator adds it.
	Watch *Watch `json:"watch,omitempty"`
	// Webhooks are the admission webhooks that changed the writes.
	Webhooks []string `json:"webhooks,omitempty"`
	// PrecededBy is the last write by someone else just before the episode began.
	PrecededBy *Precursor `json:"preceded_by,omitempty"`
	// Unchanged of the latest Compared writes changed nothing.
	Unchanged int64 `json:"unchanged_writes,omitempty"`
	Compared  int64 `json:"compared_writes,omitempty"`
	// FurtherWrites counts the writes that followed during the episode, to the object's status and to what is named after it.
	FurtherWrites int64 `json:"further_writes,omitempty"`
	// Error is the latest text of the error that repeats, or the logged cause of a restart.
	Error string `json:"error,omitempty"`
	// ErrorKey is equal for objects that fail alike: it is a hash of Error
	// with names, ids and numbers masked. Only stuck-error sets it.
	ErrorKey string `json:"error_key,omitempty"`
	// Lines are a few raw lines.
	Lines []string `json:"lines,omitempty"`
	// Callers are the places of the log statements, as file:line, where the log gives them. The one that says most comes first.
	Callers []string `json:"callers,omitempty"`
	// History is the episode's count over time: at most 60 adjacent spans of equal length.
	History []Span `json:"history,omitempty"`
	// Before continues History back from its start, and After, once the episode has settled,
	// on from its end. Each has a few spans, and covers only time in which the log was seen.
	Before []Span `json:"before,omitempty"`
	After  []Span `json:"after,omitempty"`
	// Abridged is set where the cycle, lines and history are left out, because the operator has so many alerts.
	Abridged bool `json:"abridged,omitempty"`
}

// Span is a count over a stretch of event time.
type Span struct {
	Start   time.Time `json:"start"`
	Seconds float64   `json:"seconds"`
	Count   int64     `json:"count"`
}

// FieldChange is a field of an object that keeps changing.
type FieldChange struct {
	// Path is dotted, with a list's item by its key: status.conditions[type=Ready].reason.
	Path string `json:"path"`
	// Values are masked, and left out where they may be secret.
	Values   []string `json:"values,omitempty"`
	Managers []string `json:"managers,omitempty"`
}

// Precursor is a write that may have begun an episode.
type Precursor struct {
	// Actor is the API server's user name.
	Actor  string    `json:"actor"`
	At     time.Time `json:"at"`
	Object Object    `json:"object"`
	// Paths are fields that it set, where the audit log has bodies.
	Paths []string `json:"paths,omitempty"`
}

// String is "spec.replicas: 2, 5 (set by gitops, hpa)".
func (f FieldChange) String() string {
	s := f.Path
	if len(f.Values) > 0 {
		s += ": " + strings.Join(f.Values, ", ")
	}
	if len(f.Managers) > 0 {
		s += " (set by " + strings.Join(f.Managers, ", ") + ")"
	}
	return s
}
