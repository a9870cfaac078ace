package detectors

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// createDelete finds a child that is created and deleted again and again. It keeps
// a counter for each child and each message about it, with the action as its label.
// createdelete_generated.go adds the children that have a new name each time.
type createDelete struct{}

func (createDelete) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.CreateDelete, Title: "create-delete churn", Unit: "pairs", Priority: 50,
		Severity: model.Warning, Quiet: 30 * time.Minute,
		When: []ruleset.Condition{
			{Count: 6, Within: 10 * time.Minute},
			{Count: 8, Within: 3 * time.Hour},
			{Count: 8, Within: 9 * time.Hour, Pause: 75 * time.Minute},
		},
		MaxCounters: 48, NewState: func() snapshot.Value { return &childState{} },
	}
}

// childState says which child a counter counts the writes of.
type childState struct {
	target model.Object
	// done is set if the line reports a finished action ("Created"), and not an attempt ("Creating").
	done bool
	// signature is that of the first line.
	signature uint64
	// varies is set if the lines differ, so that they may be about a different child each time.
	varies bool
	// byNoun is set if the target's name is only the word that the lines call it by, such as "agent".
	byNoun bool
}

// isNamed reports whether the lines give the child's own name.
func (s *childState) isNamed() bool { return s.target.Name != "" && !s.byNoun }

func (s *childState) Fields(f *snapshot.Fields) {
	snapshot.Object(f, "target", &s.target)
	snapshot.Bool(f, "done", &s.done)
	snapshot.Int(f, "signature", &s.signature)
	snapshot.Bool(f, "varies", &s.varies)
	snapshot.Bool(f, "by_noun", &s.byNoun)
}

func childOf(c *detect.Counter) *childState { return c.State.(*childState) }

const (
	// minOneSided is how long creates without deletes, or deletes without creates, must go
	// on. A reconcile that waits for a child to go may report it deleted each time.
	minOneSided = 2 * time.Minute
	// maxUnnamedPeriod is the longest period at which a child known only by its kind is
	// taken to be the same one. At a slower pace, its lines must be identical.
	maxUnnamedPeriod = 15 * second
	// minSchedule is a little less than the shortest period of a cron schedule.
	minSchedule = 50 * second
)

func (createDelete) Observe(in *detect.Input) {
	countSigns(in)
	for write := range in.Writes() {
		if write.Action == model.ActionCreate || write.Action == model.ActionDelete {
			countChild(in, write)
			countGeneratedName(in, write)
		}
	}
}

func countChild(in *detect.Input, write *model.Write) {
	target := write.Target
	if target.Name == "" && !in.Combined {
		target.Name = externalIDIn(in.Template)
	}
	// If a line has no object and only one name, as in "Created route for node a", that name is the parent.
	parent := in.Subject
	if target.Name == "" && parent.Name == "" && len(in.Names) == 1 {
		parent = in.Lookup(in.Names[0])
	}
	if parent == nil {
		return
	}
	// A child without a name can be followed only by its parent, and by its kind or the noun for it.
	isNamed := target.Name != ""
	byNoun := !isNamed && target.Kind == ""
	if !isNamed && parent.Name == "" || byNoun && write.Noun == "" {
		return
	}
	if byNoun {
		target.Name = write.Noun
	}
	// Operators log "Creating" or "Deleting" before they check whether there is anything to do. They do
	// not log a roll, an eviction or a delete with a reason that way, so those count as done.
	deletesForCause := write.Action == model.ActionDelete && (in.Distress || in.Reason != "")
	done := write.Done || write.Effect != "" || deletesForCause
	// One action is often logged twice, or also as an Event, so each wording is counted apart.
	key := detect.Key{Label: string(write.Action), Hash: detect.Hash(in.Template, target.Kind, target.Namespace, target.Name), Controller: in.Controller}
	if in.IsEvent {
		key.Hash++
	}
	c := in.CounterOf(parent, key, func(inherited *detect.Counter) bool {
		return childOf(inherited).target.MayBe(target) && childOf(inherited).done == done
	})
	if c == nil {
		return
	}
	s := childOf(c)
	signature := in.Signature
	if !isNamed {
		signature += hashWithoutDurations(in.Message)
	}
	if c.Total == 0 {
		*s = childState{target: detect.CleanObject(in, target), done: done, signature: signature, byNoun: byNoun}
	}
	if !s.varies {
		s.varies = in.Combined || signature != s.signature || (!isNamed && holdsGeneratedName(in))
	}
	in.Add(c)
	if c.Example == nil && (c.Total > 1 || in.Subject.Trace.Recording()) {
		in.KeepExample(c, "")
	}
}

// hashWithoutDurations is equal for messages that differ only in how long something took.
func hashWithoutDurations(message string) (sum uint64) {
	for word := range strings.FieldsSeq(message) {
		if _, err := time.ParseDuration(strings.Trim(word, "().,")); err != nil {
			sum = 31*sum + detect.Hash(word)
		}
	}
	return sum
}

// externalIDIn returns the last word of a message if it is a path or has an underscore, or else "". That
// names something outside Kubernetes, such as a load balancer's pool, which can be churned as well.
func externalIDIn(template string) string {
	word := strings.Trim(template[strings.LastIndexByte(template, ' ')+1:], `"'.`)
	if word == template || !strings.ContainsAny(word, "/_") || strings.ContainsAny(word, "#=:") {
		return ""
	}
	return word
}

// child holds the counters of one child's creates and deletes. Either may be nil.
type child struct {
	model.Object
	creates, deletes *detect.Counter
}

// children groups by child the counters whose total is at least minTotal. Those with
// a name come first, so that a counter with only a kind can join a named child of that kind.
func children(c *detect.Case, minTotal int64) (all []child) {
	for _, hasName := range [...]bool{true, false} {
		for counter := range c.Counters() {
			target := childOf(counter).target
			if !isCreateOrDelete(counter.Label) || counter.Total < minTotal || (target.Name != "") != hasName {
				continue
			}
			at := slices.IndexFunc(all, func(known child) bool {
				if !hasName && known.Kind != "" {
					known.Name = ""
				}
				if known.MayBe(target) {
					return true
				}
				// Something outside Kubernetes is known by its id alone, whatever the lines call its kind.
				return hasName && known.Name == target.Name && !kubectl.IsName(target.Name)
			})
			if at < 0 {
				at, all = len(all), append(all, child{Object: target})
			}
			all[at].add(counter)
		}
	}
	return all
}

// isCreateOrDelete reports whether a counter's label is the action create or delete.
func isCreateOrDelete(label string) bool {
	return label == string(model.ActionCreate) || label == string(model.ActionDelete)
}

// add makes a counter that of the child's creates or deletes, unless it has a better one.
func (ch *child) add(counter *detect.Counter) {
	target := childOf(counter).target
	ch.Kind = cmp.Or(ch.Kind, target.Kind)
	side := &ch.creates
	if counter.Label == string(model.ActionDelete) {
		side = &ch.deletes
	}
	if *side == nil || (childOf(*side).target.Name == target.Name && isBetterEvidence(counter, *side)) {
		*side = counter
	}
}

// isBetterEvidence compares the counters of two messages about one action. The message that
// reports the action as done is better if their totals are close, and otherwise the more frequent is.
func isBetterEvidence(c, other *detect.Counter) bool {
	if childOf(c).done != childOf(other).done && withinFactorOfTwo(c.Total, other.Total) {
		return childOf(c).done
	}
	return c.Total > other.Total
}

func (createDelete) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for _, ch := range children(c, 2) {
		found := pairedRuns(c, ch)
		for _, side := range [...]*detect.Counter{ch.creates, ch.deletes} {
			if len(found) == 0 && side != nil {
				found = oneSidedRuns(c, ch, side)
			}
		}
		parts = append(parts, found...)
	}
	// A child whose fixed name only looks generated is found both ways, and must count once.
	named := parts
	parts = append(parts, slices.DeleteFunc(generatedNameRuns(c), func(fresh detect.Part) bool {
		return slices.ContainsFunc(named, func(p detect.Part) bool { return p.Overlaps(fresh.Stretch) })
	})...)
	findings := detect.Join(parts)
	for i := range findings {
		f := &findings[i]
		f.Count = 0
		for _, p := range f.Parts {
			f.Count += p.Count
		}
		if main := f.Parts[0]; main.Partner == nil {
			f.Unit = strings.TrimPrefix(main.Counter.Label, freshPrefix) + "s"
		}
	}
	return findings
}

// isChurn reports whether a window's rounds are a fault. They are not if the child is logged
// as completing its work. Over several hours they must also come steadily, or they may be chance.
func isChurn(c *detect.Case, child model.Object, w history.Window) bool {
	const maxUnsteadySpan = 3 * hour
	return !completes(c, child, w) && (w.Span() <= maxUnsteadySpan || history.Steady(w))
}

// pairedRuns finds the runs in which a child has about as many deletes as creates.
func pairedRuns(c *detect.Case, ch child) []detect.Part {
	if ch.creates == nil || ch.deletes == nil {
		return nil
	}
	fewer, more := ch.creates, ch.deletes
	if more.Total < fewer.Total {
		fewer, more = more, fewer
	}
	// The other half of the first or the last pair may lie up to a round outside the stretch.
	matching := func(s history.Stretch) int64 {
		margin := s.Period() + second
		return more.Sum(s.Start-margin, s.Last+margin)
	}
	parts := c.Runs(fewer, detect.Criteria{Quiet: quietForTenPeriods, Accept: func(w history.Window) bool {
		return matching(w.Stretch) >= w.Count-1 && isSameChild(childOf(fewer), childOf(more), w) && isChurn(c, ch.Object, w)
	}})
	for i := range parts {
		parts[i].Partner = more
		parts[i].Count = max(1, min(parts[i].Count, matching(parts[i].Stretch)))
	}
	return parts
}

// isSameChild reports whether a window's creates and deletes are all of one child. A noun
// says so little that both sides' lines must never differ, and must come at a steady pace.
func isSameChild(fewer, more *childState, w history.Window) bool {
	if fewer.byNoun || more.byNoun {
		return !fewer.varies && !more.varies && w.Count >= minRounds && history.Steady(w)
	}
	return fewer.isNamed() || w.Period() <= maxUnnamedPeriod
}

// oneSidedRuns finds the runs in which only a child's creates, or only its deletes, are
// logged. The same child cannot be created that often unless it is deleted in between.
func oneSidedRuns(c *detect.Case, ch child, side *detect.Counter) []detect.Part {
	// A handler that logs "Secret created" about the Secret that it watches has only seen that happen.
	itself := c.Object.Owner && ch.MayBe(c.Object.Object)
	state := childOf(side)
	sameChild := state.target.Name != "" || (!state.varies && ch.Kind != "Job")
	if !state.done || !sameChild || itself || state.byNoun {
		return nil
	}
	return lastingAtLeast(c, minOneSided, 0).Runs(side, detect.Criteria{Quiet: quietForTenPeriods, Accept: func(w history.Window) bool {
		// If half as many reconciles fail, the lines are retries of a write that never succeeds.
		if 2*failuresIn(c.Object, w.Start, w.Last+history.SlotMillis) >= w.Count {
			return false
		}
		// Unless the child is well identified, only a steady pace tells one child from a burst of several.
		steady := w.Count >= minRounds && history.Steady(w)
		isOneChild := steady
		switch {
		case state.target.Name == "":
			isOneChild = steady && (c.Object.Owner || w.Period() < minSchedule)
		case ch.Kind != "" || ch.Namespace != "":
			isOneChild = true
		}
		return isOneChild && isChurn(c, ch.Object, w)
	}})
}
