package detectors

import (
	"iter"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// This file weighs an object's failures against its reconciles, for the detectors that need both.

// reconcilesOf yields the counters of the reconciles of the controller that had the failures.
// It leaves out those that only estimate reconciles from repeated messages or Events.
func reconcilesOf(o *detect.Object, failures *detect.Counter) iter.Seq[*detect.Counter] {
	return func(yield func(*detect.Counter) bool) {
		for c := range o.CountersOf(ruleset.ReconcileLoop) {
			exact := c.Label == byID || c.Label == byStart || c.Label == byEnd
			sameController := c.Controller == failures.Controller || failures.Controller == ""
			if exact && sameController && !yield(c) {
				return
			}
		}
	}
}

// failsOften reports whether at least one in that many of a window's reconciles failed.
func failsOften(o *detect.Object, failures *detect.Counter, w history.Window, oneIn int64) bool {
	return reconcilesIn(o, failures, w.Stretch) <= w.Count*oneIn
}

// reconcilesDroppedUntil returns the time up to which the counts of reconciles have been dropped.
// Failures before it must not be judged, or it would look as if every reconcile had failed.
func reconcilesDroppedUntil(o *detect.Object, failures *detect.Counter) (until int64) {
	for c := range reconcilesOf(o, failures) {
		until = max(until, c.Forgotten)
	}
	return until
}

// fitsBackOff reports whether a window's failures can be the retries of one error. Back-off
// doubles, so its last gap is half the time so far. A much longer gap lies between two errors.
func fitsBackOff(w history.Window) bool { return 3*w.Gap.Span() <= 2*w.Span() }

// startUp is how long after an operator's start its failures may only be waits for a cluster that is still coming up.
const startUp = 30 * minute

// duringStartUp reports whether a counter's failures began within startUp of the
// operator's last start, and have lasted less than startUp.
func duringStartUp(c *detect.Case, failures *detect.Counter, w history.Window) bool {
	started := lastStart(c.Process, w.Start)
	since := failures.Between(started, w.Last)
	if started == 0 || len(since) == 0 {
		return false
	}
	began := since[0].First()
	return began-started <= startUp && w.Last-began < startUp
}

// reconcilesIn counts the reconciles of a failure's controller during a stretch. It is 0 where the log does not show them.
func reconcilesIn(o *detect.Object, failures *detect.Counter, during history.Stretch) (count int64) {
	for c := range reconcilesOf(o, failures) {
		count = max(count, c.Sum(during.Start, during.Last))
	}
	return count
}

// isSideEffect reports whether failures probably follow from a loop, churn or flap
// of the same object: it has one, and fewer than two thirds of its reconciles fail.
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
		countsConflicts := c.Detector == ruleset.ConflictStorm && c.Label != byPod
		if c.Detector != ruleset.StuckError && !countsConflicts {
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
