package record

import (
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/ingest/internal/pack"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Fluent Bit marks the start and the end of a group of records with these in place of seconds.
const (
	groupStart = 0xFFFFFFFF
	groupEnd   = 0xFFFFFFFE
)

// Entries adds a run of the Forward protocol's entries, each [time, record] or
// [[time, metadata], record]. It fails where b stops being MessagePack; the entries before are kept.
func (c *Collector) Entries(source model.Source, b []byte) error {
	defer c.form.forget()
	for len(b) > 0 && c.err == nil {
		rest, ok := c.entry(&source, b)
		if !ok {
			c.Malformed++
			var err error
			if _, rest, err = pack.Next(b); err != nil {
				return err
			}
		}
		b = rest
	}
	return nil
}

func (c *Collector) entry(source *model.Source, b []byte) (rest []byte, ok bool) {
	if msgp.NextType(b) == msgp.MapType { // a bare record, as Fluentd's http output sends
		c.form.forget()
		return c.Packed(*source, time.Time{}, b)
	}
	size, b, err := msgp.ReadArrayHeaderBytes(b)
	if err != nil || size != 2 {
		return nil, false
	}
	hasMetadata := msgp.NextType(b) == msgp.ArrayType
	if hasMetadata {
		if size, b, err = msgp.ReadArrayHeaderBytes(b); err != nil || size != 2 {
			return nil, false
		}
	}
	at, b, ok := pack.Time(b)
	if ok && hasMetadata {
		b, err = skipMetadata(b)
	}
	if !ok || err != nil {
		return nil, false
	}
	if rest, ok = c.addLikeLast(at, b); ok {
		return rest, true
	}
	c.form.forget()
	c.lastWasPlain = false
	if rest, ok = c.Packed(*source, at, b); ok && c.lastWasPlain {
		c.form.learn(b, c.fields)
	}
	return rest, ok
}

func skipMetadata(b []byte) (rest []byte, err error) {
	if size, rest, err := msgp.ReadMapHeaderBytes(b); err == nil && size == 0 { // it is mostly empty
		return rest, nil
	}
	_, rest, err = pack.Next(b)
	return rest, err
}

func isGroupMark(at time.Time) bool {
	seconds := uint32(at.Unix())
	return seconds == groupStart || seconds == groupEnd
}

// Packed adds the record that b starts with, and returns the bytes after it. It
// reports false, and counts nothing, if that is not a map with text for keys.
func (c *Collector) Packed(source model.Source, at time.Time, b []byte) (rest []byte, ok bool) {
	if isGroupMark(at) {
		_, rest, err := pack.Next(b)
		return rest, err == nil
	}
	count, b, err := msgp.ReadMapHeaderBytes(b)
	if err != nil || count > MaxFields {
		return nil, false
	}
	fields := c.fields[:0]
	for range count {
		var f Field
		if f.Key, b, ok = pack.Text(b); !ok {
			return nil, false
		}
		if f.Value, b, ok = pack.Text(b); !ok {
			if last := c.pod.field; last.Encoding == packed && f.Key == last.Key && strings.HasPrefix(msgp.UnsafeString(b), last.Value) {
				f, b = last, b[len(last.Value):]
			} else {
				value, rest, err := pack.Next(b)
				if err != nil {
					return nil, false
				}
				f.Value, f.Encoding, b = msgp.UnsafeString(value), packed, rest
			}
		}
		fields = append(fields, f)
	}
	c.fields = fields
	c.Record(source, at, fields)
	return b, true
}
