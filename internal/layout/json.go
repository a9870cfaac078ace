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

// addJSON adds the members of the object that s starts with. If nested is set, the objects in which some libraries keep
// a line's fields are opened as well.
func (l *Line) addJSON(s string, nested bool) {
	r, inRun := &l.repeat, false
	for m := (Members{Rest: s}); m.Next(); s = m.Rest {
		if opened := m.Nested && nested && l.open(&m.Field); opened || !m.Nested && l.lift(m.Key, m.Value) || len(l.Fields) == maxFields {
			if inRun || opened {
				l.Forget()
			}
			inRun = false
			continue
		}
		if !inRun {
			inRun = true
			if rest := l.skipRepeat(s, nested); len(rest) < len(s) {
				m.Rest = rest
				continue
			}
		}
		l.append(m.Key, m.Value, m.Nested)
		r.ends = append(r.ends, len(r.text)-len(m.Rest))
	}
	r.kept = inRun
}

// open adds the members of an object that only holds more of the line's fields, and reports whether f is one.
func (l *Line) open(f *Field) bool {
	switch {
	case f.Key == "spans":
		for _, span := range gjson.Parse(f.Value).Array() {
			l.addSpan(span.Raw)
		}
	case f.Key == "span":
		l.addSpan(f.Value)
	case f.Key == "instant":
		l.add("ts", gjson.Get(f.Value, "epochSecond").Raw, false)
	case f.Value[0] == '{' && isContainerKey(f.Key):
		for member := (Members{Rest: f.Value}); member.Next(); {
			l.add(member.Key, member.Value, member.Nested)
		}
	default:
		return false
	}
	return true
}

// addSpan adds the fields of a tracing span, but not its own name, which would pass for an object's.
func (l *Line) addSpan(span string) {
	for f := (Members{Rest: span}); f.Next(); {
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
