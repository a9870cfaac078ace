// Package meaning says what a log line is about: which object, which pass, what
// failed, what was done to a child, and whether the process started or died.
//
// A Reader understands each record alone, so that several can work at once. A
// Stream then adds what only the neighbouring lines of one process can tell.
package meaning

import (
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// Reader turns records into events. It is not safe for concurrent use. Its
// caches only save work: they never change a result.
type Reader struct {
	set *ruleset.Set
	// alerts are the users' own rules.
	alerts   []*ruleset.Rule
	dialects map[string]*dialect
	// The dialect of the source that was read last in this call.
	source  *model.Source
	dialect *dialect

	line, next layout.Line
	facts      facts
}

// NewReader returns a Reader for those rules.
func NewReader(set *ruleset.Set) *Reader {
	alerts := slices.DeleteFunc(slices.Clone(set.Rules), func(rule *ruleset.Rule) bool { return rule.Match == nil })
	return &Reader{set: set, alerts: alerts, dialects: map[string]*dialect{}}
}

// Read appends to out an event for each entry, except that the lines of a stack
// trace belong to the entry before them. The events' times are not resolved yet.
func (r *Reader) Read(out []model.Observation, entries []layout.Entry) []model.Observation {
	r.source = nil
	r.line.Forget()
	r.next.Forget()
	for len(entries) > 0 {
		out = append(out, make([]model.Observation, 1)...) // an event is large, so it is filled in where it stays
		taken, isRecord := r.readFirst(&out[len(out)-1], entries)
		if entries = entries[taken:]; !isRecord {
			out = out[:len(out)-1]
		}
	}
	return out
}

// readFirst reads the record that entries start with, and counts the entries that it takes.
func (r *Reader) readFirst(e *model.Observation, entries []layout.Entry) (taken int, isRecord bool) {
	entry := &entries[0]
	// A stored line is read again after every restart, so a fault that one line
	// brings out must not stop those after it. Coverage counts such lines.
	defer func() {
		if recover() != nil {
			*e = model.Observation{Source: entry.Source, Line: entry.Line, Envelope: entry.Time, Layout: layout.Unreadable, Background: true}
			taken, isRecord = 1, true
		}
	}()
	r.line.Parse(entry.Text)
	taken, cause := r.trace(entries)
	if r.line.Layout == layout.Plain && layout.IsFrame(entry.Text) {
		return taken, false
	}
	e.Source, e.Line, e.Raw, e.Envelope = entry.Source, entry.Line, entry.Text, entry.Time
	e.Layout = r.line.Layout
	if d := r.dialectOf(entry.Source); r.line.Layout != layout.Event || !d.readKubeEvent(e) {
		d.read(e, &r.line, &r.facts, cause)
	}
	r.matchAlerts(e)
	return taken, true
}

// trace counts the entries that make up the first record, and finds the exception in its stack trace.
func (r *Reader) trace(entries []layout.Entry) (taken int, cause string) {
	for taken = 1; taken < len(entries); taken++ {
		text := entries[taken].Text
		if entries[taken].Source != entries[0].Source || layout.Opens(text) {
			break
		}
		if r.next.Parse(text); r.next.Layout != layout.Plain || r.line.Level < model.LevelWarn && !layout.IsFrame(text) {
			break
		}
		exception := layout.Exception(text)
		if exception == "" && cause == "" && strings.HasSuffix(entries[0].Text, "=<") { // klog's value of several lines
			exception = strings.TrimSpace(text)
		}
		// An exception's body, on the lines after it, may be all that says it was a conflict.
		if exception != "" && cause == "" || r.dialectOf(entries[0].Source).isConflict(text) {
			cause = strings.TrimSpace(text)
		}
	}
	return taken, cause
}

func (r *Reader) dialectOf(source *model.Source) *dialect {
	if source == r.source {
		return r.dialect
	}
	operator := source.Operator()
	key := r.set.ProfileKey(operator)
	if r.dialects[key] == nil {
		r.dialects[key] = newDialect(r.set.Vocabulary(operator))
	}
	r.source, r.dialect = source, r.dialects[key]
	return r.dialect
}

// matchAlerts notes the users' own alerts that count the line.
func (r *Reader) matchAlerts(e *model.Observation) {
	for _, rule := range r.alerts {
		if r.matches(rule.Match, e) {
			e.Matches = append(e.Matches, rule.Name)
		}
	}
}

func (r *Reader) matches(m *ruleset.Match, e *model.Observation) bool {
	holds := func(s string) bool {
		return (m.Contains == "" || strings.Contains(strings.ToLower(s), m.Contains)) && (m.Message == nil || m.Message.MatchString(s))
	}
	if e.Level < m.Level || !holds(e.Message) && (e.Error == "" || !holds(e.Error)) {
		return false
	}
	for key, pattern := range m.Fields {
		value := r.line.Get(key)
		if key == "logger" {
			value = r.line.Logger
		}
		if value == "" || !pattern.MatchString(value) {
			return false
		}
	}
	return true
}
