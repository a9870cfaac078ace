package detectors

import (
	"fmt"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// This file words reconcile-loop's alerts, and looks for the loop's cause in the lines that repeat.

func (reconcileLoop) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	cycle := c.Cycle(f)
	detect.AddChildren(a, cycle)
	pace := text.Count(f.Count, "times") + detect.Over(f.Stretch) + ", once every " + detect.Duration(f.Period())
	switch {
	case a.Object.Name == "":
		a.Summary = "The same pass ran " + pace + ". The log does not name its object."
	case f.Unit != "":
		a.Summary = fmt.Sprintf("%s had the same Event %s.", a.Object, pace)
	default:
		a.Summary = fmt.Sprintf("%s was reconciled %s.", a.Object, pace)
	}
	a.NextStep = adviseOnLoop(c, f, a, cycle)
}

// adviseOnLoop says what the cycle shows of a loop's cause: a failure, a difference, a write or a stated reason.
func adviseOnLoop(c *detect.Case, f *detect.Finding, a *model.Alert, cycle []history.Step) string {
	object := kubectl.Object(a.Object, c.Object.ClusterScoped)
	failures := busiestFailure(c.Object, f.Stretch)
	mostFail := failures != nil && 2*failures.Sum(f.Start, f.Last) >= f.Count
	if mostFail && failures.Example != nil {
		detect.ShowExample(failures, a)
		return kubectl.Sentences("Most of these passes fail and are tried again at once, so start with the error.",
			"Back-off would slow them down, so something also changes the object or requeues it each time.", watchWriters(object))
	}
	step, found := likeliestCause(cycle)
	if !found && a.Object.Name == "" {
		return kubectl.Sentences("If this operator serves hundreds of objects, these may be their polls. If it serves a few, one of them is in a loop.",
			object.Why().Offer("See which keeps changing with %s."))
	}
	if !found {
		return kubectl.Sentences("The log does not show what starts each pass. The usual trigger is a field that changes every time, "+
			"such as a timestamp in its status or in an object that it owns.", watchWriters(object))
	}
	var write string
	noTarget := step.Target.Name == "" && step.Target.Kind == ""
	targetsItself := step.Target.Name == a.Object.Name && step.Target.MayShareKind(a.Object)
	switch {
	case !isWrite(step):
	case step.Action == model.ActionStatus:
		write = "Each pass writes its status, and that write can start the next pass."
	case noTarget, targetsItself:
		write = fmt.Sprintf(`Each pass logs "%s", and that write can start the next pass.`, kubectl.Prose(step.Text))
	default:
		write = fmt.Sprintf("The log shows %s being %sd again and again, and each write can start the next pass.", proseName(step.Target), step.Action)
		if step.Target.Name != "" && step.Target.Kind != "" {
			object = kubectl.Child(detect.AddTarget(a, step.Target), a.Object)
		}
	}
	return kubectl.Sentences(write, statedCause(cycle), watchWriters(object))
}

// isWrite reports whether a step surely writes. One that ensures something may find nothing to do.
func isWrite(s history.Step) bool { return s.Action != "" && s.Action != model.ActionEnsure }

// likeliestCause returns the step that most likely causes a cycle to repeat. A write to a named child
// ranks above any other write, and that above a status write. A logged diff or reason doubles the rank.
func likeliestCause(cycle []history.Step) (telling history.Step, found bool) {
	weight := func(s history.Step) (weight int) {
		switch {
		case s.Action == model.ActionStatus:
			weight = 2
		case isWrite(s) && s.Target.Name != "":
			weight = 4
		case isWrite(s):
			weight = 3
		}
		if s.Diff != "" || s.Reason != "" {
			weight = 2*weight + 1
		}
		return weight
	}
	for _, step := range cycle {
		if weight(step) > weight(telling) {
			telling, found = step, true
		}
	}
	return telling, found
}

func (reconcileLoop) Suspect(c *detect.Case, log detect.Excerpt) string {
	const maxGlimpse, manyLines = 2 * second, 10
	for counter := range c.Counters() {
		all := counter.All()
		repeats := all.Count >= 3 || (all.Count == 2 && log.Pasted())
		if repeats && all.Period() <= maxLoopPeriod && log.Ongoing(counter) && countsReconciles(c, counter) {
			return "was reconciled " + text.Count(all.Count, "times") + detect.Over(all)
		}
	}
	// A write that repeats is worth a mention at any pace.
	cycle := c.Object.Trace.Cycle(0)
	switch step, found := likeliestCause(cycle); {
	case !found:
	case step.Count > 1 && step.Action != model.ActionCreate && step.Action != model.ActionDelete:
		return kubectl.Sentences(fmt.Sprintf(`logged "%s" %s.`, step.Text, text.Count(int64(step.Count), "times")), statedCause(cycle))
	case step.Count == 1 && log.Pasted():
		return kubectl.Sentences(fmt.Sprintf(`logged "%s". If it does that on every pass, the write can start the next.`, step.Text), statedCause(cycle))
	}
	if log.End-log.Start <= maxGlimpse && c.Object.Lines >= manyLines && c.Object.Reconciles > 0 {
		return fmt.Sprintf("logged %s in %s; if that repeats without a pause, it is a loop",
			text.Count(c.Object.Lines, "lines"), detect.Duration(max(log.End-log.Start, 1)))
	}
	return ""
}
