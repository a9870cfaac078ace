package ruleset

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// The names of detectors that other code refers to. A built-in rule has its detector's name.
const (
	ReconcileLoop    = "reconcile-loop"
	ConflictStorm    = "conflict-storm"
	CreateDelete     = "create-delete"
	StuckError       = "stuck-error"
	OperatorRestarts = "operator-restarts"
	ValueFlap        = "value-flap"
	Custom           = "custom"
	WriteLoop        = "write-loop"
	WriteFight       = "write-fight"
	ReconcileStorm   = "reconcile-storm"
	NeedlessWrites   = "needless-writes"
)

// Rule says when a detector's counts make an alert.
type Rule struct {
	Name, Detector string
	Severity       model.Severity
	// When lists conditions, any of which fires the rule.
	When []Condition
	// Quiet is how long the symptom must be absent for its episode to end. One whose
	// occurrences are far apart is given two and a half times their distance.
	Quiet time.Duration

	// The rest belongs to a user's own alert.
	Scope
	Match             *Match
	Summary, NextStep string
	Origin            string

	unit string
}

// Unit is what the rule counts, in the plural.
func (r *Rule) Unit() string { return r.unit }

// NewRule returns a rule of a detector that counts that unit. It has the detector's name.
func NewRule(detector, unit string) *Rule {
	return &Rule{Name: detector, Detector: detector, unit: unit}
}

// Fingerprint is equal for rules that count the same things and fire at the same counts.
func Fingerprint(r *Rule) uint64 {
	const fnvPrime = 1099511628211
	sum := MatchKey(r.Match)
	for _, c := range r.When {
		for _, n := range [...]int64{c.Count, int64(c.Within), int64(c.For), int64(c.Pause)} {
			sum = sum*fnvPrime + uint64(n)
		}
	}
	return sum
}

// MatchKey is equal for matches that select the same lines, and 0 for none.
func MatchKey(m *Match) uint64 {
	if m == nil {
		return 0
	}
	return xxhash.Sum64String(fmt.Sprintf("%d %q %q %q", m.Level, m.Contains, m.Message, m.Fields))
}

// With returns a copy of the rule, changed by an override.
func (r *Rule) With(o *Override) *Rule {
	changed := *r
	changed.Severity = cmp.Or(o.Severity, r.Severity)
	changed.Quiet = cmp.Or(o.Quiet, r.Quiet)
	if len(o.When) > 0 {
		changed.When = o.When
	}
	return &changed
}

// Condition is met by Count occurrences that take at least For and at most
// Within, with no gap longer than Pause. For and Pause may be zero.
type Condition struct {
	Count              int64
	Within, For, Pause time.Duration
}

// PerMinute is the least rate that meets the condition.
func (c Condition) PerMinute() float64 { return float64(c.Count) / c.Within.Minutes() }

// Describe words the condition for occurrences of that unit.
func (c Condition) Describe(unit string) string {
	words := text.Count(c.Count, unit) + " within " + text.Duration(c.Within)
	if c.For > 0 {
		words += ", lasting at least " + text.Duration(c.For)
	}
	if c.Pause > 0 {
		words += ", never pausing over " + text.Duration(c.Pause)
	}
	return words
}

// Match selects the lines that a user's own alert counts. Every part that is set must hold.
type Match struct {
	// Level is the least level.
	Level model.Level
	// Contains is lower-case text, and Message a pattern, in the message or its error.
	Contains string
	Message  *regexp.Regexp
	Fields   map[string]*regexp.Regexp
}
