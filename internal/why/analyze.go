package why

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/kube"
	"github.com/loopwatch/loopwatch/internal/objdiff"
)

// window is the time that was watched.
type window struct{ start, end time.Time }

func (w window) length() time.Duration { return w.end.Sub(w.start) }

// subject is an object that changed, or a run of objects that replaced each other, with its owners and its effects.
type subject struct {
	*activity
	// lifetimes is set for a run of objects. The name is then their stem.
	lifetimes []time.Duration
	// ancestors are the owners that changed too, the nearest first.
	ancestors []*subject
	// changesBelow counts the changes to all that it owns.
	changesBelow int

	verdict
	// effects are the subjects that changed because this one did.
	effects []*subject
}

// cost counts the subject's changes and those that it set off.
func (s *subject) cost() int {
	cost := s.changes()
	for _, effect := range s.effects {
		cost += effect.changes()
	}
	return cost
}

// analysis sorts all that changed into causes, each with its effects, and the rest. Both have the busiest first.
type analysis struct {
	window
	causes, others []*subject
}

// analyze judges what the tracker gathered. All streams have ended.
func analyze(t *tracker, watched window) analysis {
	subjects := gatherSubjects(t)
	for _, s := range subjects {
		s.verdict = judge(s, watched, s.key == t.target)
	}
	// The topmost owner that drives a subject is its cause. An owner whose status only mirrors a cause is an effect too.
	causeOf := map[*subject]*subject{}
	for _, s := range subjects {
		for _, owner := range s.ancestors {
			if owner.drives(s) && !slices.Contains(owner.ancestors, s) {
				causeOf[s] = owner
			}
		}
	}
	for _, s := range subjects {
		for _, owner := range s.ancestors {
			if s.isCause() && causeOf[s] == nil && !owner.isCause() && causeOf[owner] == nil {
				causeOf[owner] = s
			}
		}
	}

	result := analysis{window: watched}
	for _, s := range subjects {
		cause := s
		for causeOf[cause] != nil {
			cause = causeOf[cause]
		}
		switch {
		case cause != s:
			cause.effects = append(cause.effects, s)
		case s.isCause():
			result.causes = append(result.causes, s)
		default:
			result.others = append(result.others, s)
		}
	}
	slices.SortStableFunc(result.causes, func(a, b *subject) int { return b.cost() - a.cost() })
	return result
}

// drives reports whether what keeps happening to s accounts for what happens to an object that it owns.
func (s *subject) drives(child *subject) bool {
	switch {
	case !s.isCause():
		return false
	case s.pattern == Recreated || s.pattern == Replaced:
		return true
	case len(s.fields) == 0 || objdiff.InStatus(s.fields[0].Path):
		return false
	case !child.isCause():
		return true
	}
	// A child that is at fault in itself may only be following its owner's spec, unless a third party writes it.
	contested := child.pattern == objdiff.Fight || child.pattern == objdiff.Removed
	return !contested && !strings.HasPrefix(s.fields[0].Path, "metadata.")
}

// gatherSubjects returns the objects of interest that changed, the busiest first.
func gatherSubjects(t *tracker) []*subject {
	var subjects []*subject
	of := map[*activity]*subject{}
	shortLived := map[runKey][]*activity{}
	add := func(s *subject, members ...*activity) {
		subjects = append(subjects, s)
		for _, a := range members {
			of[a] = s
		}
	}
	for _, a := range t.activities {
		switch {
		case a.changes() == 0 || !t.inScope(a):
		case a.creates == 1 && a.deletes == 1 && a.key != t.target:
			shortLived[runOf(a)] = append(shortLived[runOf(a)], a)
		default:
			add(&subject{activity: a}, a)
		}
	}
	for run, members := range shortLived {
		if len(members) >= minChanges {
			add(mergeRun(run.key, members), members...)
			continue
		}
		for _, a := range members {
			add(&subject{activity: a}, a)
		}
	}
	for _, s := range subjects {
		for _, a := range t.ancestors(s.namespace, s.owners) {
			if owner := of[a]; owner != nil && owner != s && !slices.Contains(s.ancestors, owner) {
				s.ancestors = append(s.ancestors, owner)
				owner.changesBelow += s.changes()
			}
		}
	}
	slices.SortFunc(subjects, func(a, b *subject) int {
		return cmp.Or(b.changes()-a.changes(), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.resource.Kind, b.resource.Kind))
	})
	return subjects
}

// runKey is equal for objects that stand in for each other under fresh names. Its name is their stem.
type runKey struct {
	key
	owner kube.Owner
}

func runOf(a *activity) runKey {
	run := runKey{key: a.key}
	if a.generateName != "" {
		run.name = strings.TrimRight(a.generateName, "-.")
	} else if end := strings.LastIndexAny(a.name, "-."); end > 0 {
		run.name = a.name[:end]
	} else {
		run.name = strings.TrimRight(a.name, "0123456789")
	}
	if len(a.owners) > 0 {
		run.owner = a.owners[0]
	}
	return run
}

func mergeRun(k key, members []*activity) *subject {
	run := &subject{activity: &activity{key: k, owners: members[0].owners, creator: members[0].creator}}
	var times []time.Time
	for _, a := range members {
		run.creates, run.updates, run.deletes = run.creates+a.creates, run.updates+a.updates, run.deletes+a.deletes
		run.lifetimes = append(run.lifetimes, a.last.Sub(a.first))
		times = append(times, a.first, a.last)
	}
	slices.Sort(run.lifetimes)
	slices.SortFunc(times, time.Time.Compare)
	for _, at := range times {
		run.add(at)
	}
	return run
}

func (s *subject) medianLifetime() time.Duration { return s.lifetimes[len(s.lifetimes)/2] }
