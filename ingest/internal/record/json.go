package record

import (
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
)

var errNotJSON = errors.New("not valid JSON")

// measureJSON returns the length of the object or array that s starts with, or 0
// if it does not close (on its first line, with oneLine), and how deeply it
// nests. It checks nothing else.
func measureJSON(s string, oneLine bool) (length, deepest int) {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			for i++; i < len(s) && s[i] != '"'; i++ {
				if s[i] == '\n' {
					return 0, deepest
				}
				if s[i] == '\\' && i+1 < len(s) && s[i+1] != '\n' {
					i++
				}
			}
		case '\n':
			if oneLine {
				return 0, deepest
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			if depth--; depth <= 0 {
				return i + 1, deepest
			}
		}
	}
	return 0, deepest
}

// CheckJSON fails unless s is valid JSON within the nesting limit. Run it
// before gjson, which trusts its input and validates by recursion.
func (c *Collector) CheckJSON(s string) error {
	if _, depth := measureJSON(s, false); depth > c.MaxDepth {
		return ErrTooDeep
	}
	if !gjson.Valid(s) {
		return errNotJSON
	}
	return nil
}

// JSON adds the objects in body: an array of them, one a line, or one after
// another. What is malformed is skipped, up to the next line or element.
func (c *Collector) JSON(source model.Source, body string) {
	// After one value that never closes, none is followed beyond its line, or
	// a body full of them would be searched to its end once for each.
	byLine, inArray := false, false
	for c.err == nil {
		if body = strings.TrimLeft(body, " \t\r\n,"); body == "" {
			break
		}
		if body[0] == '[' && !inArray || body[0] == ']' && inArray {
			body, inArray = body[1:], !inArray
			continue
		}
		length := 0
		if body[0] == '{' || body[0] == '[' {
			length, _ = measureJSON(body, byLine)
		}
		if length > 0 && c.object(source, time.Time{}, body[:length]) {
			body = body[length:]
			continue
		}
		c.Malformed++
		if length > 0 && (inArray || !strings.Contains(body[:length], "\n")) {
			body = body[length:]
		} else {
			_, body, _ = strings.Cut(body, "\n")
			byLine = true
		}
	}
}

// object adds a JSON object, which may be a shipper's record, a list of Events
// or a line as the process wrote it. It reports false if raw is no object.
func (c *Collector) object(source model.Source, at time.Time, raw string) bool {
	if raw[0] != '{' || c.CheckJSON(raw) != nil {
		return false
	}
	fields, items, isList := c.fields[:0], "", false
	gjson.Parse(raw).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "items":
			items = value.Raw
		case "kind":
			isList = value.Str == "List" || value.Str == "EventList"
		}
		fields = append(fields, jsonField(key.Str, value))
		return len(fields) <= MaxFields
	})
	switch c.fields = fields; {
	case len(fields) > MaxFields:
		return false
	case isList && strings.HasPrefix(items, "["):
		c.JSON(source, items)
	default:
		c.record(source, at, fields, raw)
	}
	return true
}
