package detectors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// auditCreateDelete finds create-delete churn in the audit log: under one name, under
// fresh names, or as a workload that is rolled for ever.
type auditCreateDelete struct{}

func (auditCreateDelete) Spec() detect.Spec {
	return detect.Spec{Name: ruleset.CreateDelete, Audit: true}
}

// The labels of its counters, each of which is for one user.
const (
	creations, removals = "create", "remove"
	// freshRemovals is on the stem of the names, and revisions on the workload.
	freshRemovals, revisions = "fresh", "revision"
)

// minChurn is how long churn must last. A script that sets something up can delete and create it many times.
const minChurn = 2 * time.Minute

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
		if r.Stem != r.Object.Name && (!r.BuiltIn || !r.Routine()) {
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
	case r.Object.Resource == "replicasets" && r.Stem != r.Object.Name: // only their stem is known of another kind's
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
		parts = append(parts, lastingAtLeast(c, minChurn, 0).Runs(counter, detect.Criteria{Quiet: tenPeriods, Accept: func(w history.Window) bool {
			if counter.Label == freshRemovals {
				return nothingLives(c, counter, w.Stretch)
			}
			return drivesItself(c, counter, w.Stretch)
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

// drivesItself reports whether creations or rollouts are quick, or keep to a timer. Those of a busy day's deployments do neither.
func drivesItself(c *detect.Case, counter *detect.Counter, w history.Stretch) bool {
	const maxFreeGap = 100_000
	for removal := range c.Counters() {
		if removal.Label == removals && writerOf(removal).Name() == "kube-system/namespace-controller" && 2*removal.Sum(w.Start, w.Last) >= w.Count {
			return false // it goes with its namespace
		}
	}
	if counter.Label == revisions && slices.ContainsFunc(specWriters(c, w), func(w writerCount) bool { return w.ByHand }) {
		return false
	}
	pauses := gaps(counter, w, 1)
	return len(pauses) > 0 && slices.Max(pauses) <= maxFreeGap || isSteady(pauses)
}

// nothingLives reports whether most of the latest objects that were removed had
// only just been made. CI pods finish their work first, and a drain takes old pods.
func nothingLives(c *detect.Case, counter *detect.Counter, w history.Stretch) bool {
	const (
		moment, maxPeriodOfMoments = 2000, 30_000
		shortLife, minVictims      = 5 * 60_000, 4
	)
	family := c.Cluster.Family(c.Object.Namespace, c.Object.Name)
	replaced := c.Object.Resource == "pods" && family.Replicated && family.Revisions.Sum(w.Start, w.Last) == 0
	victims, young, began := mentionsSince(counter, w.Start), 0, counter.All().Start
	for _, victim := range victims {
		born, known := family.Member(model.Object{Resource: c.Object.Resource, Name: victim.Name})
		switch life := victim.At - born.At; {
		case !known || life < 0:
		case !born.ByBuiltIn && life <= moment && w.Period() <= maxPeriodOfMoments:
			young++
		case born.ByBuiltIn && replaced && born.At > began && life <= max(shortLife, 4*w.Period()):
			young++
		}
	}
	return len(victims) >= minVictims && 4*young >= 3*len(victims)
}

func (auditCreateDelete) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	main := f.Parts[0].Counter
	maker := writerOf(main)
	pace := fmt.Sprintf("%s in %s, once every %s", text.Count(f.Count, "times"), detect.Duration(f.Span()), detect.Duration(f.Period()))
	earlier := a.Actors
	a.Actors = nil
	addActor(a, maker, f.Count)
	switch main.Label {
	case creations:
		explainRecreation(c, f, pace, a)
	case freshRemovals:
		for _, m := range mentionsSince(main, f.Start) {
			a.Targets = []model.Object{{Group: a.Object.Group, Kind: a.Object.Kind, Resource: a.Object.Resource, Name: m.Name}}
		}
		a.Summary = fmt.Sprintf("%s removed one of the %s named %s-… %s, each soon after it was made.", maker.Name(), a.Object.Resource, a.Object.Path(), pace)
		a.NextStep = "Each is made under a new name and removed at once. Look for a fight over the object that refers to them."
		if a.Object.Resource == "pods" {
			a.NextStep = "The replacement is removed too, so it is no better than the pod before. Compare what the remover asks of a pod, " +
				"such as its resources, node or revision, with what the workload's template gives it."
		}
		a.NextStep = kubectl.Sentences(a.NextStep, kubectl.Child(kindOf(a.Object), a.Object).WatchLifetime().Offer("Watch them with %s."))
		explainContext(c, f, a)
	case revisions:
		explainRollouts(c, f, pace, earlier, a)
	}
}

func explainRecreation(c *detect.Case, f *detect.Finding, pace string, a *model.Alert) {
	creator := writerOf(f.Parts[0].Counter)
	var remover detect.Writer
	var most int64
	for counter := range c.Counters() {
		// A kubelet only finishes the deletion of a pod that someone else began.
		w, n := writerOf(counter), counter.Sum(f.Start, f.Expires)
		if counter.Label != removals || n == 0 || strings.HasPrefix(w.User, "system:node:") {
			continue
		}
		if addActor(a, w, n); n > most {
			remover, most = w, n
		}
	}
	explainContext(c, f, a)
	a.Summary = fmt.Sprintf("%s created %s %s, and %s removed it each time.", creator.Name(), a.Object, pace, remover.Name())
	switch remover.Name() {
	case "":
		a.Summary = fmt.Sprintf("%s created %s %s.", creator.Name(), a.Object, pace)
		a.NextStep = "Something removes it in between, which the audit log does not show: a deletecollection, the kubelet, or a request that the policy drops."
	case "kube-system/generic-garbage-collector":
		a.NextStep = "The garbage collector deletes an object whose owner it cannot find. Check its owner references: " +
			"an owner must exist under that uid, and be in the same namespace or have none."
	case "kube-system/ttl-after-finished-controller":
		a.NextStep = "The Job's ttlSecondsAfterFinished removes it, and the next sync brings it back and runs it again. Drop the TTL, or have the tool create the Job only once."
	case creator.Name():
		a.NextStep = "One of its steps wants this object and another does not. Look for the setting that turns it on or off, and for labels or owner references that make it look unwanted."
	default:
		a.NextStep = "One wants this object and the other does not. Look for the labels, annotations or owner references by which the remover takes it for its own or for unwanted."
	}
	a.NextStep = kubectl.Sentences(a.NextStep, kubectlRef(c).WatchLifetime().Offer("Watch it with %s."))
}

func explainRollouts(c *detect.Case, f *detect.Finding, pace string, earlier []model.Actor, a *model.Alert) {
	writers := specWriters(c, f.Stretch)
	if len(writers) > 0 {
		a.Actors = nil
	}
	for _, w := range writers {
		addActor(a, w.Writer, w.count)
	}
	a.Summary = fmt.Sprintf("%s was rolled out %s.", a.Object, pace)
	if len(writers) == 0 {
		if len(earlier) > 0 {
			a.Actors = earlier
		}
		explainContext(c, f, a)
		a.NextStep = "Its pod template keeps changing, but the audit log does not show who writes it."
		return
	}
	workload := *c
	workload.Object = writers[0].object
	a.Summary = fmt.Sprintf("%s was rolled out %s, as %s keeps writing it.", workload.Object.Object, pace, writers[0].Name())
	if workload.Object != c.Object {
		a.Owners = []model.Object{workload.Object.Object}
	}
	if changing := explainWrites(&workload, f, false, a); changing != nil {
		a.NextStep = changing.diagnosis(a)
	} else {
		a.NextStep = kubectl.Sentences("Something in its pod template differs each time, such as a checksum of what is not stable, or a timestamp.", howToSeeField(&workload))
	}
}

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
			if counter.Label == mainPart && !audit.IsBuiltIn(w.User) && !isMaker && 2*n >= min(during.Count, 8) {
				writers = append(writers, writerCount{w, o, n})
			}
		}
	}
	slices.SortFunc(writers, func(a, b writerCount) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.User, b.User)) })
	return writers
}
