package scan

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/kubectl"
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

	// They happened between since and until.
	since, until time.Time
	pod          *bundle.Pod
	container    *bundle.Container
	// met is the rule's condition that they meet, if they are a fault.
	rule *ruleset.Rule
	met  *ruleset.Condition
}

// podStatus judges operators' restarts by their pods' manifests. A bundle has the logs of only a container's
// last two runs, and the kubelet's Events of only the last hours. The status counts all restarts, but has the
// time of only the latest. The zero value knows no pod.
type podStatus struct {
	*Scanner
	found  *bundle.Contents
	masker *mask.Masker
	// causes has the last crash that each container logged.
	causes map[containerKey]string
	// restarts has the most first. well has the containers whose status shows that they have no fault.
	restarts []Restarts
	well     map[containerKey]bool
}

type containerKey struct{ namespace, pod, container string }

func keyOf(s *model.Source) containerKey { return containerKey{s.Namespace, s.Pod, s.Container} }

func newPodStatus(s *Scanner, found *bundle.Contents) podStatus {
	masker, _ := mask.New(s.Config.Evidence.Mask) // the engine has checked it
	status := podStatus{Scanner: s, found: found, masker: masker, causes: map[containerKey]string{}, well: map[containerKey]bool{}}
	for _, pod := range found.Pods {
		for _, c := range pod.Containers {
			if c.Restarts > 0 {
				status.causes[containerKey{pod.Namespace, pod.Name, c.Name}] = ""
			}
		}
	}
	return status
}

// noteCauses keeps what the containers that have restarted logged as they crashed.
func (s *podStatus) noteCauses(observations []model.Observation) {
	for i := 0; i < len(observations) && len(s.causes) > 0; i++ {
		if o := &observations[i]; o.Process == model.ProcessCrashed || o.Process == model.LeaderLost {
			if _, restarted := s.causes[keyOf(o.Source)]; restarted {
				from := o.Source.Clone() // an assignment replaces the key too
				s.causes[keyOf(&from)] = s.masker.Clean(cmp.Or(o.Error, o.Message), detect.MaxText)
			}
		}
	}
}

// refutes reports whether an Event of the kubelet's is about a container that is well. A pod that is
// replaced under the same name, as a static pod is, has Events that look like restarts.
func (s *podStatus) refutes(event model.Observation) bool {
	return event.Process != "" && s.well[keyOf(event.Source)]
}

// judge looks at the containers of the operators whose logs were read, and of those that have an operator's name.
func (s *podStatus) judge(operators []model.Operator) {
	admission, logged := s.Config.Admission(s.Rules), map[string]bool{}
	for _, op := range operators {
		logged[op.Name] = true
	}
	collected := slices.MaxFunc([]time.Time{s.found.Date, LastLineAt(operators)}, time.Time.Compare)
	rule := s.Rules.Rules[slices.IndexFunc(s.Rules.Rules, func(rule *ruleset.Rule) bool { return rule.Detector == ruleset.OperatorRestarts })]
	for i := range s.found.Pods {
		pod := &s.found.Pods[i]
		name := text.Printable(model.Source{Namespace: pod.Namespace, Pod: pod.Name}.Operator())
		if !logged[name] && (admission.ByName(name) == "" || admission.Excludes(name)) {
			continue
		}
		for j := range pod.Containers {
			c := &pod.Containers[j]
			r := Restarts{
				Operator: name, Count: c.Restarts, until: cmp.Or(c.Last.FinishedAt.Time, c.RunningSince, s.found.Date),
				pod: pod, container: c, rule: s.Rules.RuleFor(rule, name, model.Object{}),
			}
			if r.since = pod.StartedAt; r.since.IsZero() || r.since.After(r.until) {
				r.since = cmp.Or(c.Last.StartedAt.Time, r.until)
			}
			if c.Last != (bundle.Termination{}) {
				r.Ending = strings.TrimPrefix(fmt.Sprintf("%s, exit code %d", s.masker.Clean(c.Last.Reason, detect.MaxName), c.Last.ExitCode), ", ")
			}
			s.well[r.key()] = r.judge(collected)
			if r.Count > 0 && !slices.Contains(s.Rules.Admission.Sidecars, c.Name) && s.Window.Holds(r.until) {
				s.restarts = append(s.restarts, r)
			}
		}
	}
	slices.SortStableFunc(s.restarts, func(a, b Restarts) int { return cmp.Compare(b.Count, a.Count) })
}

// judge sets met if the restarts meet the rule at their mean pace, and may still go on when the bundle was
// collected. It reports whether they are surely no fault. Neither holds of a slow pace, which may hide a recent run of them.
func (r *Restarts) judge(collected time.Time) (well bool) {
	const minQuiet, quietPeriods = time.Hour, 10
	// While a cluster is installed, an operator may crash for what is not there yet.
	const maxAtStartUp, startUp = 9, time.Hour
	if !slices.ContainsFunc(r.rule.When, func(c ruleset.Condition) bool { return r.Count >= c.Count }) {
		return true
	}
	span, calm, reason := r.until.Sub(r.since), collected.Sub(r.until), r.container.Last.Reason
	switch {
	case r.isBackingOff():
	case calm > max(minQuiet, min(quietPeriods*r.period(), r.rule.Quiet)):
		return true
	case r.Count <= maxAtStartUp && span <= startUp && calm > span && !r.isKilledForMemory():
		return true
	case reason == "Completed", reason == "Unknown": // it chose to end, or its node was restarted
		return calm > minQuiet
	}
	for i, c := range r.rule.When {
		if r.Count >= c.Count && (r.isBackingOff() || r.period() <= c.Within/time.Duration(c.Count)) {
			r.met = &r.rule.When[i]
		}
	}
	return false
}

func (r *Restarts) key() containerKey {
	return containerKey{r.pod.Namespace, r.pod.Name, r.container.Name}
}

func (r *Restarts) period() time.Duration { return r.until.Sub(r.since) / time.Duration(r.Count) }

func (r *Restarts) isBackingOff() bool { return r.container.Waiting == "CrashLoopBackOff" }

func (r *Restarts) isKilledForMemory() bool { return r.container.Last.Reason == "OOMKilled" }

// addTo adds the status to the alerts on restarts, or makes an alert of it. It also returns the notable restarts that are part of none.
func (s *podStatus) addTo(alerts []model.Alert) (_ []model.Alert, others []Restarts) {
	latestAlert := map[string]int{}
	for i := range alerts {
		if alerts[i].Detector == ruleset.OperatorRestarts {
			latestAlert[alerts[i].Operator] = i
		}
	}
	// An operator is told of once, by the container that restarts most.
	told := map[string]bool{}
	for _, r := range s.restarts {
		switch i, hasAlert := latestAlert[r.Operator]; {
		case told[r.Operator]:
		case hasAlert:
			told[r.Operator] = true
			r.explain(&alerts[i])
		case r.met != nil && !s.Rules.Ignored(r.rule.Name, r.Operator, model.Object{}, r.until):
			told[r.Operator], alerts = true, append(alerts, s.alertOn(&r))
		}
	}
	for _, r := range s.restarts {
		const notable = 3
		if !told[r.Operator] && (r.Count >= notable || r.isKilledForMemory() || r.isBackingOff()) {
			told[r.Operator], others = true, append(others, r)
		}
	}
	return alerts, others
}

func (r *Restarts) lastRun() string {
	if r.Ending == "" {
		return ""
	}
	return "Its last run ended with " + r.Ending + "."
}

func (r *Restarts) explain(a *model.Alert) {
	a.Summary = kubectl.Sentences(a.Summary, fmt.Sprintf("The pod's status counts %s since %s.", text.Count(r.Count, "restarts"), r.since.Format(time.DateTime)), r.lastRun())
	if r.isKilledForMemory() {
		a.Evidence.Error, a.NextStep = r.Ending, r.adviseOnMemory()
	}
}

func (s *podStatus) alertOn(r *Restarts) model.Alert {
	span, unit := r.until.Sub(r.since), r.rule.Unit()
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d", []string{r.rule.Name, r.Operator}, r.since.Unix()))
	summary := fmt.Sprintf("%s restarted %s in %s, by its pod's status.", r.Operator, text.Count(r.Count, "times"), text.Duration(span))
	if r.isBackingOff() {
		summary += " It is in CrashLoopBackOff."
	}
	cause, nextStep := r.Ending, r.adviseOnMemory()
	if !r.isKilledForMemory() {
		known := cmp.Or(s.causes[r.key()], s.masker.Clean(causeIn(r.container.Last.Message), detect.MaxText))
		cause, nextStep = cmp.Or(known, r.Ending), s.adviseOnCrash(r, known == "")
	}
	var version *model.Version
	if image := r.pod.Images[r.container.Name]; image != "" {
		version = &model.Version{Image: s.masker.Clean(image, detect.MaxName)}
	}
	return model.Alert{
		ID: hex.EncodeToString(sum[:8]), Rule: r.rule.Name, Detector: r.rule.Detector, Severity: r.rule.Severity, Status: model.Firing,
		Operator: r.Operator, StartedAt: r.since, FiredAt: r.until, LastSeenAt: r.until, Count: r.Count,
		Summary: kubectl.Sentences(summary, r.lastRun()), NextStep: nextStep, Version: version,
		Evidence: model.Evidence{
			Unit: unit, RatePerMinute: float64(r.Count) / max(span, time.Minute).Minutes(), PeriodSeconds: r.period().Round(time.Second).Seconds(),
			Threshold: r.met.Describe(unit), ThresholdPerMinute: r.met.PerMinute(), Error: cause,
		},
	}
}

// causeIn returns the line that says most in a termination message, which is often the end of the log.
func causeIn(message string) (cause string) {
	for line := range strings.Lines(strings.TrimSpace(message)) {
		if cause = strings.TrimSpace(line); strings.HasPrefix(cause, "panic: ") || strings.HasPrefix(cause, "fatal error: ") {
			break
		}
	}
	return cause
}

func (r *Restarts) adviseOnMemory() string {
	pod := kubectl.Object(model.Object{Kind: "Pod", Namespace: r.pod.Namespace, Name: r.pod.Name}, false)
	return kubectl.Sentences("It is killed for using more memory than its limit. If its runs last for hours, it leaks; if they last seconds, its caches do not fit.",
		pod.Describe().Offer("See the limit in its manifest, or with %s."))
}

// adviseOnCrash points to the log of the run that ended. Where no cause is known, it also quotes that log's last line.
func (s *podStatus) adviseOnCrash(r *Restarts, quote bool) string {
	log := s.logOfLastRun(r)
	if log == nil {
		return kubectl.Sentences("Start from its exit code, and from the end of the previous container's log.",
			kubectl.PreviousLog(r.pod.Namespace, r.pod.Name, r.container.Name).Offer("Read it with %s."))
	}
	advice := "Start from its exit code, and from the end of " + text.Printable(log.Name) + "."
	if quote {
		if line := s.masker.Clean(lastLineOf(log), detect.MaxText); line != "" {
			advice += " Its last line is: " + line
		}
	}
	return kubectl.Prose(advice)
}

// logOfLastRun returns the log of the run that ended, or nil. While a container waits to start again, that is also its current log.
func (s *podStatus) logOfLastRun(r *Restarts) (found *bundle.Log) {
	for i := range s.found.Logs {
		log := &s.found.Logs[i]
		if log.Pipe || keyOf(&log.Source) != r.key() {
			continue
		}
		if strings.Contains(path.Base(log.Name), "previous") || found == nil && r.isBackingOff() {
			found = log
		}
	}
	return found
}

// lastLineOf returns a log's last line that is not blank. It is empty if the log cannot be read to its end.
func lastLineOf(log *bundle.Log) (last string) {
	in, err := log.Open()
	if err != nil {
		return ""
	}
	defer in.Close()
	var block []byte
	for blocks := (blockReader{r: in}); err == nil; {
		block, err = blocks.next(block)
		if lines := bytes.TrimSpace(block); len(lines) > 0 {
			last = string(lines[bytes.LastIndexByte(lines, '\n')+1:])
		}
	}
	if !errors.Is(err, io.EOF) {
		return ""
	}
	return last
}
