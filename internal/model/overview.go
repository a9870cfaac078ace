package model

// Placement is what the correlator has decided about one alert.
type Placement struct {
	Incident   string   `json:"incident"`
	SilencedBy []string `json:"silenced_by,omitempty"`
	Rivals     []Rival  `json:"rivals,omitempty"`
	Watch      *Watch   `json:"watch,omitempty"`
}

// Overview is what the correlator shows besides its placements.
type Overview struct {
	// Silences has the active ones first, and then the latest to be made.
	Silences []Silence `json:"silences,omitempty"`
	// Alerts are the logs-stopped ones, and those that it keeps open although their partitions have ended them.
	Alerts []Alert `json:"alerts,omitempty"`
	// Unseen names the operators whose logs have stopped, and Dismissed those that are
	// retired, with AllOperators of a cluster if they all are. Both are in order.
	Unseen    []string `json:"unseen,omitempty"`
	Dismissed []string `json:"dismissed,omitempty"`
}
