package layout

import (
	"strconv"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// isLogfmt reports whether s starts with a key and an equals sign.
func isLogfmt(s string) bool {
	end := keyEnd(s)
	return end > 0 && end < len(s) && s[end] == '='
}

func keyEnd(s string) int {
	end := 0
	for end < len(s) && (isLetter(s[end]) || s[end] == '_' || s[end] == '@' ||
		end > 0 && (isDigit(s[end]) || s[end] == '.' || s[end] == '-' || s[end] == '/')) {
		end++
	}
	return end
}

func (l *Line) parseLogfmt(s string) bool {
	l.addPairs(s, false)
	if l.Stamp.Nanos == 0 && l.Level == model.LevelUnknown && l.Message == "" {
		l.Fields = l.Fields[:0]
		return false
	}
	l.Layout = Logfmt
	// go-kit programs may put the message under its level: info="message".
	for i := 0; i < len(l.Fields) && l.Message == "" && l.Level == model.LevelUnknown; i++ {
		if level := levelWord(l.Fields[i].Key); level != model.LevelUnknown && level < model.LevelError {
			l.Level, l.Message = level, l.Fields[i].Value
		}
	}
	return true
}

// addPairs adds the key=value pairs of s. klog allows a space in a key;
// elsewhere, loose words before a key are passed over.
func (l *Line) addPairs(s string, spacedKeys bool) {
	// A value can take a search of the whole line, so their number is bounded.
	for range 2 * maxFields {
		s = trimLeft(s)
		if s == "" {
			return
		}
		var key string
		if s[0] == '"' {
			key, s = cutQuoted(s)
			if !strings.HasPrefix(s, "=") {
				continue
			}
			s = s[1:]
		} else {
			at := strings.IndexByte(s, '=')
			if at < 0 {
				return
			}
			key, s = s[:at], s[at+1:]
			if !spacedKeys {
				key = key[strings.LastIndexByte(key, ' ')+1:]
			}
		}
		value, rest, nested := cutValue(s)
		l.add(key, value, nested)
		s = rest
	}
}

func cutValue(s string) (value, rest string, nested bool) {
	if s == "" {
		return "", "", false
	}
	switch s[0] {
	case '"':
		value, rest = cutQuoted(s)
		return value, rest, false
	case '{', '[':
		if end := closing(s); end > 0 && (end == len(s) || s[end] == ' ') {
			return s[:end], s[end:], true
		}
	}
	if end := strings.IndexByte(s, ' '); end >= 0 {
		return strings.TrimSuffix(s[:end], ","), s[end:], false // prose parts its pairs with commas
	}
	return s, "", false
}

// cutQuoted reads the quoted string that s starts with. One that is never closed runs to the end.
func cutQuoted(s string) (value, rest string) {
	if end := plainEnd(s); end < len(s) && s[end] == '"' {
		return s[1:end], s[end+1:]
	}
	end := quoteEnd(s)
	if end < 0 {
		return s[1:], ""
	}
	if plain, err := strconv.Unquote(s[:end]); err == nil {
		return plain, s[end:]
	}
	return s[1 : end-1], s[end:]
}

// quoteEnd returns the index after the quote that closes the one at s[0], or -1.
func quoteEnd(s string) int {
	// After a backslash, the search goes on from the byte that it escapes, which plainEnd passes over.
	for at := 0; at < len(s); at++ {
		at += plainEnd(s[at:])
		if at < len(s) && s[at] == '"' {
			return at + 1
		}
	}
	return -1
}

// closing returns the index after the bracket that closes the one at s[0], or -1.
func closing(s string) int {
	depth := 0
	for at := 0; at < len(s); at++ {
		switch s[at] {
		case '"':
			end := quoteEnd(s[at:])
			if end < 0 {
				return -1
			}
			at += end - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return at + 1
			}
		}
	}
	return -1
}

// onlyPairs reports whether s is key=value pairs and nothing else.
func onlyPairs(s string) bool {
	for range maxFields {
		s = trimLeft(s)
		if !isLogfmt(s) {
			return s == ""
		}
		_, s, _ = cutValue(s[keyEnd(s)+1:])
	}
	return true
}

// setMessage takes s as a message that may end in fields: a JSON object, key=value pairs, or both.
func (l *Line) setMessage(s string) {
	const maxTries = 6 // keeps the work linear in the line's length
	end := len(s)
	for at, tries := 0, 0; at < len(s) && tries < maxTries; at++ {
		next := strings.IndexAny(s[at:], "{=")
		if next < 0 {
			break
		}
		at += next
		tries++
		if s[at] == '=' {
			if start := strings.LastIndexAny(s[:at], " \t") + 1; start > 0 && onlyPairs(s[start:]) {
				end = start
				break
			}
		} else if strings.HasPrefix(s[at:], `{"`) && (at == 0 || s[at-1] == ' ' || s[at-1] == '\t') {
			if size := closing(s[at:]); size < 0 || onlyPairs(s[at+size:]) {
				end = at
				break
			}
		}
	}
	l.Message = trimRight(s[:end])
	tail := s[end:]
	if strings.HasPrefix(tail, "{") {
		l.Tail = tail
		l.addJSON(tail, false)
		if strings.HasSuffix(tail, "}") || closing(tail) < 0 {
			return
		}
		tail = tail[closing(tail):]
	}
	l.addPairs(tail, false)
}
