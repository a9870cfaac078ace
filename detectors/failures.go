package detectors

import (
	"iter"
	"slices"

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
	return reconcilesIn(o, failures, w.Stretch) <= w.Count*oneIn
}

// reconcilesForgotten is the time up to which failures cannot be weighed. Without
// the reconciles around them, they would look as if every reconcile had failed.
func reconcilesForgotten(o *detect.Object, failures *detect.Counter) (until int64) {
	for c := range reconcilesOf(o, failures) {
		until = max(until, c.Forgotten)
	}
	return until
}

// startUp is how long after an operator's start its failures may only be waits for a cluster that is still coming up.
const startUp = 30 * 60_000

// duringStartUp reports whether a counter's failures began soon after a start of the operator, and have not yet lasted as long as a start-up may.
func duringStartUp(c *detect.Case, failures *detect.Counter, w history.Window) bool {
	started := lastStart(c.Process, w.Start)
	since := failures.Between(started, w.Last)
	return started != 0 && len(since) > 0 && since[0].First()-started <= startUp && w.Last-since[0].First() < startUp
}

// reconcilesIn counts the reconciles of a failure's controller during a stretch. It is 0 where the log does not show them.
func reconcilesIn(o *detect.Object, failures *detect.Counter, during history.Stretch) (count int64) {
	for c := range reconcilesOf(o, failures) {
		count = max(count, c.Sum(during.Start, during.Last))
	}
	return count
}

// isSideEffect reports whether failures come with another symptom of the object, most of whose reconciles succeed.
func isSideEffect(c *detect.Case, f *detect.Finding) bool {
	hasCause := slices.ContainsFunc(c.Object.Counters, func(other *detect.Counter) bool {
		causes := []string{ruleset.ReconcileLoop, ruleset.CreateDelete, ruleset.ValueFlap}
		return other.InEpisode && slices.Contains(causes, other.Detector) && other.Sum(f.Start, f.Last) > 0
	})
	return hasCause && 3*f.Count < 2*reconcilesIn(c.Object, f.Parts[0].Counter, f.Stretch)
}

// busiestFailure returns the counter of the error or conflict that recurs most during a stretch, or nil if none occurs.
func busiestFailure(o *detect.Object, during history.Stretch) (busiest *detect.Counter) {
	var most int64
	for _, c := range o.Counters {
		if c.Detector != ruleset.StuckError && (c.Detector != ruleset.ConflictStorm || c.Label == byPod) {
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
