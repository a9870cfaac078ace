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

// createDelete finds a child that is created and deleted again and again. A
// counter is for one wording of one child, and has the action as its label.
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

// childState says which child a counter is of.
type childState struct {
	target model.Object
	// done is set where the action is reported as carried out.
	done bool
	// signature is that of the first line. varies is set if the lines show that the child may be another each time.
	signature uint64
	varies    bool
}

func (s *childState) Fields(f *snapshot.Fields) {
	snapshot.Object(f, "target", &s.target)
	snapshot.Bool(f, "done", &s.done)
	snapshot.Int(f, "signature", &s.signature)
	snapshot.Bool(f, "varies", &s.varies)
}

func childOf(c *detect.Counter) *childState { return c.State.(*childState) }

const (
	// minOneSided is how long one side alone must go on, since a reconcile that
	// waits for a child to go may report it deleted each time.
	minOneSided = 2 * time.Minute
	// maxUnnamedPeriod is the longest period at which a child known only by its kind is
	// taken to be the same one. At a slower pace, its lines must be alike in every word.
	maxUnnamedPeriod = 15_000
	// minSchedule is a little less than the shortest period of a cron schedule.
	minSchedule = 50_000
)

func (createDelete) Observe(in *detect.Input) {
	countSigns(in)
	for write := range in.Writes() {
		if write.Action == model.ActionCreate || write.Action == model.ActionDelete {
			countChild(in, write)
			countFreshName(in, write)
		}
	}
}

func countChild(in *detect.Input, write *model.Write) {
	target := write.Target
	if target.Name == "" && !in.Combined {
		target.Name = handleIn(in.Template)
	}
	// As in "Created route for node a", the one name in a line with no object says whose child it is.
	parent := in.Subject
	if target.Name == "" && parent.Name == "" && len(in.Names) == 1 {
		parent = in.Lookup(in.Names[0])
	}
	if parent == nil || target.Name == "" && (target.Kind == "" || parent.Name == "") {
		return
	}
	// Nothing is rolled, evicted or deleted for a stated reason just in case, so saying that it is being done is as good as done.
	done := write.Done || write.Effect != "" || write.Action == model.ActionDelete && (in.Distress || in.Reason != "")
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
	if target.Name == "" {
		signature += hashWithoutDurations(in.Message)
	}
	if c.Total == 0 {
		*s = childState{target: detect.CleanObject(in, target), done: done, signature: signature}
	}
	s.varies = s.varies || in.Combined || signature != s.signature || target.Name == "" && namesAFreshChild(in)
	if in.Add(c); c.Example == nil && (c.Total > 1 || in.Subject.Trace.Recording()) {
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

// handleIn returns the last word of a message if it is a path or has an underscore, or else "". That
// names something outside Kubernetes, such as a load balancer's pool, which can be churned as well.
func handleIn(template string) string {
	word := strings.Trim(template[strings.LastIndexByte(template, ' ')+1:], `"'.`)
	if word == template || !strings.ContainsAny(word, "/_") || strings.ContainsAny(word, "#=:") {
		return ""
	}
	return word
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
			if !isAction(counter.Label) || counter.Total < minTotal || (target.Name != "") != hasName {
				continue
			}
			at := slices.IndexFunc(all, func(known child) bool {
				if !hasName && known.Kind != "" {
					known.Name = ""
				}
				return known.MayBe(target) || hasName && known.Name == target.Name && !kubectl.IsName(target.Name)
			})
			if at < 0 {
				at, all = len(all), append(all, child{Object: target})
			}
			all[at].add(counter)
		}
	}
	return all
}

func isAction(label string) bool {
	return label == string(model.ActionCreate) || label == string(model.ActionDelete)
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
	// Under a name that only looks generated, one child is counted both ways.
	named := parts
	parts = append(parts, slices.DeleteFunc(freshNames(c), func(fresh detect.Part) bool {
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

// tenPeriods is a quiet time that ends a fast episode sooner than a slow one.
func tenPeriods(run history.Stretch) int64 { return 10 * run.Period() }

// isChurn reports whether a window's rounds are a fault. Work that is said to complete
// is not, and rounds that are hours long must come steadily to be more than chance.
func isChurn(c *detect.Case, child model.Object, w history.Window) bool {
	const hours = 3 * 60 * 60_000
	return !completes(c, child, w) && (w.Span() <= hours || history.Steady(w))
}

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
		sameChild := childOf(fewer).target.Name != "" || w.Period() <= maxUnnamedPeriod
		return matching(w.Stretch) >= w.Count-1 && sameChild && isChurn(c, ch.Object, w)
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
	state := childOf(side)
	sameChild := state.target.Name != "" || !state.varies && ch.Kind != "Job"
	if !state.done || !sameChild || itself {
		return nil
	}
	return lastingAtLeast(c, minOneSided, 0).Runs(side, detect.Criteria{Quiet: tenPeriods, Accept: func(w history.Window) bool {
		// Where as many reconciles fail, these are attempts.
		succeeds := 2*failuresIn(c.Object, w.Start, w.Last+history.SlotMillis) < w.Count
		// With no name to go by, only a steady beat tells one child from a burst of several.
		beats := w.Count >= minRounds && history.Steady(w)
		sure := beats
		switch {
		case state.target.Name == "":
			sure = beats && (c.Object.Owner || w.Period() < minSchedule)
		case ch.Kind != "" || ch.Namespace != "":
			sure = true
		}
		return succeeds && sure && isChurn(c, ch.Object, w)
	}})
}
