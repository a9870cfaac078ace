package detectors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// createDelete finds a child that is created and deleted again and again.
type createDelete struct{}

const (
	mostChildTracks = 48
	// oneSidedFor is how long one side alone must go on: a pass that waits for a
	// child to go may report it deleted each time.
	oneSidedFor = 2 * 60_000
	// unnamedPeriod is the longest period of a child known only by its kind,
	// which at a slower pace is more likely a different one each time.
	unnamedPeriod = 15_000
)

func (createDelete) Counts(_ *ruleset.Rule, t *history.Track) bool {
	return t.Kind == history.Creates || t.Kind == history.Deletes
}

func (createDelete) Observe(o *history.Object, s *Sighting) {
	kind := history.Creates
	if s.Action == model.ActionDelete {
		kind = history.Deletes
	} else if s.Action != model.ActionCreate {
		return
	}
	if s.Target.Name == "" && (s.Target.Kind == "" || o.Name == "") {
		return
	}
	// One action is often logged twice, so each wording is counted apart.
	key := hash(s.Template) + 3*hash(s.Target.Name) + 5*hash(s.Target.Kind) + 7*hash(s.Target.Namespace)
	if s.Echo {
		key++
	}
	t := s.track(o, kind, key, s.Controller, mostChildTracks)
	if t == nil {
		return
	}
	if t.Note == nil {
		t.Note = &history.Note{Done: s.Done, Target: s.target()}
	}
	if count(o, t, s); t.Note.Line == "" && (t.Total > 1 || o.Recording()) {
		t.Note.Line = s.Excerpt(s.Event)
	}
}

func (s *Sighting) target() model.Object {
	return model.Object{Kind: s.Clean(s.Target.Kind, longestName), Namespace: s.Clean(s.Target.Namespace, longestName), Name: s.Clean(s.Target.Name, longestName)}
}

// child is the two sides of one child, each by the wording that was logged most.
type child struct {
	model.Object
	creates, deletes *history.Track
}

// children pairs up the tracks of an object that have recurred at least that often.
func children(o *history.Object, least int64) (all []child) {
	for _, named := range [...]bool{true, false} {
		for _, t := range o.Tracks {
			if (t.Kind != history.Creates && t.Kind != history.Deletes) || t.Total < least || (t.Note.Target.Name != "") != named {
				continue
			}
			target := t.Note.Target
			at := slices.IndexFunc(all, func(c child) bool {
				return (c.Name == target.Name || !named && c.Kind != "") && alike(c.Kind, target.Kind) && alike(c.Namespace, target.Namespace)
			})
			if at < 0 {
				at, all = len(all), append(all, child{Object: target})
			}
			c := &all[at]
			c.Kind = cmp.Or(c.Kind, target.Kind)
			side := &c.creates
			if t.Kind == history.Deletes {
				side = &c.deletes
			}
			if *side == nil || (*side).Note.Target.Name == target.Name && outranks(t, *side) {
				*side = t
			}
		}
	}
	return all
}

func alike(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }

func (createDelete) Find(c *Case) []Finding {
	var parts []Part
	for _, ch := range children(c.Object, 2) {
		found := pairs(c, ch)
		for _, side := range [...]*history.Track{ch.creates, ch.deletes} {
			if len(found) == 0 && side != nil {
				found = oneSided(c, ch, side)
			}
		}
		parts = append(parts, found...)
	}
	findings := join(parts)
	for i := range findings {
		f := &findings[i]
		f.Count = 0
		for _, p := range f.Parts {
			f.Count += p.Count
		}
	}
	return findings
}

// paced ends a fast churn sooner than a slow one.
func paced(run history.Stretch) int64 { return 10 * run.Period() }

// pairs finds the runs in which both sides keep step.
func pairs(c *Case, ch child) []Part {
	if ch.creates == nil || ch.deletes == nil {
		return nil
	}
	fewer, more := ch.creates, ch.deletes
	if more.Total < fewer.Total {
		fewer, more = more, fewer
	}
	matching := func(s history.Stretch) int64 { return more.Sum(s.Start-s.Period()-1000, s.Last+s.Period()+1000) }
	parts := c.runs(fewer, history.Shape{Quiet: paced, Accept: func(w history.Window) bool {
		return matching(w.Stretch) >= w.Count-1 && (fewer.Note.Target.Name != "" || w.Period() <= unnamedPeriod)
	}})
	for i := range parts {
		parts[i].Partner, parts[i].Count = more, max(1, min(parts[i].Count, matching(parts[i].Stretch)))
	}
	return parts
}

// oneSided finds the runs in which a child is reported created, or deleted, too
// often for the other side not to have happened.
func oneSided(c *Case, ch child, t *history.Track) []Part {
	o := c.Object
	// "Secret created", of the very Secret that a handler watches, reports what it saw rather than what it did.
	itself := o.Owned && ch.Name == o.Name && alike(ch.Kind, o.Kind)
	if !t.Note.Done || t.Note.Target.Name == "" || ch.Kind == "" || itself {
		return nil
	}
	rule := *c.Rule
	rule.When = slices.Clone(rule.When)
	for i := range rule.When {
		rule.When[i].For = min(max(rule.When[i].For, millis(oneSidedFor)), rule.When[i].Within)
	}
	slower := *c
	slower.Rule = &rule
	return slower.runs(t, history.Shape{Quiet: paced, Accept: func(w history.Window) bool {
		return 2*failuresIn(o, w.Start, w.Last+history.SlotMillis) < w.Count // else they are attempts that fail
	}})
}

func (createDelete) Explain(c *Case, f *Finding, a *model.Alert) {
	main := f.Parts[0]
	unit, doing := "pairs", "creating and deleting"
	switch {
	case main.Partner != nil:
	case main.Track.Kind == history.Creates:
		unit, doing = "creates", "creating"
	default:
		unit, doing = "deletes", "deleting"
	}
	describe(c, f, a, unit)
	a.Evidence.PeriodSeconds, a.Evidence.Lines, a.Targets = float64(main.Period())/1000, nil, nil
	for _, t := range [...]*history.Track{main.Track, main.Partner} {
		if t != nil && t.Note.Line != "" {
			a.Evidence.Lines = append(a.Evidence.Lines, t.Note.Line)
		}
	}
	for _, p := range f.Parts {
		target := p.Track.Note.Target
		if p.Partner != nil {
			target.Kind, target.Name = cmp.Or(target.Kind, p.Partner.Note.Target.Kind), cmp.Or(target.Name, p.Partner.Note.Target.Name)
		}
		a.Targets = addTarget(a.Targets, target, a.Object)
	}
	slices.SortFunc(a.Targets, func(a, b model.Object) int { return cmp.Compare(a.String(), b.String()) })

	who := "The operator"
	if a.Object.Name != "" {
		who = a.Object.String()
	}
	a.Summary = fmt.Sprintf("%s keeps %s %s: %s in %s, a round every %s.", who, doing, listTargets(a.Targets), text.Count(f.Count, unit), span(f), period(main.Stretch))
	watch := fmt.Sprintf("`kubectl get %s --watch --output-watch-events`", reference(a.Targets[0], a.Object))
	switch unit {
	case "pairs":
		a.NextStep = "The operator logs both sides, so one of its steps wants this child and another does not. Look for the setting that turns it on or off, " +
			"and for labels or owner references that make it look unwanted. Watch it with " + watch + "."
	case "creates":
		a.NextStep = "Something removes it in between, which this log does not show. See how long it lives with " + watch + ", and read its Events for the reason."
	default:
		a.NextStep = "Something creates it in between, which this log does not show; the operator itself may, at debug level. See who with `" + kubectlGet(a.Targets[0], a.Object) +
			" --show-managed-fields --watch`. If it never appears, the operator reports deleting what is not there."
	}
}

func listTargets(targets []model.Object) string {
	const mostNamed = 4
	if len(targets) == 1 {
		if targets[0].Name == "" {
			return "a " + targets[0].Kind
		}
		return targets[0].String()
	}
	kind, names := targets[0].Kind+"s", []string{}
	for _, t := range targets {
		if t.Kind != targets[0].Kind || t.Kind == "" || strings.HasSuffix(t.Kind, "s") || strings.HasSuffix(t.Kind, "y") {
			kind = "children"
		}
		names = append(names, cmp.Or(t.Name, t.Kind))
	}
	if len(names) > mostNamed {
		names = append(names[:mostNamed], "…")
	}
	return fmt.Sprintf("%d %s (%s)", len(targets), kind, strings.Join(names, ", "))
}

// outranks reports whether a wording tells more than another of the same action:
// it says that the action was done, or else was logged more often.
func outranks(t, other *history.Track) bool {
	if t.Note.Done != other.Note.Done && 2*min(t.Total, other.Total) >= max(t.Total, other.Total) {
		return t.Note.Done
	}
	return t.Total > other.Total
}
