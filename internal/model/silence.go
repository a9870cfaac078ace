package model

import (
	"strings"
	"time"
)

// Silence keeps the alerts that it covers from the sinks until it expires. They
// still fire, and the page and the API show them.
type Silence struct {
	ID    string       `json:"id"`
	Match SilenceMatch `json:"match"`
	// Title and Objects are those of Match.Incident when it was silenced. Any alert on
	// one of the objects is covered, even after that incident has ended.
	Title   string           `json:"title,omitempty"`
	Objects []SilencedObject `json:"objects,omitempty"`
	// ObjectsLeftOut counts those beyond the limit, which are covered only while the incident lasts.
	ObjectsLeftOut int       `json:"objects_left_out,omitempty"`
	Author         string    `json:"author"`
	Comment        string    `json:"comment"`
	CreatedAt      time.Time `json:"created_at"`
	// ExpiresAt moves to the present when a silence is lifted.
	ExpiresAt time.Time     `json:"expires_at"`
	Status    SilenceStatus `json:"status"`
	// Alerts counts the firing alerts that it covers now.
	Alerts int `json:"alerts"`
}

// SilenceStatus says whether a silence is in force.
type SilenceStatus string

// The statuses of a silence.
const (
	SilenceActive  SilenceStatus = "active"
	SilenceExpired SilenceStatus = "expired"
)

// SilenceMatch selects alerts. Every part that is set must hold. All but Incident are patterns with * and ?.
type SilenceMatch struct {
	Cluster  string `json:"cluster,omitempty"`
	Operator string `json:"operator,omitempty"`
	// Rule is a rule's or a detector's name.
	Rule      string `json:"rule,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Incident is an incident's id. In a request it may be the id of one of its alerts.
	Incident string `json:"incident,omitempty"`
}

// Pairs returns the key and the value of each part that is set.
func (m SilenceMatch) Pairs() (pairs [][2]string) {
	for _, pair := range [][2]string{
		{"incident", m.Incident}, {"cluster", m.Cluster}, {"operator", m.Operator}, {"rule", m.Rule},
		{"kind", m.Kind}, {"namespace", m.Namespace}, {"name", m.Name},
	} {
		if pair[1] != "" {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// String is "operator=ops/widget name=orders".
func (m SilenceMatch) String() string {
	var words []string
	for _, pair := range m.Pairs() {
		words = append(words, pair[0]+"="+pair[1])
	}
	return strings.Join(words, " ")
}

// SilencedObject is an object of a silenced incident. One with no name stands for its operator.
type SilencedObject struct {
	Cluster  string `json:"cluster,omitempty"`
	Operator string `json:"operator"`
	Object   Object `json:"object"`
}

// SilenceRequest asks for a silence, in the words that a person has typed.
type SilenceRequest struct {
	Match SilenceMatch `json:"match"`
	// Duration is written as in "4h" or "7d".
	Duration string `json:"duration"`
	Author   string `json:"author,omitempty"`
	Comment  string `json:"comment,omitempty"`
}
