package meaning

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// longestValue bounds a followed value, in bytes.
const longestValue = 128

// readValues picks the fields that could flap: a change from an old value to a
// new one, what an update writes, and a state. Each child's values are followed apart.
func (d *dialect) readValues(e *model.Observation, p *phrase, l *layout.Line, f *facts) {
	p.addChange(e)
	for i, k := range f.keys {
		field := &l.Fields[i]
		if k.role != ruleset.RoleWatch && (k.role != ruleset.RoleNone || k.part != ruleset.RoleNone || k.side == ruleset.WordOld ||
			k.last&ruleset.WordVolatile != 0) || field.Nested || field.Value == "" || len(field.Value) > longestValue {
			continue
		}
		numeric := field.Value[0]-'0' < 10 && strings.Trim(field.Value, "0123456789") == ""
		value := model.Value{Field: field.Key, Text: field.Value, From: oldValue(l, f, k)}
		switch {
		case k.role == ruleset.RoleWatch:
			value.Key = hash(k.stem)
		case numeric && k.any&ruleset.WordProgress != 0: // ready counts rise and fall throughout a healthy rollout
			continue
		case value.From != "" && value.From != value.Text:
			value.Key = mix(hash(k.base), mix(d.childNames(l, f), hash(e.Target.Name)))
		case e.Action == model.ActionUpdate && (numeric || field.Value == "true" || field.Value == "false"),
			k.last&ruleset.WordState != 0:
			// The message may name the child that the value is of, unless it is itself the fields.
			message, _, _ := strings.Cut(e.Message, field.Key+"=")
			value.Key, value.From = mix(hash(k.stem), mix(d.childNames(l, f), hash(message))), ""
		default:
			continue
		}
		e.Values = append(e.Values, value)
	}
}

func oldValue(l *layout.Line, f *facts, k *key) string {
	if k.side == ruleset.WordNew {
		for i, other := range f.keys {
			if other.side == ruleset.WordOld && other.base == k.base && len(l.Fields[i].Value) <= longestValue {
				return l.Fields[i].Value
			}
		}
	}
	return ""
}

func (p *phrase) addChange(e *model.Observation) {
	if p.change.Text != "" {
		e.Values = append(e.Values, p.change)
	}
}

// findChange reads the one change that a message reports: "Ready: A -> B", "from A to B", "set X to B".
func (p *phrase) findChange(words []word) {
	changes, start := 0, 0
	var change model.Value
	for i := range words {
		from, to, glued := strings.Cut(words[i].text, "->")
		switch w := words[i].text; {
		case glued && from != "" && to != "":
			change.From, change.Text, start = strings.Trim(from, `"'`), strings.Trim(to, `"'`), i
		case (w == "->" || w == "=>" || w == "→") && i > 0 && i+1 < len(words):
			change.From, change.Text, start = words[i-1].text, words[i+1].text, i-1
		case w == "from" && i+3 < len(words) && words[i+2].text == "to":
			change.From, change.Text, start = words[i+1].text, words[i+3].text, i
		case w == "to" && i == len(words)-2 && i > 1 && changes == 0 && p.action == model.ActionUpdate:
			change.Text, start = words[i+1].text, i
		default:
			continue
		}
		changes++
	}
	if changes != 1 || change.From == change.Text || len(change.From)+len(change.Text) > 2*longestValue {
		return
	}
	for i := range words[:start] {
		w := &words[i]
		if w.class&ruleset.WordProgress != 0 && change.Text[0]-'0' < 10 {
			return
		}
		if w.class&(ruleset.WordFiller|ruleset.WordLink) != 0 || !w.isWord() { // "up" and "down" are one field
			continue
		}
		change.Key = mix(change.Key, hash(w.text))
		if !w.looksNamed() && (change.Field == "" || !strings.HasSuffix(w.lower, "ed")) {
			change.Field = w.text
		}
	}
	change.Field = cmp.Or(change.Field, "value")
	p.change = change
}
