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
			l.Level = parseLevel(f.Value)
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
	gjson.Result{Type: gjson.JSON, Raw: s}.ForEach(func(key, value gjson.Result) bool {
		switch {
		case value.Type == gjson.String:
			l.add(key.Str, value.Str, false)
		case value.Type == gjson.Null:
		case value.Type != gjson.JSON:
			l.add(key.Str, value.Raw, false)
		case top && key.Str == "spans":
			value.ForEach(func(_, span gjson.Result) bool {
				l.addSpan(span)
				return true
			})
		case top && key.Str == "span":
			l.addSpan(value)
		case top && key.Str == "instant":
			l.add("ts", value.Get("epochSecond").Raw, false)
		case top && value.IsObject() && isContainerKey(key.Str):
			l.addJSON(value.Raw, false)
		default:
			l.add(key.Str, value.Raw, true)
		}
		return true
	})
}

// addSpan adds the fields of a tracing span, but not its own name, which would pass for an object's.
func (l *Line) addSpan(span gjson.Result) {
	span.ForEach(func(key, value gjson.Result) bool {
		if key.Str != "name" && value.Type != gjson.JSON {
			l.add(key.Str, value.String(), false)
		}
		return true
	})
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
