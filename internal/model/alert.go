package model

import (
	"slices"
	"time"
)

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
	// Cluster is set where it is known. Operator begins with it, except in an alert from the audit log.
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

// Rival is another firing alert, of another controller or operator, that concerns the same child.
type Rival struct {
	AlertID    string `json:"alert_id"`
	Operator   string `json:"operator"`
	Controller string `json:"controller,omitempty"`
	Object     Object `json:"object"`
	// Target is the child that both concern.
	Target Object `json:"target"`
}

// Rank orders severities: the more urgent, the higher.
func (s Severity) Rank() int {
	return slices.Index([]Severity{Info, Warning, Critical}, s)
}

// WorstSeverity returns the most urgent severity among the alerts.
func WorstSeverity(alerts []Alert) Severity {
	worst := Info
	for i := range alerts {
		if alerts[i].Severity.Rank() > worst.Rank() {
			worst = alerts[i].Severity
		}
	}
	return worst
}
