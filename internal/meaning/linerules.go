package meaning

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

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
	return other[0]&^p[0]|other[1]&^p[1]|other[2]&^p[2]|other[3]&^p[3] == 0
}

// applyLineRules fills in what the profiles' line rules say, and returns the part of the message that is left to read.
func (d *dialect) applyLineRules(p *phrase, message, lower string) (string, string) {
	has := pairsOf(lower)
	for i := range d.Lines {
		rule := &d.Lines[i]
		found := rule.Contains == nil
		for j := 0; j < len(rule.Contains) && !found; j++ {
			found = has.covers(&d.needs[i][j]) && strings.Contains(lower, rule.Contains[j])
		}
		if !found {
			continue
		}
		if rule.Match != nil {
			groups := rule.Match.FindStringSubmatch(message)
			if groups == nil {
				continue
			}
			for n, group := range rule.Match.SubexpNames() {
				if group == "rest" {
					message, lower = groups[n], lowerASCII(groups[n])
				}
				p.capture(group, groups[n])
			}
		}
		p.mean(rule.Means)
	}
	return message, lower
}

func (p *phrase) capture(group, text string) {
	target := map[string]*string{
		"kind": &p.object.Kind, "namespace": &p.object.Namespace, "name": &p.object.Name, "pass_id": &p.passID,
		"target_kind": &p.target.Kind, "target": &p.target.Name, "error": &p.err, "field": &p.change.Field, "value": &p.change.Text,
		"type": &p.eventType, "reason": &p.reason,
	}[group]
	if target != nil {
		setOnce(target, text)
	}
}

func (p *phrase) mean(means string) {
	switch means {
	case ruleset.MeansPassStart:
		p.mark = cmp.Or(p.mark, model.MarkStart)
	case ruleset.MeansPassEnd:
		p.mark = cmp.Or(p.mark, model.MarkEnd)
	case ruleset.MeansCreate, ruleset.MeansDelete, ruleset.MeansUpdate:
		p.action = cmp.Or(p.action, model.Action(means))
	case ruleset.MeansStart, ruleset.MeansStop, ruleset.MeansDeath, ruleset.MeansDeposed, ruleset.MeansTrouble:
		p.life = cmp.Or(p.life, model.ProcessEvent(means))
	case ruleset.MeansNoChange:
		p.denies = true
	case ruleset.MeansError:
		p.isError = true
	case ruleset.MeansConflict:
		p.conflict = true
	case ruleset.MeansWatchError:
		p.isError, p.operative, p.background = true, true, true
	case ruleset.MeansBackground:
		p.background = true
	case ruleset.MeansEvent:
		p.echo = true
	case ruleset.MeansNothing:
		p.nothing = true
	}
}

func (p *phrase) overrule(said *phrase) {
	p.nothing, p.passID = said.nothing, said.passID
	p.echo, p.eventType, p.reason = said.echo, said.eventType, said.reason
	if !p.operative || p.rank != rankOwner { // "error syncing a/b: failed to list …" is about a/b
		p.life, p.background = said.life, said.background
	}
	p.conflict, p.isError, p.err = said.conflict, said.isError, said.err
	p.denies = p.denies || said.denies
	p.operative = said.operative || p.operative && !p.background && p.life == ""
	if said.object.Name != "" {
		p.object, p.rank = said.object, rankRequest+1
	}
	if said.mark != "" {
		p.mark, p.noun, p.nounKind, p.stepKind, p.operative = said.mark, "", "", "", true
	}
	if said.action != "" {
		p.action, p.done, p.internal = said.action, true, false
	}
	if said.target.Name != "" {
		p.target = model.Object{Kind: cmp.Or(said.target.Kind, p.target.Kind), Name: said.target.Name}
	}
	if said.change.Text != "" {
		p.change = model.Value{Field: cmp.Or(said.change.Field, "value"), Text: said.change.Text, Key: hash(said.change.Field)}
	}
}
