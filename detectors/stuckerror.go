package detectors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/text"
)

// stuckError finds an object that keeps failing with the same error.
type stuckError struct{}

func (stuckError) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.StuckError, Title: "stuck error", Unit: "failures", Priority: 60,
		Severity: model.Warning, Quiet: 35 * time.Minute,
		When: []ruleset.Condition{
			{Count: 100, Within: 10 * time.Minute, For: 2 * time.Minute},
			{Count: 5, Within: 3 * time.Hour, For: 5 * time.Minute},
		},
		NewState: func() snapshot.Value { return &errorState{} },
	}
}

type errorState struct {
	// waits is set for an error which says that something is not there yet.
	waits bool
}

func (s *errorState) Fields(f *snapshot.Fields) { snapshot.Bool(f, "waits", &s.waits) }

// unattributed labels the errors of reconciles that name no object. They are judged only in
// a log that never names any. In other logs, a second line reports the same error with its object.
const unattributed = "unattributed"

func (stuckError) Observe(in *detect.Input) {
	if in.Failure != model.FailureError || in.Process != "" {
		return
	}
	// Libraries log many errors that harm no object. So an error without an object counts
	// only if it is about reconciling, is retried, or is about a watch that cannot work.
	if (in.ObjectFrom == model.NoObject || in.Background) && !in.AboutReconcile {
		return
	}
	// An error is often logged twice, in other words each time, so each wording is counted apart.
	key := detect.Key{Hash: meaning.ErrorKey(in.Error, in.Object), Controller: in.Controller}
	if in.Error != in.Message {
		key.Hash += meaning.ErrorKey(in.Message, in.Object)
	}
	if in.ObjectFrom == model.NoObject && !in.Background {
		key.Label = unattributed
	}
	c := in.CounterOf(in.Subject, key, func(inherited *detect.Counter) bool {
		if inherited.Example == nil {
			return false
		}
		// The example was masked and cut, so the new error must be too before they are compared.
		cleaned := in.Clean(in.Error, detect.MaxText)
		return meaning.ErrorKey(inherited.Example.Text, in.Object) == meaning.ErrorKey(cleaned, in.Object)
	})
	if c == nil || !in.AddOncePerReconcile(c) {
		return
	}
	const traceWithin = 3 * hour
	in.TraceIfRecurring(c, traceWithin)
	in.KeepExample(c, withCause(in.Error, in.Cause))
	c.State.(*errorState).waits = in.ErrorClass == model.ErrorWait
	in.Subject.Errors = max(in.Subject.Errors, c.Total)
}

// withCause makes sure that an error's innermost cause is in the part of its text that is kept.
func withCause(err, cause string) string {
	const half = detect.MaxText / 2
	if strings.Contains(err[:min(len(err), detect.MaxText-len("…"))], cause) {
		return err
	}
	return text.Cut(err, half) + ": " + cause
}

// canAlert reports whether a counter's errors can raise an alert.
func canAlert(c *detect.Case, errors *detect.Counter) bool {
	return errors.Example != nil && (errors.Label != unattributed || c.NamesNoObjects || errors.InEpisode)
}

func (stuckError) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for counter := range c.Counters() {
		if canAlert(c, counter) {
			parts = append(parts, c.Runs(counter, detect.Criteria{
				After: reconcilesDroppedUntil(c.Object, counter),
				Accept: func(w history.Window) bool {
					return isPersistent(c, counter, w) && (!counter.State.(*errorState).waits || !duringStartUp(c, counter, w))
				},
				Quiet: func(run history.Stretch) int64 { return quietUntilSuccess(c.Object, counter, run) },
			})...)
		}
	}
	return joinAcrossPauses(c, detect.Join(parts))
}

// joinAcrossPauses joins the findings of one error between which the operator logged nothing
// at all, for up to a day. A gap in the log is no evidence that the error had cleared.
func joinAcrossPauses(c *detect.Case, findings []detect.Finding) (joined []detect.Finding) {
	const maxPause = 24 * hour
	for _, f := range findings {
		if len(joined) > 0 {
			before := &joined[len(joined)-1]
			between := history.Stretch{Start: before.Last, Last: f.Start}
			paused := between.Span() <= maxPause && c.Activity.LongestGap(between.Start, between.Last) > c.Rule.Quiet.Milliseconds()
			if counter := f.Parts[0].Counter; paused && counter == before.Parts[0].Counter && !succeededIn(c.Object, counter, between) {
				before.Last = f.Last
				before.Expires = f.Expires
				before.Count += f.Count
				before.Parts = append(before.Parts, f.Parts...)
				continue
			}
		}
		joined = append(joined, f)
	}
	return joined
}

// isPersistent reports whether a window's failures are one lasting error, and not several that each cleared.
func isPersistent(c *detect.Case, errors *detect.Counter, w history.Window) bool {
	const oneIn = 3
	return fitsBackOff(w) && failsOften(c.Object, errors, w, oneIn) &&
		!succeededIn(c.Object, errors, w.Gap) && !restartedIn(c, w.Stretch)
}

// sameReconcile is how far from a failure the other lines of its reconcile may be.
const sameReconcile = 2 * history.SlotMillis

// succeededIn reports whether a long gap between two failures holds a reconcile
// besides the one that ended it, and no other error.
func succeededIn(o *detect.Object, errors *detect.Counter, gap history.Stretch) bool {
	if gap.Span() <= history.MinQuiet {
		return false
	}
	from := gap.Start + sameReconcile
	for other := range o.CountersOf(ruleset.StuckError) {
		if other.Sum(from, gap.Last-sameReconcile) > 0 {
			return false
		}
	}
	for reconciles := range reconcilesOf(o, errors) {
		if len(reconciles.Between(from, gap.Last)) >= 2 {
			return true
		}
	}
	return false
}

// quietUntilSuccess returns how long after its last failure a run is known to be over, or never. That is
// when the same controller has begun another reconcile, which had time to fail and did not.
func quietUntilSuccess(o *detect.Object, errors *detect.Counter, run history.Stretch) int64 {
	quiet := never
	timeToFail := max(history.MinQuiet, 3*run.Period())
	for reconciles := range reconcilesOf(o, errors) {
		later := reconciles.Between(run.Last+sameReconcile, history.Forever)
		if reconciles.Controller != errors.Controller || len(later) == 0 {
			continue
		}
		if next := later[0].First(); failuresIn(o, next-sameReconcile, next+timeToFail) == 0 {
			quiet = min(quiet, next+timeToFail-run.Last)
		}
	}
	return quiet
}

func (stuckError) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	// Of an episode's errors, the one to show is still going on, and the most complete.
	shown := slices.MaxFunc(f.Parts, func(a, b detect.Part) int {
		return cmp.Or(compareLastMinute(a, b), cmp.Compare(len(a.Counter.Example.Text), len(b.Counter.Example.Text)))
	})
	showError(shown.Counter, a)
	a.Summary = fmt.Sprintf("%s failed %s%s with the same error.", detect.NameOf(a), text.Count(f.Count, "times"), detect.Over(f.Stretch))
	outlook := retryingFailed
	if reconciles := reconcilesIn(c.Object, shown.Counter, f.Stretch); 3*f.Count < 2*reconciles {
		outlook = fmt.Sprintf("It comes back though other passes succeed: %s of %s had it.", text.Number(f.Count), text.Number(reconciles))
	}
	a.SideEffect = isSideEffect(c, f)
	if a.SideEffect {
		outlook += " Mend the object's other symptom first, which probably brings it about."
	}
	a.NextStep = adviseOnError(a.Evidence.Error, outlook, a.Object, kubectlRef(c))
}

const retryingFailed = "Retrying has not helped, so something must change."

// compareLastMinute orders parts by the minute of their last occurrence, so that errors which are logged together tie.
func compareLastMinute(a, b detect.Part) int { return cmp.Compare(a.Last/minute, b.Last/minute) }

// showError makes a counter's example the alert's error, with the key by which the correlator groups equal errors.
func showError(c *detect.Counter, a *model.Alert) {
	detect.ShowExample(c, a)
	a.Evidence.ErrorKey = fmt.Sprintf("%016x", meaning.ErrorKey(a.Evidence.Error, a.Object))
}

func (stuckError) Suspect(c *detect.Case, log detect.Excerpt) string {
	var shown *detect.Counter
	for counter := range c.Counters() {
		notable := counter.Example != nil && (log.Ongoing(counter) || counter.Total > 1)
		if notable && (shown == nil || counter.Total > shown.Total) {
			shown = counter
		}
	}
	if shown == nil {
		return ""
	}
	return fmt.Sprintf("failed %s: %s", text.Count(shown.Total, "times"), shown.Example.Text)
}
