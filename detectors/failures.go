package detectors

import (
	"iter"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// This file weighs an object's failures against its reconciles, for the detectors that need both.

// reconcilesOf yields the counters that surely count the reconciles of a failure's controller.
func reconcilesOf(o *detect.Object, failures *detect.Counter) iter.Seq[*detect.Counter] {
	return func(yield func(*detect.Counter) bool) {
		for c := range o.CountersOf(ruleset.ReconcileLoop) {
			sure := c.Label == byID || c.Label == byStart || c.Label == byEnd
			if sure && (c.Controller == failures.Controller || failures.Controller == "") && !yield(c) {
				return
			}
		}
	}
}

// failsOften reports whether at least one in that many of a window's reconciles failed.
func failsOften(o *detect.Object, failures *detect.Counter, w history.Window, oneIn int64) bool {
	for c := range reconcilesOf(o, failures) {
		if c.Sum(w.Start, w.Last) > w.Count*oneIn {
			return false
		}
	}
	return true
}

// reconcilesForgotten is the time up to which failures cannot be weighed. Without
// the reconciles around them, they would look as if every reconcile had failed.
func reconcilesForgotten(o *detect.Object, failures *detect.Counter) (until int64) {
	for c := range reconcilesOf(o, failures) {
		until = max(until, c.Forgotten)
	}
	return until
}

// busiestFailure returns the counter of the error or conflict that recurs most during a stretch, or nil if none occurs.
func busiestFailure(o *detect.Object, during history.Stretch) (busiest *detect.Counter) {
	var most int64
	for _, c := range o.Counters {
		if c.Detector != ruleset.StuckError && c.Detector != ruleset.ConflictStorm {
			continue
		}
		if count := c.Sum(during.Start, during.Last); count > most {
			busiest, most = c, count
		}
	}
	return busiest
}

// failuresIn counts an object's failures between two times, by the error or conflict that recurs most.
func failuresIn(o *detect.Object, from, to int64) int64 {
	if c := busiestFailure(o, history.Stretch{Start: from, Last: to}); c != nil {
		return c.Sum(from, to)
	}
	return 0
}
