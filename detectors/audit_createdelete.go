package detectors

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// auditCreateDelete finds create-delete churn in the audit log: under one name, under
// fresh names, or as a workload that is rolled for ever.
type auditCreateDelete struct{}

func (auditCreateDelete) Spec() detect.Spec {
	return detect.Spec{Name: ruleset.CreateDelete, Audit: true}
}

// The labels of its counters, each of which is for one user.
const (
	// creations and removals count the creates and the deletes or evictions of one name.
	creations, removals = "create", "remove"
	// freshRemovals counts the removals of objects with generated names, on a stand-in that is named after their stem.
	freshRemovals = "fresh"
	// revisions counts a workload's new ReplicaSets or ControllerRevisions.
	revisions = "revision"
)

// minAuditChurn is how long churn must last. A script that sets something up can delete and create it many times.
const minAuditChurn = 2 * time.Minute

func (auditCreateDelete) Observe(in *detect.Input) {
	r := in.Request
	count := func(o *detect.Object, label string) *detect.Counter {
		c := in.CountRequest(o, detect.Key{Label: label})
		if c != nil && c.Total >= 3 {
			o.KeepTracing(in.At)
		}
		return c
	}
	switch {
	case r.ByHand || r.Object.Name == "":
	case r.Creates():
		count(in.Subject, creations)
		if workload, ok := workloadOf(r); ok {
			count(in.Lookup(workload), revisions)
		}
	case r.Removes():
		count(in.Subject, removals)
		if r.Stem != r.Object.Name && !isRoutine(r) {
			stem := r.Object
			stem.Name = r.Stem
			if c := count(in.Lookup(stem), freshRemovals); c != nil {
				detect.AttributionOf(c).Mention(r.Object, in.At)
			}
		}
	}
}

// workloadOf returns the workload that a request makes a new revision of.
func workloadOf(r *detect.Request) (workload model.Object, ok bool) {
	hash := strings.LastIndexByte(r.Object.Name, '-')
	if r.Object.Group != "apps" || hash <= 0 {
		return workload, false
	}
	workload = model.Object{Group: "apps", Namespace: r.Object.Namespace, Name: r.Object.Name[:hash]}
	switch creator := model.ShortUser(r.User); {
	case r.Object.Resource == "replicasets" && r.BuiltIn:
		workload.Resource = "deployments"
	case r.Object.Resource == "replicasets" && r.Stem != r.Object.Name: // the owner's kind is unknown, as with an Argo Rollout
		workload.Resource = "replicasets"
	case r.Object.Resource == "controllerrevisions" && creator == "kube-system/statefulset-controller":
		workload.Resource = "statefulsets"
	case r.Object.Resource == "controllerrevisions" && creator == "kube-system/daemon-set-controller":
		workload.Resource = "daemonsets"
	}
	return workload, workload.Resource != ""
}

func (auditCreateDelete) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for counter := range c.Counters() {
		if counter.Label == removals || counter.Total < 2 {
			continue
		}
		parts = append(parts, lastingAtLeast(c, minAuditChurn, 0).Runs(counter, detect.Criteria{Quiet: quietForTenPeriods, Accept: func(w history.Window) bool {
			if counter.Label == freshRemovals {
				return mostAreShortLived(c, counter, w.Stretch)
			}
			return isSelfSustaining(c, counter, w.Stretch)
		}})...)
	}
	for i := range parts {
		dropFirstCreation(&parts[i])
	}
	findings := detect.Join(parts)
	for i := range findings {
		findings[i].Unit = map[string]string{creations: "creates", freshRemovals: "removals", revisions: "rollouts"}[findings[i].Parts[0].Counter.Label]
	}
	return findings
}

// dropFirstCreation leaves out a lone occurrence that lies well before the rest, which is most often the healthy one.
func dropFirstCreation(p *detect.Part) {
	const minPeriods = 3
	buckets := p.Counter.Between(p.Start, p.Last)
	if len(buckets) < 2 || buckets[0].First() != p.Start || buckets[0].Count > 1 {
		return
	}
	if rest := (history.Stretch{Start: buckets[1].First(), Last: p.Last, Count: p.Count - 1}); rest.Start-p.Start > minPeriods*rest.Period() {
		p.Stretch = rest
	}
}

// isSelfSustaining reports whether creations or rollouts follow each other quickly or on
// a timer, as a controller's do. The deployments of a busy day do neither.
func isSelfSustaining(c *detect.Case, counter *detect.Counter, w history.Stretch) bool {
	// maxQuickGap is the longest gap at which they need not be periodic.
	const maxQuickGap = 100 * second
	for removal := range c.Counters() {
		withNamespace := removal.Label == removals && writerOf(removal).Name() == "kube-system/namespace-controller"
		if withNamespace && 2*removal.Sum(w.Start, w.Last) >= w.Count {
			return false // its whole namespace comes and goes, as in CI
		}
	}
	if counter.Label == revisions && slices.ContainsFunc(specWriters(c, w), func(w writerCount) bool { return w.ByHand }) {
		return false
	}
	pauses := gaps(counter, w, 1)
	quick := len(pauses) > 0 && slices.Max(pauses) <= maxQuickGap
	return quick || isPeriodic(pauses)
}

// mostAreShortLived reports whether three in four of the latest objects that were removed had only just
// been created. CI pods finish their work first, and a drain removes old pods, so neither counts.
func mostAreShortLived(c *detect.Case, counter *detect.Counter, w history.Stretch) bool {
	const (
		// What an operator creates must be removed within maxOperatorsLife, in rounds of at most maxOperatorsPeriod.
		maxOperatorsLife, maxOperatorsPeriod = 2 * second, 30 * second
		// A pod that Kubernetes creates as a replacement may live for maxReplacementsLife, or for four rounds.
		maxReplacementsLife = 5 * minute
		minRemoved          = 4
	)
	family := c.Cluster.Family(c.Object.Namespace, c.Object.Name)
	// Outside a rollout, a ReplicaSet's or a DaemonSet's new pod replaces one that was removed.
	areReplacements := c.Object.Resource == "pods" && family.Replicated && family.Revisions.Sum(w.Start, w.Last) == 0
	firstRemoval := counter.All().Start
	removed := mentionsSince(counter, w.Start)
	shortLived := 0
	for _, removal := range removed {
		created, known := family.Member(model.Object{Resource: c.Object.Resource, Name: removal.Name})
		switch life := removal.At - created.At; {
		case !known || life < 0:
		case !created.ByBuiltIn:
			if life <= maxOperatorsLife && w.Period() <= maxOperatorsPeriod {
				shortLived++
			}
		case areReplacements && created.At > firstRemoval && life <= max(maxReplacementsLife, 4*w.Period()):
			shortLived++
		}
	}
	return len(removed) >= minRemoved && 4*shortLived >= 3*len(removed)
}

// writerCount is how often a writer wrote an object.
type writerCount struct {
	detect.Writer
	object *detect.Object
	count  int64
}

// specWriters returns those who wrote a rolled workload about as often as it rolled, the busiest first.
// ReplicaSets that no Deployment owns are taken to be those of the object that they are named after.
func specWriters(c *detect.Case, during history.Stretch) (writers []writerCount) {
	for o := range c.Cluster.Named(c.Object.Namespace, c.Object.Name) {
		if o != c.Object && c.Object.Resource != "replicasets" {
			continue
		}
		for counter := range o.CountersOf(ruleset.WriteLoop) {
			n := counter.Sum(during.Start-during.Period()/2, during.Last)
			// The controller that makes the revisions may note each on their owner, which is no cause.
			w := writerOf(counter)
			isMaker := c.Object.CounterFor(ruleset.CreateDelete, detect.Key{Label: revisions}, w.User) != nil
			const enoughRollouts = 8
			writesOften := 2*n >= min(during.Count, enoughRollouts)
			if counter.Label == mainPart && writesOften && !audit.IsBuiltIn(w.User) && !isMaker {
				writers = append(writers, writerCount{w, o, n})
			}
		}
	}
	slices.SortFunc(writers, func(a, b writerCount) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.User, b.User)) })
	return writers
}
