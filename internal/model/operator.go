package model

import "time"

// Visibility says how much of an operator's behaviour its log shows.
type Visibility string

// The degrees of visibility.
const (
	// VisibilityFull means that passes can be counted per object, so every detector can see.
	VisibilityFull Visibility = "full"
	// VisibilityPartial means that lines are read but passes are not logged, or name no object.
	VisibilityPartial Visibility = "partial"
	// VisibilityNone means that nothing was understood.
	VisibilityNone Visibility = "none"
)

// Operator reports how well one operator's log is understood.
type Operator struct {
	Name string `json:"name"`
	// AdmittedBy says why the workload counts as an operator: name, vocabulary, events, configuration or input.
	AdmittedBy string `json:"admitted_by"`
	// Lines counts records: a stack trace or a pretty-printed object is one.
	Lines int64 `json:"lines"`
	// Layouts counts Lines by layout; "plain" is text with no known layout.
	Layouts map[string]int64 `json:"layouts"`
	// ObjectShare is the share of Lines that named an object, from 0 to 1.
	ObjectShare float64 `json:"object_share"`
	// PassesVisible says whether successful passes are logged, and PassesBy how
	// they are told apart: "id", "marker" or "message".
	PassesVisible bool       `json:"passes_visible"`
	PassesBy      string     `json:"passes_by,omitempty"`
	Visibility    Visibility `json:"visibility"`
	// BlindSpot says in a sentence what cannot be seen, and the remedy. It is empty at full visibility.
	BlindSpot string `json:"blind_spot,omitempty"`
	Objects   int    `json:"objects"`
	Firing    int    `json:"firing"`
	// Ignored counts the episodes that would be firing but for an ignore rule.
	Ignored int `json:"ignored"`
	// HeldBack counts those that would be firing but for the limit on open alerts.
	HeldBack int `json:"held_back,omitempty"`
	// AdviceHeldBack counts the advice that is beyond the limit for one operator.
	AdviceHeldBack int       `json:"advice_held_back,omitempty"`
	FirstLineAt    time.Time `json:"first_line_at,omitzero"`
	LastLineAt     time.Time `json:"last_line_at,omitzero"`
	// Unseen is set while its log, or its whole cluster's, has stopped.
	Unseen bool `json:"unseen,omitempty"`
	// Busiest are the five objects with the most passes.
	Busiest []Activity `json:"busiest,omitempty"`
	// Fastest are the five with the most passes a minute of late.
	Fastest []Activity `json:"fastest,omitempty"`
	// Controllers has the totals of each of its controllers, by name.
	Controllers []ControllerTotals `json:"controllers,omitempty"`
	Version     *Version           `json:"version,omitempty"`
	// ClusterUnnamed is set where its lines name no cluster, and seem to come from several.
	ClusterUnnamed bool `json:"cluster_unnamed,omitempty"`
}

// ControllerTotals counts what a controller has logged since its operator was first heard.
type ControllerTotals struct {
	// Name is empty for the lines that name no controller, and for those beyond the limit on controllers.
	Name       string `json:"name"`
	Reconciles int64  `json:"reconciles"`
	// Failures counts both errors and conflicts.
	Failures int64 `json:"failures"`
}

// Activity totals what an operator has logged about one object.
type Activity struct {
	Object    Object `json:"object"`
	Lines     int64  `json:"lines"`
	Passes    int64  `json:"passes"`
	Conflicts int64  `json:"conflicts"`
	Errors    int64  `json:"errors"`
	// PerMinute is its passes a minute, over at most the last ten minutes of the log.
	// ThresholdPerMinute is the least rate that, kept up, is a reconcile-loop.
	PerMinute          float64 `json:"per_minute,omitempty"`
	ThresholdPerMinute float64 `json:"threshold_per_minute,omitempty"`
}
