package detectors

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/text"
)

// createDelete finds a child that is created and deleted again and again. A
// counter is for one wording of one child, and has the action as its label.
type createDelete struct{}

func (createDelete) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.CreateDelete, Title: "create-delete churn", Unit: "pairs", Priority: 50,
		Severity: model.Warning, Quiet: 30 * time.Minute,
		When:        []ruleset.Condition{{Count: 6, Within: 10 * time.Minute}, {Count: 8, Within: 3 * time.Hour}},
		MaxCounters: 48, NewState: func() snapshot.Value { return &childState{} },
	}
}

// childState says which child a counter is of.
type childState struct {
	target model.Object
	// done is set where the action is reported as carried out.
	done bool
}

func (s *childState) Fields(f *snapshot.Fields) {
	snapshot.Object(f, "target", &s.target)
	snapshot.Bool(f, "done", &s.done)
}

func childOf(c *detect.Counter) *childState { return c.State.(*childState) }

const (
	// minOneSided is how long one side alone must go on, since a reconcile that
	// waits for a child to go may report it deleted each time.
	minOneSided = 2 * time.Minute
	// maxUnnamedPeriod is the longest period of a child known only by its kind.
	// At a slower pace it is more likely a different child each time.
	maxUnnamedPeriod = 15_000
)

func (createDelete) Observe(in *detect.Input) {
	for write := range in.Writes() {
		target := write.Target
		if write.Action != model.ActionCreate && write.Action != model.ActionDelete || target.Name == "" && (target.Kind == "" || in.Subject.Name == "") {
			continue
		}
		// One action is often logged twice, or also as an Event, so each wording is counted apart.
		key := detect.Key{Label: string(write.Action), Hash: detect.Hash(in.Template, target.Kind, target.Namespace, target.Name), Controller: in.Controller}
		if in.IsEvent {
			key.Hash++
		}
		c := in.CounterOf(in.Subject, key, func(inherited *detect.Counter) bool {
			return childOf(inherited).target.MayBe(target) && childOf(inherited).done == write.Done
		})
		if c == nil {
			continue
		}
		if c.Total == 0 {
			*childOf(c) = childState{detect.CleanObject(in, target), write.Done}
		}
		if in.Add(c); c.Example == nil && (c.Total > 1 || in.Subject.Trace.Recording()) {
			in.KeepExample(c, "")
		}
	}
}

// child is the two sides of one child, each by the wording that says most.
type child struct {
	model.Object
	creates, deletes *detect.Counter
}

// children pairs up the counters that have counted at least that many. A
// counter that gives only a kind joins a named child of that kind.
func children(c *detect.Case, minTotal int64) (all []child) {
	for _, hasName := range [...]bool{true, false} {
		for counter := range c.Counters() {
			target := childOf(counter).target
			if counter.Total < minTotal || (target.Name != "") != hasName {
				continue
			}
			at := slices.IndexFunc(all, func(known child) bool {
				if !hasName && known.Kind != "" {
					known.Name = ""
				}
				return known.MayBe(target)
			})
			if at < 0 {
				at, all = len(all), append(all, child{Object: target})
			}
			all[at].add(counter)
		}
	}
	return all
}

func (ch *child) add(counter *detect.Counter) {
	target := childOf(counter).target
	ch.Kind = cmp.Or(ch.Kind, target.Kind)
	side := &ch.creates
	if counter.Label == string(model.ActionDelete) {
		side = &ch.deletes
	}
	if *side == nil || childOf(*side).target.Name == target.Name && saysMore(counter, *side) {
		*side = counter
	}
}

// saysMore reports whether one wording of an action says more than another: it
// reports the action as done and is about as frequent, or else it is more frequent.
func saysMore(c, other *detect.Counter) bool {
	if childOf(c).done != childOf(other).done && 2*min(c.Total, other.Total) >= max(c.Total, other.Total) {
		return childOf(c).done
	}
	return c.Total > other.Total
}

func (createDelete) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for _, ch := range children(c, 2) {
		found := pairs(c, ch)
		for _, side := range [...]*detect.Counter{ch.creates, ch.deletes} {
			if len(found) == 0 && side != nil {
				found = oneSided(c, ch, side)
			}
		}
		parts = append(parts, found...)
	}
	findings := detect.Join(parts)
	for i := range findings {
		f := &findings[i]
		f.Count = 0
		for _, p := range f.Parts {
			f.Count += p.Count
		}
		if main := f.Parts[0]; main.Partner == nil {
			f.Unit = main.Counter.Label + "s"
		}
	}
	return findings
}

// tenPeriods is a quiet time that ends a fast episode sooner than a slow one.
func tenPeriods(run history.Stretch) int64 { return 10 * run.Period() }

// pairs finds the runs in which both sides keep step.
func pairs(c *detect.Case, ch child) []detect.Part {
	if ch.creates == nil || ch.deletes == nil {
		return nil
	}
	fewer, more := ch.creates, ch.deletes
	if more.Total < fewer.Total {
		fewer, more = more, fewer
	}
	matching := func(s history.Stretch) int64 { return more.Sum(s.Start-s.Period()-1000, s.Last+s.Period()+1000) }
	parts := c.Runs(fewer, detect.Criteria{Quiet: tenPeriods, Accept: func(w history.Window) bool {
		return matching(w.Stretch) >= w.Count-1 && (childOf(fewer).target.Name != "" || w.Period() <= maxUnnamedPeriod)
	}})
	for i := range parts {
		parts[i].Partner, parts[i].Count = more, max(1, min(parts[i].Count, matching(parts[i].Stretch)))
	}
	return parts
}

// oneSided finds the runs in which a child is reported created, or deleted, too
// often for the other side not to have happened.
func oneSided(c *detect.Case, ch child, side *detect.Counter) []detect.Part {
	// "Secret created", of the very Secret that a handler watches, reports what it saw and not what it did.
	itself := c.Object.Owner && ch.MayBe(c.Object.Object)
	if state := childOf(side); !state.done || state.target.Name == "" || ch.Kind == "" || itself {
		return nil
	}
	rule := *c.Rule
	rule.When = slices.Clone(rule.When)
	for i := range rule.When {
		rule.When[i].For = min(max(rule.When[i].For, minOneSided), rule.When[i].Within)
	}
	slower := *c
	slower.Rule = &rule
	return slower.Runs(side, detect.Criteria{Quiet: tenPeriods, Accept: func(w history.Window) bool {
		// Where as many reconciles fail, these are attempts.
		return 2*failuresIn(c.Object, w.Start, w.Last+history.SlotMillis) < w.Count
	}})
}

func (createDelete) Explain(_ *detect.Case, f *detect.Finding, a *model.Alert) {
	main := f.Parts[0]
	a.Evidence.PeriodSeconds, a.Evidence.Lines = float64(main.Period())/1000, nil
	a.Evidence.History = detect.History(f, func(detect.Part) bool { return true })
	for _, side := range [...]*detect.Counter{main.Counter, main.Partner} {
		if side != nil && side.Example != nil && side.Example.Line != "" {
			a.Evidence.Lines = append(a.Evidence.Lines, side.Example.Line)
		}
	}
	for _, p := range f.Parts {
		target := childOf(p.Counter).target
		if p.Partner != nil {
			other := childOf(p.Partner).target
			target.Kind, target.Name = cmp.Or(target.Kind, other.Kind), cmp.Or(target.Name, other.Name)
		}
		detect.AddTarget(a, target)
	}
	slices.SortFunc(a.Targets, func(a, b model.Object) int { return cmp.Compare(a.String(), b.String()) })

	first, doing := kubectl.Child(a.Targets[0], a.Object), ""
	switch a.Evidence.Unit {
	case "creates":
		doing = "creating"
		a.NextStep = kubectl.Sentences("Something removes it in between, which this log does not show; its Events may give the reason.",
			first.WatchLifetime().Offer("See how long it lives with %s."))
	case "deletes":
		doing = "deleting"
		a.NextStep = kubectl.Sentences("Something creates it in between, which this log does not show; the operator itself may, at debug level.",
			first.WatchLifetime().Offer("Watch for it with %s."), "If it never appears, the operator reports deleting what is not there.")
	default:
		doing = "creating and deleting"
		a.NextStep = kubectl.Sentences("The operator logs both sides, so one of its steps wants this child and another does not. Look for the setting that "+
			"turns it on or off, and for labels or owner references that make it look unwanted.", first.WatchLifetime().Offer("Watch it with %s."))
	}
	a.Summary = fmt.Sprintf("%s keeps %s %s: %s in %s, a round every %s.", detect.Subject(a), doing, listTargets(a.Targets),
		text.Count(f.Count, a.Evidence.Unit), detect.Duration(f.Span()), detect.Duration(main.Period()))
}

func (createDelete) Suspect(c *detect.Case, log detect.Excerpt) string {
	churned := model.Alert{Object: c.Object.Object}
	for _, ch := range children(c, 1) {
		if log.Ongoing(ch.creates) && log.Ongoing(ch.deletes) && ch.Name != "" {
			detect.AddTarget(&churned, ch.Object)
		}
	}
	if len(churned.Targets) == 0 {
		return ""
	}
	return "both created and deleted " + listTargets(churned.Targets)
}
