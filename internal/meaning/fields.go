package meaning

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// readKeys looks up the line's keys, and notes the first field of each role.
func (r *record) readKeys() {
	for i := range r.line.Fields {
		field := &r.line.Fields[i]
		if i == len(r.lastKeys) {
			r.lastKeys = append(r.lastKeys, r.keyOf(field.Key))
		} else if r.lastKeys[i].Raw != field.Key {
			r.lastKeys[i] = r.keyOf(field.Key)
		}
		// An empty namespace says something: that the object has none.
		if role := r.lastKeys[i].Role; r.places[role] == 0 && (field.Value != "" || role == ruleset.RoleNamespace) {
			r.places[role] = uint8(i + 1)
		}
	}
	r.keys = r.lastKeys[:len(r.line.Fields)]
}

// place returns the index of the first field of a role, or -1.
func (r *record) place(role ruleset.Role) int { return int(r.places[role]) - 1 }

// value returns the value of the first field of a role.
func (r *record) value(role ruleset.Role) string {
	if place := r.places[role]; place > 0 {
		return r.line.Fields[place-1].Value
	}
	return ""
}

// kindField returns the kind, of the object or of a child, that a field gives.
func (r *record) kindField() (o model.Object) {
	for i := r.place(ruleset.RoleKind); i >= 0 && i < len(r.keys) && o.Kind == ""; i++ {
		value := r.line.Fields[i].Value
		if r.keys[i].Role != ruleset.RoleKind {
			continue
		}
		// A "type" may be anything's, unless it is a known kind or a Go type. A "kind" is one in any case.
		o = r.ParseKind(value)
		if r.keys[i].Stem == "type" && o.Kind == value && !r.IsKnownKind(value) {
			o.Kind = ""
		} else if o.Kind == "" && r.keys[i].Stem == "kind" && value == ruleset.Normal(value) && !strings.HasSuffix(value, "s") {
			o.Kind = value
		}
	}
	if group := r.value(ruleset.RoleGroup); o.Kind != "" && o.Group == "" {
		o.Group = layout.GroupOf(group)
	}
	return o
}

// fieldMentions returns the objects that the line's fields name, in order.
func (r *record) fieldMentions() []mention {
	if r.hasMentions {
		return r.mentions
	}
	r.hasMentions = true
	described := -1 // a kind field describes the first name after it, or else the last before it
	for i, k := range r.keys {
		// If the object is chosen by now, that was by the quick way, and its two fields need no reading.
		isChosen := r.chosen.key != nil && (i == r.chosen.at || i == r.place(ruleset.RoleName))
		if isChosen || !k.MayName && !r.isControllersKind(k) {
			continue
		}
		if m := r.fieldMention(i); m.Name != "" {
			if (k.Role != ruleset.RoleNone || k.Generic) && (described < 0 || r.mentions[described].at < r.place(ruleset.RoleKind)) {
				described = len(r.mentions)
			}
			r.mentions = append(r.mentions, m)
		}
	}
	if described < 0 || r.mentions[described].Kind != "" {
		return r.mentions
	}
	// A known kind after a request is that of a child with no name.
	m, kind := &r.mentions[described], r.kindField()
	if m.key.Role == ruleset.RoleName || m.at > r.place(ruleset.RoleKind) || r.o.IsEvent || !r.IsKnownKind(kind.Kind) || m.key.Role == ruleset.RoleChild {
		m.Kind, m.Group = kind.Kind, kind.Group
	}
	return r.mentions
}

// fieldMention reads field i as an object. Its Name is empty if it is none.
func (r *record) fieldMention(i int) mention {
	k, value := r.keys[i], r.line.Fields[i].Value
	m := mention{key: k, at: i}
	var ok bool
	switch hasNamespace := r.place(ruleset.RoleNamespace) >= 0; {
	case strings.HasSuffix(value, "}") || k.Generic && strings.HasSuffix(value, "]"):
		m.Object = r.parseStruct(value)
		m.whole = m.Namespace != "" || !hasNamespace
		ok = layout.IsName(m.Name) || r.IsName(m.Name)
	case strings.Contains(value, "/"):
		m.Object, ok = r.ParseReference(value)
		m.whole = m.Kind == "" || m.Namespace != "" || k.Role == ruleset.RoleObject
	case r.holdsPlainWord(k, value):
	default:
		// Beside a namespace, anything is a name: people who paste a log put <name> or XXX in its place.
		m.Name = value
		ok = k.Role == ruleset.RoleName && hasNamespace && !strings.Contains(value, " ") || r.IsName(value)
		r.addSiblings(&m)
		if namespace := r.value(ruleset.RoleNamespace); !m.whole && (k.Role == ruleset.RoleObject && namespace == "" || strings.HasSuffix(value, "."+namespace)) {
			r.SplitNamespace(&m.Object, namespace != "")
			m.whole = m.Namespace != ""
		}
	}
	if !ok {
		return mention{}
	}
	return m
}

// holdsPlainWord reports whether a key with no role has a value that is no name: a
// kind, as in strategy=deployment, or the outcome of a step, as in secret=found.
func (r *record) holdsPlainWord(k *lexicon.Key, value string) bool {
	if k.Role != ruleset.RoleNone || k.Part != ruleset.RoleNone {
		return false
	}
	term := r.Term(value)
	return term.Is(ruleset.WordUnchanged) || term.Kind != "" && k.Kind == "" && !r.isControllersKind(k)
}

// parseStruct reads an object in JSON, or a struct as Go or Rust prints it.
func (d *dialect) parseStruct(s string) model.Object {
	if strings.HasPrefix(strings.TrimLeft(s, "{ "), `"`) {
		return lexicon.ParseJSON(s)
	}
	for _, m := range d.messageOf(s).mentions {
		if m.labelled {
			return m.Object
		}
	}
	return model.Object{}
}

// addSiblings takes a name's namespace and kind from the fields that belong with
// it: Service.Namespace for Service.Name, and for a plain name the namespace next to it.
func (r *record) addSiblings(m *mention) {
	for i, sibling := range r.keys {
		sameStem := sibling.Stem == m.key.Stem
		beside := m.key.Role == ruleset.RoleName && sibling.Role == ruleset.RoleNamespace && (i == m.at-1 || i == m.at+1)
		if value := r.line.Fields[i].Value; !m.whole && (sameStem && sibling.Part == ruleset.RoleNamespace || beside) {
			m.Namespace, m.whole = value, true
		} else if sameStem && sibling.Part == ruleset.RoleKind {
			m.Kind = r.ParseKind(value).Kind
		}
	}
}

// isControllersKind reports whether a key is named for the kind that the line's controller serves.
func (r *record) isControllersKind(k *lexicon.Key) bool {
	return k.Role == ruleset.RoleNone && (k.Part == ruleset.RoleNone || k.Part == ruleset.RoleName) &&
		(k.Stem == r.controller.Short || strings.EqualFold(k.Stem, r.value(ruleset.RoleOwnerKind)))
}

// childNames hashes the names that a line's fields hold besides its object's,
// so that one step logged for several children is not taken for a repeat.
func (r *record) childNames() (sum uint64) {
	for i, k := range r.keys {
		value := r.line.Fields[i].Value
		if r.line.Fields[i].Nested && k.MayName {
			value = r.parseStruct(value).Name
		}
		tellsChild := (k.MayName && k.Side == 0 || k.Role == ruleset.RoleKind || k.Part == ruleset.RoleNamespace || k.Stem == "component") &&
			value[strings.IndexByte(value, '/')+1:] != r.o.Object.Name
		varies := value == "" || lexicon.IsNumber(value[:1]) || isSetting(value) || strings.Contains(value, " ") || isGenerated(value)
		if k.Last.Is(ruleset.WordPlace) || tellsChild && !varies {
			sum = mix(sum, hash(value))
		}
	}
	return sum
}

// caller returns the place of the log statement, if a field or the logger's name gives a file and a line.
func (r *record) caller() string {
	place := cmp.Or(r.value(ruleset.RoleCaller), r.line.Logger)
	if strings.HasPrefix(place, `{"`) { // slog's source
		place = gjson.Get(place, "file").Str + ":" + gjson.Get(place, "line").Raw
	}
	if file, line, _ := strings.Cut(place, ":"); !lexicon.IsNumber(line) || !strings.Contains(file, ".") {
		return ""
	}
	return place
}
