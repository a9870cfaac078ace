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

// isConflict reports whether a request lost a race. An apply that another manager's fields stop is answered alike, but no retry mends that.
func isConflict(r *detect.Request) bool {
	return r.Code == http.StatusConflict && r.Reason == audit.ReasonConflict && !strings.HasPrefix(r.Message, "Apply failed with")
}

func (auditConflictStorm) Observe(in *detect.Input) {
	r := in.Request
	if !isConflict(r) || r.Verb == audit.Create || r.DryRun || r.BuiltIn || r.ByHand {
		return
	}
	if c := in.CountRequest(in.Subject, detect.Key{Label: partOf(r.Subresource == "status")}); c != nil {
		const lately = 3 * 60_000
		in.Subject.Conflicts++
		if in.TraceIfRecurring(c, lately); in.Subject.Trace != nil {
			in.KeepExample(c, r.Message)
		}
	}
}

func (auditConflictStorm) Find(c *detect.Case) []detect.Finding {
	// In a fast storm many writes still get through. A slow one must hit most of them.
	const fastPeriod, fastOneIn, slowOneIn = 2000, 10, 2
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
			// A conflict that one retry mends is the ordinary cost of sharing an object.
			successes := accepted.Sum(w.Start, w.Last)
			return accepted.Forgotten < w.Start && oneIn*w.Count > w.Count+successes+2 && !followsPods(c, counter.Label == statusPart, w.Stretch)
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

	var winner *detect.Counter
	for counter := range c.Object.CountersOf(ruleset.WriteLoop) {
		if n := counter.Sum(f.Start, f.Last); writerOf(counter).User != loser.User && 4*n >= min(f.Count, 40) && (winner == nil || n > winner.Sum(f.Start, f.Last)) {
			winner = counter
		}
	}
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
