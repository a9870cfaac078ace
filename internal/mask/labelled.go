package mask

import "strings"

// labelled finds the values that a name beside them marks as secret. It goes through a text's words once.
type labelled struct {
	*unescaped
	secrets []span
	// inside is the map that the walk is in, whose values are sensitive whatever their keys.
	inside scope
	// subject is the sensitive name that a later "value", "old" or "new" belongs to.
	subject scope
	// orphan is the place of the latest "value" field's value, or 0. Its name may still follow, as in {"value":"x","name":"TOKEN"}.
	orphan int
	// quotation is the place of the latest value that a sentence quoted before saying what it is for, or 0.
	quotation int
}

// maxDistance is how many bytes may lie between a name and a value that is not assigned to it directly.
const maxDistance = 120

// scope applies a sensitivity up to a place in the text.
type scope struct {
	sensitivity sensitivity
	end         int
}

func (s scope) at(i int) sensitivity {
	if i < s.end {
		return s.sensitivity
	}
	return public
}

func findLabelled(u *unescaped) []span {
	l := labelled{unescaped: u}
	// Deeply nested keys would take quadratic time. Once this many bytes have been scanned, the rest is hidden without being read.
	budget := 64 * max(len(u.text), 512)
	var previous span
	for i := 0; i < len(u.text); {
		if u.scanned > budget {
			return append(l.secrets, span{i, len(u.text)})
		}
		if !isNameByte(u.text[i]) {
			if u.text[i] == '}' {
				l.subject, l.orphan = scope{}, 0
			}
			i++
			continue
		}
		word := span{i, u.nameEnd(i)}
		i = max(word.end, l.visit(previous, word))
		previous = word
	}
	return l.secrets
}

func (l *labelled) of(s span) string { return l.text[s.start:s.end] }

// visit hides what the word marks as secret, and returns the place where the walk goes on, or 0.
func (l *labelled) visit(previous, word span) int {
	name, before := l.of(word), ""
	if previous.end+1 == word.start && l.at(previous.end) == ' ' {
		before = l.of(previous)
	}
	own := classify(before, name)
	if own == public && l.at(word.start-1) == ']' && isUnnamedVariable(l.text[:word.end]) {
		own = credential
	}
	if own != public {
		l.subject = scope{own, word.end + maxDistance}
		l.hideEarlierValues(own, previous, word)
	}
	if sep, start := l.separatorAfter(word, own); sep != none {
		return l.visitKey(own, word, sep, start)
	}

	switch next := l.at(word.end); {
	case next == ' ' && isQuote(l.at(word.end+1)) && equalsAny(name, "value", "argument", "string"):
		l.quotation = word.end + 1
	case own != public && oneOf(next, "({"): // BasicAuth{admin x}
		if v := l.valueAt(word.end); v.form == bracketed && !isMap(l.text[word.end:v.next]) {
			return l.bracketed(suspect, word, word.end)
		}
	}
	return l.mentioned(own, word, isChangeVerb(before))
}

// hideEarlierValues hides a value that came before its name: {"value":"x","name":"TOKEN"}, or `invalid value "x" for flag -token`.
func (l *labelled) hideEarlierValues(level sensitivity, previous, word span) {
	if l.orphan > 0 && isNameKey(l.of(previous)) {
		l.assigned(level, word, assigns, l.orphan)
	}
	if level >= credential && l.quotation > 0 && word.start-l.quotation < maxDistance {
		l.hide(level, l.valueAt(l.quotation))
	}
}

// visitKey is visit for a word whose value begins at start. own is what the word itself says of that value.
func (l *labelled) visitKey(own sensitivity, word span, sep separator, start int) int {
	name, inside := l.of(word), l.inside.at(word.start)
	level := max(own, inside)
	switch {
	case isNameKey(name):
		l.subject = scope{}
		if inside == suspect {
			return 0
		}
	case isValueKey(name):
		level = max(level, l.subject.at(word.start))
		if strings.EqualFold(name, "value") {
			l.orphan = start
		}
	case classifyMap(name, false) != public && l.at(word.start-1) != ':': // "f:data" in managed fields lists only keys
		if contents := classifyMap(name, l.isInSecret(word)); contents > inside {
			l.enterMap(contents, word, start)
		}
	}
	if level == public {
		return 0
	}
	if own > suspect && own >= level && l.isObject(word, start) {
		level = suspect
	}
	return l.assigned(level, word, sep, start)
}

// isInSecret reports whether a map may be a Secret's: the text names that kind, or speaks of a secret just before.
func (l *labelled) isInSecret(word span) bool {
	const reach = 100
	l.scanned += len(l.text) / 8 // searching is much quicker than walking
	for _, kind := range [...]string{"Secret{", "Secret {", "Secret(", `"Secret"`, "'Secret'", "kind: Secret", "kind:Secret", "kind=Secret"} {
		if strings.Contains(l.text, kind) {
			return true
		}
	}
	return strings.Contains(l.text[max(word.start-reach, 0):word.start], "ecret") // "Secret" or "secret"
}

// isNameKey reports whether a key's value names a field or a variable.
func isNameKey(key string) bool {
	return equalsAny(key, "name", "key", "field", "path")
}

// isValueKey reports whether a key holds the value of something that is named elsewhere.
func isValueKey(key string) bool {
	return equalsAny(key, "value", "values", "val", "old", "new", "from", "to", "before", "after", "current", "desired", "previous",
		"got", "want", "expected", "actual", "oldValue", "newValue", "old_value", "new_value", "BadValue")
}

func equalsAny(word string, candidates ...string) bool {
	for _, candidate := range candidates {
		if len(word) == len(candidate) && strings.EqualFold(word, candidate) {
			return true
		}
	}
	return false
}

// enterMap makes the values of the map that begins at start sensitive.
func (l *labelled) enterMap(level sensitivity, word span, start int) {
	if l.at(start) == '\n' {
		column, _ := l.indent(word.start)
		l.inside = scope{level, l.blockEnd(start, column)}
	} else if v := l.valueAt(start); v.form == bracketed {
		l.inside = scope{level, v.end}
	} else if l.inside.at(start) == public {
		l.inside = scope{suspect, v.end}
		l.assigned(suspect, word, assigns, start)
	}
}
