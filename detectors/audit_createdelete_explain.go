package detectors

import (
	"fmt"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// This file words the alerts of create-delete in the audit log.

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
		if removed := mentionsSince(main, f.Start); len(removed) > 0 {
			a.Targets = []model.Object{ofSameKind(a.Object, "", removed[len(removed)-1].Name)}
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
		w, n := writerOf(counter), counter.Sum(f.Start, f.Expires)
		// A kubelet only finishes the deletion of a pod that someone else began.
		if counter.Label != removals || n == 0 || isKubelet(w.User) {
			continue
		}
		addActor(a, w, n)
		if n > most {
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
