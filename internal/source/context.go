package source

import (
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxHeadLines is how many lines at the start of a chunk are kept, if none of them names its owner for certain.
	maxHeadLines = 32
	// maxSeams bounds the lines kept for one container, maxSeamBytes their text, and maxSeamLine the text of one.
	maxSeams, maxSeamBytes, maxSeamLine = 1024, 256 << 10, 4 << 10
)

// lineContext ties a line that names no owner to the owner of the lines around it.
//
// Within a chunk the order is certain. Between chunks it is not, so the lines at
// the seams are kept for history.Horizon. When a chunk comes late, the lines that
// follow it are read again, and those whose object changes are corrected.
type lineContext struct {
	// latest is the owner after the line that was delivered last.
	latest owner
	// seams are in order of time.
	seams []*seam
}

// seam is a line at the start or the end of a chunk.
type seam struct {
	at, envelope int64
	// raw is empty for a line that is not to be read again. Only its after is then of use.
	raw string
	// before and after are the owner on either side of the line.
	before, after *owner
	// failed is set for a line that reports a failure, and blamed is the owner that a later line gave that failure to.
	failed bool
	blamed model.Object
}

// attributeInOrder ties lines to their owners, where they directly follow the lines before.
func (c *lineContext) attributeInOrder(lines []model.Observation) {
	for i := range lines {
		c.follow(lines, i)
	}
	c.latest = *cloneOwner(c.latest, func(s string, _ int) string { return strings.Clone(s) })
}

func (c *lineContext) follow(lines []model.Observation, i int) {
	c.latest.follow(&lines[i])
	if isOwnersFailure(&lines[i]) {
		for earlier := max(0, i-blameLines); earlier < i; earlier++ {
			blame(&lines[earlier], &lines[i])
		}
	}
}

// attribute ties a chunk's lines to their owners, and returns the corrections to the lines of other chunks.
func (c *lineContext) attribute(lines []model.Observation, live, continues bool, tools Tools) []Correction {
	if lines[0].Witness != model.WitnessLog {
		return nil
	}
	if !continues {
		c.resumeAt(&lines[0])
	}
	head := 0
	if live {
		head = headLength(lines)
	}
	var added []*seam
	for i := range lines {
		line, keep := &lines[i], c.isSeam(lines, i, head, live)
		// The owner is also recorded, without the text, after a live chunk's last line and after the
		// line before a seam. The latter shows that the seam does not directly follow the previous one.
		marks := live
		if i < len(lines)-1 {
			marks = i >= head && c.isSeam(lines, i+1, head, live)
		}
		if !keep && !marks {
			c.follow(lines, i)
			continue
		}
		s := &seam{at: line.Time, envelope: line.Envelope, failed: line.Failure != ""}
		if keep && isSafeToKeep(line.Raw, tools) {
			s.raw = strings.Clone(line.Raw)
			s.before = cloneOwner(c.latest, tools.Clean)
		}
		c.follow(lines, i)
		s.after = cloneOwner(c.latest, tools.Clean)
		added = append(added, s)
	}
	c.latest = *cloneOwner(c.latest, tools.Clean)
	if len(added) == 0 {
		return nil
	}
	r := rereader{tools: tools, source: lines[0].Source}
	r.noteBlames(added, lines)
	first, last := c.insert(added)
	r.passOn(c.seams[last+1:], c.seams[last].after)
	r.blameAcross(c.seams[max(0, first-blameLines):min(last+1+blameLines, len(c.seams))], added)
	c.prune()
	return r.corrections
}

// headLength counts the lines at the start of a chunk whose owner may be in the chunk before.
func headLength(lines []model.Observation) (n int) {
	for n < min(len(lines), maxHeadLines) && (lines[n].Background || !standsAlone(&lines[n])) {
		n++
	}
	return n
}

// isSeam reports whether the meaning of a chunk's line can depend on another chunk, or that of another chunk's on it.
func (c *lineContext) isSeam(lines []model.Observation, i, head int, live bool) bool {
	switch line := &lines[i]; {
	case i < head:
		return true
	case line.Failure == "" || line.Background:
		return false
	case i >= len(lines)-blameLines && !standsAlone(line):
		return true
	default:
		return i < blameLines && (live || len(c.seams) > 0)
	}
}

// resumeAt finds the owner before a chunk's first line: that of the chunk before it in time.
func (c *lineContext) resumeAt(first *model.Observation) {
	at := c.placeFor(first.Time, first.Envelope)
	if at > 0 && (c.latest.at > first.Time || c.seams[at-1].after.at >= c.latest.at) {
		c.latest = *c.seams[at-1].after
	} else if c.latest.at > first.Time {
		c.latest = owner{}
	}
}

func (c *lineContext) placeFor(at, envelope int64) int {
	return sort.Search(len(c.seams), func(i int) bool {
		return c.seams[i].at > at || c.seams[i].at == at && c.seams[i].envelope > envelope
	})
}

// insert adds a chunk's seams, and returns the indexes of its first and its last.
func (c *lineContext) insert(added []*seam) (first, last int) {
	for _, s := range added {
		c.seams = slices.Insert(c.seams, c.placeFor(s.at, s.envelope), s)
	}
	first = c.placeFor(added[0].at-1, 1<<62)
	last = c.placeFor(added[len(added)-1].at, added[len(added)-1].envelope) - 1
	return min(first, last), last
}

func (c *lineContext) prune() {
	const horizon = history.Horizon*int64(time.Millisecond) + ownerReach
	newest, size, from := c.seams[len(c.seams)-1].at, 0, len(c.seams)
	for from > 0 && len(c.seams)-from < maxSeams && size < maxSeamBytes && newest-c.seams[from-1].at <= horizon {
		from--
		size += len(c.seams[from].raw)
	}
	c.seams = slices.Delete(c.seams, 0, from)
}

// isSafeToKeep reports whether a line is short and holds no secret, so that it can be stored as it is.
func isSafeToKeep(raw string, tools Tools) bool {
	return len(raw) <= maxSeamLine && tools.Clean(raw, 2*maxSeamLine) == text.Printable(raw)
}

func cloneOwner(o owner, clean func(string, int) string) *owner {
	for _, part := range [...]*string{&o.object.Group, &o.object.Kind, &o.object.Resource, &o.object.Namespace, &o.object.Name, &o.controller} {
		if *part != "" {
			*part = clean(*part, detect.MaxName)
		}
	}
	return &o
}

// rereader reads kept lines again, and gathers the corrections.
type rereader struct {
	tools       Tools
	source      *model.Source
	corrections []Correction
}

// read returns a kept line as it now stands, and the owner after it.
func (r *rereader) read(s *seam) (model.Observation, owner) {
	after := *s.before
	lines := r.tools.Reader.Read(nil, []layout.Entry{{Source: r.source, Time: s.envelope, Text: s.raw}})
	if len(lines) == 0 {
		return model.Observation{Source: r.source, Background: true}, after
	}
	line := lines[0]
	line.Time = s.at
	after.follow(&line)
	if s.blamed.Name != "" {
		line.Object = s.blamed
		line.ObjectFrom = model.FromContext
		line.ClusterScoped = false
	}
	return line, after
}

func (r *rereader) correct(was, is model.Observation) {
	if was.Object != is.Object || was.ObjectFrom != is.ObjectFrom || was.Controller != is.Controller {
		r.corrections = append(r.corrections, Correction{was, is})
	}
}

// noteBlames records on a chunk's seams what its own later lines have blamed on an owner.
func (r *rereader) noteBlames(added []*seam, lines []model.Observation) {
	for _, s := range added {
		if !s.failed || s.raw == "" {
			continue
		}
		i := slices.IndexFunc(lines, func(line model.Observation) bool { return line.Time == s.at && line.Raw == s.raw })
		if lines[i].ObjectFrom != model.FromContext {
			continue
		}
		if alone, _ := r.read(s); alone.Object != lines[i].Object {
			s.blamed = cloneOwner(owner{object: lines[i].Object}, r.tools.Clean).object
		}
	}
}

// passOn gives the lines that follow a late chunk the owner that it ended with, for as long as that changes anything.
func (r *rereader) passOn(following []*seam, before *owner) {
	for _, s := range following {
		if s.raw == "" || *s.before == *before {
			return
		}
		was, _ := r.read(s)
		s.before = before
		is, after := r.read(s)
		r.correct(was, is)
		s.after = cloneOwner(after, r.tools.Clean)
		before = s.after
	}
}

// blameAcross gives an owner's failure the open failures just before it, where the two came in different chunks.
func (r *rereader) blameAcross(seams, added []*seam) {
	for i, later := range seams {
		for _, earlier := range seams[max(0, i-blameLines):i] {
			bothKept := earlier.raw != "" && later.raw != ""
			if !bothKept || !earlier.failed || !later.failed || later.at-earlier.at > closeReach {
				continue
			}
			if slices.Contains(added, earlier) == slices.Contains(added, later) {
				continue // neither or both are new, so they have been compared already
			}
			was, _ := r.read(earlier)
			failed, _ := r.read(later)
			if is := was; isOwnersFailure(&failed) && blame(&is, &failed) {
				earlier.blamed = cloneOwner(owner{object: is.Object}, r.tools.Clean).object
				r.correct(was, is)
			}
		}
	}
}

func (c *lineContext) Fields(f *snapshot.Fields) {
	snapshot.Struct(f, "latest", &c.latest)
	snapshot.Pointers(f, "seams", &c.seams)
}

func (s *seam) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "at", &s.at)
	snapshot.Int(f, "envelope", &s.envelope)
	snapshot.Text(f, "raw", &s.raw)
	snapshot.Pointer(f, "before", &s.before)
	snapshot.Pointer(f, "after", &s.after)
	snapshot.Bool(f, "failed", &s.failed)
	snapshot.Object(f, "blamed", &s.blamed)
}
