package model

import "time"

// Status says whether an alert's episode goes on.
type Status string

// The statuses of an alert.
const (
	Firing   Status = "firing"
	Resolved Status = "resolved"
)

// Severity ranks alerts for routing.
type Severity string

// The severities, from least to most urgent.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// Resolution says how an episode was seen to end.
type Resolution string

// The ways in which an episode ends.
const (
	// Settled means that the operator kept logging and the symptom stopped.
	Settled Resolution = "settled"
	// Silent means that the log only fell silent, so the fault may go on unseen.
	Silent Resolution = "silent"
	// Ignored means that the rules have changed, and not the fault: one now ignores
	// the object, or the alert's rule is gone or no longer met.
	Ignored Resolution = "ignored"
	// Withdrawn means that records which came late have shown the alert to be wrong. It is no longer listed.
	Withdrawn Resolution = "withdrawn"
	// Dismissed means that its cluster or operator is taken to be retired.
	Dismissed Resolution = "dismissed"
)

// Alert is one episode of one rule on one object. Its times are event times in
// UTC. Its texts hold log text: secrets are masked and control characters
// removed, but nothing is escaped for any markup. Its slices are shared and
// must not be changed in place.
type Alert struct {
	// ID is fixed when the alert fires, and is the same when the stream is replayed.
	ID   string `json:"id"`
	Rule string `json:"rule"`
	// Detector is a built-in detector's name, or "custom" for a user's own alert.
	Detector string   `json:"detector"`
	Severity Severity `json:"severity"`
	Status   Status   `json:"status"`
	// Cluster repeats the first part of Operator where the cluster is known.
	Cluster  string `json:"cluster,omitempty"`
	Operator string `json:"operator"`
	// Controller lists the controllers that show the symptom, separated by ", ".
	Controller string `json:"controller,omitempty"`
	// Object is empty where the log names none, and for operator-restarts.
	Object Object `json:"object"`
	// Targets are the children that the episode keeps writing. One with no
	// namespace is in Object's, or is cluster-scoped.
	Targets    []Object   `json:"targets,omitempty"`
	StartedAt  time.Time  `json:"started_at"`
	FiredAt    time.Time  `json:"fired_at"`
	LastSeenAt time.Time  `json:"last_seen_at"`
	ResolvedAt time.Time  `json:"resolved_at,omitzero"`
	Resolution Resolution `json:"resolution,omitempty"`
	// Historic marks an episode that, by all that has arrived so far, was long
	// over when its lines arrived. A later chunk can clear it; it is never set again.
	Historic bool `json:"historic,omitempty"`
	// Count is the episode's size so far, in Evidence.Unit.
	Count int64 `json:"count"`
	// Summary is one sentence that names the object and the symptom.
	Summary string `json:"summary"`
	// NextStep is prose, with any command between backticks.
	NextStep string   `json:"next_step"`
	Evidence Evidence `json:"evidence"`
	// SideEffect marks a symptom that comes with another alert on the same object, and is not its cause.
	SideEffect bool `json:"side_effect,omitempty"`
	// Advice marks a finding that is true, but not worth a message.
	Advice bool `json:"advice,omitempty"`
	// Actors are those who write the object, the busiest first, where a witness shows them.
	Actors []Actor `json:"actors,omitempty"`
	// Owners are the object's owners, where a witness shows its owner references.
	// Like a target, one with no namespace is in Object's, or is cluster-scoped.
	Owners []Object `json:"owners,omitempty"`
	// Version is the operator's during the episode, where it is known.
	Version *Version `json:"version,omitempty"`

	// The correlator fills in the rest. The alerts of one incident share Incident.
	Incident string  `json:"incident,omitempty"`
	Rivals   []Rival `json:"rivals,omitempty"`
	// PreviousSeverity is set only in the notification that tells of a change of severity.
	PreviousSeverity Severity `json:"previous_severity,omitempty"`
	// Unseen marks an alert that stays open because its log has stopped. Nothing is known since LastSeenAt.
	Unseen bool `json:"unseen,omitempty"`
	// SilencedBy lists the ids of the active silences that cover the alert.
	SilencedBy []string `json:"silenced_by,omitempty"`
}

// Actor is one writer of an object.
type Actor struct {
	// Name is the API server's user name.
	Name string `json:"name,omitempty"`
	// Manager is the field manager, and Workload the namespace/name of the pods that use the account.
	Manager  string `json:"manager,omitempty"`
	Workload string `json:"workload,omitempty"`
	Count    int64  `json:"count,omitempty"`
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

// Rival is another firing alert, of another controller or operator, that concerns the same child.
type Rival struct {
	AlertID    string `json:"alert_id"`
	Operator   string `json:"operator"`
	Controller string `json:"controller,omitempty"`
	Object     Object `json:"object"`
	// Target is the child that both concern.
	Target Object `json:"target"`
}

// Placement is what the correlator has decided about one alert.
type Placement struct {
	Incident   string   `json:"incident"`
	SilencedBy []string `json:"silenced_by,omitempty"`
	Rivals     []Rival  `json:"rivals,omitempty"`
	Watch      *Watch   `json:"watch,omitempty"`
}

// SplitAdvice parts alerts from advice, and keeps the order of each.
func SplitAdvice(all []Alert) (alerts, advice []Alert) {
	for _, a := range all {
		if a.Advice {
			advice = append(advice, a)
		} else {
			alerts = append(alerts, a)
		}
	}
	return alerts, advice
}
