// Package loki reads Loki's streams, which have the same form in a push and in
// the answer to a query.
package loki

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/ingest/internal/record"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Stream is what a stream's labels say, or those and one entry's structured metadata.
type Stream struct {
	labels      record.Labels
	ownJob      bool
	alertLabels bool
}

// Label takes note of one of the stream's labels.
func (s *Stream) Label(name, value string) {
	s.ownJob = s.ownJob || name == "job" && value == "loopwatch"
	s.alertLabels = s.alertLabels || name == "detector"
	s.labels.Set(name, value)
}

// Metadata takes note of an entry's structured metadata. That is often parsed
// from the line, where "cluster" is the operator's object and not its home.
func (s *Stream) Metadata(name, value string) {
	if name != "cluster" && name != "cluster_name" {
		s.labels.Set(name, value)
	}
}

// Entry is one line of a stream.
type Entry struct {
	Source model.Source
	Time   time.Time
	Line   string
	// Alert marks what loopwatch itself wrote to Loki, which must never be taken as input.
	Alert bool
}

// Clone returns an entry that shares no memory with the body that e came from.
func (e Entry) Clone() Entry {
	e.Source, e.Line = record.Sanitize(e.Source), strings.Clone(e.Line)
	return e
}

// Entry returns the stream's entry for a line. The job label alone does not make
// it an alert: a team may well give that name to the logs that it sends here.
func (s *Stream) Entry(at time.Time, line string) Entry {
	alert := s.ownJob && (s.alertLabels || strings.Contains(line, `"detector":`))
	return Entry{Source: s.labels.Source(), Time: at, Line: line, Alert: alert}
}

// EachEntry visits the entries of a stream in JSON, which must be valid JSON,
// and returns how many it skipped as malformed.
func EachEntry(raw gjson.Result, visit func(Entry)) (malformed int, err error) {
	var stream Stream
	var values gjson.Result
	raw.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "stream":
			eachPair(value, stream.Label)
		case "values":
			values = value
		}
		return true
	})
	if !values.IsArray() {
		return 0, errors.New(`a stream has no "values"; expected {"stream":{labels},"values":[["<nanoseconds>","<line>"]]}`)
	}
	values.ForEach(func(_, value gjson.Result) bool {
		if entry, ok := entryOf(stream, value); ok {
			visit(entry)
		} else {
			malformed++
		}
		return true
	})
	return malformed, nil
}

func entryOf(stream Stream, value gjson.Result) (Entry, bool) {
	var parts [3]gjson.Result
	count := 0
	value.ForEach(func(_, part gjson.Result) bool {
		parts[count] = part
		count++
		return count < len(parts)
	})
	nanos, err := strconv.ParseInt(strings.Trim(parts[0].Raw, `"`), 10, 64)
	if err != nil || parts[1].Type != gjson.String {
		return Entry{}, false
	}
	if metadata := parts[2]; metadata.IsObject() {
		eachPair(metadata, stream.Metadata)
		// A query's answer nests it, beside the labels that the query parsed from the line.
		eachPair(metadata.Get("structuredMetadata"), stream.Metadata)
	}
	return stream.Entry(time.Unix(0, nanos), parts[1].Str), true
}

func eachPair(object gjson.Result, visit func(name, value string)) {
	object.ForEach(func(key, value gjson.Result) bool {
		visit(key.Str, value.Str)
		return true
	})
}
