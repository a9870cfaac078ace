package mask

import "strings"

// separator is how a name is joined to its value.
type separator int

const (
	none separator = iota
	// assigns is "=", "=>", a colon with no space, or a flag's space: what follows is surely the value.
	assigns
	// colon is ": ", which also joins the parts of an error.
	colon
)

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
	case c == '=' && next == i && !oneOf(l.at(i+1), "=>"): // token=x
		if start := l.skip(i+1, " "); !l.startsPair(start) && (isQuote(l.at(start)) || own == password) {
			return assigns, start
		}
		return assigns, i + 1
	case c == '=', c == ':' && l.at(next+1) == '=': // token = x, token => x, token := x
		return assigns, l.skip(l.skip(next+1, "=>"), " ")
	case c == ':' && !oneOf(l.at(next+1), " \n\x00"): // Token:x
		return assigns, next + 1
	case c == ':': // token: x
		return colon, l.skip(next+1, " ")
	case own == public: // the remaining forms are too common to try for a name that is not sensitive
	case c == '>' && opener == '<': // <token>x</token>
		return assigns, next + 1
	case c == '(' && next == word.end && isQuote(l.at(next+1)): // setPassword("x")
		return assigns, next + 1
	case c == ',' && i > word.end && (isFlag || opener == '('): // ["--token", "x"] and ('token', 'x')
		return assigns, l.skip(next+1, " ")
	case isFlag && next > i && c != '-' && (i == word.end || isQuote(c)): // --token x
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
	v := l.of(l.valueAt(start).span)
	if oneOf(l.at(word.start-1), "/:@") {
		return isWord(v) || isNumber(v) || !all(v, isNameByte) || isObjectName(v) || strings.Contains(v, ".")
	}
	name := l.of(word)
	if _, startsLine := l.indent(word.start); startsLine || !strings.Contains(name, "-") || !isObjectName(name) {
		return false
	}
	return classify("", name) != password && (isWord(v) || isNumber(v) || isObjectName(v))
}
