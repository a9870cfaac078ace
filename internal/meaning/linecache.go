package meaning

import (
	"reflect"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxCachedLines bounds a lineCache, which then starts anew.
	maxCachedLines = 1 << 14
	// maxTemplateBytes bounds its templates, and templateBytes is what one takes beside its line's text.
	maxTemplateBytes, templateBytes = 1 << 20, 800
	// maxCachedLineBytes is the length of the longest line that is cached.
	maxCachedLineBytes = 4 << 10
)

// lineCache knows the observations of lines that recur with only their time and reconcile
// id changed, as most lines of a poll or a loop do. Such a line then needs no parsing.
//
// A line is served from the cache only after a template, read from a line with
// another time and id, has foretold its full reading exactly.
type lineCache struct {
	// lines is keyed by a hash of a line's fixed text.
	lines map[uint64]cachedLine
	// templates has the latest one for each signature. Lines that differ only in their objects' names share it.
	templates     map[uint64]*model.Observation
	templateBytes int
}

type cachedLine struct {
	template *model.Observation
	// names says where in the line to find the strings that namesOf lists.
	names [4]span
	state cacheState
}

// span is a piece of one of a line's fixed parts. One of no length leaves the template's string in place.
type span struct {
	start        uint16
	part, length uint8
}

type cacheState uint8

const (
	unseen cacheState = iota
	seen
	confirmed
	uncacheable
)

func namesOf(o *model.Observation) [4]*string {
	return [...]*string{&o.Object.Namespace, &o.Object.Name, &o.Target.Namespace, &o.Target.Name}
}

func spanOf(name string, parts *layout.Varying) span {
	for i, part := range parts.Fixed {
		if start := strings.Index(part, name); start >= 0 && len(name) <= 255 {
			return span{start: uint16(start), part: uint8(i), length: uint8(len(name))}
		}
	}
	return span{}
}

// fill makes o the observation of an entry.
func (l *cachedLine) fill(o *model.Observation, entry *layout.Entry, parts *layout.Varying) {
	*o = *l.template
	o.Source = entry.Source
	o.Line = entry.Line
	o.Raw = entry.Text
	o.Envelope = entry.Time
	o.Stamp = parts.Stamp
	if parts.ReconcileID != "" {
		o.ReconcileID = parts.ReconcileID
	}
	for i, name := range namesOf(o) {
		if s := l.names[i]; s.length > 0 {
			*name = parts.Fixed[s.part][s.start:][:s.length]
		}
	}
}

// foretells reports whether fill would give read, which is the full reading of the entry.
func (l *cachedLine) foretells(read *model.Observation, entry *layout.Entry, parts *layout.Varying) bool {
	if l.template == nil {
		return false
	}
	var foretold model.Observation
	l.fill(&foretold, entry, parts)
	return reflect.DeepEqual(&foretold, read)
}

// readCached is readFirst through the cache. It also sets the observation's hashes.
func (r *Reader) readCached(o *model.Observation, entries []layout.Entry) (taken int, isRecord bool) {
	entry, parts := &entries[0], &r.parts
	if len(entry.Text) > maxCachedLineBytes || !parts.Cut(entry.Text) {
		taken, isRecord = r.readFirst(o, entries)
		o.Hash, o.Reconcile = hash(entry.Text), text.Hash32(o.ReconcileID)
		return taken, isRecord
	}
	fixed := mix(mix(hash(parts.Fixed[0]), hash(parts.Fixed[1])), hash(parts.Fixed[2]))
	key, mayUseCache := mix(fixed, r.record.profilesHash), r.cache != nil && layout.IsSingleLine(entries)
	var line cachedLine
	if mayUseCache {
		line = r.cache.lines[key]
	}
	if line.state == confirmed {
		line.fill(o, entry, parts)
		taken, isRecord = 1, true
	} else if taken, isRecord = r.readFirst(o, entries); mayUseCache && isRecord && o.Panic == nil && line.state != uncacheable {
		r.cache.put(key, r.learn(line, o, entry, parts))
	}
	o.Reconcile = text.Hash32(o.ReconcileID)
	id := o.Reconcile
	if parts.ReconcileID != o.ReconcileID {
		id = text.Hash32(parts.ReconcileID)
	}
	o.Hash = mix(mix(fixed, uint64(parts.Stamp.Nanos)), uint64(id))
	return taken, isRecord
}

// learn returns what is known of a line after another full reading of it. The
// first only marks it as seen, since the lines of many logs are all different.
func (r *Reader) learn(line cachedLine, read *model.Observation, entry *layout.Entry, parts *layout.Varying) cachedLine {
	if line.state == unseen {
		return cachedLine{state: seen}
	}
	hasOwnTemplate := line.template != nil
	if !hasOwnTemplate {
		line.template = r.cache.templates[read.Signature]
		for i, name := range namesOf(read) {
			line.names[i] = spanOf(*name, parts)
		}
	}
	switch {
	case line.foretells(read, entry, parts):
		if read.Stamp != line.template.Stamp && (parts.ReconcileID == "" || read.ReconcileID != line.template.ReconcileID) {
			line.state = confirmed
		}
	case hasOwnTemplate || r.cache.templateBytes >= maxTemplateBytes:
		return cachedLine{state: uncacheable}
	default:
		line.template = r.readTemplate(entry.Text)
		r.cache.templates[read.Signature] = line.template
		r.cache.templateBytes += len(entry.Text) + templateBytes
	}
	return line
}

// readTemplate reads a copy of a line, so that the result shares no memory with the input.
func (r *Reader) readTemplate(text string) *model.Observation {
	o := &model.Observation{}
	r.record.line.Forget()
	r.readFirst(o, []layout.Entry{{Text: strings.Clone(text)}})
	// Whoever appends to a slice of an observation must get a new one.
	o.Names = slices.Clip(slices.Clone(o.Names))
	o.Values = slices.Clip(o.Values)
	o.MoreWrites = slices.Clip(o.MoreWrites)
	o.Matches = slices.Clip(o.Matches)
	return o
}

func newLineCache() *lineCache {
	return &lineCache{lines: map[uint64]cachedLine{}, templates: map[uint64]*model.Observation{}}
}

func (c *lineCache) put(key uint64, line cachedLine) {
	if len(c.lines) >= maxCachedLines {
		clear(c.lines)
		clear(c.templates)
		c.templateBytes = 0
	}
	c.lines[key] = line
}
