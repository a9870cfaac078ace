package audit

import (
	"errors"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// The decoder has a JSON walker of its own because it must tell a value that is
// broken from one that has not arrived in full, and resume after either. It
// checks only the structure, which is enough to notice an event that was cut.

// maxDepth is how deeply an event's values may nest. A CRD's schema reaches about 60.
const maxDepth = 128

var (
	errShort   = errors.New("the text ends inside a value")
	errBroken  = errors.New("not valid JSON")
	errTooDeep = errors.New("nested too deeply")
)

func skipSpace(s string, at int) int {
	for at < len(s) && s[at] <= ' ' {
		at++
	}
	return at
}

// closingQuote returns the index of the first quote from at on that is not escaped, or -1.
func closingQuote(s string, at int) int {
	for start := at; ; at++ {
		found := strings.IndexByte(s[at:], '"')
		if found < 0 {
			return -1
		}
		at += found
		backslashes := 0
		for at-backslashes > start && s[at-backslashes-1] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}

// inLiteral reports whether c can be part of a number, true, false or null.
func inLiteral(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '-' || c == '+' || c == '.' || c == 'E'
}

// valueEnd returns the index after the value that starts at s[at]. With an
// error, it returns how far it got.
func valueEnd(s string, at int) (int, error) {
	var closers [maxDepth]byte
	depth, afterValue := 0, false
	for at < len(s) {
		switch c := s[at]; {
		case c == ',' || c == ':':
			if !afterValue {
				return at, errBroken
			}
			at, afterValue = at+1, false
			continue
		case c <= ' ':
			at++
			continue
		case c == '}' || c == ']':
			depth--
			if depth < 0 || closers[depth] != c {
				return at, errBroken
			}
			at++
		case afterValue:
			return at, errBroken
		case c == '"':
			at = closingQuote(s, at+1) + 1
			if at == 0 {
				return len(s), errShort
			}
		case c == '{' || c == '[':
			if depth == maxDepth {
				return at, errTooDeep
			}
			closers[depth] = c + '}' - '{' // in ASCII, ']' is as far from '[' as '}' is from '{'
			depth, at = depth+1, at+1
			continue
		case inLiteral(c):
			for at < len(s) && inLiteral(s[at]) {
				at++
			}
		default:
			return at, errBroken
		}
		afterValue = true
		if depth == 0 {
			return at, nil
		}
	}
	return at, errShort
}

// walker reads the members of the object that its text starts with.
type walker struct {
	text string
	// at is the index of what is to be read next. It starts at the opening brace.
	at  int
	err error
}

// key moves to the next member's value, and returns its key as it is written.
// It reports false after the closing brace, and after an error.
func (w *walker) key() (string, bool) {
	s, at := w.text, skipSpace(w.text, w.at)
	if w.err != nil {
		return "", false
	}
	if at < len(s) && (s[at] == ',' || at == 0) {
		at = skipSpace(s, at+1)
	}
	switch {
	case at == len(s):
		return w.fail(errShort)
	case s[at] == '}':
		w.at = at + 1
		return "", false
	case s[at] != '"':
		return w.fail(errBroken)
	}
	end := closingQuote(s, at+1)
	if end < 0 {
		return w.fail(errShort)
	}
	colon := skipSpace(s, end+1)
	if colon == len(s) {
		return w.fail(errShort)
	}
	if s[colon] != ':' {
		return w.fail(errBroken)
	}
	w.at = skipSpace(s, colon+1)
	return s[at+1 : end], true
}

func (w *walker) fail(err error) (string, bool) {
	w.err = err
	return "", false
}

// value returns the value that key has moved to, as it is written.
func (w *walker) value() string {
	start := w.at
	w.at, w.err = valueEnd(w.text, start)
	return w.text[start:w.at]
}

// members yields the members of raw, which is an object or a string that holds
// one, as in Azure's tables. It yields nothing for any other value.
func members(raw string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		w := walker{text: unwrapped(raw)}
		if !strings.HasPrefix(w.text, "{") {
			return
		}
		for key, ok := w.key(); ok; key, ok = w.key() {
			if strings.IndexByte(key, '\\') >= 0 {
				key = stringOf(`"` + key + `"`)
			}
			if value := w.value(); w.err != nil || !yield(key, value) {
				return
			}
		}
	}
}

// member returns the value at the end of a path of keys, or "".
func member(raw string, path ...string) string {
	for _, wanted := range path {
		parent := raw
		raw = ""
		for key, value := range members(parent) {
			if key == wanted {
				raw = value
				break
			}
		}
	}
	return raw
}

// stringOf returns the text of a JSON string, and "" for any other value.
func stringOf(raw string) string {
	switch {
	case len(raw) < 2 || raw[0] != '"':
		return ""
	case strings.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1]
	}
	return gjson.Parse(raw).Str
}

// unwrapped returns the text of a JSON string, and any other value as it is.
func unwrapped(raw string) string {
	if strings.HasPrefix(raw, `"`) {
		return stringOf(raw)
	}
	return raw
}
