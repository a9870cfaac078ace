package engine

import (
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/source"
)

// SetRules replaces the rules. Counts are kept, and are judged by the new rules at the next tick.
func (e *Engine) SetRules(set *ruleset.Set) {
	if version := readerVersion(set); version != e.readerVersion {
		e.readerVersion = version
		e.inheritCounters()
	}
	e.rules, e.rulesApplied = set, false
	for _, detectors := range [...][]detector{e.detectors, e.auditDetectors} {
		for i, d := range detectors {
			detectors[i].off = !slices.ContainsFunc(set.Rules, func(r *ruleset.Rule) bool { return r.Detector == d.spec.Name })
		}
	}
	e.admission = e.cfg.Admission(set)
	e.tools = source.Tools{Reader: meaning.NewReader(set), Clean: e.masker.Clean}
}

// inheritCounters keeps the counts going where lines may now be read differently, and so hash differently.
func (e *Engine) inheritCounters() {
	for _, op := range e.operators {
		for o := range op.objects.all() {
			for _, c := range o.Counters {
				if c.Detector != ruleset.Custom && op.audit == nil {
					c.Inherit()
				}
			}
		}
	}
}

// applyRules brings the state in line with new rules or settings, if that has not been done.
func (e *Engine) applyRules() {
	if e.rulesApplied {
		return
	}
	e.rulesApplied = true
	for _, op := range e.sortedOperators() {
		if e.admission.Excludes(op.name) {
			e.removeOperator(op)
			continue
		}
		for o := range op.objects.all() {
			if e.followOwnRules(o) || len(o.episodes) > 0 {
				e.touch(o)
			}
		}
	}
}

// followOwnRules gives the counter of a user's alert to the rule that has the
// same match under a new name. It drops one whose rule now matches other lines,
// keeps one whose rule is gone in case it returns, and reports whether any is left.
func (e *Engine) followOwnRules(o *object) (left bool) {
	o.Counters = slices.DeleteFunc(o.Counters, func(c *detect.Counter) bool {
		if c.Detector != ruleset.Custom {
			return false
		}
		if rule := e.env.Rule(c.Label); rule != nil && rule.Match != nil {
			if c.Hash != ruleset.MatchKey(rule.Match) {
				return true
			}
		} else if renamed := e.ruleWithout(o, c.Hash); renamed != nil {
			c.Label = renamed.Name
		}
		left = true
		return false
	})
	return left
}

// ruleWithout returns a user's rule with that match which has no counter for an object, or nil.
func (e *Engine) ruleWithout(o *object, match uint64) *ruleset.Rule {
	for _, rule := range e.rules.Rules {
		counted := slices.ContainsFunc(o.Counters, func(c *detect.Counter) bool { return c != nil && detect.Belongs(c, rule) })
		if !counted && rule.Match != nil && ruleset.MatchKey(rule.Match) == match {
			return rule
		}
	}
	return nil
}
