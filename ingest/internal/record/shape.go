package record

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// shape is what a record's keys turn out to be. A shipper that merges a line's
// keys into its record mixes them with its own, under the same names: an
// operator may log "time", "stream" or "cluster" too. Value and position tell them apart.
type shape struct {
	// Where these keys are among the fields, plus one.
	log, message, pod, stream, flag, time, date, cluster, docker int

	source      model.Source
	shipperKeys bool // there is a key that only a shipper writes
	loggerKeys  bool // there is a key that only a logger writes
	vector      bool
	event       bool
}

func (c *Collector) shapeOf(fields []Field) shape {
	var s shape
	first := func(place *int, i int, ok bool) {
		if *place == 0 && ok {
			*place = i + 1
		}
	}
	for i, f := range fields {
		isText := f.Encoding == Text
		switch f.Key {
		case "log":
			first(&s.log, i, isText)
		case "message":
			first(&s.message, i, isText)
		case "stream":
			first(&s.stream, i, f.Value == "stdout" || f.Value == "stderr")
		case "_p", "logtag":
			first(&s.flag, i, f.Value == "F" || f.Value == "P")
		case "time":
			first(&s.time, i, isText)
		case "date":
			first(&s.date, i, i == 0 && !timeOf(f).IsZero())
		case "cluster", "cluster_name":
			if isText && (s.cluster == 0 || s.pod != 0) {
				s.cluster = i + 1
			}
		case "kubernetes":
			if source, ok := c.podOf(f); ok {
				s.pod, s.source = i+1, source
			}
		case "docker": // Fluentd's
			first(&s.docker, i, f.isMap())
		case "source_type":
			s.vector = true
		case "level", "severity", "log.level", "msg":
			s.loggerKeys = true
		case "involvedObject", "regarding":
			s.event = s.event || f.isMap()
		}
	}
	s.shipperKeys = s.pod != 0 || s.flag != 0 || s.date != 0 || s.vector || s.stream != 0 && !s.loggerKeys
	// The runtime's time is written beside its stream or its flag.
	if s.time != 0 && s.time != s.stream-1 && s.time != s.flag-1 && (s.stream == 0 || s.time != s.stream+1) {
		s.time = 0
	}
	if s.pod == 0 {
		s.docker = 0
	}
	return s
}

// addedByShipper reports whether the field at i was added by the shipper.
func (s *shape) addedByShipper(i int) bool {
	i++
	return i == s.pod || i == s.stream || i == s.flag || i == s.time || i == s.date || i == s.cluster || i == s.docker
}

// countOwn returns how many fields the process wrote, and the last of them.
func (s *shape) countOwn(fields []Field) (count int, last Field) {
	for i, f := range fields {
		if !s.addedByShipper(i) {
			count, last = count+1, f
		}
	}
	return count, last
}

// line returns the text that the process wrote, if the record still holds it whole.
func (s *shape) line(fields []Field) (string, bool) {
	switch {
	case s.log != 0 && (s.shipperKeys || !s.loggerKeys && s.message == 0):
		return fields[s.log-1].Value, true
	case s.message == 0, s.event:
		return "", false
	}
	count, _ := s.countOwn(fields)
	return fields[s.message-1].Value, count == 1 || s.vector || s.flag == s.message-1 && s.flag != 0 && !s.loggerKeys
}

// identify adds to source what the record says of its origin.
func (s *shape) identify(source model.Source, fields []Field, line string, whole bool) model.Source {
	if s.event {
		source.Workload = "" // the tag or job names the stream of Events, not their operator
	}
	if s.pod != 0 {
		source = Merge(s.source, source)
	}
	if s.cluster == 0 {
		return source
	}
	// The key may be the name of a database cluster that the operator logged.
	// If so it is in the line too, and among merged keys, which come before the kubernetes map.
	key := fields[s.cluster-1]
	own, _ := s.countOwn(fields)
	if s.event || s.pod != 0 && s.cluster > s.pod || whole && (own <= 1 || gjson.Get(line, key.Key).Str != key.Value) {
		source.Cluster = key.Value
	} else {
		s.cluster = 0
	}
	return source
}

// SourceBeside adds to source what a shipper's other keys say, where it sent the line apart from them.
func (c *Collector) SourceBeside(line string, fields []Field, source model.Source) model.Source {
	s := c.shapeOf(fields)
	return s.identify(source, fields, line, s.pod != 0)
}

// recordTime returns the record's time. The envelope's wins, unless it lacks a fraction that the record has kept.
func (s *shape) recordTime(fields []Field, envelope time.Time, whole bool) time.Time {
	if envelope.Nanosecond() != 0 {
		return envelope
	}
	if s.time != 0 {
		if at := timeOf(fields[s.time-1]); !at.IsZero() && (envelope.IsZero() || at.Unix() == envelope.Unix()) {
			return at
		}
	}
	switch {
	case !envelope.IsZero():
	case s.date != 0:
		return timeOf(fields[s.date-1])
	case whole:
		for _, f := range fields {
			if f.Key == "timestamp" || f.Key == "@timestamp" || f.Key == "time" {
				return timeOf(f)
			}
		}
	}
	return envelope
}

// timeOf reads a time in any of Fluent Bit's json_date_format spellings. It returns zero for anything else.
func timeOf(f Field) time.Time {
	switch f.Encoding {
	case Text:
		for _, layout := range []string{time.RFC3339Nano, "2006-01-02 15:04:05.999999999"} {
			if at, err := time.Parse(layout, f.Value); err == nil {
				return at
			}
		}
	case JSON:
		const year2001, year5138 = 1e9, 1e11
		if number := gjson.Parse(f.Value).Num; number >= year5138 {
			return time.UnixMilli(int64(number))
		} else if number >= year2001 {
			return time.UnixMicro(int64(number*1e6 + 0.5))
		}
	}
	return time.Time{}
}

// Record adds a shipper's record. source and at are what its envelope says, and may be zero.
func (c *Collector) Record(source model.Source, at time.Time, fields []Field) {
	c.record(source, at, fields, "")
}

// record is Record for keys that may be a shipper's or may be a line's own, in
// which case original, their text, is added untouched.
func (c *Collector) record(source model.Source, at time.Time, fields []Field, original string) {
	s := c.shapeOf(fields)
	line, whole := s.line(fields)
	source = s.identify(source, fields, line, whole)
	if original != "" && !s.shipperKeys && s.cluster == 0 && (s.log == 0 || !whole) {
		c.add(source, at, oneLine(original))
		return
	}
	at = s.recordTime(fields, at, whole)
	if !whole {
		c.addMerged(source, at, fields, &s)
		return
	}
	// Fluent Bit leaves _p at "P" on a line that it has joined. Only logtag marks a true piece.
	if s.flag != 0 && fields[s.flag-1].Key == "logtag" {
		key := pieceKey{source: source}
		if s.stream != 0 {
			key.stream = fields[s.stream-1].Value
		}
		if c.join(key, at, line, fields[s.flag-1].Value == "P") {
			return
		}
	}
	c.addText(source, at, line)
	c.lastWasPlain = s.isPlain(fields) && c.current != 0 && c.source == source
}

// addMerged puts back together a line that the shipper split into keys.
func (c *Collector) addMerged(source model.Source, at time.Time, fields []Field, s *shape) {
	line, err := c.appendMerged(c.scratch[:0], fields, s)
	if c.scratch = line; len(line) > c.MaxLine && slices.ContainsFunc(fields, Field.mayBeAudit) {
		c.WithAuditLimit(func() { line, err = c.appendMerged(nil, fields, s) })
	}
	if err != nil {
		c.Malformed++
	} else if !c.addAudit(source, text.Borrow(line)) {
		c.addRecord(source, at, c.shorten(c.Keep(line[:min(len(line), c.MaxLine+1)])))
	}
}

func (c *Collector) appendMerged(dst []byte, fields []Field, s *shape) ([]byte, error) {
	count, only := s.countOwn(fields)
	for _, f := range fields {
		if f.Key == "log_processed" { // the usual Merge_Log_Key
			count, only = 1, f
		}
	}
	if count == 1 && only.isMap() {
		return c.appendValue(dst, only)
	}
	return c.appendOwn(dst, fields, s)
}

func (c *Collector) appendOwn(dst []byte, fields []Field, s *shape) (out []byte, err error) {
	dst = append(dst, '{')
	for i, f := range fields {
		if s.addedByShipper(i) || len(dst) > c.MaxLine {
			continue
		}
		if len(dst) > 1 {
			dst = append(dst, ',')
		}
		if dst, err = c.appendValue(append(c.AppendString(dst, f.Key), ':'), f); err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}

// oneLine takes the line breaks out of JSON that was written for people to read.
func oneLine(value string) string {
	if strings.IndexByte(value, '\n') < 0 {
		return value
	}
	return gjson.Get(value, "@ugly").Raw
}
