package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

const (
	// maxGrace is how long, in uptime, an episode that looks over waits for late
	// records before its alert is resolved. It covers a shipper's first four retries.
	maxGrace = 2 * 60_000
	// longOver is how far behind the present an episode must have expired to be historic.
	longOver = 5 * 60_000
	// maxSilence is how long after its log fell silent an episode can be taken up again under the same id.
	maxSilence = 24 * 60 * 60_000
)

// judgement is the evaluation of one rule for one object. It keeps the alerts in step with
// what the detector finds, which late records can change in any way: they can
// lengthen an episode, join two, or show that there was none.
type judgement struct {
	*Engine
	detect.Case
	detector detector
	object   *object
	// episode is nil until the rule has found something for the object.
	episode *episode
	// newRule is set if the episode was last judged by another rule, or by another release.
	newRule bool
	// subject is that of the newest finding, if it has one of its own.
	subject model.Object
}

func (j *judgement) run() {
	defer func() {
		if cause := recover(); cause != nil {
			j.detectorPanicked(j.detector.spec.Name, j.object, cause)
		}
	}()
	ruleChanged := j.recall()
	findings := j.detector.Find(&j.Case)
	if len(findings) > 0 {
		j.subject = findings[len(findings)-1].Subject
	}
	if j.episode == nil {
		if len(findings) == 0 {
			return
		}
		j.episode = &episode{rule: j.Rule.Name}
		j.object.episodes = append(j.object.episodes, j.episode)
	}
	ep := j.episode
	if !ep.open() {
		ep.advice = j.detector.spec.Advice // the rule's name may have passed to a user's alert, or back
	}
	fingerprint := ruleset.Fingerprint(j.Rule)
	j.newRule, ep.fingerprint = ep.fingerprint != fingerprint, fingerprint
	if ep.ended != nil {
		findings = j.reviseEnded(findings)
	}
	switch {
	case len(findings) > 0:
		j.follow(findings)
	case ep.open() && (ruleChanged || j.isIgnored(ep.current.Last)):
		j.cutShort(j.object, ep)
		ep.clearCurrent()
	case ep.open() && !j.confirmed(ep.current):
		j.withdraw()
	default:
		ep.earlier = 0
	}
	if ep.open() && ep.earlier == 0 && j.over() {
		j.end(findings)
	}
	if ep.ended != nil && j.canFinish(ep) {
		ep.finished, ep.ended = ep.ended.run.Last, nil
	}
}

// recall tells the detector which episodes have fired and are confirmed, and reports whether the rule has changed since they fired.
func (j *judgement) recall() (ruleChanged bool) {
	ep := j.episode
	j.After = untimed
	if ep == nil {
		return false
	}
	j.After = max(ep.finished, untimed)
	ruleChanged = ep.open() && ep.fingerprint != 0 && ep.fingerprint != ruleset.Fingerprint(j.Rule)
	if ep.ended != nil && j.confirmed(ep.ended.run) {
		j.Known = append(j.Known, ep.ended.run)
	}
	if ep.open() && !ruleChanged && j.confirmed(ep.current) {
		j.Known = append(j.Known, ep.current)
	}
	return ruleChanged
}

// confirmed reports whether the log has moved so far past a run's firing that no late record can refute it.
func (j *judgement) confirmed(run history.Run) bool {
	return j.episode.migrated || j.object.operator.newest >= run.Fired+2*history.Horizon
}

func (j *judgement) isIgnored(at int64) bool {
	if j.object.operator.audit != nil {
		return j.ignoresWriters(time.UnixMilli(at))
	}
	return j.rules.Ignored(j.Rule.Name, j.Operator, cmp.Or(j.subject, j.Object.Object), time.UnixMilli(at))
}

// waited reports whether late records have had that long to come since an uptime.
func (e *Engine) waited(since, length int64) bool { return e.finished || e.uptime-since >= length }

// reviseEnded applies late records to the episode that has ended, and returns the findings that are not its.
func (j *judgement) reviseEnded(findings []detect.Finding) []detect.Finding {
	ep, ended := j.episode, j.episode.ended
	i := slices.IndexFunc(findings, func(f detect.Finding) bool { return f.Overlaps(ended.run.Stretch) })
	if i < 0 && j.confirmed(ended.run) {
		return findings
	}
	if i < 0 || ep.open() && findings[i].Overlaps(ep.current.Stretch) {
		// It is refuted, or it has turned out to be the start of the current one.
		j.alerts.unlist(ended.alert.ID)
		ep.ended = nil
		return findings
	}
	f := &findings[i]
	if goesOn := f.Last > ended.run.Last && j.now(j.object) < f.Expires; goesOn && !ep.open() && i == len(findings)-1 {
		j.alerts.unlist(ended.alert.ID)
		again := *ended.alert
		again.Status = model.Firing
		again.ResolvedAt = time.Time{}
		again.Resolution = ""
		ep.current, ep.alert, ep.ended = ended.run, j.explain(again, f), nil
		j.alerts.noteChange(ep.alert)
		return findings[i:]
	}
	if f.Stretch != ended.run.Stretch {
		ended.run = f.Run
		ended.alert = j.resolve(*j.explain(*ended.alert, f), f.Run, f, findings[i+1:])
		j.alerts.amend(ended.alert)
	}
	return findings[i+1:]
}

// follow keeps the alert on the newest finding.
func (j *judgement) follow(findings []detect.Finding) {
	ep, newest := j.episode, &findings[len(findings)-1]
	for i := range findings {
		for _, p := range findings[i].Parts {
			p.Counter.InEpisode = true
		}
	}
	j.raiseEarlier(findings)
	grown := ep.current.Stretch != newest.Stretch
	if grown {
		ep.changedAt = j.uptime
	}
	ep.current, ep.ignored = newest.Run, j.isIgnored(newest.Last)
	switch was := ep.alert; {
	case ep.ignored:
		j.cutShort(j.object, ep)
	case was == nil && j.hasRoom():
		ep.alert = j.explain(j.newAlert(newest, "current"), newest)
		j.alerts.noteChange(ep.alert)
	case was == nil:
	case grown || j.finished || j.isOutdated(was, newest):
		ep.alert = j.explain(*was, newest)
		if ep.alert.Severity != was.Severity || ep.alert.Historic != was.Historic {
			j.alerts.noteChange(ep.alert)
		}
	}
}

// isOutdated reports whether an alert must be explained again although its finding has not grown.
func (j *judgement) isOutdated(a *model.Alert, f *detect.Finding) bool {
	if j.newRule || a.Severity != j.Rule.Severity {
		return true
	}
	return a.Object != cmp.Or(j.subject, j.Object.Object) || (a.Historic && !j.longOver(f))
}

// raiseEarlier gives the findings before the newest alerts of their own, which are
// resolved at once. It first waits for late records, which may fill the gaps between them.
func (j *judgement) raiseEarlier(findings []detect.Finding) {
	ep, earlier := j.episode, findings[:len(findings)-1]
	var sum int64
	for i := range earlier {
		sum += earlier[i].Count
	}
	if sum != ep.earlier {
		ep.earlier, ep.earlierAt = sum, j.uptime
	}
	if sum == 0 || !j.waited(ep.earlierAt, history.Horizon) {
		return
	}
	for i := range earlier {
		f := &earlier[i]
		if j.isIgnored(f.Last) {
			j.object.operator.pastIgnored++
			continue
		}
		j.alerts.list(j.resolve(*j.explain(j.newAlert(f, "earlier"), f), f.Run, f, findings[i+1:]), j.uptime)
	}
	ep.earlier = 0
	ep.finished = earlier[len(earlier)-1].Last
	ep.ended = nil
}

// withdraw takes back an alert that the records which came after it have refuted.
func (j *judgement) withdraw() {
	if ep := j.episode; ep.alert != nil {
		j.alerts.noteChange(resolved(*ep.alert, ep.current.Last, model.Withdrawn))
	}
	j.episode.clearCurrent()
}

// over reports whether the current episode has expired, and late records have had their chance.
func (j *judgement) over() bool {
	ep := j.episode
	backlogEnded := ep.alert != nil && ep.alert.Historic && clockOf(j.object).silence.length >= maxGrace
	expired := j.now(j.object) >= ep.current.Expires || backlogEnded
	return expired && j.waited(ep.changedAt, min(j.Rule.Quiet.Milliseconds(), maxGrace))
}

// end resolves the current episode, which is the last of the findings if there are any.
func (j *judgement) end(findings []detect.Finding) {
	ep := j.episode
	var newest *detect.Finding
	if len(findings) > 0 {
		newest = &findings[len(findings)-1]
	}
	if ep.ended != nil {
		ep.finished, ep.ended = ep.ended.run.Last, nil
	}
	if ep.alert != nil {
		ep.ended = &endedEpisode{ep.current, j.resolve(*ep.alert, ep.current, newest, nil), j.uptime}
		j.alerts.list(ep.ended.alert, j.uptime)
	} else {
		ep.finished = ep.current.Last
	}
	if ep.ignored {
		j.object.operator.pastIgnored++
	}
	ep.clearCurrent()
}

// canFinish reports whether the episode that has ended need not wait for late records any longer.
// One whose log only fell silent waits for the shipper to come back, unless another has begun since.
func (e *Engine) canFinish(ep *episode) bool {
	if ep.ended.alert.Resolution == model.Silent && !ep.open() {
		return e.waited(ep.ended.at, maxSilence)
	}
	return e.waited(ep.ended.at, history.Horizon)
}

// resolution says how a run ended. It has settled only if the operator was seen to log on
// without the symptom: during the run's quiet time, or for some minutes before any later finding.
func (j *judgement) resolution(run history.Run, later []detect.Finding) model.Resolution {
	op := j.object.operator
	from, until := run.Last+(run.Expires-run.Last)/4, clockOf(j.object).newest
	if len(later) > 0 {
		until = later[0].Start
	}
	if span, logged := op.activity.Next(from); logged && (span.From <= run.Expires || until-span.From >= history.Horizon) {
		return model.Settled
	}
	return model.Silent
}

// newAlert makes the parts of an alert that are fixed when it fires. which keeps
// apart the id of an earlier finding from that of an alert which has moved on from it.
func (j *judgement) newAlert(f *detect.Finding, which string) model.Alert {
	o, ep := j.Object.Object, j.episode
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %d %d",
		[]string{j.Rule.Name, j.Operator, o.Group, strings.ToLower(o.Kind), o.Resource, o.Namespace, o.Name, which}, f.Start, ep.finished, ep.cutShort))
	return model.Alert{
		ID: hex.EncodeToString(sum[:8]), Rule: j.Rule.Name, Detector: j.Rule.Detector, Advice: j.detector.spec.Advice, Status: model.Firing,
		Cluster: j.object.operator.cluster, Operator: j.Operator, Historic: true,
	}
}

// explain returns a copy of an alert that is brought up to date with its finding.
func (j *judgement) explain(a model.Alert, f *detect.Finding) *model.Alert {
	a.Severity = j.Rule.Severity
	a.StartedAt = instant(f.Start)
	a.LastSeenAt = instant(f.Last)
	// Late records can move the start, and a gap can separate the alert from where it first fired.
	if fired := instant(f.Fired); a.FiredAt.Before(a.StartedAt) || fired.Before(a.FiredAt) {
		a.FiredAt = fired
	}
	a.Historic = a.Historic && j.longOver(f)
	was := a.Evidence
	detect.Explain(j.detector, &j.Case, f, &a)
	if j.object.operator.audit != nil {
		j.finishAuditAlert(&a)
	}
	// The counts from before a long episode are dropped, so the spans of its first explanation are kept.
	a.Evidence.Before = was.Before
	if !sameStart(was.History, a.Evidence.History) || len(was.Before) == 0 {
		a.Evidence.Before = detect.Before(f, j.object.operator.coverage.first)
	}
	a.Version = j.versionDuring(f.Run, a.Version)
	// Beyond maxDetailed open alerts, a new one gets less evidence, and keeps it that way.
	if open := j.object.operator.open[j.Rule.Name]; open >= maxDetailed && (was.Abridged || !j.episode.counted) {
		abridge(&a.Evidence)
	}
	return &a
}

func sameStart(a, b []model.Span) bool {
	return len(a) > 0 && len(b) > 0 && a[0].Start.Equal(b[0].Start)
}

// resolve returns an alert as resolved, with what the log has shown since. later are the findings
// that follow its own, and f is nil where the counts that made it are gone.
func (j *judgement) resolve(a model.Alert, run history.Run, f *detect.Finding, later []detect.Finding) *model.Alert {
	how := j.resolution(run, later)
	if how == model.Settled {
		a.Version = j.versionAfter(run, a.Version)
	}
	if how == model.Settled && f != nil && !a.Evidence.Abridged {
		until := min(j.object.operator.newest, run.Expires+history.Horizon)
		if len(later) > 0 {
			until = min(until, later[0].Start)
		}
		a.Evidence.After = detect.After(f, until)
	}
	return resolved(a, run.Expires, how)
}

// longOver reports whether a finding had expired long before its records arrived.
func (j *judgement) longOver(f *detect.Finding) bool {
	return j.arrival-clockOf(j.object).behind > f.Expires+longOver
}
