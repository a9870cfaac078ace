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
// objects of a kind again and again, and never has a moment's rest. Its
// counters are on the kind, and sort each write by the time since that user's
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

const maxRewriteGap, minRest = 5 * 60_000, 25_000

func kindOf(o model.Object) model.Object {
	return model.Object{Group: o.Group, Kind: o.Kind, Resource: o.Resource}
}

func (auditReconcileStorm) Observe(in *detect.Input) {
	// A poll's period is a multiple of pollStep, plus the time that the reconcile takes.
	const pollStep, pollSlack = 5000, 400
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
			if detect.AttributionOf(c).Mention(r.Object, w.At()); staysBusy(c, w.At()) {
				kind.KeepTracing(in.At)
			}
		}
		switch gap := w.At() - previous.At(); {
		case gap > minRest:
			count(rested)
		case gap > pollStep-pollSlack && (gap+pollSlack/4)%pollStep < pollSlack:
			count(timed)
		}
	})
}

func (auditReconcileStorm) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for counter := range c.Counters() {
		if counter.Label == rewrites {
			parts = append(parts, c.Runs(counter, detect.Criteria{Floor: fasterThanAPoll(c.Rule), Accept: func(w history.Window) bool {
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
	const few = 25 // one in so many
	sum := func(label string) int64 {
		return kind.SumFor(ruleset.ReconcileStorm, detect.Key{Label: label}, writerOf(counter).User, w)
	}
	w.Count = sum(rewrites)
	seconds := w.Span() / 1000
	if few*sum(firstWrites) > w.Count || few*(seconds-activeSeconds(counter, w)) > seconds || !isSpreadEvenly(cluster, kind, counter, w) {
		return false
	}
	// Where each object has a long or a round wait, it may be polled. That is ruled out only by the pace of a rate limit.
	return few*sum(rested) <= w.Count && 2*sum(timed) < w.Count || isRateLimited(counter, w)
}

// isSpreadEvenly reports whether enough objects are written about equally often,
// as a queue has it. A few that are in loops of their own make no storm.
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
	const tolerance = 25 // one in so many
	for _, perSecond := range [...]int64{5, 20} {
		if allowed := perSecond * w.Span() / 1000; tolerance*max(w.Count-allowed, allowed-w.Count) <= allowed {
			return true
		}
	}
	buckets, even := counter.Between(w.Start, w.Last), 0
	for i := 1; i < len(buckets); i++ {
		if gap := buckets[i].First() - buckets[i-1].Last(); 3*max(gap-w.Period(), w.Period()-gap) <= w.Period() {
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
	// The writes of a storm that is over have been forgotten.
	return counter.Forgotten >= w.Start || 2*counter.Sum(w.Start, w.Last) >= minStormObjects*w.Count && isStorm(c.Cluster, kind, counter, w)
}

func (auditReconcileStorm) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	const maxExamples = 3
	main := f.Parts[0].Counter
	a.Actors = nil
	for _, p := range f.Parts {
		addActor(a, writerOf(p.Counter), p.Count)
	}
	objects := mentionsSince(main, f.Start)
	a.Summary = fmt.Sprintf("%s rewrote at least %d %s %s in %s, without a pause.",
		writerOf(main).Name(), max(len(objects), minStormObjects), a.Object.Resource, text.Count(f.Count, "times"), detect.Duration(f.Span()))
	a.NextStep = "Each object is written on every reconcile, and each write queues it again, so real changes wait behind all the others."
	for i, m := range objects[max(0, len(objects)-maxExamples):] {
		example := model.Object{Group: a.Object.Group, Kind: a.Object.Kind, Resource: a.Object.Resource, Namespace: m.Namespace, Name: m.Name}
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
