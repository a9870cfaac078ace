package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/detectors"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

const (
	// longestGrace is how long, in the engine's own time, an episode that looks
	// over waits for late chunks. It covers a shipper's first four retries.
	longestGrace = 2 * 60_000
	// longOver is how far behind the present an episode must have expired to be historic.
	longOver = 5 * 60_000
	// mostOpen bounds the objects with an open alert. More wait until there is room.
	mostOpen = 10_000
)

// judge brings the alerts up to date. At the final judging no grace is given.
func (e *Engine) judge(final bool) {
	for o, op := range e.open {
		if final || slices.ContainsFunc(o.Episodes, func(ep *history.Episode) bool { return e.due(op, ep) }) {
			e.touch(op, o)
		}
	}
	// The order must not depend on a map's: it decides which alerts a limit leaves out.
	slices.SortFunc(e.dirty, func(a, b subject) int {
		return cmp.Or(cmp.Compare(a.object.Seen, b.object.Seen), cmp.Compare(a.object.Name, b.object.Name))
	})
	for _, s := range e.dirty {
		s.object.Dirty = false
		e.judgeObject(s.operator, s.object, final)
	}
	clear(e.dirty)
	e.dirty, e.Judged = e.dirty[:0], e.Seen
	if e.Uptime-e.SweptAt >= sweepEvery {
		e.sweep()
	}
}

// due reports whether time alone may have changed an episode.
func (e *Engine) due(op *operator, ep *history.Episode) bool {
	return ep.Alert != nil && (ep.Earlier > 0 || ep.Alert.Historic || op.now() >= ep.Run.Expires || op.Silence > 0 && e.Uptime-ep.Changed < longestGrace)
}

func (e *Engine) judgeObject(op *operator, o *history.Object, final bool) {
	judged := e.judged[:0]
	for _, base := range e.set.Rules {
		d := e.detectors[base.Detector]
		if o.Episode(base.Name) == nil && !slices.ContainsFunc(o.Tracks, func(t *history.Track) bool { return d.Counts(base, t) }) {
			continue
		}
		judged = append(judged, judging{
			Engine: e, op: op, detector: d, final: final,
			Case: detectors.Case{Operator: op.Name, Object: o, Rule: e.set.RuleFor(base, op.Name, o.Object)},
		})
		judged[len(judged)-1].run()
	}
	// One rule reads another's tracks, so nothing is forgotten until all have looked.
	for i := range judged {
		judged[i].trim()
	}
	e.judged = judged
	for _, ep := range o.Episodes {
		if ep.Alert != nil && !slices.ContainsFunc(e.set.Rules, func(r *ruleset.Rule) bool { return r.Name == ep.Rule }) {
			e.resolve(ep.Alert, max(op.now(), ep.Run.Last), model.Ignored)
			ep.Alert = nil
		}
	}
	if o.Firing() > 0 {
		e.open[o] = op
	} else {
		delete(e.open, o)
	}
}

// judging is one rule's look at one object.
type judging struct {
	*Engine
	detectors.Case
	op       *operator
	detector detectors.Detector
	episode  *history.Episode
	final    bool
}

func (j *judging) run() {
	if j.episode = j.Object.Episode(j.Rule.Name); j.episode != nil {
		j.Closed = j.episode.Closed
		if j.episode.Alert != nil {
			j.Open = j.episode.Run
		}
	}
	findings := j.detector.Find(&j.Case)
	found, hiddenUntil := len(findings), int64(0)
	findings = slices.DeleteFunc(findings, func(f detectors.Finding) bool {
		hidden := j.ignored(f.Last)
		if hidden {
			hiddenUntil = f.Expires
		}
		return hidden
	})
	switch {
	case j.Open.Fired != 0 && (j.ignored(j.Open.Last) || found > 0 && len(findings) == 0):
		j.resolve(j.episode.Alert, max(j.op.now(), j.Open.Last), model.Ignored)
		j.end(j.Open.Last)
	case len(findings) > 0 && (j.Object.Firing() > 0 || len(j.open) < mostOpen):
		j.follow(findings)
	case j.episode != nil: // as when a threshold was raised
		j.episode.Earlier = 0
	}
	if hiddenUntil != 0 {
		j.state().Ignored = hiddenUntil
	}
	if ep := j.episode; ep != nil && ep.Alert != nil && ep.Earlier == 0 && j.over() {
		j.resolve(ep.Alert, ep.Run.Expires, j.resolution(ep.Run))
		j.end(ep.Run.Last)
	}
}

// state returns the rule's state for the object, which it makes if need be.
func (j *judging) state() *history.Episode {
	if j.episode == nil {
		j.episode = &history.Episode{Rule: j.Rule.Name}
		j.Object.Episodes = append(j.Object.Episodes, j.episode)
	}
	return j.episode
}

func (j *judging) ignored(at int64) bool {
	return j.set.Ignored(j.Rule.Name, j.op.Name, j.Object.Object, time.UnixMilli(at))
}

func (j *judging) waited(since int64) bool {
	return j.final || j.Uptime-since >= min(j.Rule.Quiet.Milliseconds(), longestGrace)
}

// over reports whether the open episode has expired, and late chunks have had their chance.
func (j *judging) over() bool {
	ep := j.episode
	expired := j.op.now() >= ep.Run.Expires || ep.Alert.Historic && j.op.Silence >= longestGrace
	return expired && j.waited(ep.Changed)
}

// follow keeps the open alert on the newest finding. Earlier ones get alerts of
// their own only after the grace, because late chunks may yet fill the gaps between them.
func (j *judging) follow(findings []detectors.Finding) {
	ep, newest, earlier := j.state(), &findings[len(findings)-1], findings[:len(findings)-1]
	ep.Ignored = 0
	var sum int64
	for i := range findings {
		for _, p := range findings[i].Parts {
			p.Track.Proven = true
		}
		if i < len(earlier) {
			sum += findings[i].Count
		}
	}
	if sum != ep.Earlier {
		ep.Earlier, ep.Split = sum, j.Uptime
	}
	if sum > 0 && j.waited(ep.Split) {
		for i := range earlier {
			past := j.explain(j.raise(&earlier[i], "earlier"), &earlier[i])
			j.resolve(past, earlier[i].Expires, j.resolution(earlier[i].Run))
		}
		ep.Earlier, ep.Closed = 0, earlier[len(earlier)-1].Last
	}

	changed := ep.Alert == nil || ep.Run.Stretch != newest.Stretch
	if changed {
		ep.Changed = j.Uptime
	}
	switch {
	case ep.Alert == nil:
		ep.Alert = j.explain(j.raise(newest, ""), newest)
	case j.offline && !j.final && j.op.now() < newest.Expires:
		// Nobody reads an offline alert before its end.
	case changed || j.offline || ep.Alert.Severity != j.Rule.Severity || ep.Alert.Object.Namespace != j.Object.Namespace:
		ep.Alert = j.explain(*ep.Alert, newest)
	}
	ep.Run = newest.Run
}

// raise makes the parts of an alert that are fixed when it fires.
func (j *judging) raise(f *detectors.Finding, salt string) model.Alert {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %d %d %s", j.Rule.Name, j.op.Name, j.Object.Namespace, j.Object.Name, f.Start, j.Closed, salt))
	return model.Alert{
		ID: hex.EncodeToString(sum[:8]), Rule: j.Rule.Name, Detector: j.Rule.Detector, Status: model.Firing,
		Cluster: j.op.Cluster, Operator: j.op.Name, Historic: !j.offline,
	}
}

// explain returns a as the finding now has it. Alerts already handed out are not changed.
func (j *judging) explain(a model.Alert, f *detectors.Finding) *model.Alert {
	a.Severity, a.StartedAt, a.LastSeenAt = j.Rule.Severity, instant(f.Start), instant(f.Last)
	// Late lines can move the start, and a gap can part the alert from where it first fired.
	if a.FiredAt.Before(a.StartedAt) || j.offline && instant(f.Fired).Before(a.FiredAt) {
		a.FiredAt = instant(f.Fired)
	}
	a.Historic = a.Historic && j.Now > f.Expires+longOver
	j.detector.Explain(&j.Case, f, &a)
	return &a
}

// resolution tells an object that settled from an operator that fell silent: the first logs on.
func (j *judging) resolution(run history.Run) model.Resolution {
	if j.op.Clock-run.Last >= (run.Expires-run.Last)/4 {
		return model.Settled
	}
	return model.Silent
}

func (e *Engine) resolve(a *model.Alert, at int64, how model.Resolution) {
	resolved := *a
	resolved.Status, resolved.ResolvedAt, resolved.Resolution = model.Resolved, instant(at), how
	e.Resolved = append(e.Resolved, ended{resolved, e.Uptime})
}

// end closes the open episode, whose last occurrence was at last.
func (j *judging) end(last int64) {
	*j.episode = history.Episode{Rule: j.Rule.Name, Closed: last}
	j.eachTrack(func(t *history.Track) { t.Proven = false })
}

func (j *judging) eachTrack(do func(*history.Track)) {
	for _, t := range j.Object.Tracks {
		if j.detector.Counts(j.Rule, t) {
			do(t)
		}
	}
}

func instant(millis int64) time.Time { return time.UnixMilli(millis).UTC() }
