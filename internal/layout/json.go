package layout

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
)

func (l *Line) parseJSON(s string) bool {
	l.addJSON(s, true)
	if l.Message == "" && l.Stamp.Nanos == 0 && len(l.Fields) == 0 {
		return false
	}
	l.Layout = JSON
	for i := range l.Fields {
		switch f := &l.Fields[i]; {
		case f.Nested && isEventKey(f.Key):
			l.Layout = Event
		case f.Key == "v" && l.Level == model.LevelUnknown: // Kubernetes' own JSON gives errors no verbosity
			l.Level = ParseLevel(f.Value)
		}
	}
	if l.Level == model.LevelUnknown && l.Get("err") != "" {
		l.Level = model.LevelError
	}
	return true
}

// addJSON adds the members of the object that s starts with. At the top, the
// objects in which some libraries keep a line's fields are opened as well.
func (l *Line) addJSON(s string, top bool) {
	for {
		// Most members are "key":"value" with no space and no escape.
		if len(s) > 1 && s[1] == '"' && (s[0] == ',' || s[0] == '{') {
			colon := 2 + plainEnd(s[1:])
			if colon+1 < len(s) && s[colon-1] == '"' && s[colon] == ':' && s[colon+1] == '"' {
				if end := colon + 1 + plainEnd(s[colon+1:]); end < len(s) && s[end] == '"' {
					l.add(s[2:colon-1], s[colon+2:end], false)
					s = s[end+1:]
					continue
				}
			}
		}
		f, rest, ok := NextMember(s)
		switch s = rest; {
		case !ok:
			return
		case !f.Nested || !top:
			l.add(f.Key, f.Value, f.Nested)
		case f.Key == "spans":
			for _, span := range gjson.Parse(f.Value).Array() {
				l.addSpan(span.Raw)
			}
		case f.Key == "span":
			l.addSpan(f.Value)
		case f.Key == "instant":
			l.add("ts", gjson.Get(f.Value, "epochSecond").Raw, false)
		case f.Value[0] == '{' && isContainerKey(f.Key):
			l.addJSON(f.Value, false)
		default:
			l.add(f.Key, f.Value, true)
		}
	}
}

// addSpan adds the fields of a tracing span, but not its own name, which would pass for an object's.
func (l *Line) addSpan(span string) {
	for f, rest, ok := NextMember(span); ok; f, rest, ok = NextMember(rest) {
		if f.Key != "name" && !f.Nested {
			l.add(f.Key, f.Value, false)
		}
	}
}

func isContainerKey(key string) bool {
	switch key {
	case "fields", "mdc", "contextMap", "context", "log", "event", "attributes", "extra":
		return true
	}
	return false
}

func isEventKey(key string) bool { return key == "involvedObject" || key == "regarding" }

// MayBeEvent is a quick test that every Kubernetes Event passes, and few other lines.
func MayBeEvent(line string) bool {
	// Each search starts at a letter that is rare in logs, which makes it several times faster.
	return strings.Contains(line, `Object"`) && strings.Contains(line, `"involvedObject"`) ||
		strings.Contains(line, `Controller"`) && strings.Contains(line, `"regarding"`)
}
