package detectors

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// This file is the part of value-flap that sees one side of a fight: the same change
// is made again and again, so something undoes it in between.

// The labels of its counters.
const (
	// sameChange counts one change of one field, from A to B, and anyChange all changes of that field.
	sameChange, anyChange = "same-change", "any-change"
	// changedChild counts the writes that changed one child although the line's values, such as a revision, stayed the same.
	changedChild = "changed-child"
	// sameDifference counts the identical lines that report a difference between what is wanted and what is there.
	sameDifference = "same-difference"
)

func countSameChanges(in *detect.Input) {
	// standing hashes the values that the line states without a change. It is part of
	// the keys below, so that writes for a new revision are not counted as repeats.
	var standing uint64
	reportsChange := false
	for _, value := range in.Values {
		if value.From == "" {
			standing += detect.Hash(value.Field, value.Text)
			continue
		}
		reportsChange = true
		if value.Transient {
			continue
		}
		if c := in.CounterOf(in.Subject, detect.Key{Label: anyChange, Hash: value.Key}, neverInherited); c != nil {
			c.Count(in.At, in.Count)
		}
		c := in.CounterOf(in.Subject, detect.Key{Label: sameChange, Hash: value.Key + detect.Hash(value.From, value.Text)}, neverInherited)
		if s := countChange(in, c, in.Target); s != nil {
			s.name, s.field = in.Clean(value.Field, detect.MaxName), value.Key
			s.from = in.CleanValue(value.Field, value.From)
			s.to = in.CleanValue(value.Field, value.Text)
		}
	}
	if reportsChange || in.Combined {
		return
	}
	count := func(label string, hash uint64, target model.Object) {
		hash += detect.Hash(target.Kind, target.Namespace, target.Name) + standing
		countChange(in, in.CounterOf(in.Subject, detect.Key{Label: label, Hash: hash}, neverInherited), target)
	}
	for write := range in.Writes() {
		if write.Effect == model.EffectChanged && write.Target.Name != "" {
			count(changedChild, in.Statement, write.Target)
		}
	}
	if in.Differs && in.Effect == "" && !isCreateOrDelete(string(in.Action)) && in.Action != model.ActionStatus {
		count(sameDifference, hashWithoutDurations(in.Message)+detect.Hash(in.Diff)+in.Signature, in.Target)
	}
}

// countChange counts a line in a counter, which may be nil. Most changes never recur, so
// the counter's state is filled in only at the first repeat: it is returned then, and nil otherwise.
func countChange(in *detect.Input, c *detect.Counter, target model.Object) *fieldState {
	if c == nil {
		return nil
	}
	in.Add(c)
	if c.Total < 2 || c.Example != nil {
		return nil
	}
	in.KeepExample(c, cmp.Or(in.Diff, in.Reason, in.Message))
	s := fieldOf(c)
	s.target = detect.CleanObject(in, target)
	s.controller = in.Clean(in.Controller, detect.MaxName)
	return s
}

// sameChanges finds the runs in which a counter's change keeps being made.
func sameChanges(c *detect.Case, counter *detect.Counter) []detect.Part {
	if counter.Label == anyChange || counter.Example == nil {
		return nil
	}
	if counter.Label == changedChild || counter.Label == sameDifference {
		// A write that is as fast as a loop is left to reconcile-loop, whose alert names it as the cause.
		return c.Runs(counter, detect.Criteria{Accept: func(w history.Window) bool {
			return history.Steady(w) && w.Condition == slowFlap() && w.Period() > maxLoopPeriod
		}})
	}
	changes, mayBePhase := fieldChanges(c, counter)
	switch {
	case changes == nil || mayBePhase:
		return nil
	case 4*changes.Total <= 5*counter.Total:
		// Four in five of the field's changes are this one, so another writer, who is not in this log, changes it back.
		return c.Runs(counter, detect.Criteria{Accept: history.Steady})
	}
	// Both directions are logged. An autoscaler that follows a load also repeats
	// a change, so this must come at an even pace and in a short cycle.
	const rounds, maxCycle = 10, 3
	return lastingAtLeast(c, 0, rounds).Runs(counter, detect.Criteria{Accept: func(w history.Window) bool {
		even := 4*w.Gap.Span() <= 5*max(w.Period(), history.SlotMillis) // no gap is over 125% of the mean
		return even && changes.Sum(w.Start, w.Last) <= maxCycle*w.Count
	}})
}

// fieldChanges takes a sameChange counter, and returns the anyChange counter of the same field.
// It also reports whether the field's values may be phases that every reconcile goes through.
func fieldChanges(c *detect.Case, change *detect.Counter) (all *detect.Counter, mayBePhase bool) {
	for other := range c.Counters() {
		switch {
		case other.Hash != fieldOf(change).field:
		case other.Label == anyChange:
			all = other
		case other.Label == fieldValues:
			mayBePhase = fewChanges*fieldOf(other).values.Brief > change.Total
		}
	}
	return all, mayBePhase
}

// explainSameChange is Explain for a finding that only this file's counters make up.
func explainSameChange(c *detect.Case, f *detect.Finding, a *model.Alert) {
	main := f.Parts[0]
	s := fieldOf(main.Counter)
	holder := kubectlRef(c)
	for _, p := range f.Parts {
		if target := fieldOf(p.Counter).target; target.Name != "" {
			detect.AddTarget(a, target)
		}
	}
	if s.target.Name != "" && s.target.Kind != "" {
		holder = kubectl.Child(s.target, a.Object)
	}
	a.Controller = s.controller
	if main.Counter.Example.Line != "" {
		a.Evidence.Lines = []string{main.Counter.Example.Line}
	}
	stated := history.Step{Reason: main.Counter.Example.Text}
	if strings.HasPrefix(stated.Reason, "{") || strings.HasPrefix(stated.Reason, "[") {
		stated = history.Step{Diff: stated.Reason}
	}
	var what string
	switch {
	case main.Counter.Label == sameDifference && len(a.Targets) == 0:
		what = "finding the same difference"
	case main.Counter.Label != sameChange:
		what = "changing " + listTargets(a.Targets)
	default:
		what = fmt.Sprintf("changing %s from %s to %s", s.name, s.from, s.to)
		a.Evidence.Field, a.Evidence.Values = s.name, []string{s.from, s.to}
	}
	a.Summary = fmt.Sprintf("%s keeps %s: %s%s, once every %s.", detect.NameOf(a), what,
		text.Count(f.Count, "times"), detect.Over(f.Stretch), detect.Duration(main.Period()))
	a.NextStep = kubectl.Sentences("The same change is needed again each time, so another writer undoes it, or it never takes effect. "+
		"Decide who owns the field.", statedCause([]history.Step{stated}), watchWriters(holder))
}
