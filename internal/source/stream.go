// Package source turns records into observations. The reader in internal/meaning
// understands each record alone. This package adds what depends on a container's
// other records: whose they are, their times, whether they are repeats, and the
// object of a line that names none.
package source

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// Delivery says how a run of one container's records came.
type Delivery struct {
	// Now is the present. If Live, it is also when the records arrived.
	Now time.Time
	// Live is set for records that a shipper sends as they are written, and not for a log that is read afterwards.
	Live bool
	// Sender is the same for runs that follow each other with no gap and no
	// repeat, such as the blocks of one file or the parts of one batch.
	Sender uint32
	// Dated is a time near that of the records, in Unix nanoseconds, or 0. It gives a year to a log that has none.
	Dated int64
	// Window, if not nil, leaves out the records outside it.
	Window *Window
}

// Correction replaces an observation that a late line has shown to be of another object.
type Correction struct {
	Was, Is model.Observation
}

// Tools are what a Stream needs to keep a line and read it again.
type Tools struct {
	Reader *meaning.Reader
	// Clean returns a masked copy of log text, of at most limit bytes.
	Clean func(text string, limit int) string
}

// Stream is what the records of one container tell about each other. The zero value is ready to use.
type Stream struct {
	sender  uint32
	times   times
	repeats repeats
	context lineContext
}

// Resolve completes observations that the reader has made of the container's next
// records, in place. It returns those that are no repeats, and the corrections that they bring about.
func (s *Stream) Resolve(lines []model.Observation, d Delivery, tools Tools) (fresh []model.Observation, corrections []Correction) {
	continues := d.Sender == s.sender
	s.sender = d.Sender
	s.times.resolve(lines, d, continues)
	fresh, afterGap := s.repeats.drop(d.Window.keep(lines), d.Live, continues)
	// Where repeats were dropped, the lines on either side are not neighbours.
	start := 0
	for _, end := range append(afterGap, len(fresh)) {
		if end > start {
			corrections = append(corrections, s.context.attribute(fresh[start:end], d.Live, continues, tools)...)
		}
		start, continues = end, false
	}
	return fresh, corrections
}

// Complete is Resolve for a log that is only shown: it keeps repeats, and corrects nothing.
func (s *Stream) Complete(lines []model.Observation, d Delivery) {
	s.times.resolve(lines, d, true)
	s.context.attributeInOrder(lines)
}

// Fields implements snapshot.Value.
func (s *Stream) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "sender", &s.sender)
	snapshot.Struct(f, "times", &s.times)
	snapshot.Struct(f, "repeats", &s.repeats)
	snapshot.Struct(f, "context", &s.context)
}

// Read appends the observations of entries to out. A Kubernetes Event gets the
// source that it is judged under, which is not that of the exporter that printed it.
func Read(reader *meaning.Reader, out []model.Observation, entries []layout.Entry) []model.Observation {
	out = reader.Read(out, entries)
	for i := range out {
		if o := &out[i]; o.Witness == model.WitnessEvent {
			if source, ok := EventSource(o.Raw, o.Source.Cluster); ok && source != *o.Source {
				o.Source = &source
			}
		}
	}
	return out
}

// SameSource returns the leading observations that share the first one's source.
func SameSource(observations []model.Observation) []model.Observation {
	n := 1
	for n < len(observations) && observations[n].Source == observations[0].Source {
		n++
	}
	return observations[:n]
}
