// Package detect is what a detector is written against. A detector counts
// observations, and later judges those counts. It does no I/O and reads no
// clock. Times are event times in Unix milliseconds.
//
// The engine does the rest for every detector: it finds the object, drops
// repeated records, stores and bounds the counters, applies the user's overrides
// and ignores, and opens and resolves the alerts.
package detect

import (
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// Detector finds one kind of trouble.
type Detector interface {
	Spec() Spec
	// Observe is called for every observation, and counts those of its kind. They
	// come in any order, so it must not rely on one: leave the verdict to Find.
	Observe(in *Input)
	// Find returns the episodes of an object that has counters of this detector,
	// in order of time. It is called again after every change, and changes nothing.
	Find(c *Case) []Finding
	// Explain writes the alert's summary and next step. The count, the rate, the
	// threshold and the cycle are filled in already, and it may replace them.
	Explain(c *Case, f *Finding, a *model.Alert)
}

// Suspecter is a Detector that can also comment on a log too short for it to fire.
type Suspecter interface {
	// Suspect says what, near the end of the log, could be the start of an episode.
	// It completes the sentence "It …", or is empty.
	Suspect(c *Case, log Excerpt) string
}

// Pacer is a Detector that can say how fast an object is reconciled, also where that is no fault.
type Pacer interface {
	Detector
	// Pace returns its reconciles a minute since a time, and whether several containers make them side by side.
	Pace(o *Object, since, now int64) (perMinute float64, shared bool)
}

// Excerpt is the first and the last time in a short log, and the number of its lines.
type Excerpt struct{ Start, End, Lines int64 }

// Pasted reports whether the log is so short that someone has picked its lines out, because they looked wrong.
func (e Excerpt) Pasted() bool {
	const maxLines = 30
	return e.Lines > 0 && e.Lines <= maxLines
}

// Ongoing reports whether a counter, which may be nil, was still counting as the log ended.
func (e Excerpt) Ongoing(c *Counter) bool {
	const recently = 30_000
	return c != nil && e.End-c.Latest() <= recently
}

// Spec is what a detector declares about itself.
type Spec struct {
	// Name is also that of its built-in rule. Title names the symptom in an incident's title.
	Name, Title string
	// Unit is what it counts, in the plural.
	Unit string
	// Priority is higher for a symptom that is closer to a cause. The alert with the highest leads its incident.
	Priority int
	// Audit marks a detector of the audit log. It sees only that, as Input.Request, and its counters'
	// state is an *Attribution. It may have the name of a detector of logs, whose rule it then shares.
	Audit bool
	// Advice marks findings that are true, but not worth a message.
	Advice bool

	// Severity, When and Quiet are the defaults of its rule. A detector with no
	// conditions has no built-in rule, and serves the users' own.
	Severity model.Severity
	When     []ruleset.Condition
	Quiet    time.Duration

	// MaxCounters bounds its counters of one label for one object. It is 8 if zero.
	MaxCounters int
	// MinBuckets is how many of a counter's buckets are kept at least, where Observe itself looks back at them.
	MinBuckets int64
	// Retention is how long an idle counter is kept, if its rule alone would not keep it as long.
	Retention time.Duration
	// NewState returns what it keeps with each counter besides the counts. It may be nil.
	NewState func() snapshot.Value
}

// Rule returns a rule with the detector's name and defaults.
func (s Spec) Rule() *ruleset.Rule {
	rule := ruleset.NewRule(s.Name, s.Unit)
	rule.Severity, rule.When, rule.Quiet = s.Severity, s.When, s.Quiet
	return rule
}

// Registry is a list of detectors. It has no exported field or method, so that
// a public package can return one without making this package's types public.
type Registry struct {
	detectors []Detector
	specs     map[string]Spec
}

// NewRegistry returns a registry of those detectors.
func NewRegistry(detectors ...Detector) Registry {
	r := Registry{detectors, map[string]Spec{}}
	for _, d := range detectors {
		// Of a detector of logs and one of the audit log that share a name, one declares the rule.
		if spec := d.Spec(); spec.Title != "" || !spec.Audit {
			r.specs[spec.Name] = spec
		}
	}
	return r
}

// List returns a registry's detectors, in order.
func List(r Registry) []Detector { return slices.Clone(r.detectors) }

// SpecOf returns what the detector of that name declares, or the zero Spec.
func SpecOf(r Registry, name string) Spec { return r.specs[name] }
