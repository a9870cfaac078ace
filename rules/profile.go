package rules

import (
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

func (c *compiler) profile(n node) {
	p := &ruleset.Profile{Origin: n.origin(), Vocabulary: ruleset.NewVocabulary()}

	keys, words := fields{}, fields{}
	for name, role := range ruleset.RoleNames() {
		keys[name] = func(n node) {
			for _, key := range n.texts() {
				p.Keys[ruleset.Normal(key)] = role
			}
		}
	}
	for name, class := range ruleset.ClassNames() {
		words[name] = func(n node) {
			for _, word := range n.texts() {
				p.AddWord(strings.ToLower(word), class)
			}
		}
	}
	n.read(fields{
		"name": into(&p.Name), "operator": selector(&p.Operator),
		"keys":  func(n node) { n.read(keys) },
		"words": func(n node) { n.read(words) },
		"kinds": func(n node) {
			n.pairs(func(kind, short node) {
				for _, spelling := range append(short.texts(), kind.Value) {
					p.Kinds[ruleset.Normal(spelling)] = kind.Value
				}
			})
		},
		"lines": func(n node) { n.each(func(n node) { p.Lines = append(p.Lines, lineRule(n)) }) },
	}, "name")
	c.set.Profiles = append(c.set.Profiles, p)
}

func lineRule(n node) (rule ruleset.LineRule) {
	groups := []string{
		"api_version", "kind", "namespace", "name", "pass_id", "target_kind", "target", "error", "field", "value", "type", "reason",
		"because", "diff", "version", "rest",
	}
	rule.Origin = n.origin()
	before, captures := len(*n.errs), false
	n.read(fields{
		"contains": func(n node) {
			for _, phrase := range n.texts() {
				rule.Contains = append(rule.Contains, strings.ToLower(phrase))
			}
		},
		"match": func(n node) {
			rule.Match = n.pattern()
			if rule.Match == nil {
				return
			}
			for _, group := range rule.Match.SubexpNames() {
				if group == "" {
					continue
				}
				captures = true
				if !slices.Contains(groups, group) {
					n.fail("unknown group %q in match; %s", group, text.Suggest(group, groups))
				}
			}
		},
		"means": func(n node) {
			rule.Means = n.oneOf(
				ruleset.MeansPassStart, ruleset.MeansPassEnd, ruleset.MeansCreate, ruleset.MeansDelete, ruleset.MeansUpdate, ruleset.MeansChange, ruleset.MeansDifference,
				ruleset.MeansNoChange, ruleset.MeansError, ruleset.MeansConflict, ruleset.MeansWatchError, ruleset.MeansStart,
				ruleset.MeansStop, ruleset.MeansDeath, ruleset.MeansDeposed, ruleset.MeansTrouble, ruleset.MeansBackground,
				ruleset.MeansEvent, ruleset.MeansNothing, ruleset.MeansExpected, ruleset.MeansVersion, ruleset.MeansWait, ruleset.MeansRefusal)
		},
	})
	switch {
	case len(*n.errs) > before:
	case rule.Contains == nil && rule.Match == nil:
		n.fail(`this entry of lines needs "contains" or "match"`)
	case rule.Means == "" && !captures:
		n.fail(`this entry of lines says nothing; give "means", or a named group such as (?P<name>…) in "match"`)
	}
	return rule
}
