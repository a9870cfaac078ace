package detectors

import (
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// conflictStorm finds an object that optimistic-lock conflicts keep hitting.
type conflictStorm struct{}

func (conflictStorm) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.ConflictStorm, Title: "conflict storm", Unit: "conflicts", Priority: 30,
		Severity: model.Warning, Quiet: 3 * time.Minute,
		When: []ruleset.Condition{
			{Count: 30, Within: time.Minute, For: 45 * time.Second},
			{Count: 15, Within: 5 * time.Minute, For: 2 * time.Minute},
			{Count: 20, Within: 30 * time.Minute, For: 10 * time.Minute, Pause: 3 * time.Minute},
		},
	}
}

func (conflictStorm) Observe(in *detect.Input) {
	if in.Failure != model.FailureConflict || in.Background {
		return
	}
	// A conflict is often logged twice. With no reconcile id to show that, each wording is counted apart.
	key := detect.Key{Controller: in.Controller}
	if in.Reconcile == 0 {
		key.Hash = in.Signature
	}
	c := in.Counter(key)
	if c == nil || !in.AddOncePerReconcile(c) {
		return
	}
	in.Subject.Conflicts += in.Count
	// Healthy objects have a conflict now and then, which is not worth a trace or an example.
	const lately = 3 * 60_000
	if in.TraceIfRecurring(c, lately); in.Subject.Trace != nil {
		in.KeepExample(c, in.Error)
	}
}

func (conflictStorm) Find(c *detect.Case) []detect.Finding {
	// In a fast storm many reconciles still get through. A slow one must hit most of them.
	const fastPeriod, fastOneIn, slowOneIn = 6000, 10, 2
	var parts []detect.Part
	for counter := range c.Counters() {
		parts = append(parts, c.Runs(counter, detect.Criteria{
			After: reconcilesForgotten(c.Object, counter),
			Accept: func(w history.Window) bool {
				if w.Period() <= fastPeriod {
					return failsOften(c.Object, counter, w, fastOneIn)
				}
				return failsOften(c.Object, counter, w, slowOneIn)
			},
		})...)
	}
	return detect.Join(parts)
}

func (conflictStorm) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	detect.AddChildren(a, c.Cycle(f))
	detect.Quote(f.Parts[0].Counter, a)
	a.Summary = fmt.Sprintf("%s hit %s in %s, one every %s.",
		detect.Subject(a), text.Count(f.Count, "update conflicts"), detect.Duration(f.Span()), detect.Duration(f.Period()))

	contested := objectBefore(a.Evidence.Error, ": the object has been modified")
	if contested.Name == "" || contested.MayBe(a.Object) {
		object := self(c)
		if a.Object.Kind == "" && contested.Name != "" {
			object = kubectl.Child(contested, a.Object)
		}
		a.NextStep = kubectl.Sentences("The object changes between the operator's read and its write.", watchWriters(object))
		return
	}
	if at := slices.IndexFunc(a.Targets, contested.MayBe); at >= 0 && a.Targets[at].Kind != "" {
		contested = a.Targets[at]
	}
	detect.AddTarget(a, contested)
	a.NextStep = kubectl.Sentences(named(contested)+" changes between the operator's read and its write.", watchWriters(kubectl.Child(contested, a.Object)))
}

func (conflictStorm) Suspect(c *detect.Case, log detect.Excerpt) string {
	for counter := range c.Counters() {
		if log.Ongoing(counter) {
			return "hit " + text.Count(counter.Total, "update conflicts")
		}
	}
	return ""
}
