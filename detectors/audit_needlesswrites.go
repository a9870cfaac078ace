package detectors

import (
	"fmt"
	"net/http"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// auditNeedlessWrites finds requests in the audit log that do no harm, but
// that a user keeps repeating although they have no effect.
type auditNeedlessWrites struct{}

func (auditNeedlessWrites) Spec() detect.Spec {
	return detect.Spec{Name: ruleset.NeedlessWrites, Advice: true, Audit: true}
}

// The labels of its counters, each of which is for one user.
const (
	// These count the creates answered 409, the other requests answered 404, and the writes that changed nothing.
	alreadyThere, notThere, noOps = "exists", "missing", "no-op"
	// polls counts the writes, other than to the status, of which it is not known whether they changed anything.
	polls = "poll"
)

// isNeedless recognises the refusals that say there was nothing to do.
func isNeedless(r *detect.Request) bool {
	return r.Reason == audit.ReasonAlreadyExists || (r.Code == http.StatusNotFound && r.Verb != audit.Create)
}

func (auditNeedlessWrites) Observe(in *detect.Input) {
	switch r := in.Request; {
	case r.BuiltIn || r.ByHand || r.DryRun:
	case isNeedless(r) && r.Verb == audit.Create:
		in.CountRequest(in.Subject, detect.Key{Label: alreadyThere})
	case isNeedless(r):
		in.CountRequest(in.Subject, detect.Key{Label: notThere})
	case isJudgedWrite(in) && r.Index >= 0:
		in.Pairs((*detect.Write).Counts, func(previous, w *detect.Write, n int64) {
			switch noOp, known := detect.NoOp(previous, w); {
			case previous == nil || audit.IsBuiltIn(w.User()):
			case noOp && (previous.User() == w.User() || w.HasBody()):
				in.CountFor(in.Subject, detect.Key{Label: noOps}, w.At(), n, w.Writer)
			case !known && !w.OnStatus() && !w.OnScale() && !w.IsUpdate():
				in.CountFor(in.Subject, detect.Key{Label: polls}, w.At(), n, w.Writer)
			}
		})
	}
}

func (auditNeedlessWrites) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for counter := range c.Counters() {
		parts = append(parts, c.Runs(counter, detect.Criteria{Accept: func(w history.Window) bool {
			if counter.Label == alreadyThere || counter.Label == notThere {
				return true
			}
			// A loop or a fight has an alert of its own.
			if w.Period() < maxLoopPeriod || isFighting(c.Object, writerOf(counter).User, w.Stretch) {
				return false
			}
			return counter.Label == noOps || isPeriodic(gaps(counter, w.Stretch, 1))
		}})...)
	}
	return detect.Join(parts)
}

func (auditNeedlessWrites) Explain(_ *detect.Case, f *detect.Finding, a *model.Alert) {
	main := f.Parts[0].Counter
	setActors(a, f)
	did := map[string]string{
		alreadyThere: "tried to create %s, which exists,",
		notThere:     "tried to delete or change %s, which does not exist,",
		noOps:        "wrote %s without changing it",
		polls:        "wrote %s on a timer,",
	}[main.Label]
	a.Summary = fmt.Sprintf("%s %s %s in %s.", writerOf(main).Name(), fmt.Sprintf(did, a.Object), text.Count(f.Count, "times"), detect.Duration(f.Span()))
	a.NextStep = "This only adds load and audit events. The writer could look in its cache first, and send a request only when something differs."
	if main.Label == polls {
		a.NextStep = "Without bodies, the audit log does not show whether these change anything. If they do not, the writer could compare with its cache first."
	}
}
