package v1

import (
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Kind is what a track counts.
type Kind uint8

// The kinds of track. The first four count passes, from the surest sign to the least sure.
const (
	PassByID Kind = iota
	PassByStart
	PassByEnd
	PassByMessage
	// Polls counts the passes that announce their next.
	Polls
	Conflicts
	Errors
	Creates
	Deletes
	Changes
	Restarts
	Matches
)

// IsPass reports whether the kind counts passes.
func (k Kind) IsPass() bool { return k <= PassByMessage }

// Track counts one thing that recurs for an object.
type Track struct {
	Kind Kind
	// Fresh is set by each occurrence, and cleared by the sweep for idle tracks.
	Fresh bool
	// Late is set by an occurrence far out of order, and cleared by the sweep too.
	Late       bool
	Key        uint64
	Controller string
	// ObjectKind is the object's kind by this track's lines: objects of two kinds can share a name.
	ObjectKind string
	Series
	// Total counts every occurrence since the track began.
	Total int64
	IDs   PassIDs
	// Proven is set while the track is part of an open episode.
	Proven bool
	Note   *Note
}

// Count adds n occurrences at a time.
func (t *Track) Count(at, n int64) {
	t.Late = t.Late || at < t.Latest()-calm
	t.Add(at, n)
	t.Total, t.Fresh = t.Total+n, true
}

func (t *Track) counter() *detect.Counter {
	return &detect.Counter{Series: t.Series, OncePerSecond: t.Kind == PassByMessage}
}

// Weight is what a bucket counts for.
func (t *Track) Weight(b Bucket) int64 { return t.counter().Weight(b) }

// Trim keeps the newest buckets. Older ones are folded where they lie within
// episode, and otherwise dropped. It returns the last time dropped, or 0.
func (t *Track) Trim(keep int, episode Stretch) (dropped int64) {
	c := t.counter()
	c.Trim(keep, episode)
	t.Series = c.Series
	return c.Forgotten
}

// Note holds what a track knows besides counts. Each kind of track uses a few of its fields.
type Note struct {
	// Text is an error, a field's name, a pod's name or a rule's name. Line is a raw line. Both are from the time At.
	Text, Line string
	At         int64
	// Group is equal for errors that are alike.
	Group uint64
	// Pause is the announced time between passes.
	Pause int64

	Target model.Object
	// Done is set where the action is reported as carried out.
	Done bool

	Samples []Sample
	// Controller is the first that set the field.
	Controller string
	// Pass is the pass of the sample that came last, and Held a hash of its value.
	Pass uint32
	Held uint64
	// Walks counts the changes within one pass, and Hasty those that may have been.
	Walks, Hasty int64
	// Unchained is set while no reported change has started from a value that another led to.
	Unchained bool

	Signs []Sign
	// Containers are hashes of the latest container ids.
	Containers []uint64
}

// Sample is a value that a field held from one time to another.
type Sample struct {
	From, To int64
	Text     string
}

// Sign is a sign of a process's life.
type Sign struct {
	At   int64
	Life Life
	// Key is equal for the same message.
	Key uint64
	// Cause is what a death or trouble said, and About the object that it named.
	Cause, About string
}

// PassIDs remembers enough pass ids to count each pass once.
type PassIDs struct {
	// Recent has the newest first. Passes of one object seldom overlap, so a few do.
	Recent [4]uint32
	// Edges are the first and last passes of earlier batches, whose other
	// lines may come in any later batch.
	Edges []uint32
	// The batch that was seen last, its first pass, and how many it had.
	Batch, First, Passes uint32
}

// New reports whether a pass is new, and remembers it.
func (p *PassIDs) New(id, batch uint32) bool {
	const mostEdges, busy = 256, 3
	if batch != p.Batch {
		if p.Passes >= busy {
			p.Edges = append(slices.Delete(p.Edges, 0, max(0, len(p.Edges)+2-mostEdges)), p.First, p.Recent[0])
		}
		p.Batch, p.First, p.Passes = batch, id, 0
	}
	if slices.Contains(p.Recent[:], id) {
		return false
	}
	copy(p.Recent[1:], p.Recent[:])
	p.Recent[0] = id
	p.Passes++
	return !slices.Contains(p.Edges, id)
}
