package detectors

import (
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/text"
)

// needlessWrites finds a write that is logged on every poll of an object, with no sign that anything
// had changed. Many operators log such a line before they check whether to write, so it is only advice.
type needlessWrites struct{}

func (needlessWrites) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.NeedlessWrites, Title: "needless writes", Unit: "writes", Priority: 1, Advice: true,
		Severity: model.Info, Quiet: 15 * time.Minute,
		When: []ruleset.Condition{
			{Count: 20, Within: time.Hour, For: 10 * time.Minute},
			{Count: 8, Within: 9 * time.Hour, For: time.Hour, Pause: 75 * time.Minute},
		},
		NewState: func() snapshot.Value { return &childState{} },
	}
}

func (needlessWrites) Observe(in *detect.Input) {
	reportsChange := len(in.Values) > 0 && in.Values[0].From != ""
	if in.Combined || in.Differs || reportsChange {
		return
	}
	for write := range in.Writes() {
		// Writes that are known to have had an effect are left to create-delete and value-flap.
		isAttempt := isCreateOrDelete(string(write.Action)) && !write.Done && write.Target.Name != ""
		mayBeNeedless := (write.Action == model.ActionUpdate || isAttempt) && write.Effect == ""
		namesObject := in.Subject.Name != "" || write.Target.Name != ""
		if !mayBeNeedless || !namesObject {
			continue
		}
		c := in.Counter(detect.Key{Hash: in.Signature + detect.Hash(write.Target.Name), Controller: in.Controller})
		if c == nil {
			continue
		}
		// Most objects are updated now and then, so the text is kept only once the write has recurred.
		c.Count(in.At, in.Count)
		if c.Total >= minRounds && c.Example == nil {
			childOf(c).target = detect.CleanObject(in, write.Target)
			in.KeepExample(c, in.Template)
		}
	}
}

func (needlessWrites) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for counter := range c.Counters() {
		if counter.Example != nil {
			// A write that is as fast as a loop is left to reconcile-loop, whose alert names it as the cause.
			parts = append(parts, c.Runs(counter, detect.Criteria{Accept: func(w history.Window) bool {
				return history.Steady(w) && w.Period() > maxLoopPeriod && !isChurning(c.Object)
			}})...)
		}
	}
	return detect.Join(parts)
}

// isChurning reports whether an object has a flap or a churn, whose alert already explains its writes.
func isChurning(o *detect.Object) bool {
	return slices.ContainsFunc(o.Counters, func(c *detect.Counter) bool {
		return c.InEpisode && (c.Detector == ruleset.CreateDelete || c.Detector == ruleset.ValueFlap)
	})
}

func (needlessWrites) Explain(_ *detect.Case, f *detect.Finding, a *model.Alert) {
	const maxQuote = 100
	main := f.Parts[0].Counter
	what := `logs "` + text.Cut(main.Example.Text, maxQuote) + `"`
	for _, p := range f.Parts {
		if target := childOf(p.Counter).target; target.Name != "" && !target.MayBe(a.Object) {
			detect.AddTarget(a, target)
			what = "writes " + listTargets(a.Targets)
		}
	}
	a.Evidence.Cycle = nil
	if main.Example.Line != "" {
		a.Evidence.Lines = []string{main.Example.Line}
	}
	a.Summary = fmt.Sprintf("%s %s every %s, with no sign of a change: %s%s.", detect.NameOf(a), what, detect.Duration(f.Period()), text.Count(f.Count, "times"), detect.Over(f.Stretch))
	a.NextStep = "If that is a real request each time, the operator could compare first and skip it. The audit log shows whether it is."
}
