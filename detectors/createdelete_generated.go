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

// This file is the part of create-delete that follows children with generated or numbered
// names, which it counts by their stem: the name without that suffix. CI runners and
// scheduled Jobs come and go in the same way. So nearly every round must also come with
// a sign of distress, such as a crash or an eviction, and few may report completed work.

// The labels of its counters.
const (
	// freshPrefix and an action label the counter of a stem, which counts each name once.
	freshPrefix = "fresh-"
	// distress and completion count the lines that say a child is unwell, or has finished its work.
	distress   = "distress"
	completion = "completion"
)

// anySuffix follows a stem in the name that stands for all of its children.
const anySuffix = "-*"

// Churn of children that have no fixed name must go on for minRounds and for minGeneratedChurn.
const (
	minRounds         = 8
	minGeneratedChurn = 10 * time.Minute
)

// stemOf returns a name without its generated or numbered suffix, or "" if it has none.
// A long number does not count as one: it is a schedule's time, as in a CronJob's Jobs.
// Unlike audit.Stem it takes an ordinal for a suffix, and removes only one.
func stemOf(name string) string {
	const minHash, maxNumber = 5, 6
	if workload := model.WorkloadOf(name); workload != name {
		return workload
	}
	at := strings.LastIndexByte(name, '-')
	if at <= 0 {
		return ""
	}
	suffix := name[at+1:]
	isNumber := suffix != "" && strings.Trim(suffix, "0123456789") == ""
	isOrdinal := isNumber && len(suffix) <= maxNumber
	isHash := !isNumber && len(suffix) >= minHash && strings.ContainsAny(suffix, "0123456789")
	if isOrdinal || isHash {
		return name[:at]
	}
	return ""
}

// holdsGeneratedName reports whether a line holds a generated name besides its object's.
func holdsGeneratedName(in *detect.Input) bool {
	return slices.ContainsFunc(in.Names, func(o model.Object) bool { return o.Name != in.Object.Name && stemOf(o.Name) != "" })
}

// familyOf returns the object that holds the counters of a child's stem. That is the line's
// object, unless that is the child itself: then it is a stand-in that is named "stem-*".
func familyOf(in *detect.Input, child model.Object, stem string) *detect.Object {
	if in.Subject.Name != child.Name {
		return in.Subject
	}
	return in.Lookup(model.Object{Kind: child.Kind, Namespace: cmp.Or(child.Namespace, in.Subject.Namespace), Name: stem + anySuffix})
}

func countGeneratedName(in *detect.Input, write *model.Write) {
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
	if s := childOf(c); s.target.Name == "" || (s.target.Kind == "" && child.Kind != "") {
		child.Name = stem + anySuffix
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

// countSigns counts a line that tells of distress or completion, for each child that it names or else for its object.
func countSigns(in *detect.Input) {
	label := completion
	switch {
	case in.Action == model.ActionCreate || in.Action == model.ActionDelete:
		if !in.Completion {
			return // countGeneratedName counts its distress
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

// signsIn counts the signs of distress or completion, between two times, that are about a child or its owner.
func signsIn(c *detect.Case, label string, child model.Object, from, to int64) (count int64) {
	name := strings.TrimSuffix(child.Name, anySuffix)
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

// generatedNameRuns finds the runs in which one stem keeps getting new names, and each such child is in distress.
func generatedNameRuns(c *detect.Case) (parts []detect.Part) {
	for stem := range c.Counters() {
		if !strings.HasPrefix(stem.Label, freshPrefix) || stem.Total < minRounds {
			continue
		}
		// Where both sides are logged, only the deletes are judged, since they show that a child did not last.
		other := otherSide(c, stem)
		countsCreates := stem.Label == freshPrefix+string(model.ActionCreate)
		if other != nil && (countsCreates || !deletesWhatItCreated(c, stem)) {
			continue
		}
		found := lastingAtLeast(c, minGeneratedChurn, minRounds).Runs(stem, detect.Criteria{Quiet: quietForTenPeriods, Accept: func(w history.Window) bool {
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
		sameStem := other.Hash == stem.Hash && strings.HasPrefix(other.Label, freshPrefix)
		if other != stem && sameStem && withinFactorOfTwo(other.Total, stem.Total) {
			return other
		}
	}
	return nil
}

// deletesWhatItCreated reports whether most of a stem's recently deleted children were also seen
// being created. A rollout is different: it deletes the children of the previous release.
func deletesWhatItCreated(c *detect.Case, stem *detect.Counter) bool {
	var deleted, own int
	for _, ch := range children(c, 1) {
		if ch.deletes != nil && detect.Hash(stemOf(ch.Name)) == stem.Hash {
			deleted++
			if ch.creates != nil {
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
		signs := signsIn(c, distress, childOf(stem).target, b.First()-w.Period()/2, b.Last()+w.Period()/2)
		rounds += min(int64(b.Count), signs)
	}
	return 7*rounds >= 6*w.Count
}
