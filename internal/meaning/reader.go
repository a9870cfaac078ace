// Package meaning says what a log line is about: which object, which reconcile,
// what failed, what was written, and whether the process started or died.
//
// Package lexicon gives words and keys their senses, from the profiles. A message
// is read once, word by word, and remembered (message.go). Each record then joins
// its message with its fields (record.go), and three lists of named rules decide
// its object (object.go), its writes (verb.go) and its failure (failure.go).
//
// Each record is read alone, so that several Readers can work at once. Package
// source adds what only the neighbouring lines can tell.
package meaning

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/lexicon"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// Reader turns records into observations. It is not safe for concurrent use. Its
// caches only save work: they never change a result.
type Reader struct {
	set *ruleset.Set
	// alerts are the users' own rules.
	alerts   []*ruleset.Rule
	dialects map[string]*dialect
	// source is the one whose dialect record has.
	source *model.Source
	record record
	// parts are those of the latest line.
	parts layout.Varying
	// cache is nil if a user's alert matches on a field, which could be the time or the reconcile id.
	cache *lineCache
}

// NewReader returns a Reader for those rules.
func NewReader(set *ruleset.Set) *Reader {
	alerts := slices.DeleteFunc(slices.Clone(set.Rules), func(rule *ruleset.Rule) bool { return rule.Match == nil })
	r := &Reader{set: set, alerts: alerts, dialects: map[string]*dialect{}}
	if !slices.ContainsFunc(alerts, func(rule *ruleset.Rule) bool { return len(rule.Match.Fields) > 0 }) {
		r.cache = newLineCache()
	}
	return r
}

// Read appends to out an observation for each entry, except that the lines of a
// stack trace belong to the entry before them. Their times are not resolved yet.
func (r *Reader) Read(out []model.Observation, entries []layout.Entry) []model.Observation {
	r.source, r.parts = nil, layout.Varying{}
	r.record.line.Forget()
	for len(entries) > 0 {
		if source := entries[0].Source; source != r.source {
			r.source, r.record.dialect = source, r.dialectOf(source.Operator())
		}
		out = slices.Grow(out, 1)[:len(out)+1] // an observation is large, so it is filled in where it stays
		taken, isRecord := r.readCached(&out[len(out)-1], entries)
		entries = entries[taken:]
		if !isRecord {
			out = out[:len(out)-1]
		}
	}
	return out
}

// readFirst reads the record that entries start with, and counts the entries that it takes.
func (r *Reader) readFirst(o *model.Observation, entries []layout.Entry) (taken int, isRecord bool) {
	entry, line := &entries[0], &r.record.line
	// A stored line is read again after every restart, so a bug that one line
	// brings out must not stop those after it.
	defer func() {
		if cause := recover(); cause != nil {
			*o = model.Observation{
				Source: entry.Source, Line: entry.Line, Raw: entry.Text, Envelope: entry.Time, Layout: layout.Unreadable, Background: true,
				Panic: &model.ReaderPanic{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())},
			}
			taken, isRecord = 1, true
		}
	}()
	taken = line.ParseRecord(entries)
	if line.Layout == layout.Plain && layout.IsFrame(entry.Text) {
		return taken, false
	}
	*o = model.Observation{}
	o.Source = entry.Source
	o.Line = entry.Line
	o.Raw = entry.Text
	o.Envelope = entry.Time
	o.Layout = line.Layout
	r.record.read(o)
	for _, rule := range r.alerts {
		if matches(rule.Match, o, line) {
			o.Matches = append(o.Matches, rule.Name)
		}
	}
	return taken, true
}

func (r *Reader) dialectOf(operator string) *dialect {
	key := r.set.ProfileKey(operator)
	if r.dialects[key] == nil {
		r.dialects[key] = &dialect{profilesHash: hash(key), Lexicon: lexicon.New(r.set.Vocabulary(operator))}
	}
	return r.dialects[key]
}

// matches reports whether a user's own alert counts the line.
func matches(m *ruleset.Match, o *model.Observation, line *layout.Line) bool {
	holds := func(s string) bool {
		return (m.Contains == "" || strings.Contains(strings.ToLower(s), m.Contains)) && (m.Message == nil || m.Message.MatchString(s))
	}
	if o.Level < m.Level || !holds(o.Message) && (o.Error == "" || !holds(o.Error)) {
		return false
	}
	for key, pattern := range m.Fields {
		value := line.Get(key)
		if key == "logger" {
			value = line.Logger
		}
		if value == "" || !pattern.MatchString(value) {
			return false
		}
	}
	return true
}
