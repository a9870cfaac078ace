package detectors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// This file words create-delete's alerts: which children come and go, and the likely cause.

func (createDelete) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	main := f.Parts[0]
	a.Evidence.PeriodSeconds = float64(main.Period()) / 1000
	a.Evidence.History = detect.History(f, allParts)
	a.Evidence.Lines = exampleLines(main.Counter, main.Partner)
	addChurnedChildren(f, a)

	doing := map[string]string{"creates": "creating", "deletes": "deleting", "pairs": "creating and deleting"}[a.Evidence.Unit]
	children, first := listTargets(a.Targets), a.Targets[0]
	watch := kubectl.Child(first, a.Object).WatchLifetime().Offer("Watch it come and go with %s.")
	var cause string
	switch {
	case !isCreateOrDelete(main.Counter.Label):
		children += " under a new name each time"
		cause = "Each one is unwell, or is removed, soon after it is made, so its replacement fares no better. Find what they all have in common."
		first.Name = ""
		watch = kubectl.Child(first, a.Object).WatchLifetime().Offer("Watch them come and go with %s.")
	case main.Partner != nil:
		cause = "The operator logs both sides, so one of its steps wants this child and another does not. Look for the setting that " +
			"turns it on or off, and for labels or owner references that make it look unwanted."
	case doing == "creating":
		cause = "Something removes it in between, which this log does not show: another controller, the garbage collector, or a Job's time to live."
	default:
		cause = "Something creates it in between, which this log does not show; the operator itself may, at debug level. " +
			"If it never appears, the operator reports deleting what is not there."
	}
	a.NextStep = kubectl.Sentences(cause, statedCause(c.Cycle(f)), watch)
	pace := text.Count(f.Count, a.Evidence.Unit)
	if f.Span() > 0 {
		pace += detect.Over(f.Stretch) + ", a round every " + detect.Duration(main.Period())
	}
	who := detect.NameOf(a)
	if strings.HasSuffix(a.Object.Name, anySuffix) { // the object only stands for these children, and does not delete itself
		who = "The operator"
	}
	a.Summary = fmt.Sprintf("%s keeps %s %s: %s.", who, doing, children, pace)
}

// exampleLines returns the counters' example lines in order of time. A counter may be nil.
func exampleLines(counters ...*detect.Counter) (lines []string) {
	counters = slices.DeleteFunc(counters, func(c *detect.Counter) bool {
		return c == nil || c.Example == nil || c.Example.Line == ""
	})
	slices.SortStableFunc(counters, func(a, b *detect.Counter) int { return cmp.Compare(a.Example.At, b.Example.At) })
	for _, c := range counters {
		lines = append(lines, c.Example.Line)
	}
	return lines
}

// addChurnedChildren makes a finding's children the alert's targets. The create
// line may give a child's kind and the delete line its name, so both are used.
func addChurnedChildren(f *detect.Finding, a *model.Alert) {
	for _, p := range f.Parts {
		target := childOf(p.Counter).target
		if p.Partner != nil {
			other := childOf(p.Partner).target
			target.Kind = cmp.Or(target.Kind, other.Kind)
			target.Name = cmp.Or(target.Name, other.Name)
		}
		detect.AddTarget(a, target)
	}
	slices.SortFunc(a.Targets, func(a, b model.Object) int { return cmp.Compare(a.String(), b.String()) })
}

func (createDelete) Suspect(c *detect.Case, _ detect.Excerpt) string {
	// both collects, as its targets, the children that were created and deleted.
	both := model.Alert{Object: c.Object.Object}
	var again string
	for _, ch := range children(c, 1) {
		switch side := cmp.Or(ch.creates, ch.deletes); {
		case ch.creates != nil && ch.deletes != nil:
			detect.AddTarget(&both, ch.Object)
		case side.Total > 1 && (childOf(side).isNamed() || childOf(side).done):
			again = fmt.Sprintf("%sd %s %s", side.Label, listTargets([]model.Object{ch.Object}), text.Count(side.Total, "times"))
		}
	}
	if len(both.Targets) > 0 {
		return "both created and deleted " + listTargets(both.Targets)
	}
	for counter := range c.Counters() {
		if action, fresh := strings.CutPrefix(counter.Label, freshPrefix); fresh && again == "" && counter.Total > 2 {
			again = fmt.Sprintf("%sd %s under %s", action, childOf(counter).target, text.Count(counter.Total, "names"))
		}
	}
	return again
}
