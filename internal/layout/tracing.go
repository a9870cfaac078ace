package layout

import "strings"

// parseTracing reads what follows the level in the text formats of Rust's
// tracing: spans, a target, a message and fields. It reports false if s has
// neither spans with fields nor a target such as crate::module.
func (l *Line) parseTracing(s string) bool {
	spans, rest := cutSpans(s)
	target, message, _ := strings.Cut(rest, " ")
	switch {
	case isTarget(spans + ":"):
		spans, target, message = "", spans+":", rest
	case isTarget(target), strings.Contains(spans, "}") && strings.HasSuffix(target, ":"):
	case strings.Contains(spans, "}"):
		target, message = "", rest
	default:
		return false
	}
	l.Layout, l.Logger = Tracing, strings.TrimSuffix(target, ":")
	for open := strings.IndexByte(spans, '{'); open >= 0; open = strings.IndexByte(spans, '{') {
		end := open + closing(spans[open:])
		l.addTracingPairs(spans[open+1 : end-1])
		spans = spans[end:]
	}
	end := nextKey(message)
	l.Message = strings.TrimSpace(message[:end])
	l.addTracingPairs(message[end:])
	return true
}

func isTarget(s string) bool {
	return strings.Contains(s, "::") && strings.HasSuffix(s, ":") && !strings.ContainsAny(s, " {")
}

// cutSpans cuts s at the first colon and space outside a span's fields, as in
// "outer{key=value}:inner: rest". A span's name may hold spaces.
func cutSpans(s string) (spans, rest string) {
	const maxName = 96
	for at, nameStart := 0, 0; at < len(s) && at-nameStart < maxName; at++ {
		switch {
		case strings.HasPrefix(s[at:], ": "):
			return s[:at], trimLeft(s[at+1:])
		case s[at] == '{':
			size := closing(s[at:])
			if size < 0 || at == 0 || s[at-1] == ' ' || !isLogfmt(s[at+1:]) {
				return "", ""
			}
			at += size - 1
			nameStart = at
		}
	}
	return "", ""
}

// addTracingPairs adds key=value pairs whose values may hold spaces without
// being quoted: such a value runs up to the next key.
func (l *Line) addTracingPairs(s string) {
	for s = trimLeft(s); isLogfmt(s) && len(l.Fields) < maxFields; s = trimLeft(s) {
		key, rest, _ := strings.Cut(s, "=")
		end := nextKey(rest)
		l.add(key, debugValue(rest[:end]), false)
		s = rest[end:]
	}
}

// nextKey returns where the first key=value pair outside quotes and braces starts, or len(s).
func nextKey(s string) int {
	for at := 0; at < len(s); at++ {
		size := 1
		switch {
		case s[at] == '"':
			size = quoteEnd(s[at:])
		case s[at] == '{':
			size = closing(s[at:])
		case (at == 0 || s[at-1] == ' ') && isLogfmt(s[at:]):
			return at
		}
		if size < 0 {
			break
		}
		at += size - 1
	}
	return len(s)
}

// debugValue takes a value out of the quotes and the Option that Rust's Debug puts around it.
func debugValue(s string) string {
	s = strings.TrimSpace(s)
	if inner, ok := strings.CutPrefix(s, "Some("); ok {
		s = strings.TrimSuffix(inner, ")")
	}
	if strings.HasPrefix(s, `"`) {
		s, _ = cutQuoted(s)
	}
	return s
}

// addPrettyLine reads a line that continues a record in tracing's pretty
// format: "at src/main.rs:7", or "in a::span with key: value, key: value".
func (l *Line) addPrettyLine(s string) {
	s = trimLeft(s)
	if place, ok := strings.CutPrefix(s, "at "); ok {
		place, _, _ = strings.Cut(place, " ")
		l.add("caller", place, false)
	} else if _, fields, ok := strings.Cut(s, " with "); ok && strings.HasPrefix(s, "in ") {
		for field := range strings.SplitSeq(fields, ", ") {
			if key, value, ok := strings.Cut(field, ": "); ok && keyEnd(key) == len(key) {
				l.add(key, debugValue(value), false)
			}
		}
	}
}
