package engine

import (
	"cmp"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// judge brings the alerts up to date.
func (e *Engine) judge() {
	e.applyRules()
	for o := range e.watched {
		if !o.dirty && (e.finished || slices.ContainsFunc(o.episodes, func(ep *episode) bool { return e.due(o, ep) })) {
			e.touch(o)
		}
	}
	// The order must not depend on a map's, since it decides which alerts a limit holds back.
	slices.SortFunc(e.dirty, func(a, b *object) int {
		return cmp.Or(cmp.Compare(a.seen, b.seen), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	for _, o := range e.dirty {
		o.dirty = false
		e.judgeObject(o)
	}
	clear(e.dirty)
	e.dirty, e.judged = e.dirty[:0], e.seen
}

// due reports whether time alone may have changed an episode.
func (e *Engine) due(o *object, ep *episode) bool {
	switch {
	case ep.ended != nil && e.canFinish(ep), ep.earlier > 0 && e.uptime-ep.earlierAt >= history.Horizon:
		return true
	case !ep.open():
		return false
	}
	return e.now(o) >= ep.current.Expires || ep.alert != nil && ep.alert.Historic
}

func (e *Engine) judgeObject(o *object) {
	judged := e.judgements[:0]
	for _, rule := range e.rules.Rules {
		ep := o.episode(rule.Name)
		if (ep == nil || !ep.active()) && !slices.ContainsFunc(o.Counters, func(c *detect.Counter) bool { return detect.Belongs(c, rule) }) {
			continue
		}
		d, ok := e.detectorOf(o, rule)
		if !ok {
			continue
		}
		judged = append(judged, judgement{Engine: e, object: o, episode: ep, detector: d, Case: e.caseOf(o, rule)})
		judged[len(judged)-1].run()
	}
	// One detector reads another's counters, so nothing is forgotten until all have looked.
	for i := range judged {
		judged[i].trim()
	}
	// An episode that was not judged has lost its rule.
	for _, ep := range o.episodes {
		if ep.active() && !wasJudged(ep, judged) {
			e.cutShort(o, ep)
			ep.clearCurrent()
			ep.ended = nil
		}
	}
	clear(judged)
	e.judgements = judged
	e.watch(o)
}

func wasJudged(ep *episode, judged []judgement) bool {
	for i := range judged {
		if judged[i].episode == ep {
			return true
		}
	}
	return false
}

// detectorOf returns a rule's detector for the kind of log that an object is from. It may have none: a
// user's alert can take the name of a built-in rule of the audit log, or give it back, while an episode is open.
func (e *Engine) detectorOf(o *object, rule *ruleset.Rule) (detector, bool) {
	detectors, _ := e.detectorsOf(o.operator)
	at := slices.IndexFunc(detectors, func(d detector) bool { return d.spec.Name == rule.Detector })
	if at < 0 {
		return detector{}, false
	}
	return detectors[at], true
}

func (e *Engine) caseOf(o *object, rule *ruleset.Rule) detect.Case {
	op := o.operator
	var namesakes []uint32
	if o.Name == "" {
		namesakes = op.namesakes()
	}
	return detect.Case{
		Operator: op.name, Object: &o.Object, Rule: e.ruleFor(rule, o), Cluster: op.auditCluster(),
		NamesNoObjects: op.coverage.namesNoObjects(), Activity: op.activity, Process: op.process(), Namesakes: namesakes,
	}
}

// watch keeps the engine's account of the objects that have an episode or an alert.
func (e *Engine) watch(o *object) {
	if slices.ContainsFunc(o.episodes, (*episode).active) {
		e.watched[o] = struct{}{}
	} else if len(o.episodes) > 0 {
		delete(e.watched, o)
	}
	firing := false
	for _, ep := range o.episodes {
		o.operator.countOpen(ep)
		firing = firing || ep.alert != nil && !ep.advice
	}
	switch {
	case firing && !o.firing:
		e.firing, o.operator.firing = e.firing+1, o.operator.firing+1
	case !firing && o.firing:
		e.firing, o.operator.firing = e.firing-1, o.operator.firing-1
	}
	o.firing = firing
}

func (op *operator) countOpen(ep *episode) {
	switch open := ep.alert != nil; {
	case open && !ep.counted:
		if op.open == nil {
			op.open = map[string]int{}
		}
		op.open[ep.rule]++
	case !open && ep.counted:
		op.open[ep.rule]--
	}
	ep.counted = ep.alert != nil
}

// cutShort resolves an episode's alert, if it has one, because the rules have changed and not the fault.
func (e *Engine) cutShort(o *object, ep *episode) {
	if ep.alert != nil {
		e.alerts.list(resolved(*ep.alert, max(e.now(o), ep.current.Last), model.Ignored), e.uptime)
		ep.alert = nil
		ep.cutShort++
	}
}
