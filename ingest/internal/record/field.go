package record

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/ingest/internal/pack"
)

// MaxFields is the number of keys at which a record is malformed.
const MaxFields = 1024

// ErrTooDeep is returned for nesting beyond the limit.
var ErrTooDeep = errors.New("nested more deeply than limits.max_depth allows")

// Encoding is how a Field's value is written.
type Encoding uint8

// The encodings. A string is always Text, whatever carried it.
const (
	Text Encoding = iota
	JSON
	packed
)

// Field is one key of a shipper's record.
type Field struct {
	Key      string
	Value    string
	Encoding Encoding
}

func (f Field) isMap() bool {
	if f.Encoding == packed {
		return msgp.NextType(pack.Bytes(f.Value)) == msgp.MapType
	}
	return f.Encoding == JSON && f.Value != "" && f.Value[0] == '{'
}

// eachText visits the keys of a map whose values are text.
func (f Field) eachText(visit func(key, value string)) {
	if f.Encoding == JSON {
		gjson.Parse(f.Value).ForEach(func(key, value gjson.Result) bool {
			if value.Type == gjson.String {
				visit(key.Str, value.Str)
			}
			return true
		})
		return
	}
	_ = pack.EachPair(pack.Bytes(f.Value), func(key string, value []byte) { // it was framed whole
		if text, _, ok := pack.Text(value); ok {
			visit(key, text)
		}
	})
}

func jsonField(key string, value gjson.Result) Field {
	if value.Type == gjson.String {
		return Field{Key: key, Value: value.Str}
	}
	return Field{Key: key, Value: value.Raw, Encoding: JSON}
}

// appendValue writes f's value as JSON. Like all that write JSON here, it stops
// soon after dst has passed the line limit, since the rest would be cut.
func (c *Collector) appendValue(dst []byte, f Field) ([]byte, error) {
	switch f.Encoding {
	case Text:
		return c.AppendString(dst, f.Value), nil
	case JSON:
		return c.appendJSON(dst, f.Value), nil
	}
	dst, _, err := c.appendPacked(dst, pack.Bytes(f.Value), 2)
	return dst, err
}

// appendJSON copies JSON whose nesting has been checked, undoing the \u escapes
// in which Fluent Bit writes all that is not ASCII.
func (c *Collector) appendJSON(dst []byte, raw string) []byte {
	if !strings.Contains(raw, `\u`) {
		raw = oneLine(raw)
		return append(dst, raw[:min(len(raw), c.MaxLine+1)]...)
	}
	value := gjson.Parse(raw)
	if value.Type == gjson.String {
		return c.AppendString(dst, value.Str)
	}
	dst = append(dst, raw[0])
	start := len(dst)
	value.ForEach(func(key, member gjson.Result) bool {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if key.Type == gjson.String {
			dst = append(c.AppendString(dst, key.Str), ':')
		}
		dst = c.appendJSON(dst, member.Raw)
		return len(dst) <= c.MaxLine
	})
	return append(dst, raw[len(raw)-1])
}

// AppendString writes s as a JSON string, or as much as a line has room for.
// Unlike encoding/json it escapes only what it must, as loggers do, so that a
// rebuilt line reads like the original.
func (c *Collector) AppendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	s = s[:max(0, min(len(s), c.MaxLine-len(dst)))]
	dst = append(dst, '"')
	start := 0
	for i := range len(s) {
		b := s[i]
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		dst = append(append(dst, s[start:i]...), '\\')
		start = i + 1
		switch b {
		case '"', '\\':
			dst = append(dst, b)
		case '\n':
			dst = append(dst, 'n')
		case '\r':
			dst = append(dst, 'r')
		case '\t':
			dst = append(dst, 't')
		default:
			dst = append(dst, 'u', '0', '0', hex[b>>4], hex[b&0xf])
		}
	}
	return append(append(dst, s[start:]...), '"')
}

// AppendFloat writes a number as JSON, in the form that Go's loggers use.
func AppendFloat(dst []byte, number float64) []byte {
	switch size := math.Abs(number); {
	case math.IsNaN(number), math.IsInf(number, 0):
		return append(dst, "null"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, number, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, number, 'f', -1, 64)
}

// appendPacked writes the MessagePack value that b starts with as JSON.
func (c *Collector) appendPacked(dst, b []byte, depth int) (out, rest []byte, err error) {
	if s, rest, ok := pack.Text(b); ok {
		return c.AppendString(dst, s), rest, nil
	}
	switch kind := msgp.NextType(b); kind {
	case msgp.MapType, msgp.ArrayType:
		return c.appendPackedGroup(dst, b, kind == msgp.MapType, depth)
	case msgp.BoolType:
		value, rest, err := msgp.ReadBoolBytes(b)
		return strconv.AppendBool(dst, value), rest, err
	case msgp.IntType:
		value, rest, err := msgp.ReadInt64Bytes(b)
		return strconv.AppendInt(dst, value, 10), rest, err
	case msgp.UintType:
		value, rest, err := msgp.ReadUint64Bytes(b)
		return strconv.AppendUint(dst, value, 10), rest, err
	case msgp.Float32Type, msgp.Float64Type:
		value, rest, err := msgp.ReadFloat64Bytes(b)
		return AppendFloat(dst, value), rest, err
	}
	_, rest, err = pack.Next(b)
	return append(dst, "null"...), rest, err
}

func (c *Collector) appendPackedGroup(dst, b []byte, isMap bool, depth int) (out, rest []byte, err error) {
	if depth > c.MaxDepth {
		return dst, nil, ErrTooDeep
	}
	brackets, header := "[]", msgp.ReadArrayHeaderBytes
	if isMap {
		brackets, header = "{}", msgp.ReadMapHeaderBytes
	}
	count, b, err := header(b)
	dst = append(dst, brackets[0])
	for i := uint32(0); i < count && err == nil && len(dst) <= c.MaxLine; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		if isMap {
			key, rest, ok := pack.Text(b)
			if !ok {
				return dst, nil, pack.ErrInvalid
			}
			dst, b = append(c.AppendString(dst, key), ':'), rest
		}
		dst, b, err = c.appendPacked(dst, b, depth+1)
	}
	return append(dst, brackets[1]), b, err
}
