package audit

import (
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// MaxEventBytes is the size at which an event is skipped. The API server
	// takes bodies of 3 MB, and an event may hold two, escaped.
	MaxEventBytes = 16 << 20
	// maxWrappings is how many strings or archives deep an event is looked for.
	maxWrappings = 4
)

// Stats counts the events that a Decoder has found.
type Stats struct {
	// Events counts all that were read, also those that were then dropped.
	Events int
	// Broken counts those that were cut, malformed or larger than MaxEventBytes.
	Broken int
}

// Decoder finds audit events in text and reduces them.
//
// It knows no envelope's layout. It tries every JSON object that it meets, and
// every string that holds one, and steps into those that are no event. So lists,
// cloud exports, CSV and prefixed lines are all read alike, a document of any
// size is read as a stream, and a broken event costs only itself.
type Decoder struct {
	// KeepHeartbeats has every finished write passed on, and no pulse.
	KeepHeartbeats bool
	Stats

	emit   func(*Event)
	event  Event
	pulse  pulse
	bodies bodyReader
	// messages holds masked refusals.
	messages cache
	// cluster is the latest that an envelope has named.
	cluster string
	// Line breaks have been counted up to index counted of the outermost text, which is on line number line.
	line, counted int
	// wrappings is how many strings or archives enclose the text that is being searched.
	wrappings int
}

// NewDecoder returns a decoder that passes each event to emit, for which it is valid during the call.
func NewDecoder(emit func(*Event)) *Decoder {
	return &Decoder{emit: emit}
}

// masker hides common secrets before an event is stored. A user's own
// expressions are applied later, to alerts, as they are for logs.
var masker = sync.OnceValue(func() *mask.Masker {
	m, _ := mask.New(nil) // only expressions that are passed in can fail
	return m
})

// Reset forgets the input so far, so that the same input gives the same pulses again.
func (d *Decoder) Reset() { d.Stats, d.pulse = Stats{}, pulse{} }

// MayHold is a quick test that spares most log lines from Decode. Every form of
// event has "auditID", "AuditId", "insertId" or " AUDIT: ". One pass looks for
// the capital I that they share, since it is rare in logs.
func MayHold(s string) bool {
	for at := 0; ; at++ {
		found := strings.IndexByte(s[at:], 'I')
		if found < 0 {
			return false
		}
		at += found
		switch s[max(0, at-4):at] {
		case "udit", "sert", " AUD":
			return true
		}
	}
}

// Decode reads one record of a log, which starts on the given line. It reports
// whether that held an audit event, even a broken one. If so, the text must not be kept.
func (d *Decoder) Decode(record string, line int) bool {
	before := d.Stats
	d.cluster, d.line, d.counted = "", line, 0
	if isLegacy(record) {
		d.legacyLine(record)
	} else {
		d.search(record, true)
	}
	return d.Stats != before
}

// search decodes the events in s, and returns how much of s it has consumed. Unless
// final says that no more text follows, it stops before a value that is incomplete.
func (d *Decoder) search(s string, final bool) (consumed int) {
	for at := 0; ; {
		found := strings.IndexByte(s[at:], '{')
		if found < 0 {
			return len(s)
		}
		at += found
		d.countLines(s, at)
		// A value that has outgrown the limit is treated as if it were cut there.
		value := s[at:min(len(s), at+MaxEventBytes)]
		size, short := d.value(value, final || len(value) == MaxEventBytes)
		if short {
			return at
		}
		at += size
	}
}

// countLines brings the line number up to index at of the outermost text.
func (d *Decoder) countLines(s string, at int) {
	if d.wrappings == 0 {
		d.line += strings.Count(s[d.counted:at], "\n")
		d.counted = at
	}
}

// value decodes the object, plain or escaped, that s starts with, and returns how many bytes
// to skip. It reports short if it needs more text, which it never does if final is set.
func (d *Decoder) value(s string, final bool) (size int, short bool) {
	switch first := s[skipSpace(s, 1):]; {
	case len(first) < len(`"":`):
		return 1, !final
	case first[0] == '\\':
		return d.escaped(s, final)
	case strings.HasPrefix(first, `""`) && first[2] != ':':
		return d.doubled(s, final)
	}
	return d.object(s, final)
}

// object decodes the object that s starts with if it is an event, and else steps into it.
func (d *Decoder) object(s string, final bool) (size int, short bool) {
	var raw rawEvent
	var archive string
	w := walker{text: s}
	for key, ok := w.key(); ok; key, ok = w.key() {
		if !raw.begun() && startsList(s[w.at:]) {
			// This is an envelope, which may be far too large to hold.
			d.noteCluster(&raw)
			return 1, false
		}
		value := w.value()
		raw.set(key, value)
		if key == "data" {
			archive = value
		}
	}
	switch {
	case errors.Is(w.err, errShort) && !final:
		return 0, true
	case w.err == nil && raw.isEvent():
		d.noteCluster(&raw)
		broken := d.Broken
		// A truncated event can look whole by swallowing the events after it. If it proves broken, they are searched for inside it.
		d.decodeEvent(&raw)
		if d.Broken == broken {
			return w.at, false
		}
	case w.err != nil && raw.resemblesEvent():
		d.Broken++
	case w.err == nil:
		d.noteCluster(&raw)
		d.archive(stringOf(archive))
	}
	if errors.Is(w.err, errTooDeep) {
		return w.at, false
	}
	return 1, false
}

// startsList reports whether s starts with an array of objects or arrays.
func startsList(s string) bool {
	if !strings.HasPrefix(s, "[") {
		return false
	}
	first := skipSpace(s, 1)
	return first < len(s) && (s[first] == '{' || s[first] == '[')
}

func (d *Decoder) noteCluster(raw *rawEvent) {
	if cluster := raw.clusterName(); cluster != "" {
		d.cluster = strings.Clone(cluster)
	}
}

// escaped decodes an object that is inside a JSON string, up to the end of that string.
func (d *Decoder) escaped(s string, final bool) (size int, short bool) {
	end := closingQuote(s, 0)
	content := s
	if end >= 0 {
		content = s[:end]
	}
	content, _, cut := strings.Cut(content, "\n")
	if end < 0 && !cut && !final {
		return 0, true
	}
	if MayHold(content) {
		d.unwrap(stringOf(`"` + content + `"`))
	}
	return len(content), false
}

// doubled decodes an object that is inside a CSV field, where each quote is written twice, up to the end of that field.
func (d *Decoder) doubled(s string, final bool) (size int, short bool) {
	end := 0
	for end < len(s) && (s[end] != '"' || strings.HasPrefix(s[end:], `""`)) {
		if s[end] == '"' {
			end++
		}
		end++
	}
	if end >= len(s)-1 && !final {
		return 0, true
	}
	if MayHold(s[:end]) {
		d.unwrap(strings.ReplaceAll(s[:end], `""`, `"`))
	}
	return end, false
}

// gzipInBase64 is how CloudWatch's deliveries to Lambda, Kinesis and Firehose start.
const gzipInBase64 = "H4sI"

// archive decodes such a delivery, up to MaxEventBytes of it. CloudWatch sends at most 1 MB.
func (d *Decoder) archive(encoded string) {
	if !strings.HasPrefix(encoded, gzipInBase64) || d.wrappings > 0 {
		return
	}
	r, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	if err != nil {
		return
	}
	content, _ := io.ReadAll(io.LimitReader(r, MaxEventBytes)) // what precedes a fault is read, and the event that it cuts is counted
	d.unwrap(text.Borrow(content))
}

// unwrap searches the decoded content of a string or an archive.
func (d *Decoder) unwrap(content string) {
	if d.wrappings < maxWrappings {
		d.wrappings++
		d.search(content, true)
		d.wrappings--
	}
}
