package record

import (
	"bytes"
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/ingest/internal/pack"
	"github.com/loopwatch/loopwatch/internal/audit"
)

// form is a MessagePack record with gaps for its line and its time. A shipper writes the records
// of one container alike but for those, so the next record can be compared with it and need not be read.
type form struct {
	// fixed has the bytes before, between and after the gaps. It is empty if there is no form.
	fixed [][]byte
	// lineGap is the index of the gap for the line.
	lineGap int
}

// isPlain reports whether all that a record of this shape gives is the line under its log
// key, with a source that does not depend on that line or on the record's time.
func (s *shape) isPlain(fields []Field) bool {
	own, _ := s.countOwn(fields)
	return s.log != 0 && own == 1 && (s.flag == 0 || fields[s.flag-1].Key != "logtag")
}

func (f *form) forget() {
	clear(f.fixed)
	f.fixed = f.fixed[:0]
}

// learn gives an empty form that of a record which has been read into fields.
func (f *form) learn(record []byte, fields []Field) {
	_, rest, _ := msgp.ReadMapHeaderBytes(record)
	for _, field := range fields {
		_, value, _ := pack.Next(rest)
		_, rest, _ = pack.Next(value)
		if field.Encoding != Text || field.Key != "log" && field.Key != "time" {
			continue
		}
		if field.Key == "log" {
			f.lineGap = len(f.fixed)
		}
		f.fixed, record = append(f.fixed, record[:len(record)-len(value)]), rest
	}
	f.fixed = append(f.fixed, record[:len(record)-len(rest)])
}

// match returns the line of the record that b starts with, if that has the form, and the bytes after it.
func (f *form) match(b []byte) (line string, rest []byte, ok bool) {
	for i, fixed := range f.fixed {
		if b, ok = bytes.CutPrefix(b, fixed); !ok || i == len(f.fixed)-1 {
			break
		}
		var value string
		if value, b, ok = pack.Text(b); !ok {
			break
		}
		if i == f.lineGap {
			line = value
		}
	}
	return line, b, ok
}

// addLikeLast adds the record that b starts with to the current batch, if it has the form of the one
// before. It reports false for any record that needs more care.
func (c *Collector) addLikeLast(at time.Time, b []byte) (rest []byte, ok bool) {
	if at.Nanosecond() == 0 || isGroupMark(at) { // with a whole second, the record may hold a finer time
		return nil, false
	}
	line, rest, ok := c.form.match(b)
	line = strings.TrimSuffix(line, "\n")
	if !ok || len(line) > c.MaxLine || strings.HasSuffix(line, "\r") || strings.Contains(line, "\n") || audit.MayHold(line) {
		return nil, false
	}
	if c.spend(recordCost) {
		c.appendToCurrent(at, line)
	}
	return rest, true
}
