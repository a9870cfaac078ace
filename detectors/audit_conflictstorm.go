package detectors

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// auditConflictStorm finds a conflict storm in the audit log. A counter is for one user and one part of the object.
type auditConflictStorm struct{}

func (auditConflictStorm) Spec() detect.Spec {
	return detect.Spec{Name: ruleset.ConflictStorm, Audit: true}
}

// isConflict reports whether a request failed on a stale resource version. A server-side apply that
// touches another manager's fields is also answered 409 Conflict, but is left out, since no retry mends it.
func isConflict(r *detect.Request) bool {
	return r.Code == http.StatusConflict && r.Reason == audit.ReasonConflict && !strings.HasPrefix(r.Message, "Apply failed with")
}

func (auditConflictStorm) Observe(in *detect.Input) {
	r := in.Request
	if !isConflict(r) || r.Verb == audit.Create || r.DryRun || r.BuiltIn || r.ByHand {
		return
	}
	if c := in.CountRequest(in.Subject, detect.Key{Label: partOf(r.Subresource == "status")}); c != nil {
		const traceWithin = 3 * minute
		in.Subject.Conflicts++
		in.TraceIfRecurring(c, traceWithin)
		if in.Subject.Trace != nil {
			in.KeepExample(c, r.Message)
		}
	}
}

func (auditConflictStorm) Find(c *detect.Case) []detect.Finding {
	// In a fast storm, more than one write in ten must conflict. In a slow one, more than half of them must.
	const fastPeriod, fastOneIn, slowOneIn = 2 * second, 10, 2
	var parts []detect.Part
	for counter := range c.Counters() {
		parts = append(parts, c.Runs(counter, detect.Criteria{Accept: func(w history.Window) bool {
			oneIn := int64(slowOneIn)
			if w.Period() <= fastPeriod {
				oneIn = fastOneIn
			}
			accepted := c.Object.CounterFor(ruleset.WriteLoop, detect.Key{Label: counter.Label}, writerOf(counter).User)
			if accepted == nil {
				return true
			}
			if accepted.Forgotten >= w.Start {
				return false // without the successes, the share of conflicts is unknown
			}
			// A conflict that one retry mends is the ordinary cost of sharing an object.
			// The margin keeps it below a half where the window cuts off a success at each end.
			const margin = 2
			attempts := w.Count + accepted.Sum(w.Start, w.Last)
			return oneIn*w.Count > attempts+margin && !followsPods(c, counter.Label == statusPart, w.Stretch)
		}})...)
	}
	return detect.Join(parts)
}

func (auditConflictStorm) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	main := f.Parts[0].Counter
	loser := writerOf(main)
	a.Actors = nil
	addActor(a, loser, f.Count)
	a.Summary = fmt.Sprintf("%s hit %s on %s in %s, one every %s.",
		loser.Name(), text.Count(f.Count, "update conflicts"), a.Object, detect.Duration(f.Span()), detect.Duration(f.Period()))

	winner := busiestRival(c, f, loser.User)
	if winner == nil {
		explainContext(c, f, a)
		a.NextStep = kubectl.Sentences("No other operator writes the object as often. So the writer races with Kubernetes' own controllers or with itself: "+
			"it reads from a cache that lacks its last write, or has two replicas. A patch that names no resource version does not conflict.", watchWriters(kubectlRef(c)))
	} else {
		a.Actors = append(a.Actors, actorOf(writerOf(winner), winner.Sum(f.Start, f.Last)))
		explainWrites(c, f, winner.Label == statusPart, a)
		a.NextStep = fmt.Sprintf("%s changes the object between the other's read and its write. Have it write less, or have the other use a patch that names no resource version.",
			kubectl.Prose(writerOf(winner).Name()))
	}
	detect.ShowExample(main, a)
}

// busiestRival returns the counter of the other user who wrote the object most during a conflict storm.
// It returns nil if nobody wrote often enough to cause it: once for every four conflicts, or ten times.
func busiestRival(c *detect.Case, f *detect.Finding, loser string) (busiest *detect.Counter) {
	const conflictsPerWrite, enoughWrites = 4, 10
	var most int64
	for counter := range c.Object.CountersOf(ruleset.WriteLoop) {
		writes := counter.Sum(f.Start, f.Last)
		enough := conflictsPerWrite*writes >= f.Count || writes >= enoughWrites
		if enough && writerOf(counter).User != loser && (busiest == nil || writes > most) {
			busiest, most = counter, writes
		}
	}
	return busiest
}
