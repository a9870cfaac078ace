package meaning

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// maxState bounds a followed value, and maxChange one that is reported to change, in bytes.
const maxState, maxChange = 128, 512

// changeAt reads a change that starts at a word: "A->B", "A -> B", "'A' to 'B'",
// "from A to B", "old: A, new: B", or the end of "old size: A, new size: B". size counts its words.
func changeAt(ws words, i int) (from, to string, size int) {
	w, second, third := &ws[i], ws.At(i+1), ws.At(i+2)
	if !w.Quoted && strings.IndexByte(w.Text, '>') > 0 {
		from, to, _ = strings.Cut(w.Text, "->")
	}
	switch {
	case from != "" && to != "":
		return strings.Trim(from, `"'`), strings.Trim(to, `"'`), 1
	case second.Text == "->" || second.Text == "=>" || second.Text == "→":
		return w.Text, third.Text, 3
	case second.Text == "to" && w.Quoted && third.Quoted && ws[:i].Has(ruleset.WordUpdate) && !ws[:i].Has(ruleset.WordWeak): // not "set 'X' to 'B'"
		return w.Text, third.Text, 3
	case w.Text == "from" && third.Text == "to", w.Is(ruleset.WordOld) && w.End == ':' && third.Is(ruleset.WordNew) && third.End == ':':
		return second.Text, ws.At(i + 3).Text, 4
	case ws.At(i-1).End == ':' && ws.At(i-2).Is(ruleset.WordOld) && second.Is(ruleset.WordNew) && third.Lower == ws[i-1].Lower:
		return w.Text, ws.At(i + 3).Text, 4
	}
	return "", "", 0
}

// findChanges reads every change that a message reports. The words before each say what changed.
func (d *dialect) findChanges(m *message, ws words) {
	var subject uint64 // the first name tells one child's field from another's
	start := 0
	for i := 0; i < len(ws); i++ {
		from, to, size := changeAt(ws, i)
		if size == 0 && start == 0 && i == len(ws)-2 && ws[i].Text == "to" && len(m.writes) > 0 && ws[:i].Has(ruleset.WordUpdate) {
			to, size = ws[i+1].Text, 2 // "setting size to 3"
		}
		if size == 0 {
			continue
		}
		if n := m.mentionIn(0, i); n != nil && start == 0 {
			subject = hash(n.Name)
		}
		if change, ok := d.change(ws[start:i], from, to); ok {
			change.Key = mix(change.Key, subject)
			m.changes = append(m.changes, change)
		}
		start, i = i+size, i+size-1
	}
	if value := m.Group("value"); value != "" {
		m.changes = []model.Value{{Field: cmp.Or(m.Group("field"), "value"), Text: value, Key: hash(m.Group("field"))}}
	}
}

// change names a change by the words before it. It reports false for one that is not worth following.
func (d *dialect) change(label words, from, to string) (change model.Value, ok bool) {
	change = model.Value{Field: "value", From: from, Text: to, Transient: d.isTransient(from) || d.isTransient(to)}
	for _, w := range label {
		if w.Is(ruleset.WordFiller|ruleset.WordLink) || !unicode.IsLetter(rune(w.Text[0])) { // "up" and "down" are one field
			continue
		}
		change.Key = mix(change.Key, hash(w.Text))
		if !lexicon.LooksNamed(w.Text) && (change.Field == "value" || !w.IsPast()) {
			change.Field = cmp.Or(w.Kind, w.Text)
		}
	}
	// Counts of what is ready rise and fall throughout a healthy rollout.
	key := d.keyOf(change.Field)
	isProgress := lexicon.IsNumber(to) && (label.Has(ruleset.WordProgress) || key.Any.Is(ruleset.WordProgress))
	isOnlyAnnounced := indexOf(label, "be") >= 0 // will be changed, should be raised
	if isProgress || isOnlyAnnounced || key.Last.Is(ruleset.WordVolatile) || label.Has(ruleset.WordSecret) {
		return change, false
	}
	return change, to != "" && to != from && max(len(from), len(to)) <= maxChange
}

func (d *dialect) isTransient(value string) bool {
	return d.Term(value).Is(ruleset.WordPass | ruleset.WordTransient)
}

// readValues picks the values that could flap: changes from an old value to a new
// one, what an update writes, and states. Each child's values are followed apart.
func (r *record) readValues() {
	o := r.o
	o.Values = append(o.Values, r.message.changes...)
	writesChild := o.Action == model.ActionStatus || o.Action == model.ActionUpdate && (o.ObjectFrom == model.FromOwner || o.Target.Kind != "")
	for i, k := range r.keys {
		field := &r.line.Fields[i]
		if !k.MayFlap || field.Nested || field.Value == "" || len(field.Value) > maxState || o.IsEvent {
			continue
		}
		value := model.Value{Field: field.Key, Text: field.Value, From: r.oldValue(k)}
		switch {
		case k.Role == ruleset.RoleWatch:
			value.Key = hash(k.Stem)
		case lexicon.IsNumber(value.Text) && k.Any.Is(ruleset.WordProgress):
			continue
		case value.From != "" && value.From != value.Text:
			value.Key = mix(hash(k.Base), mix(r.childNames(), hash(o.Target.Name)))
			value.Transient = r.isTransient(value.From) || r.isTransient(value.Text)
		case k.Last.Is(ruleset.WordState), writesChild && isSetting(value.Text):
			// The message may name the child that the value is of, unless it is itself the fields.
			message, _, _ := strings.Cut(o.Message, field.Key+"=")
			value.Key = mix(hash(k.Stem), mix(r.childNames(), hash(message)))
			value.From = ""
		default:
			continue
		}
		o.Values = append(o.Values, value)
	}
}

// isSetting reports whether a value is a whole number or a boolean, unlike a measurement or a name.
func isSetting(s string) bool {
	return lexicon.IsNumber(s) && !strings.Contains(s, ".") || s == "true" || s == "false"
}

// oldValue returns the value of oldX, given the key newX.
func (r *record) oldValue(k *lexicon.Key) string {
	for i := 0; i < len(r.keys) && k.Side == ruleset.WordNew; i++ {
		if other := r.keys[i]; other.Side == ruleset.WordOld && other.Base == k.Base && len(r.line.Fields[i].Value) <= maxState {
			return r.line.Fields[i].Value
		}
	}
	return ""
}
