package detectors

import (
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// writeLoop finds an object that one user writes without rest. A counter is for
// one user and one part of the object. The other detectors of the audit log read them too.
type writeLoop struct{}

func (writeLoop) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.WriteLoop, Title: "write loop", Unit: "writes", Priority: 42, Audit: true,
		Severity: model.Warning, Quiet: 2 * time.Minute,
		When: []ruleset.Condition{
			{Count: 70, Within: 2 * time.Minute, For: 100 * time.Second, Pause: 20 * time.Second},
			{Count: 150, Within: 10 * time.Minute, For: 9 * time.Minute, Pause: 20 * time.Second},
		},
	}
}

// The parts of an object that are counted apart: its status subresource, and all the rest, including its scale.
const (
	statusPart = "status"
	mainPart   = "main"
)

func partOf(onStatus bool) string {
	if onStatus {
		return statusPart
	}
	return mainPart
}

// isJudgedWrite reports whether a request is an update or a patch that can be part of a loop or a fight.
func isJudgedWrite(in *detect.Input) bool {
	r := in.Request
	return in.Subject != nil && r.Modifies() && !isRoutine(r)
}

// isRoutine is r.Routine, but spares looking up the user again for the many requests that are not Kubernetes' own.
func isRoutine(r *detect.Request) bool { return r.BuiltIn && r.Routine() }

// writesBy returns how often a user wrote an object within a stretch.
func writesBy(o *detect.Object, user string, during history.Stretch) int64 {
	return o.SumFor(ruleset.WriteLoop, detect.Key{Label: mainPart}, user, during) + o.SumFor(ruleset.WriteLoop, detect.Key{Label: statusPart}, user, during)
}

func (writeLoop) Observe(in *detect.Input) {
	if !isJudgedWrite(in) {
		return
	}
	in.Subject.Reconciles++
	if c := in.CountRequest(in.Subject, detect.Key{Label: partOf(in.Request.Subresource == "status")}); c != nil && staysBusy(c, in.At) {
		in.Subject.KeepTracing(in.At)
	}
}

func (writeLoop) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for counter := range c.Counters() {
		user := writerOf(counter).User
		if audit.IsBuiltIn(user) {
			continue
		}
		parts = append(parts, c.Runs(counter, detect.Criteria{Floor: loopRateFloor(c.Rule), Accept: func(w history.Window) bool {
			if comesInBursts(counter, w.Stretch) || mayBeLeaderLock(c, w) || followsPods(c, counter.Label == statusPart, w.Stretch) {
				return false // these are healthy
			}
			// A fight or a storm has an alert of its own.
			return !isFighting(c.Object, user, w.Stretch) && !isInStorm(c, user, w.Stretch)
		}})...)
	}
	return detect.Join(parts)
}

// comesInBursts reports whether the writes fall in few seconds, as those of a poll that patches a dozen times do.
func comesInBursts(counter *detect.Counter, w history.Stretch) bool {
	const oneSecondIn = 5
	return oneSecondIn*activeSeconds(counter, w) < w.Span()/1000
}

// mayBeLeaderLock reports whether the writes may renew a leader lock in a ConfigMap or an Endpoints
// object, as older clients do. Without bodies, only their pace and the object's name show that.
func mayBeLeaderLock(c *detect.Case, w history.Window) bool {
	// client-go renews every 2 s unless it is told otherwise.
	const usualPeriod, shortestPeriod = 1800, 900
	o := c.Object
	if o.Group != "" || (o.Resource != "configmaps" && o.Resource != "endpoints") {
		return false
	}
	// A renewal is always an update, and always changes the object.
	writes := o.Writes.Between(w.Start, history.Forever)
	if slices.ContainsFunc(writes, func(w detect.Write) bool { return !w.IsUpdate() }) {
		return false
	}
	if unchanged, _ := countNoOps(writes); 2*unchanged > int64(len(writes)) {
		return false
	}
	if containsAny(o.Name, "leader", "lock", "elect") {
		return w.Period() >= shortestPeriod
	}
	return w.Period() >= usualPeriod
}

// followsPods reports whether the writes keep step with the object's pods, as those of a long rollout or Job do.
func followsPods(c *detect.Case, onStatus bool, w history.Stretch) bool {
	const writesPerPodWrite = 6
	parent := c.Object.Object
	if parent.Resource == "replicasets" {
		parent.Name = audit.Stem(parent)
	} else if !onStatus {
		return false
	}
	var pods int64
	for family := range c.Cluster.Descendants(parent) {
		pods += family.Pods.Sum(w.Start, w.Last)
	}
	return writesPerPodWrite*pods >= w.Count
}

func (writeLoop) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	main := f.Parts[0].Counter
	setActors(a, f)
	changing := explainWrites(c, f, main.Label == statusPart, a)
	a.Summary = fmt.Sprintf("%s was written %s in %s by %s, once every %s.",
		a.Object, text.Count(f.Count, "times"), detect.Duration(f.Span()), writerOf(main).Name(), detect.Duration(f.Period()))

	e := &a.Evidence
	if main.Label == statusPart {
		e.Field = "status"
	}
	switch unchanged := 2*e.Unchanged > e.Compared; {
	case len(e.Webhooks) > 0 && unchanged:
		a.NextStep = kubectl.Sentences(fmt.Sprintf("The writes change nothing, and the webhook %s alters each, so the object never becomes what its writer wants.", listWebhooks(e)),
			"Have the writer leave the field that the webhook sets, or exempt the object from the webhook.", kubectl.Webhooks.Offer("Find it with %s."))
	case unchanged:
		a.NextStep = "The writes change nothing, so they start no reconcile: the writer requeues at once, or finds a difference that the API server drops or defaults. " +
			"It should compare before it writes, and wait for a change."
	case changing != nil:
		a.NextStep = kubectl.Sentences(changing.diagnosis(a), webhookNote(e))
	case len(e.Fields) > 0 && a.NextStep != "": // the bodies that showed the field are gone, so the earlier advice stays
	default:
		hint := "Each write can start the next reconcile."
		if main.Label == statusPart {
			hint = "A timestamp or a counter in the status is the usual cause. " + objdiff.Timestamp.Cure("status", nil)
		}
		a.NextStep = kubectl.Sentences(hint, webhookNote(e), howToSeeField(c))
	}
}

func (writeLoop) Suspect(c *detect.Case, log detect.Excerpt) string {
	const minCount, maxPeriod = 10, 1500
	for counter := range c.Counters() {
		all, w := counter.All(), writerOf(counter)
		fast := all.Count >= minCount && all.Period() <= maxPeriod
		if fast && log.Ongoing(counter) && !audit.IsBuiltIn(w.User) {
			return fmt.Sprintf("was written %s in %s by %s", text.Count(all.Count, "times"), detect.Duration(all.Span()), w.Name())
		}
	}
	return ""
}
