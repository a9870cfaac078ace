package detectors

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
)

// This file is the part of create-delete that follows children under fresh or numbered
// names. By their turnover alone they cannot be told from a pool of CI runners or a
// schedule, so nearly every round must also show distress, and none completion.

// The labels of its counters. That of a stem is freshPrefix and the action, and counts each name once.
const (
	freshPrefix = "fresh-"
	distress    = "distress"
	completion  = "completion"
)

const (
	// A churn that is known by no one name must go on for minRounds and minLasting.
	minRounds  = 8
	minLasting = 10 * time.Minute
)

// stemOf returns a name less its generated or numbered end, or "" if it has none.
// A long number is no such end: it is a schedule's time, as in a CronJob's Jobs.
func stemOf(name string) string {
	const minHash, maxNumber = 5, 6
	if workload := model.WorkloadOf(name); workload != name {
		return workload
	}
	at := strings.LastIndexByte(name, '-')
	if at <= 0 {
		return ""
	}
	end := name[at+1:]
	isNumber := end != "" && strings.Trim(end, "0123456789") == ""
	if isNumber && len(end) <= maxNumber || !isNumber && len(end) >= minHash && strings.ContainsAny(end, "0123456789") {
		return name[:at]
	}
	return ""
}

// namesAFreshChild reports whether a line holds a generated name besides its object's.
func namesAFreshChild(in *detect.Input) bool {
	return slices.ContainsFunc(in.Names, func(o model.Object) bool { return o.Name != in.Object.Name && stemOf(o.Name) != "" })
}

// familyOf returns the object under which a child's stem is followed. That is the
// line's object, unless the line is tied only to the child itself: then it is the stem.
func familyOf(in *detect.Input, child model.Object, stem string) *detect.Object {
	if in.Subject.Name != child.Name {
		return in.Subject
	}
	return in.Lookup(model.Object{Kind: child.Kind, Namespace: cmp.Or(child.Namespace, in.Subject.Namespace), Name: stem + "-*"})
}

func countFreshName(in *detect.Input, write *model.Write) {
	child := write.Target
	stem := stemOf(child.Name)
	if stem == "" {
		return
	}
	family := familyOf(in, child, stem)
	if family == nil {
		return
	}
	c := in.CounterOf(family, detect.Key{Label: freshPrefix + string(write.Action), Hash: detect.Hash(stem)}, neverInherited)
	if c == nil || !in.AddOnce(c, uint32(detect.Hash(child.Name))|1) {
		return
	}
	if s := childOf(c); s.target.Name == "" || s.target.Kind == "" && child.Kind != "" {
		child.Name = stem + "-*"
		s.target = detect.CleanObject(in, child)
	}
	if c.Total >= minRounds/2 {
		family.KeepTracing(in.At)
		in.KeepExample(c, "")
	}
	if in.Distress || write.Effect == model.EffectEvicted {
		countSign(in, family, distress, stem)
	}
}

// neverInherited is for a key that does not depend on the reader.
func neverInherited(*detect.Counter) bool { return false }

// countSigns counts a line that tells of distress or completion, for each child that it names or else for its object.
func countSigns(in *detect.Input) {
	label := completion
	switch {
	case in.Action == model.ActionCreate || in.Action == model.ActionDelete:
		if !in.Completion {
			return // countFreshName counts its distress
		}
	case in.Distress && in.Failure != model.FailureConflict:
		label = distress
	case !in.Completion:
		return
	}
	namesChild := false
	for _, name := range in.Names {
		stem := stemOf(name.Name)
		switch {
		case stem != "":
			if family := familyOf(in, name, stem); family != nil {
				countSign(in, family, label, stem)
			}
		case name.Name != in.Object.Name && label == completion:
			countSign(in, in.Subject, label, name.Name)
		default:
			continue
		}
		namesChild = namesChild || name.Name != in.Object.Name
	}
	// An error that names no child may be about anything, and has a detector of its own.
	if !namesChild && in.Failure == "" && in.Subject.Name != "" {
		countSign(in, in.Subject, label, "")
	}
}

func countSign(in *detect.Input, o *detect.Object, label, about string) {
	if c := in.CounterOf(o, detect.Key{Label: label, Hash: detect.Hash(about)}, neverInherited); c != nil {
		c.Count(in.At, in.Count)
	}
}

// signsIn counts the signs with a label between two times that are about a child, or about its owner.
func signsIn(c *detect.Case, label string, child model.Object, from, to int64) (count int64) {
	name := strings.TrimSuffix(child.Name, "-*")
	for counter := range c.Counters() {
		about := func(text string) bool { return counter.Hash == detect.Hash(text) }
		if counter.Label == label && (name == "" || about("") || about(name) || about(stemOf(name))) {
			count += counter.Sum(from, to)
		}
	}
	return count
}

// completes reports whether a child is said to complete in half of a window's rounds, as scheduled work does.
func completes(c *detect.Case, child model.Object, w history.Window) bool {
	return 2*signsIn(c, completion, child, w.Start-w.Period(), w.Last+w.Period()) >= w.Count
}

// freshNames finds the runs in which a stem gets name after name, each in distress.
func freshNames(c *detect.Case) (parts []detect.Part) {
	for stem := range c.Counters() {
		if !strings.HasPrefix(stem.Label, freshPrefix) || stem.Total < minRounds {
			continue
		}
		// Where both sides are logged, the deletes are followed: they are what shows that a child did not last.
		other := otherSide(c, stem)
		if other != nil && stem.Label == freshPrefix+string(model.ActionCreate) || other != nil && !deletesItsOwn(c, stem) {
			continue
		}
		found := lastingAtLeast(c, minLasting, minRounds).Runs(stem, detect.Criteria{Quiet: tenPeriods, Accept: func(w history.Window) bool {
			return history.Steady(w) && !completes(c, childOf(stem).target, w) && distressed(c, stem, w)
		}})
		for _, p := range found {
			p.Partner = other
			parts = append(parts, p)
		}
	}
	return parts
}

// otherSide returns the counter of a stem's opposite action, if that is about as frequent.
func otherSide(c *detect.Case, stem *detect.Counter) *detect.Counter {
	for other := range c.Counters() {
		if other != stem && other.Hash == stem.Hash && strings.HasPrefix(other.Label, freshPrefix) && 2*min(other.Total, stem.Total) >= max(other.Total, stem.Total) {
			return other
		}
	}
	return nil
}

// deletesItsOwn reports whether most of the names that were lately deleted under a
// stem had been created in the same run. A rollout deletes those of the release before.
func deletesItsOwn(c *detect.Case, stem *detect.Counter) bool {
	var deleted, own int
	for _, ch := range children(c, 1) {
		if ch.deletes != nil && detect.Hash(stemOf(ch.Name)) == stem.Hash {
			if deleted++; ch.creates != nil {
				own++
			}
		}
	}
	return stem.InEpisode || 2*own > deleted
}

// distressed reports whether six in seven of a window's rounds come with a sign of distress.
func distressed(c *detect.Case, stem *detect.Counter, w history.Window) bool {
	var rounds int64
	for _, b := range stem.Between(w.Start, w.Last) {
		rounds += min(int64(b.Count), signsIn(c, distress, childOf(stem).target, b.First()-w.Period()/2, b.Last()+w.Period()/2))
	}
	return 7*rounds >= 6*w.Count
}

// lastingAtLeast returns a case whose rule asks for at least that duration and count.
func lastingAtLeast(c *detect.Case, duration time.Duration, count int64) *detect.Case {
	stricter, rule := *c, *c.Rule
	rule.When = slices.Clone(rule.When)
	for i := range rule.When {
		condition := &rule.When[i]
		condition.For, condition.Count = min(max(condition.For, duration), condition.Within), max(condition.Count, count)
	}
	stricter.Rule = &rule
	return &stricter
}
