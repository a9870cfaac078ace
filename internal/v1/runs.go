package v1

import (
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// These have not changed. Their fields are released names, so they cannot.
type (
	// Bucket counts the occurrences in one slot.
	Bucket = history.Bucket
	// Stretch is a count between two times.
	Stretch = history.Stretch
	// Series is counts over time.
	Series = history.Series
	// Run is a chain of occurrences that met a condition.
	Run = history.Run
	// Window is the shortest stretch that meets a condition.
	Window = history.Window
)

// Shape says what makes a run. Its functions may be nil.
type Shape struct {
	Rule *ruleset.Rule
	// After hides what happened up to that time.
	After int64
	// Proven is a stretch known to have met a condition: a run that overlaps it needs no new proof.
	Proven Run
	// Floor leaves out a bucket that, with the slot on either side, has fewer occurrences.
	Floor int64
	// Accept can refuse a window that meets a condition.
	Accept func(Window) bool
	// Quiet can shorten the rule's quiet time for a run that has fired.
	Quiet func(Stretch) int64
}

// Runs returns, in order, the chains of occurrences that meet one of the rule's conditions.
func (t *Track) Runs(shape *Shape) []Run {
	search := history.Search{Rule: shape.Rule, Accept: shape.Accept, Quiet: shape.Quiet}
	if shape.Proven.Fired != 0 {
		search.Known = []Run{shape.Proven}
	}
	return search.Runs(t.counter().Points(shape.After, shape.Floor))
}
