package detect

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Case is one object under one rule.
type Case struct {
	Operator string
	Object   *Object
	// Rule has the user's overrides applied.
	Rule *ruleset.Rule
	// NamesNoObjects is set for an operator whose log names next to no objects.
	NamesNoObjects bool
	// Process is the operator's object with no name, which knows of its starts. It may be nil.
	Process *Object
	// Namesakes are, for that object, the containers that began beside a running one of the same pod and name. They are no restarts.
	Namesakes []uint32
	// Activity is when the operator was logging.
	Activity history.Spans
	// Cluster is what the audit log shows around the object. It is nil for an object in an operator's log.
	Cluster *Cluster
	// Earlier is, while an alert of the audit log is explained, the evidence that it had before.
	Earlier *model.Evidence
	// After is the end of the latest episode that is finished with. What happened up to then is not judged again.
	After int64
	// Known are the later episodes that have fired already, and so need not meet a condition again.
	Known []history.Run
}

// Counters yields the object's counters that belong to the rule.
func (c *Case) Counters() iter.Seq[*Counter] {
	return func(yield func(*Counter) bool) {
		for _, counter := range c.Object.Counters {
			if Belongs(counter, c.Rule) && !yield(counter) {
				return
			}
		}
	}
}

// Belongs reports whether a counter is a rule's. That of a user's own alert has the alert's name as its label.
func Belongs(c *Counter, rule *ruleset.Rule) bool {
	return c.Detector == rule.Detector && (rule.Match == nil || c.Label == rule.Name)
}

// Finding is an episode.
type Finding struct {
	history.Run
	// Parts are the runs that make it up, the largest first.
	Parts []Part
	// Unit replaces the rule's, if it is set.
	Unit string
	// Subject is what the finding is about, where the lines were tied to no object but its name recurs in them.
	Subject model.Object
}

// Part is one counter's run.
type Part struct {
	history.Run
	Counter *Counter
	// Partner is the counter of the other half of a pair, if any.
	Partner *Counter
}

// Criteria are what a detector asks of a run besides the rule's conditions. The zero value asks nothing.
type Criteria struct {
	// After leaves out what happened up to that time, unless the counter is part of an episode.
	After int64
	// Floor leaves out a bucket that, with the slot on either side, has fewer occurrences.
	Floor int64
	// Accept can refuse a window that meets a condition.
	Accept func(history.Window) bool
	// Quiet can shorten the rule's quiet time for a run, down to history.MinQuiet.
	Quiet func(history.Stretch) int64
}

// Runs returns the parts of a counter that meet the rule's conditions and the criteria.
func (c *Case) Runs(counter *Counter, criteria Criteria) (parts []Part) {
	search := history.Search{Rule: c.Rule, Accept: criteria.Accept, Quiet: criteria.Quiet}
	if counter.InEpisode {
		search.Known, criteria.After = c.Known, 0
	}
	enough := func(condition ruleset.Condition) bool { return counter.Total >= condition.Count }
	if len(search.Known) == 0 && !slices.ContainsFunc(c.Rule.When, enough) {
		return nil
	}
	for _, run := range search.Runs(counter.Points(max(c.After, criteria.After), criteria.Floor)) {
		parts = append(parts, Part{Run: run, Counter: counter})
	}
	return parts
}

// FindAll is Find for a detector that asks the same of each of its counters.
func (c *Case) FindAll(criteria Criteria) []Finding {
	var parts []Part
	for counter := range c.Counters() {
		parts = append(parts, c.Runs(counter, criteria)...)
	}
	return Join(parts)
}

// Join makes one finding of all parts that begin before another has expired. Its
// count is that of the busiest counter, since counters often count the same reconciles.
func Join(parts []Part) (findings []Finding) {
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(a.Start, b.Start) })
	for _, p := range parts {
		if len(findings) == 0 || p.Start > findings[len(findings)-1].Expires {
			findings = append(findings, Finding{Run: p.Run})
		}
		f := &findings[len(findings)-1]
		f.Last = max(f.Last, p.Last)
		f.Expires = max(f.Expires, p.Expires)
		f.Parts = append(f.Parts, p)
		if p.Fired < f.Fired {
			f.Fired, f.Condition = p.Fired, p.Condition
		}
		var sum int64
		for _, other := range f.Parts {
			if other.Counter == p.Counter {
				sum += other.Count
			}
		}
		f.Count = max(f.Count, sum)
	}
	for i := range findings {
		slices.SortStableFunc(findings[i].Parts, func(a, b Part) int { return cmp.Compare(b.Count, a.Count) })
	}
	return findings
}

// Duration words a number of milliseconds, such as a finding's Span or Period.
func Duration(millis int64) string { return text.Duration(time.Duration(millis) * time.Millisecond) }

// Over words how long occurrences went on, as " in 5m". It is empty where they have one time, as an Event's may.
func Over(s history.Stretch) string {
	if s.Span() == 0 {
		return ""
	}
	return " in " + Duration(s.Span())
}

// NameOf names an alert's object at the start of a sentence.
func NameOf(a *model.Alert) string { return cmp.Or(a.Object.String(), "The operator") }
