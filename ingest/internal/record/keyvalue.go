package record

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Fluent Bit's key_value line format looks like logfmt but escapes nothing:
//
//	stream="stderr" log="said "hi"" count=3 kubernetes="map[pod_name:"x" zones:"["a" "b"]"]"
//
// A string is therefore taken to end at the first quote after which the line makes sense.

// maxKeyBytes is how far to look for the end of a key.
const maxKeyBytes = 128

const kubernetesKey = ` kubernetes="map[`

func isKeyValue(line string) bool {
	if !strings.HasPrefix(line, `time="`) && !strings.HasPrefix(line, `stream="std`) &&
		!strings.HasPrefix(line, `log="`) && !strings.HasPrefix(line, `_p="`) {
		return false
	}
	for _, mark := range [...]string{kubernetesKey, `_p="F"`, `_p="P"`, `logtag="`, `" log="`, `" stream="std`} {
		if strings.Contains(line, mark) {
			return true
		}
	}
	return strings.HasPrefix(line, `log="`) && strings.HasSuffix(line, `"`)
}

func (c *Collector) keyValues(line string) ([]Field, bool) {
	fields, hasLine := c.fields[:0], false
	for line != "" {
		key, rest, ok := strings.Cut(strings.TrimPrefix(line, " "), "=")
		if !ok || rest == "" || len(fields) == MaxFields {
			return nil, false
		}
		f := Field{Key: key}
		switch {
		case rest[0] == '"' && !hasLine && (key == "log" || key == "message" && len(fields) > 0 && fields[len(fields)-1].Key == "logtag"):
			f.Value, line, ok = cutWholeLine(rest[1:])
			hasLine = true
		case rest[0] == '"' && !opensGroup(rest):
			f.Value, line, ok = cutString(rest[1:], '=')
		default:
			c.scratch, line, ok = c.appendKeyValue(c.scratch[:0], rest, '=', 2)
			f.Value, f.Encoding = c.Keep(c.scratch), JSON
		}
		if !ok {
			return nil, false
		}
		fields = append(fields, f)
	}
	c.fields = fields
	return fields, true
}

// cutWholeLine ends the string that holds the process's line, which may itself be full of key="value".
func cutWholeLine(s string) (value, rest string, ok bool) {
	if strings.HasPrefix(s, "{") {
		if end, _ := measureJSON(s, false); end > 0 && strings.HasPrefix(s[end:], `"`) {
			return s[:end], s[end+1:], true
		}
	}
	for _, next := range [...]string{`" stream="std`, `"` + kubernetesKey} {
		if end := strings.LastIndex(s, next); end >= 0 {
			return s[:end], s[end+1:], true
		}
	}
	value, ok = strings.CutSuffix(s, `"`)
	return value, "", ok
}

// cutString ends a string. separator is what follows a key at this level, or 0 within an array.
func cutString(s string, separator byte) (value, rest string, ok bool) {
	for end := range len(s) {
		if s[end] != '"' {
			continue
		}
		rest = s[end+1:]
		if rest == "" || separator != '=' && strings.HasPrefix(rest, `]"`) || strings.HasPrefix(rest, " ") && startsMember(rest[1:], separator) {
			return s[:end], rest, true
		}
	}
	return "", "", false
}

func startsMember(s string, separator byte) bool {
	if separator == 0 {
		return strings.HasPrefix(s, `"`)
	}
	s = s[:min(len(s), maxKeyBytes)]
	end := strings.IndexByte(s, separator)
	return end > 0 && end+1 < len(s) && !strings.ContainsAny(s[:end], `":,;`) && strings.IndexByte(`"-0123456789tfn`, s[end+1]) >= 0
}

func opensGroup(s string) bool {
	return strings.HasPrefix(s, `"map[`) || strings.HasPrefix(s, `"["`) || strings.HasPrefix(s, `"[]"`)
}

// appendKeyValue writes the value that s starts with as JSON.
func (c *Collector) appendKeyValue(dst []byte, s string, separator byte, depth int) (out []byte, rest string, ok bool) {
	switch {
	case s == "", depth > c.MaxDepth, len(dst) > c.MaxLine:
		return dst, "", false
	case opensGroup(s):
		return c.appendKeyValueGroup(dst, s, depth)
	case s[0] == '"':
		value, rest, ok := cutString(s[1:], separator)
		return c.AppendString(dst, value), rest, ok
	}
	end := strings.IndexAny(s, " ]")
	if end < 0 {
		end = len(s)
	}
	return append(dst, s[:end]...), s[end:], s[0] != '[' && s[0] != '{' && gjson.Valid(s[:end])
}

func (c *Collector) appendKeyValueGroup(dst []byte, s string, depth int) (out []byte, rest string, ok bool) {
	brackets, separator := "[]", byte(0)
	if s[1] == 'm' {
		brackets, separator = "{}", ':'
	}
	_, s, _ = strings.Cut(s, "[")
	dst = append(dst, brackets[0])
	for !strings.HasPrefix(s, `]"`) {
		if separator != 0 {
			var key string
			key, s, _ = strings.Cut(s, ":")
			dst = append(c.AppendString(dst, key), ':')
		}
		if dst, s, ok = c.appendKeyValue(dst, s, separator, depth+1); !ok {
			return dst, "", false
		}
		if s, ok = strings.CutPrefix(s, " "); ok {
			dst = append(dst, ',')
		}
	}
	return append(dst, brackets[1]), s[2:], true
}
