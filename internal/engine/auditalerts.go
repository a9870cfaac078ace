package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// callerOf returns a writer as a rule's scope sees it.
func callerOf(op *operator, w detect.Writer) ruleset.Caller {
	caller := ruleset.Caller{Operator: w.Operator(), User: w.User}
	if op.cluster != "" {
		caller.Operator = op.cluster + "/" + caller.Operator
	}
	return caller
}

// ruleFor returns a rule as the overrides leave it for an object. In an audit
// log, an override applies if it selects any of the writers that the rule counts.
func (e *Engine) ruleFor(rule *ruleset.Rule, o *object) *ruleset.Rule {
	if o.operator.audit == nil || len(e.rules.Overrides) == 0 {
		return e.rules.RuleFor(rule, o.operator.name, o.Object.Object)
	}
	var callers []ruleset.Caller
	for counter := range o.CountersOf(rule.Detector) {
		for _, w := range detect.AttributionOf(counter).Writers {
			callers = append(callers, callerOf(o.operator, w))
		}
	}
	return ruleset.RuleForCallers(e.rules, rule, callers, o.Object.Object)
}

// ignoresWriters reports whether each part of the episode has a writer whom the
// rules ignore. So ignoring one side silences a fight, but not another user's loop.
func (j *judgement) ignoresWriters(at time.Time) (ignored bool) {
	for counter := range j.Counters() {
		if !counter.InEpisode {
			continue
		}
		ignored = slices.ContainsFunc(detect.AttributionOf(counter).Writers, func(w detect.Writer) bool {
			return ruleset.IgnoresCaller(j.rules, j.Rule.Name, callerOf(j.object.operator, w), j.Object.Object, at)
		})
		if !ignored {
			return false
		}
	}
	return ignored
}

// finishAuditAlert completes an alert that a detector has explained.
func (j *judgement) finishAuditAlert(a *model.Alert) {
	if len(j.cfg.Evidence.Mask) > 0 {
		// The built-in masks were applied before the events were stored.
		a.Mask(func(s string) string { return j.masker.Clean(s, max(2*len(s), detect.MaxText)) }, j.env.RawLine)
	}
	if a.Operator == j.Operator {
		a.Operator = mainActor(a)
	}
}

// mainActor names the busiest of an alert's actors. Kubernetes itself comes last, since it only answers others.
func mainActor(a *model.Alert) string {
	if len(a.Actors) == 0 {
		return a.Operator
	}
	actor := a.Actors[max(0, slices.IndexFunc(a.Actors, func(actor model.Actor) bool { return !audit.IsBuiltIn(actor.Name) }))]
	return cmp.Or(actor.Workload, model.ShortUser(actor.Name))
}

// describeVisibility says what the audit log lets the detectors see.
func (l *auditLog) describeVisibility(report *model.Operator, activity history.Spans) {
	// Any cluster of some size has a conflict, or a request for something missing, within this much.
	const enoughWrites, enoughTime = 1000, 30 * time.Minute
	const forwarder = "OpenShift's forwarder drops both by default: give its kubeAPIAudit filter `omitResponseCodes: []`, and a last rule with only a level."
	has := func(sign audit.Signs) bool { return l.signs&sign != 0 }
	span := report.LastLineAt.Sub(report.FirstLineAt)
	enough := l.writes >= enoughWrites && span >= enoughTime
	if has(audit.SignOpenShift) { // its forwarder filters by default, so less is needed to suspect that
		enough = l.writes >= enoughWrites/10 && span >= enoughTime/6
	}

	// A gap shows only in a log that is otherwise dense. One that is over a day old no longer matters.
	const minGap, recent = 5 * time.Minute, 24 * time.Hour
	from, last := report.LastLineAt.Add(-min(span, recent)).UnixMilli(), report.LastLineAt.UnixMilli()
	gap := time.Duration(activity.LongestGap(from, last)) * time.Millisecond
	isDense := 2*activity.Length(from) >= last-from-gap.Milliseconds() && activity.Length(from) >= minGap.Milliseconds()

	report.Lines = l.writes
	report.Layouts = map[string]int64{audit.Layout: l.writes}
	report.ObjectShare = 1
	report.Visibility = model.VisibilityPartial
	switch {
	case !has(audit.SignFinished):
		report.Visibility = model.VisibilityNone
		report.BlindSpot = "No request is logged at the stage ResponseComplete, which has its outcome. Take that stage out of the policy's omitStages."
	case !has(audit.SignWrite):
		report.BlindSpot = "Only reads and heartbeats were seen. If anything else was written in this time, the audit policy or a filter drops it: " +
			"log create, update, patch and delete at Metadata level or above."
	case enough && !has(audit.SignRefusal):
		report.BlindSpot = "No request was answered 404, 409, 422 or 429, so a filter probably drops those, and conflicts and refused writes cannot be seen. " +
			"It may also drop a service account's writes in its own namespace. " + forwarder
	case enough && has(audit.SignOpenShift) && !has(audit.SignOwnNamespace):
		report.BlindSpot = "No service account of OpenShift wrote in its own namespace, so a filter probably drops such writes, and perhaps refused ones too. " + forwarder
	case gap >= minGap && isDense:
		report.BlindSpot = "No event came for " + text.Duration(gap) + ", so nothing is known of that time. " +
			"A file may be missing, or the API server may have dropped batches that it could not deliver."
	default:
		report.Visibility = model.VisibilityFull
	}
}
