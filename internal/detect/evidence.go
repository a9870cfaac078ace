package detect

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Limits of an alert's evidence.
const (
	maxLines   = 3
	maxCallers = 4
	maxTargets = 20
)

// Explain fills in what an alert says about a finding: first what all alerts have, and then what its detector adds.
func Explain(d Detector, c *Case, f *Finding, a *model.Alert) {
	var controllers []string
	for _, p := range f.Parts {
		if p.Counter.Controller != "" {
			controllers = append(controllers, p.Counter.Controller)
		}
	}
	slices.Sort(controllers)
	a.Controller = strings.Join(slices.Compact(controllers), ", ")
	a.Object = cmp.Or(f.Subject, c.Object.Object)
	a.Targets = nil
	a.Count = f.Count
	a.SideEffect = false
	if c.Cluster != nil {
		c.Earlier = new(a.Evidence)
	}
	a.Evidence = measure(c, f)
	showCycle(c.Cycle(f), &a.Evidence)
	d.Explain(c, f, a)
}

// Cycle returns the steps that repeat during a finding.
func (c *Case) Cycle(f *Finding) []history.Step { return c.Object.Trace.Cycle(f.Start) }

func measure(c *Case, f *Finding) model.Evidence {
	span := time.Duration(max(f.Span(), 1000)) * time.Millisecond
	rate, unit := float64(f.Count)/span.Minutes(), cmp.Or(f.Unit, c.Rule.Unit())
	// Show the condition with the lowest rate that the episode meets, since it must fall below that one to end.
	// Leave out a condition whose window is far longer than the episode so far, which would confuse the reader.
	met := f.Condition
	for _, condition := range c.Rule.When {
		meets := f.Count >= condition.Count && span >= max(condition.For, condition.Within/2) && rate >= condition.PerMinute()
		if meets && condition.PerMinute() < met.PerMinute() {
			met = condition
		}
	}
	if f.Span() == 0 { // as for an Event that gives a count and only one time
		rate = 0
	}
	return model.Evidence{
		Unit:               unit,
		RatePerMinute:      Rounded(rate),
		PeriodSeconds:      float64(f.Period()) / 1000,
		Threshold:          met.Describe(unit),
		ThresholdPerMinute: Rounded(met.PerMinute()),
		History:            History(f, func(p Part) bool { return p.Counter == f.Parts[0].Counter }),
	}
}

// showCycle lists the steps, and quotes a few of their lines in order of time. It prefers the notable ones.
func showCycle(cycle []history.Step, e *model.Evidence) {
	for _, step := range cycle {
		if step.Text != "" && !slices.Contains(e.Cycle, step.Text) {
			e.Cycle = append(e.Cycle, step.Text)
		}
	}
	var quoted []history.Step
	for _, notable := range [...]bool{true, false} {
		for _, step := range cycle {
			if step.Notable == notable && step.Line != "" && len(quoted) < maxLines {
				quoted = append(quoted, step)
			}
			if step.Notable == notable {
				e.Callers = withCaller(e.Callers, step.Caller)
			}
		}
	}
	slices.SortStableFunc(quoted, func(a, b history.Step) int { return cmp.Compare(a.LineAt, b.LineAt) })
	for _, step := range quoted {
		e.Lines = append(e.Lines, step.Line)
	}
}

// withCaller appends a caller, unless it is empty, known or one too many.
func withCaller(callers []string, caller string) []string {
	if caller == "" || len(callers) == maxCallers || slices.Contains(callers, caller) {
		return callers
	}
	return append(callers, caller)
}

// ShowExample makes a counter's example the alert's error and raw line.
func ShowExample(c *Counter, a *model.Alert) {
	if c.Example == nil {
		return
	}
	a.Evidence.Error = c.Example.Text
	callers := withCaller(nil, c.Example.Caller)
	for _, caller := range a.Evidence.Callers {
		callers = withCaller(callers, caller)
	}
	a.Evidence.Callers = callers
	if c.Example.Line != "" {
		a.Evidence.Lines = []string{c.Example.Line}
	}
}

// Rounded keeps three significant digits.
func Rounded(x float64) float64 {
	if x <= 0 {
		return 0
	}
	scale := math.Pow(10, max(0, 2-math.Floor(math.Log10(x))))
	return math.Round(x*scale) / scale
}

// AddChildren adds to an alert's targets the named children that the steps write or handle.
func AddChildren(a *model.Alert, cycle []history.Step) {
	for _, step := range cycle {
		itself := step.Target.Name == a.Object.Name && step.Target.MayShareKind(a.Object)
		if step.Action != "" && step.Target.Name != "" && !itself {
			AddTarget(a, step.Target)
		}
	}
}

// AddTarget adds a child to an alert's targets, unless it is there or they are full.
// It returns the child as they hold it: without its namespace, if that is the object's.
func AddTarget(a *model.Alert, target model.Object) model.Object {
	if target.Namespace == a.Object.Namespace {
		target.Namespace = ""
	}
	same := func(t model.Object) bool { return t.Path() == target.Path() && t.MayShareKind(target) }
	if len(a.Targets) < maxTargets && !slices.ContainsFunc(a.Targets, same) {
		a.Targets = append(a.Targets, target)
	}
	return target
}
