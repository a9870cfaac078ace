package lexicon

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// LineRules are the profiles' line rules, in the order in which they are tried.
type LineRules []lineRule

type lineRule struct {
	ruleset.LineRule
	// name is what parse --explain calls the rule, and needs has the pairs of each text of Contains.
	name  string
	needs []pairs
}

// Verdict is what line rules say of a text.
type Verdict struct {
	means, groups map[string]string
	// ObjectRule is the rule that named an object.
	ObjectRule string
	// Of meanings that exclude each other, the first counts.
	Mark    model.Mark
	Action  model.Action
	Process model.ProcessEvent
	Class   model.ErrorClass
}

// Rule returns the name of the first rule that gave a meaning, or "".
func (v *Verdict) Rule(means string) string {
	if v.means == nil { // most texts match no rule, and this spares them a call
		return ""
	}
	return v.means[means]
}

// Group returns the first text of a named group.
func (v *Verdict) Group(name string) string {
	if v.groups == nil {
		return ""
	}
	return v.groups[name]
}

func (rules *LineRules) add(rule ruleset.LineRule) {
	added := lineRule{LineRule: rule, name: "line-rule " + rule.Origin}
	for _, text := range rule.Contains {
		added.needs = append(added.needs, pairsOf(text))
	}
	*rules = append(*rules, added)
}

// Apply returns the rules' verdict on a text, and the part of the text that is left to read.
func (rules LineRules) Apply(text string) (v Verdict, rest string) {
	lower := toLower(text)
	has := pairsOf(lower)
	for i := range rules {
		rule := &rules[i]
		if !rule.mayMatch(lower, &has) {
			continue
		}
		var groups []string
		if rule.Match != nil {
			groups = rule.Match.FindStringSubmatch(text)
			if groups == nil {
				continue
			}
		}
		v.note(rule)
		for n := 1; n < len(groups); n++ {
			group := rule.Match.SubexpNames()[n]
			v.groups[group] = cmp.Or(v.groups[group], groups[n])
			switch group {
			case "rest":
				text, lower = groups[n], toLower(groups[n])
			case "name":
				v.ObjectRule = cmp.Or(v.ObjectRule, rule.name)
			}
		}
	}
	return v, text
}

// mayMatch reports whether a text in lower case, which has those pairs, holds what the rule's Contains asks for.
func (rule *lineRule) mayMatch(lower string, has *pairs) bool {
	needs := rule.needs
	for i := range needs {
		if has.covers(&needs[i]) && strings.Contains(lower, rule.Contains[i]) {
			return true
		}
	}
	return rule.Contains == nil
}

func (v *Verdict) note(rule *lineRule) {
	if v.means == nil {
		v.means, v.groups = map[string]string{}, map[string]string{}
	}
	v.means[rule.Means] = cmp.Or(v.means[rule.Means], rule.name)
	switch rule.Means {
	case ruleset.MeansPassStart, ruleset.MeansPassEnd:
		v.Mark = cmp.Or(v.Mark, model.Mark(strings.TrimPrefix(rule.Means, "pass-")))
	case ruleset.MeansCreate, ruleset.MeansDelete, ruleset.MeansUpdate:
		v.Action = cmp.Or(v.Action, model.Action(rule.Means))
	case ruleset.MeansChange:
		v.Action = cmp.Or(v.Action, model.ActionUpdate)
	case ruleset.MeansStart, ruleset.MeansStop, ruleset.MeansDeath, ruleset.MeansDeposed, ruleset.MeansTrouble:
		v.Process = cmp.Or(v.Process, model.ProcessEvent(rule.Means))
	case ruleset.MeansWait, ruleset.MeansRefusal:
		v.Class = cmp.Or(v.Class, model.ErrorClass(rule.Means))
	}
}

// pairs is a small hashed set of the pairs of neighbouring bytes in a text. A
// message that lacks one of a phrase's pairs cannot hold it, which spares nearly
// all of the hundred searches that the line rules would make.
type pairs [4]uint64

func pairsOf(s string) (p pairs) {
	for i := 1; i < len(s); i++ {
		bit := s[i-1]*37 + s[i]
		p[bit>>6] |= 1 << (bit & 63)
	}
	return p
}

func (p *pairs) covers(other *pairs) bool {
	return other[0]&^p[0] == 0 && other[1]&^p[1] == 0 && other[2]&^p[2] == 0 && other[3]&^p[3] == 0
}
