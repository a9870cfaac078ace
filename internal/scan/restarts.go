package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Restarts is what a pod's status says of an operator's container that has restarted.
type Restarts struct {
	Operator string
	Count    int64
	// Ending is how the latest run ended, if that is known.
	Ending string

	// The restarts happened between since and until.
	since, until time.Time
	pod          *bundle.Pod
	container    *bundle.Container
	// rule is operator-restarts as it applies to this operator. condition is the one of its conditions that is met, or nil.
	rule      *ruleset.Rule
	condition *ruleset.Condition
}

// restartTracker judges operators' restarts by their pods' manifests. A bundle has the logs of only a container's
// last two runs, and the kubelet's Events of only the last hours. The status counts all restarts, but has the
// time of only the latest. The zero value knows no pod.
type restartTracker struct {
	*Scanner
	contents *bundle.Contents
	masker   *mask.Masker
	// causes has the last crash that each container logged.
	causes map[containerKey]string
	// restarts is sorted by count, the highest first. healthy has the containers whose status shows no fault.
	restarts []Restarts
	healthy  map[containerKey]bool
}

type containerKey struct{ namespace, pod, container string }

func keyOf(s *model.Source) containerKey { return containerKey{s.Namespace, s.Pod, s.Container} }

func newRestartTracker(s *Scanner, contents *bundle.Contents) restartTracker {
	masker, _ := mask.New(s.Config.Evidence.Mask) // the engine has checked it
	t := restartTracker{Scanner: s, contents: contents, masker: masker, causes: map[containerKey]string{}, healthy: map[containerKey]bool{}}
	for _, pod := range contents.Pods {
		for _, c := range pod.Containers {
			if c.Restarts > 0 {
				t.causes[containerKey{pod.Namespace, pod.Name, c.Name}] = ""
			}
		}
	}
	return t
}

// noteCauses keeps what the containers that have restarted logged as they crashed.
func (t *restartTracker) noteCauses(observations []model.Observation) {
	for i := 0; i < len(observations) && len(t.causes) > 0; i++ {
		if o := &observations[i]; o.Process == model.ProcessCrashed || o.Process == model.LeaderLost {
			if _, restarted := t.causes[keyOf(o.Source)]; restarted {
				from := o.Source.Clone() // an assignment replaces the key too
				t.causes[keyOf(&from)] = t.masker.Clean(cmp.Or(o.Error, o.Message), detect.MaxText)
			}
		}
	}
}

// contradicts reports whether an Event of the kubelet's is about a container that is healthy. A pod that is
// replaced under the same name, as a static pod is, has Events that look like restarts.
func (t *restartTracker) contradicts(event model.Observation) bool {
	return event.Process != "" && t.healthy[keyOf(event.Source)]
}

// evaluate looks at the containers of the operators whose logs were read, and of those that have an operator's name.
func (t *restartTracker) evaluate(operators []model.Operator) {
	admission, logged := t.Config.Admission(t.Rules), map[string]bool{}
	for _, op := range operators {
		logged[op.Name] = true
	}
	collected := slices.MaxFunc([]time.Time{t.contents.Date, LastLineAt(operators)}, time.Time.Compare)
	rule := t.Rules.Rules[slices.IndexFunc(t.Rules.Rules, func(rule *ruleset.Rule) bool { return rule.Detector == ruleset.OperatorRestarts })]
	for i := range t.contents.Pods {
		pod := &t.contents.Pods[i]
		name := text.Printable(model.Source{Namespace: pod.Namespace, Pod: pod.Name}.Operator())
		if !logged[name] && (admission.ByName(name) == "" || admission.Excludes(name)) {
			continue
		}
		for j := range pod.Containers {
			c := &pod.Containers[j]
			r := Restarts{
				Operator: name, Count: c.Restarts, until: cmp.Or(c.Last.FinishedAt.Time, c.RunningSince, t.contents.Date),
				pod: pod, container: c, rule: t.Rules.RuleFor(rule, name, model.Object{}),
			}
			if r.since = pod.StartedAt; r.since.IsZero() || r.since.After(r.until) {
				r.since = cmp.Or(c.Last.StartedAt.Time, r.until)
			}
			if c.Last != (bundle.Termination{}) {
				r.Ending = strings.TrimPrefix(fmt.Sprintf("%s, exit code %d", t.masker.Clean(c.Last.Reason, detect.MaxName), c.Last.ExitCode), ", ")
			}
			t.healthy[r.key()] = r.evaluate(collected)
			if r.Count > 0 && !slices.Contains(t.Rules.Admission.Sidecars, c.Name) && t.Window.Holds(r.until) {
				t.restarts = append(t.restarts, r)
			}
		}
	}
	slices.SortStableFunc(t.restarts, func(a, b Restarts) int { return cmp.Compare(b.Count, a.Count) })
}

// evaluate sets condition if the restarts meet the rule at their mean pace, and may not have stopped when the bundle
// was collected. It reports whether they are surely no fault. A slow mean pace gives neither answer, since it may
// hide a recent burst, which the Events can then show.
func (r *Restarts) evaluate(collected time.Time) (healthy bool) {
	const minQuiet, quietPeriods = time.Hour, 10
	// While a cluster is installed, an operator may crash for what is not there yet.
	const maxAtStartUp, startUp = 9, time.Hour
	if !slices.ContainsFunc(r.rule.When, func(c ruleset.Condition) bool { return r.Count >= c.Count }) {
		return true
	}
	span, sinceLast := r.until.Sub(r.since), collected.Sub(r.until)
	reason := r.container.Last.Reason
	switch {
	case r.isBackingOff(): // it is still crashing
	case sinceLast > max(minQuiet, min(quietPeriods*r.period(), r.rule.Quiet)): // it stopped long ago
		return true
	case r.Count <= maxAtStartUp && span <= startUp && sinceLast > span && !r.isOOMKilled(): // it crashed only at first
		return true
	case reason == "Completed", reason == "Unknown": // it chose to end, or its node was restarted
		return sinceLast > minQuiet
	}
	for i, c := range r.rule.When {
		if r.Count >= c.Count && (r.isBackingOff() || r.period() <= c.Within/time.Duration(c.Count)) {
			r.condition = &r.rule.When[i]
		}
	}
	return false
}

func (r *Restarts) key() containerKey {
	return containerKey{r.pod.Namespace, r.pod.Name, r.container.Name}
}

func (r *Restarts) period() time.Duration { return r.until.Sub(r.since) / time.Duration(r.Count) }

func (r *Restarts) isBackingOff() bool { return r.container.Waiting == "CrashLoopBackOff" }

func (r *Restarts) isOOMKilled() bool { return r.container.Last.Reason == "OOMKilled" }
