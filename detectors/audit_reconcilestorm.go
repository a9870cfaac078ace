package detectors

import (
	"fmt"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// auditReconcileStorm finds a reconcile storm in the audit log: one user writes many
// objects of a kind again and again, without a pause. Its counters belong to
// a stand-in for the kind, and class each write by the time since that user's
// previous one to the same object.
type auditReconcileStorm struct{}

func (auditReconcileStorm) Spec() detect.Spec {
	return detect.Spec{Name: ruleset.ReconcileStorm, Audit: true}
}

// The labels of its counters.
const (
	// rewrites counts the writes within maxRewriteGap of the previous one, and firstWrites all others.
	rewrites, firstWrites = "rewrite", "first"
	// rested counts the rewrites after more than minRest, and timed those after a round number of seconds.
	rested, timed = "rested", "timed"
)

const maxRewriteGap, minRest = 5 * minute, 25 * second

// isPollPeriod reports whether a gap between two writes is a multiple of five seconds, as a poll's
// period usually is. It may be up to 300 ms longer, for the time that the reconcile takes, or 100 ms shorter.
func isPollPeriod(gap int64) bool {
	const step, tolerance, early = 5 * second, 400, 100
	return gap > step-tolerance && (gap+early)%step < tolerance
}

func (auditReconcileStorm) Observe(in *detect.Input) {
	r := in.Request
	if !isJudgedWrite(in) || r.Index < 0 || r.BuiltIn || r.ByHand {
		return
	}
	kind := in.Lookup(kindOf(r.Object))
	in.Pairs(func(w *detect.Write) bool { return w.Counts() && w.User() == r.User }, func(previous, w *detect.Write, n int64) {
		count := func(label string) *detect.Counter {
			return in.CountFor(kind, detect.Key{Label: label}, w.At(), n, w.Writer)
		}
		if previous == nil || w.At()-previous.At() > maxRewriteGap {
			count(firstWrites)
			return
		}
		if c := count(rewrites); c != nil && n > 0 {
			detect.AttributionOf(c).Mention(r.Object, w.At())
			if staysBusy(c, w.At()) {
				kind.KeepTracing(in.At)
			}
		}
		switch gap := w.At() - previous.At(); {
		case gap > minRest:
			count(rested)
		case isPollPeriod(gap):
			count(timed)
		}
	})
}

func (auditReconcileStorm) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for counter := range c.Counters() {
		if counter.Label == rewrites {
			parts = append(parts, c.Runs(counter, detect.Criteria{Floor: loopRateFloor(c.Rule), Accept: func(w history.Window) bool {
				return isStorm(c.Cluster, c.Object, counter, w.Stretch)
			}})...)
		}
	}
	findings := detect.Join(parts)
	for i := range findings {
		findings[i].Unit = "writes"
	}
	return findings
}

// isStorm reports whether nothing but a busy queue paces the rewrites in a stretch.
func isStorm(cluster *detect.Cluster, kind *detect.Object, counter *detect.Counter, w history.Stretch) bool {
	const few = 25 // up to one in 25 counts as an exception
	sum := func(label string) int64 {
		return kind.SumFor(ruleset.ReconcileStorm, detect.Key{Label: label}, writerOf(counter).User, w)
	}
	w.Count = sum(rewrites)
	seconds := w.Span() / second
	reachesNewObjects := few*sum(firstWrites) > w.Count // as a resync or a mass rollout does
	idles := few*(seconds-activeSeconds(counter, w)) > seconds
	if reachesNewObjects || idles || !isSpreadEvenly(cluster, kind, counter, w) {
		return false
	}
	// Objects that wait long, or for a round number of seconds, may be polled.
	// They are then a storm only if the writes come at the pace of a client's rate limit.
	mayBePolled := few*sum(rested) > w.Count || 2*sum(timed) >= w.Count
	return !mayBePolled || isRateLimited(counter, w)
}

// isSpreadEvenly reports whether enough objects are written about equally often,
// as they are when a queue paces them. A few that are in loops of their own make no storm.
func isSpreadEvenly(cluster *detect.Cluster, kind *detect.Object, counter *detect.Counter, w history.Stretch) bool {
	var counts []int64
	for _, m := range mentionsSince(counter, w.Start) {
		if o := cluster.Find(model.Object{Group: kind.Group, Resource: kind.Resource, Namespace: m.Namespace, Name: m.Name}); o != nil {
			counts = append(counts, writesBy(o, writerOf(counter).User, history.Stretch{Start: w.Start, Last: history.Forever}))
		}
	}
	slices.Sort(counts)
	return len(counts) >= minStormObjects && 2*counts[len(counts)-minStormObjects] >= counts[len(counts)-1]
}

// isRateLimited reports whether writes come at one of the usual limits of a client, or as evenly spaced
// as any limit makes them. The gaps between two buckets are a fair sample of all.
func isRateLimited(counter *detect.Counter, w history.Stretch) bool {
	const tolerance = 25 // the count may be off by one in 25
	for _, perSecond := range [...]int64{5, 20} {
		if allowed := perSecond * w.Span() / second; tolerance*distance(w.Count, allowed) <= allowed {
			return true
		}
	}
	buckets, even := counter.Between(w.Start, w.Last), 0
	for i := 1; i < len(buckets); i++ {
		if gap := buckets[i].First() - buckets[i-1].Last(); 3*distance(gap, w.Period()) <= w.Period() {
			even++
		}
	}
	return 4*even >= 3*len(buckets)
}

// isInStorm reports whether a user's writes to the case's object are part of a storm on its kind.
func isInStorm(c *detect.Case, user string, w history.Stretch) bool {
	kind := c.Cluster.Find(kindOf(c.Object.Object))
	if kind == nil {
		return false
	}
	counter := kind.CounterFor(ruleset.ReconcileStorm, detect.Key{Label: rewrites}, user)
	if counter == nil {
		return false
	}
	// The counts of a storm that has ended are dropped, but its writes must not then raise an alert for each object.
	if counter.Forgotten >= w.Start {
		return true
	}
	// An object that has more than a fifth of the kind's writes is in a loop of its own.
	isOneOfMany := 2*counter.Sum(w.Start, w.Last) >= minStormObjects*w.Count
	return isOneOfMany && isStorm(c.Cluster, kind, counter, w)
}

func (auditReconcileStorm) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	const maxExamples = 3
	main := f.Parts[0].Counter
	setActors(a, f)
	objects := mentionsSince(main, f.Start)
	a.Summary = fmt.Sprintf("%s rewrote at least %d %s %s in %s, without a pause.",
		writerOf(main).Name(), max(len(objects), minStormObjects), a.Object.Resource, text.Count(f.Count, "times"), detect.Duration(f.Span()))
	a.NextStep = "Each object is written on every reconcile, and each write queues it again, so real changes wait behind all the others."
	for i, m := range objects[max(0, len(objects)-maxExamples):] {
		example := ofSameKind(a.Object, m.Namespace, m.Name)
		detect.AddTarget(a, example)
		if o := c.Cluster.Find(example); o != nil && i == 0 {
			explainExample(c, o, f, a)
		}
	}
}

// explainExample adds what one of a storm's objects shows.
func explainExample(storm *detect.Case, o *detect.Object, f *detect.Finding, a *model.Alert) {
	c := *storm
	c.Object = o
	writes := o.Writes.Between(f.Start, f.Last)
	a.Evidence.Unchanged, a.Evidence.Compared = countNoOps(writes)
	if changing := explainFields(&c, f, len(writes) > 0 && writes[len(writes)-1].OnStatus(), a); changing != nil {
		a.NextStep = kubectl.Sentences(a.NextStep, changing.diagnosis(a))
	} else if len(a.Evidence.Fields) == 0 {
		a.NextStep = kubectl.Sentences(a.NextStep, howToSeeField(&c))
	}
}
