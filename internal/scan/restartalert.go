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
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// addTo adds the status to the alerts on restarts, or makes an alert of it. It also returns the notable restarts that are part of none.
func (t *restartTracker) addTo(alerts []model.Alert) (_ []model.Alert, others []Restarts) {
	latestAlert := map[string]int{}
	for i := range alerts {
		if alerts[i].Detector == ruleset.OperatorRestarts {
			latestAlert[alerts[i].Operator] = i
		}
	}
	// An operator is reported once, by the container that restarts most.
	reported := map[string]bool{}
	for _, r := range t.restarts {
		switch i, hasAlert := latestAlert[r.Operator]; {
		case reported[r.Operator]:
		case hasAlert:
			reported[r.Operator] = true
			r.addToAlert(&alerts[i])
		case r.condition != nil && !t.Rules.Ignored(r.rule.Name, r.Operator, model.Object{}, r.until):
			reported[r.Operator] = true
			alerts = append(alerts, t.newAlert(&r))
		}
	}
	for _, r := range t.restarts {
		const minNotable = 3
		if !reported[r.Operator] && (r.Count >= minNotable || r.isOOMKilled() || r.isBackingOff()) {
			reported[r.Operator] = true
			others = append(others, r)
		}
	}
	return alerts, others
}

func (r *Restarts) describeLastRun() string {
	if r.Ending == "" {
		return ""
	}
	return "Its last run ended with " + r.Ending + "."
}

// addToAlert adds the status to an alert that the logs or the Events raised.
func (r *Restarts) addToAlert(a *model.Alert) {
	a.Summary = kubectl.Sentences(a.Summary, fmt.Sprintf("The pod's status counts %s since %s.", text.Count(r.Count, "restarts"), r.since.Format(time.DateTime)), r.describeLastRun())
	if r.isOOMKilled() {
		a.Evidence.Error, a.NextStep = r.Ending, r.adviseOnMemory()
	}
}

// newAlert makes an alert of restarts that only the status shows.
func (t *restartTracker) newAlert(r *Restarts) model.Alert {
	span, unit := r.until.Sub(r.since), r.rule.Unit()
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d", []string{r.rule.Name, r.Operator}, r.since.Unix()))
	summary := fmt.Sprintf("%s restarted %s in %s, by its pod's status.", r.Operator, text.Count(r.Count, "times"), text.Duration(span))
	if r.isBackingOff() {
		summary += " It is in CrashLoopBackOff."
	}
	cause, nextStep := r.Ending, r.adviseOnMemory()
	if !r.isOOMKilled() {
		known := cmp.Or(t.causes[r.key()], t.masker.Clean(causeInMessage(r.container.Last.Message), detect.MaxText))
		cause, nextStep = cmp.Or(known, r.Ending), t.adviseOnCrash(r, known == "")
	}
	var version *model.Version
	if image := r.pod.Images[r.container.Name]; image != "" {
		version = &model.Version{Image: t.masker.Clean(image, detect.MaxName)}
	}
	return model.Alert{
		ID: hex.EncodeToString(sum[:8]), Rule: r.rule.Name, Detector: r.rule.Detector, Severity: r.rule.Severity, Status: model.Firing,
		Operator: r.Operator, StartedAt: r.since, FiredAt: r.until, LastSeenAt: r.until, Count: r.Count,
		Summary: kubectl.Sentences(summary, r.describeLastRun()), NextStep: nextStep, Version: version,
		Evidence: model.Evidence{
			Unit: unit, RatePerMinute: float64(r.Count) / max(span, time.Minute).Minutes(), PeriodSeconds: r.period().Round(time.Second).Seconds(),
			Threshold: r.condition.Describe(unit), ThresholdPerMinute: r.condition.PerMinute(), Error: cause,
		},
	}
}

// causeInMessage returns the line that says most in a termination message, which is often the end of the log.
func causeInMessage(message string) (cause string) {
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
func (t *restartTracker) adviseOnCrash(r *Restarts, quote bool) string {
	log := t.logOfLastRun(r)
	if log == nil {
		return kubectl.Sentences("Start from its exit code, and from the end of the previous container's log.",
			kubectl.PreviousLog(r.pod.Namespace, r.pod.Name, r.container.Name).Offer("Read it with %t."))
	}
	advice := "Start from its exit code, and from the end of " + text.Printable(log.Name) + "."
	if quote {
		if line := t.masker.Clean(lastLineOf(log), detect.MaxText); line != "" {
			advice += " Its last line is: " + line
		}
	}
	return kubectl.Prose(advice)
}

// logOfLastRun returns the log of the run that ended, or nil. While a container waits to start again, that is also its current log.
func (t *restartTracker) logOfLastRun(r *Restarts) (last *bundle.Log) {
	for i := range t.contents.Logs {
		log := &t.contents.Logs[i]
		if log.Pipe || keyOf(&log.Source) != r.key() {
			continue
		}
		if strings.Contains(path.Base(log.Name), "previous") || last == nil && r.isBackingOff() {
			last = log
		}
	}
	return last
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
