// Package detectors holds the detectors: pure functions over what is remembered
// about one object. They do no I/O and read no clock. Times are event times in
// Unix milliseconds.
//
// Observe only adds to counts that merge in any order, and Find judges those
// counts afresh each time. That is why late and shuffled chunks change no verdict.
package detectors

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// Detector finds one kind of trouble.
type Detector interface {
	// Observe counts a line, if it is of the detector's kind. It clones what it keeps.
	Observe(o *history.Object, s *Sighting)
	// Counts reports whether a track is the detector's under that rule.
	Counts(rule *ruleset.Rule, t *history.Track) bool
	// Find returns the object's episodes in order of time. It changes nothing.
	Find(c *Case) []Finding
	// Explain fills in what the alert says about a finding.
	Explain(c *Case, f *Finding, a *model.Alert)
}

// All returns the detectors by name.
func All() map[string]Detector {
	return map[string]Detector{
		ruleset.ReconcileLoop:    reconcileLoop{},
		ruleset.ConflictStorm:    conflictStorm{},
		ruleset.CreateDelete:     createDelete{},
		ruleset.StuckError:       stuckError{},
		ruleset.OperatorRestarts: operatorRestarts{},
		ruleset.ValueFlap:        valueFlap{},
		ruleset.Custom:           custom{},
	}
}

// Sighting is an event as a detector counts it.
type Sighting struct {
	*model.Event
	At int64
	// Weight is how many occurrences it stands for: a Kubernetes Event can stand for many.
	Weight int64
	// Pass is a hash of the pass's id, or 0, and Batch numbers the batch that the line came in.
	Pass, Batch uint32
	// Anonymous is set while the operator's log names next to no objects.
	Anonymous bool
	// Clean makes log text fit to keep, in at most that many bytes. Excerpt does
	// the same for the raw line, or returns "" where raw lines are not wanted.
	Clean   func(text string, limit int) string
	Excerpt func(*model.Event) string
}

// Case is one object under one rule.
type Case struct {
	Operator string
	Object   *history.Object
	Rule     *ruleset.Rule
	// Closed is the end of the latest resolved episode, and Open the extent of the open one, if any.
	Closed int64
	Open   history.Run
}

// Finding is an episode.
type Finding struct {
	history.Run
	// Parts are the runs that make it up, the largest first.
	Parts []Part
}

// Part is one track's run.
type Part struct {
	history.Run
	Track *history.Track
	// Partner is the track of the other half of a pair, if any.
	Partner *history.Track
}

// runs returns the parts that a track gives under a shape.
func (c *Case) runs(t *history.Track, shape history.Shape) (parts []Part) {
	shape.Rule, shape.After = c.Rule, c.Closed
	if t.Proven {
		shape.Proven = c.Open
	}
	for _, run := range t.Runs(&shape) {
		parts = append(parts, Part{Run: run, Track: t})
	}
	return parts
}

// join makes one finding of all parts that begin before another has expired.
// Its count is that of the busiest track, since tracks often count the same passes.
func join(parts []Part) (findings []Finding) {
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(a.Start, b.Start) })
	for _, p := range parts {
		if len(findings) == 0 || p.Start > findings[len(findings)-1].Expires {
			findings = append(findings, Finding{Run: p.Run})
		}
		f := &findings[len(findings)-1]
		f.Last, f.Expires, f.Parts = max(f.Last, p.Last), max(f.Expires, p.Expires), append(f.Parts, p)
		if p.Fired < f.Fired {
			f.Fired, f.Condition = p.Fired, p.Condition
		}
		var sum int64
		for _, other := range f.Parts {
			if other.Track == p.Track {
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

// track returns the track that a sighting counts in, made if need be, or nil if
// the object has limit of that kind already.
func (s *Sighting) track(o *history.Object, kind history.Kind, key uint64, controller string, limit int) *history.Track {
	if t := o.Track(kind, key, controller); t != nil {
		return t
	}
	controller = s.Clean(controller, longestName)
	if t := o.Track(kind, key, controller); t != nil || !o.MakeRoom(kind, s.At, limit) {
		return t
	}
	t := &history.Track{Kind: kind, Key: key, Controller: controller, Fresh: true}
	if !strings.EqualFold(s.Object.Kind, o.Kind) {
		t.ObjectKind = s.Clean(s.Object.Kind, longestName)
	}
	o.Tracks = append(o.Tracks, t)
	return t
}

// stirring is how many occurrences in a few minutes make an object worth tracing.
const stirring = 3

// count adds a sighting to a track, and has the object traced once it recurs.
func count(o *history.Object, t *history.Track, s *Sighting) {
	lately := int64(40 * 60_000)
	if t.Kind == history.Conflicts { // healthy objects have one now and then
		lately = 3 * 60_000
	}
	t.Count(s.At, s.Weight)
	if n := len(t.Buckets); t.Total >= stirring && n > 0 && (n < stirring || s.At-t.Buckets[n-stirring].Last() < lately) {
		o.Stir(s.At)
	}
}

// Limits of kept text, in bytes.
const (
	longestError = 1000
	longestName  = 253
)

// note keeps the latest text of a track, refreshed no more than once a minute.
func note(t *history.Track, s *Sighting, text string) {
	const refresh = 60_000
	if t.Note == nil {
		t.Note = &history.Note{}
	} else if s.At-t.Note.At < refresh {
		return
	}
	t.Note.Text, t.Note.Line, t.Note.At = s.Clean(text, longestError), s.Excerpt(s.Event), s.At
}

func hash(s string) uint64 { return xxhash.Sum64String(s) }
