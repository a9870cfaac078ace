package detectors

import (
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// conflictStorm finds an object that optimistic-lock conflicts keep hitting.
type conflictStorm struct{}

func (conflictStorm) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.ConflictStorm, Title: "conflict storm", Unit: "conflicts", Priority: 30,
		Severity: model.Warning, Quiet: 3 * time.Minute,
		When: []ruleset.Condition{
			{Count: 30, Within: time.Minute, For: 45 * time.Second},
			{Count: 15, Within: 5 * time.Minute, For: 2 * time.Minute},
			{Count: 20, Within: 30 * time.Minute, For: 10 * time.Minute, Pause: 3 * time.Minute},
		},
	}
}

// byPod labels the counters of each pod's conflicts. Such a counter keeps the pod's name as its example's text.
const byPod = "pod"

func (conflictStorm) Observe(in *detect.Input) {
	if in.Failure != model.FailureConflict || in.Background {
		return
	}
	// A conflict is often logged twice. With no reconcile id to show that, each wording is counted apart.
	key := detect.Key{Controller: in.Controller}
	if in.Reconcile == 0 {
		key.Hash = in.Signature
	}
	c := in.Counter(key)
	if c == nil || !in.AddOncePerReconcile(c) {
		return
	}
	in.Subject.Conflicts += in.Count
	// Healthy objects have a conflict now and then, which is not worth a trace or an example.
	const traceWithin = 3 * minute
	in.TraceIfRecurring(c, traceWithin)
	if in.Subject.Trace != nil {
		in.KeepExample(c, in.Error)
		countPod(in)
	}
}

func countPod(in *detect.Input) {
	if in.Source.Pod == "" || in.Witness != model.WitnessLog {
		return
	}
	if c := in.Counter(detect.Key{Label: byPod, Hash: detect.Hash(in.Source.Pod), Controller: in.Controller}); c != nil {
		c.Count(in.At, in.Count)
		if c.Example == nil {
			c.Example = &detect.Example{Text: in.Clean(in.Source.Pod, detect.MaxName)}
		}
	}
}

// competingReplicas returns two pods that run the same controller and hit conflicts at the
// same time, as replicas without leader election do. It returns nil if there are none.
func competingReplicas(c *detect.Case, f *detect.Finding) []string {
	const minOverlap = minute
	var pods []*detect.Counter
	for pod := range c.Counters() {
		if pod.Label != byPod || pod.Sum(f.Start, f.Last) == 0 {
			continue
		}
		for _, other := range pods {
			a, b := other.All(), pod.All()
			if other.Controller == pod.Controller && overlap(a, b) >= min(minOverlap, f.Span()/2) {
				return slices.Sorted(slices.Values([]string{other.Example.Text, pod.Example.Text}))
			}
		}
		pods = append(pods, pod)
	}
	return nil
}

func (conflictStorm) Find(c *detect.Case) []detect.Finding {
	// In a fast storm, one reconcile in ten must conflict. In a slow one, half of them must.
	const fastPeriod, fastOneIn, slowOneIn = 6 * second, 10, 2
	var parts []detect.Part
	for counter := range c.Counters() {
		if counter.Label == byPod {
			continue
		}
		parts = append(parts, c.Runs(counter, detect.Criteria{
			After: reconcilesDroppedUntil(c.Object, counter),
			Accept: func(w history.Window) bool {
				if w.Period() <= fastPeriod {
					return failsOften(c.Object, counter, w, fastOneIn)
				}
				// Where only failures are logged, their share is unknown. They are then
				// excused while the operator starts up, when conflicts are common.
				shareKnown := reconcilesIn(c.Object, counter, w.Stretch) > w.Count || logsEveryReconcile(c.Object)
				return failsOften(c.Object, counter, w, slowOneIn) && (shareKnown || !duringStartUp(c, counter, w))
			},
		})...)
	}
	return detect.Join(parts)
}

func (conflictStorm) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	detect.AddChildren(a, c.Cycle(f))
	detect.ShowExample(f.Parts[0].Counter, a)
	a.Summary = fmt.Sprintf("%s hit %s%s, one every %s.", detect.NameOf(a), text.Count(f.Count, "update conflicts"), detect.Over(f.Stretch), detect.Duration(f.Period()))

	contested, ref := contestedObject(c, a)
	cause := kubectl.Prose(contested) + " changes between the operator's read and its write."
	pods := competingReplicas(c, f)
	a.SideEffect = pods == nil && isSideEffect(c, f)
	switch {
	case pods != nil:
		cause = kubectl.Prose(fmt.Sprintf("Two replicas, %s and %s, both reconcile it, so each one's write spoils the other's. "+
			"Turn leader election on, or run one replica.", pods[0], pods[1]))
	case a.SideEffect:
		cause = "Most passes get through, so these conflicts are a side effect of how fast it is rewritten. Mend the object's other symptom first."
	}
	a.NextStep = kubectl.Sentences(cause, watchWriters(ref))
}

// contestedObject returns the name of the object that the alert's conflicts are on, and a
// reference to it. If the error names a child of the reconciled object, that is added to the targets.
func contestedObject(c *detect.Case, a *model.Alert) (name string, ref kubectl.Ref) {
	inError := objectBefore(a.Evidence.Error, ": the object has been modified")
	switch {
	case inError.Name == "":
	case !inError.MayBe(a.Object):
		if at := slices.IndexFunc(a.Targets, inError.MayBe); at >= 0 && a.Targets[at].Kind != "" {
			inError = a.Targets[at]
		}
		return inError.String(), kubectl.Child(detect.AddTarget(a, inError), a.Object)
	case a.Object.Kind == "": // the error may give the kind that the log lacks
		return "The object", kubectl.Child(inError, a.Object)
	}
	return "The object", kubectlRef(c)
}

func (conflictStorm) Suspect(c *detect.Case, log detect.Excerpt) string {
	for counter := range c.Counters() {
		if counter.Label != byPod && (log.Ongoing(counter) || counter.Total > 1) {
			return "hit " + text.Count(counter.Total, "update conflicts")
		}
	}
	return ""
}
