// Package gate decides whether a scan fails a build: by a preset's thresholds, the
// least severity that counts, and a baseline of findings that are known already.
package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Blind is the level that fails on any alert, and also on a log whose reconciles
// cannot be seen. It is that finding's rule in a baseline, too.
const Blind = "blind"

// Levels lists what Gate.FailOn can be.
func Levels() []string {
	return []string{string(model.Info), string(model.Warning), string(model.Critical), Blind}
}

// CheckLevel says what is wrong with a value for FailOn.
func CheckLevel(level string) error {
	if slices.Contains(Levels(), level) {
		return nil
	}
	return fmt.Errorf("%q is not a level; %s", level, text.Suggest(level, Levels()))
}

// Gate says what fails. The zero value fails on any alert.
type Gate struct {
	// FailOn is the least severity that fails, or Blind.
	FailOn   string
	Baseline Baseline
}

// Outcome is what a gate makes of a scan.
type Outcome struct {
	Failed bool
	// Known are the alerts that the baseline lists, and Stale its entries that no longer occur.
	Known []model.Alert
	Stale Baseline
	// Blind are the operators that fail because their reconciles cannot be seen.
	// Incomplete is set if the input fails because none of it, or only a part, could be judged.
	Blind      []model.Operator
	Incomplete bool
	// Accepted is a baseline that would let this scan pass. It keeps the entries that still apply as they are.
	Accepted Baseline

	minSeverity model.Severity
}

// Fails reports whether an alert that is not in the baseline fails the gate.
func (o *Outcome) Fails(a *model.Alert) bool { return a.Severity.Rank() >= o.minSeverity.Rank() }

// Judge takes the known alerts out of r, and decides on the rest.
func (g Gate) Judge(r *scan.Result) *Outcome {
	o := &Outcome{minSeverity: model.Severity(cmp.Or(g.FailOn, string(model.Info)))}
	used := make([]bool, len(g.Baseline))
	isKnown := func(finding Entry) (known bool) {
		for i, entry := range g.Baseline {
			if entry.covers(finding) {
				used[i], known = true, true
			}
		}
		if !known {
			o.Accepted = append(o.Accepted, finding.generalised())
		}
		return known
	}
	r.Alerts = slices.DeleteFunc(r.Alerts, func(a model.Alert) bool {
		known := isKnown(entryOf(&a))
		if known {
			o.Known = append(o.Known, a)
		}
		return known
	})
	r.Known = len(o.Known)
	if g.FailOn == Blind {
		o.minSeverity = model.Info
		o.Incomplete = !r.Understood() || len(r.Gaps) > 0
	}
	for _, op := range blindOperators(r.Operators) {
		finding := Entry{Rule: Blind, Operator: op.Name}
		listed := slices.ContainsFunc(g.Baseline, func(entry Entry) bool { return entry.covers(finding) })
		if (g.FailOn == Blind || listed) && !isKnown(finding) {
			o.Blind = append(o.Blind, op)
		}
	}
	for i, entry := range g.Baseline {
		if used[i] {
			o.Accepted = append(o.Accepted, entry)
		} else {
			o.Stale = append(o.Stale, entry)
		}
	}
	o.Failed = o.Incomplete || len(o.Blind) > 0 || slices.ContainsFunc(r.Alerts, func(a model.Alert) bool { return o.Fails(&a) })
	return o
}

// blindOperators leaves out those that are known only by their Events, as Kubernetes'
// own controllers are, unless no operator at all can be seen.
func blindOperators(operators []model.Operator) []model.Operator {
	isSeen := func(op model.Operator) bool { return op.Visibility == model.VisibilityFull }
	anySeen := slices.ContainsFunc(operators, isSeen)
	return slices.DeleteFunc(slices.Clone(operators), func(op model.Operator) bool {
		return isSeen(op) || anySeen && scan.OnlyEvents(&op)
	})
}
