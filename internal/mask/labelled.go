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
	// orphan is the place of a "value" that may yet be followed by its name, or 0.
	orphan int
	// quotation is the place of the latest value that a sentence quoted before saying what it is for, or 0.
	quotation int
}

// maxQuotationDistance is how far a name can stand after the start of its value.
const maxQuotationDistance = 120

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

// separator is how a name is joined to its value.
type separator int

const (
	none separator = iota
	// assigns is "=", "=>", a colon with no space, or a flag's space: what follows is surely the value.
	assigns
	// colon is ": ", which also joins the parts of an error.
	colon
)

func findLabelled(u *unescaped) []span {
	l := labelled{unescaped: u}
	// Text that nests keys without end would take quadratic time. Past this budget, the rest is hidden unread.
	budget := 64 * max(len(u.text), maxLookahead)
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
	sep, start := l.separatorAfter(word, own)
	if own != public {
		const reach = 120
		l.subject = scope{own, word.end + reach}
		if l.orphan > 0 && isNameKey(l.of(previous)) {
			l.assigned(own, word, assigns, l.orphan)
		}
	}
	if own >= credential && l.quotation > 0 && word.start-l.quotation < maxQuotationDistance {
		l.hide(own, l.valueAt(l.quotation, maxLookahead))
	}
	if sep == none && l.at(word.end) == ' ' && isQuote(l.at(word.end+1)) && equalsAny(name, "value", "argument", "string") {
		l.quotation = word.end + 1 // invalid value "x" for flag -password
	}
	if sep == none && own != public && oneOf(l.at(word.end), "({") && !isMap(l.text[word.end:l.valueAt(word.end, maxLookahead).next]) {
		return l.bracketed(suspect, word, word.end) // BasicAuth{admin x}
	}
	if sep == none {
		return l.mentioned(own, word, isChangeVerb(before))
	}

	level := max(own, l.inside.at(word.start))
	switch {
	case isNameKey(name):
		l.subject = scope{}
		if l.inside.at(word.start) == suspect {
			return 0
		}
	case isValueKey(name):
		level = max(level, l.subject.at(word.start))
		if strings.EqualFold(name, "value") {
			l.orphan = start
		}
	}
	// "f:data" in managed fields lists only keys.
	if classifyMap(name, false) != public && l.at(word.start-1) != ':' {
		if contents := classifyMap(name, l.isInSecret(word)); contents > l.inside.at(word.start) {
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
	return strings.Contains(l.text[max(word.start-reach, 0):word.start], "ecret")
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

// separatorAfter returns how the word is joined to a value, and where that value begins.
func (l *labelled) separatorAfter(word span, own sensitivity) (separator, int) {
	i := l.skip(word.end, "\"'`]")
	if l.at(word.start-1) == '[' || l.at(word.start-2) == '[' {
		i = l.skip(i, "])") // data["password"]
	}
	opener := l.at(word.start - 1)
	if isQuote(opener) {
		opener = l.at(word.start - 2)
	}
	isFlag := l.at(word.start) == '-'
	next := l.skip(i, " ")
	switch c := l.at(next); {
	case c == '=' && next == i && !oneOf(l.at(i+1), "=>"):
		if start := l.skip(i+1, " "); !l.startsPair(start) && (isQuote(l.at(start)) || own == password) {
			return assigns, start
		}
		return assigns, i + 1
	case c == '=', c == ':' && l.at(next+1) == '=':
		return assigns, l.skip(l.skip(next+1, "=>"), " ")
	case c == ':' && !oneOf(l.at(next+1), " \n\x00"):
		return assigns, next + 1
	case c == ':':
		return colon, l.skip(next+1, " ")
	case own == public:
	case c == '>' && opener == '<':
		return assigns, next + 1
	case c == '(' && next == word.end && isQuote(l.at(next+1)): // setPassword("x")
		return assigns, next + 1
	case c == ',' && i > word.end && (isFlag || opener == '('): // ["--token", "x"] and ('token', 'x')
		return assigns, l.skip(next+1, " ")
	case isFlag && next > i && c != '-' && (i == word.end || isQuote(c)):
		return assigns, next
	case isFlag && c == '\n' && l.at(l.skip(next+1, " ")) == '-' && l.at(l.skip(next+1, " -")-1) == ' ': // a list in YAML
		return assigns, l.skip(next+1, " -")
	case opener == '{' && next == word.end+1: // an EnvVar printed with %v
		return assigns, next
	}
	return none, 0
}

// isObject reports whether a word before a colon is more likely an object, a
// host or an image than a key, as in "sync shop/db-token: conflict" or "vault-token:8200".
func (l *labelled) isObject(word span, start int) bool {
	if l.at(word.start-1) == '/' && strings.Contains(l.text[word.end:start], "]: ") {
		return true // a file
	}
	if !strings.Contains(l.text[word.end:start], ":") || isQuote(l.at(start)) || oneOf(l.at(start), "[{") {
		return false
	}
	v := l.of(l.valueAt(start, maxLookahead).span)
	if oneOf(l.at(word.start-1), "/:@") {
		return isWord(v) || isNumber(v) || !all(v, isNameByte) || isObjectName(v) || strings.Contains(v, ".")
	}
	name := l.of(word)
	if _, startsLine := l.indent(word.start); startsLine || !strings.Contains(name, "-") || !isObjectName(name) {
		return false
	}
	return classify("", name) != password && (isWord(v) || isNumber(v) || isObjectName(v))
}

// enterMap makes the values of the map that begins at start sensitive.
func (l *labelled) enterMap(level sensitivity, word span, start int) {
	if l.at(start) == '\n' {
		column, _ := l.indent(word.start)
		l.inside = scope{level, l.blockEnd(start, column)}
	} else if v := l.valueAt(start, len(l.text)); v.form == bracketed {
		l.inside = scope{level, v.end}
	} else if l.inside.at(start) == public {
		l.inside = scope{suspect, v.end}
		l.assigned(suspect, word, assigns, start)
	}
}

// assigned hides the value that begins at start, if a name of that level calls for it.
func (l *labelled) assigned(level sensitivity, word span, sep separator, start int) int {
	column, startsLine := l.indent(word.start)
	if next := l.skip(start+1, "-+ "); sep == colon && oneOf(l.at(start), "|>") && l.at(next) == '\n' { // a block of text in YAML
		return l.hideIf(level > suspect, span{next, l.blockEnd(next, column)})
	}
	if sep == colon && l.at(start) == '\n' {
		l.enterMap(max(suspect, l.inside.at(start)), word, start)
		return 0
	}
	v := l.valueAt(start, maxLookahead)
	if v.form == bracketed {
		return l.bracketed(level, word, start)
	}
	if scheme := l.nameEnd(v.start); l.at(scheme) == ' ' && isAuthScheme(l.text[v.start:scheme]) && level > suspect {
		if rest := l.valueAt(scheme+1, maxLookahead); !isErrorWord(l.of(rest.span)) && !l.startsPair(rest.start) {
			return l.hide(level, rest)
		}
		return 0
	}
	if v.form == bare && sep == colon && l.continuesError(level, v) {
		return l.mentioned(min(level, credential), span{word.start, start - 1}, false)
	}
	if v.form == bare && level >= credential && v.end > v.start {
		v.end = max(v.end, l.phraseEnd(word, v, startsLine && sep == colon))
		v.next = v.end
	}
	return l.hide(level, v)
}

func isAuthScheme(word string) bool {
	return equalsAny(word, "Basic", "Bearer", "Token", "ApiKey", "Digest", "Negotiate", "NTLM", "OAuth", "SSWS", "Splunk", "GenieKey", "Bot", "AWS", "AWS4-HMAC-SHA256")
}

// bracketed hides a list or a dump of bytes whole. A map is left to its keys.
func (l *labelled) bracketed(level sensitivity, word span, start int) int {
	if l.inside.at(start) != public && isMap(l.text[l.skipType(start):l.valueAt(start, maxLookahead).next]) {
		return 0
	}
	v := l.valueAt(start, len(l.text))
	contents := strings.Trim(l.of(v.span), "\"' \n")
	if level >= credential && (equalsAny(l.of(word), "cookie", "set-cookie", "authorization") || strings.HasPrefix(contents, "00000000 ")) {
		return l.hideIf(true, v.span)
	}
	if isMap(l.text[v.start-1:v.next]) || v.next == v.end {
		if l.inside.at(start) == public {
			l.inside = scope{suspect, v.end}
		}
		if v.next > v.end || strings.ContainsAny(contents, ":=") {
			return 0
		}
	}
	if only := l.valueAt(v.start, maxLookahead); only.form == quoted && only.next == v.end {
		return l.hide(level, only)
	}
	if level >= credential {
		return l.hide(level, v)
	}
	for i := v.start; i < v.end; {
		item := l.valueAt(i, min(v.end-i, maxLookahead))
		l.hide(suspect, item)
		i = l.skip(max(item.next, i+1), ", ")
	}
	return v.end
}

// continuesError reports whether the bare value after ": " is rather the next part of an error, or the next field after an empty one.
func (l *labelled) continuesError(level sensitivity, v value) bool {
	first := l.of(v.span)
	quotes := l.at(v.end) == ' ' && isQuote(l.at(v.end+1))
	goesOn := l.at(v.end) == ':' || l.at(v.end) == ' ' && isLetter(l.at(v.end+1)) && !l.startsPair(v.end+1)
	switch {
	case l.startsPair(v.start) && isUpper(l.at(v.start)) && isWord(l.text[v.start:l.nameEnd(v.start)]) && l.at(l.nameEnd(v.start)) == ':':
		return true
	case isErrorWord(first):
		return goesOn || quotes || !equalsAny(first, "secret", "token", "key", "value")
	case isNumber(first):
		return len(first) == len("401") && goesOn
	case isObjectName(first):
		return quotes
	case isWord(first):
		return level < credential || quotes || level == credential && goesOn
	}
	return false
}

// phraseEnd returns the end of a bare value that may hold spaces, or 0 if nothing shows where it ends.
func (l *labelled) phraseEnd(word span, v value, wholeLine bool) int {
	const maxWords = 6
	if wholeLine {
		end := l.lineEnd(v.end)
		if quote := strings.IndexByte(l.text[v.end:end], '"'); quote >= 0 {
			end = v.end + quote
		}
		return end
	}
	end := v.end
	if strings.HasSuffix(strings.ToLower(l.of(word)), "cookie") {
		for l.at(end) == ';' && l.startsPair(l.skip(end+1, " ")) {
			end = l.bareEnd(l.skip(end+1, " "), len(l.text))
		}
		return end
	}
	// In a Go struct, the value runs up to the next field or the closing brace.
	if l.at(word.end) == '=' || l.at(word.end) == ':' && l.at(word.end+1) == ' ' || l.at(word.start) == '-' {
		return 0
	}
	for range maxWords {
		if oneOf(l.at(end), "}]") || l.at(end) == ',' && l.startsPair(end+1) {
			return end
		}
		if l.at(end) != ' ' {
			break
		}
		next := l.bareEnd(end+1, min(end+maxLookahead, len(l.text)))
		if l.startsPair(end+1) || isPlaceholder(l.text[end+1:next]) {
			return end
		}
		end = next
	}
	return 0
}

// hide hides a value if its level calls for it, and then the value that an arrow says it became.
func (l *labelled) hide(level sensitivity, v value) (resume int) {
	if v.form == bare && v.end-v.start >= maxLookahead {
		v = l.valueAt(v.start, len(l.text))
		level = max(level, credential)
	}
	for {
		if level.hides(l.of(v.span)) {
			l.secrets = append(l.secrets, v.span)
			resume = v.next
		}
		from := l.skip(v.next, ") ")
		arrow, _, _ := strings.Cut(l.text[from:min(from+len("--> "), len(l.text))], " ")
		if !equalsAny(arrow, "->", "-->", "=>", "→", "!=", "to", "vs") {
			return resume
		}
		v = l.valueAt(l.skip(from+len(arrow), " "), maxLookahead)
		if arrow == "to" && v.form == bare && isWord(l.of(v.span)) {
			return resume
		}
	}
}

func (l *labelled) hideIf(condition bool, secret span) int {
	if !condition {
		return 0
	}
	l.secrets = append(l.secrets, secret)
	return secret.end
}
