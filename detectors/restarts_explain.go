package detectors

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// This file words operator-restarts' alerts, with advice for the common causes.

func (operatorRestarts) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	counter := f.Parts[0].Counter
	s := containerStateOf(counter)
	counted := detect.Finding{Run: f.Run, Parts: []detect.Part{{Run: f.Run, Counter: withRestarts(c, counter)}}}
	a.Evidence.History = detect.History(&counted, allParts)
	a.Evidence.Cycle, a.Evidence.Lines = nil, nil
	detect.ShowExample(counter, a)

	// Show the latest restart that has a cause. The kubelet's back-off Event does not replace a cause that the process logged.
	var latest processEvent
	for _, restart := range restartsOf(c, counter) {
		hasOwnCause := restart.cause != "" && restart.what != model.CrashLoopBackOff
		if restart.at <= f.Last && (latest.cause == "" || hasOwnCause) {
			latest = restart
		}
	}
	a.Evidence.Error = cmp.Or(latest.cause, latest.lastError)
	a.Summary = fmt.Sprintf("%s restarted %s%s, about every %s.", c.Operator, text.Count(f.Count, "times"), detect.Over(f.Stretch), detect.Duration(f.Period()))
	a.NextStep = adviseOnRestart(latest, s)
}

func adviseOnRestart(restart processEvent, s *containerState) string {
	var lastState string
	if s.namespace != "" {
		lastState = kubectl.Object(model.Object{Kind: "Pod", Namespace: s.namespace, Name: s.pod}, false).Describe().Offer("See Last State in %s.")
	}
	previousLog := kubectl.PreviousLog(s.namespace, s.pod, s.container).Offer("Read it with %s.")
	switch cause := strings.ToLower(restart.cause); {
	case cause == "" && restart.lastError != "":
		return kubectl.Sentences("The log does not say why it ends. The error shown is the last that it logged before the latest restart, and may be the reason; "+
			"if it is not, look for OOMKilled or a failed probe in the pod's status.", previousLog, lastState)
	case cause == "":
		return kubectl.Sentences("The log shows no cause, as when a process is killed from outside. Look for OOMKilled or a failed probe in the pod's status.", lastState)
	case strings.HasPrefix(cause, "panic") || strings.HasPrefix(cause, "fatal error"):
		if restart.object != "" {
			previousLog = kubectl.Sentences(previousLog, "It was reconciling "+kubectl.Prose(restart.object)+" at the time.")
		}
		return kubectl.Sentences("It panics, and the stack is at the end of the previous container's log.", previousLog)
	case containsAny(cause, "leader", "lease"):
		return kubectl.Sentences("It loses its leader lease and exits. Check how fast the API server answers, and whether the pod's CPU limit throttles it; "+
			"the previous container's log shows the failed renewals.", previousLog)
	case strings.Contains(cause, "cache") && strings.Contains(cause, "sync"):
		return kubectl.Sentences("It gives up waiting for its caches. Look for a missing CRD or permission in the previous container's log.", previousLog)
	case strings.Contains(cause, "probe"):
		return kubectl.Sentences("The kubelet restarts it for failing its probe. Compare its memory and CPU with its limits.", lastState)
	}
	return kubectl.Sentences("Start from the end of the previous container's log, and from its exit code.", previousLog, lastState)
}

func (operatorRestarts) Suspect(c *detect.Case, _ detect.Excerpt) string {
	for counter := range c.Counters() {
		if restarts := restartsOf(c, counter); len(restarts) > 0 {
			last := restarts[len(restarts)-1]
			if cause := cmp.Or(last.cause, last.lastError); cause != "" {
				return "ended " + text.Count(int64(len(restarts)), "times") + ", after: " + cause
			}
			return "restarted " + text.Count(int64(len(restarts)), "times")
		}
		for _, event := range containerStateOf(counter).events {
			if event.what == model.ProcessWarning && strings.Contains(event.cause, "panic") {
				return "logged a panic: " + event.cause
			}
		}
	}
	return ""
}
