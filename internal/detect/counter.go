package detect

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// Key tells a detector's counters for one object apart. The zero Key serves a detector that needs only one.
type Key struct {
	// Hash stands for a text, such as an error. See Hash.
	Hash uint64
	// Label names one of the things that the detector counts.
	Label      string
	Controller string
}

// Counter counts one thing that recurs for an object.
type Counter struct {
	Key
	Detector string
	history.Series
	// Total counts every occurrence since the counter was made.
	Total int64
	// Forgotten is the time up to which occurrences may have been dropped.
	Forgotten int64
	// Example is the text of a recent occurrence, if the detector keeps one.
	Example *Example
	// State is the detector's own, made by Spec.NewState.
	State snapshot.Value
	// OncePerSecond is for a line that one reconcile may log many times. Unless
	// it fills half a slot, each second that has it counts as one occurrence.
	OncePerSecond bool
	// InEpisode is set while the counter is part of an episode that has fired.
	InEpisode bool

	reconciles history.Reconciles
	lastSeen   int64
	// active is set by each occurrence, and late by one that is far out of order. Sweep clears both.
	active, late bool
	// inherited is set while Hash is from an older release or other rules, which may hash the same text differently.
	inherited bool
}

// Example is one occurrence, masked and cut: its text, such as an error, its raw line, and the place of its log statement.
type Example struct {
	Text, Line, Caller string
	At                 int64
}

// Count adds n occurrences at a time, or takes them back if n is negative.
func (c *Counter) Count(at, n int64) {
	c.Touch(at)
	c.Add(at, n)
	c.Total = max(c.Total+n, 0)
}

// Touch notes that the counter is in use at a time, where a detector changes only its State.
func (c *Counter) Touch(at int64) {
	const farOutOfOrder = 60_000
	c.active = true
	c.late = c.late || at < c.lastSeen-farOutOfOrder
	c.lastSeen = max(c.lastSeen, at)
}

// Late reports whether occurrences have recently come far out of order, as those of a shuffled backlog do.
func (c *Counter) Late() bool { return c.late }

// Weight returns how many occurrences a bucket counts as. See OncePerSecond.
func (c *Counter) Weight(b history.Bucket) int64 {
	if seconds := bits.OnesCount16(b.Seconds); c.OncePerSecond && seconds < 5 {
		return int64(seconds)
	}
	return int64(b.Count)
}

// Points returns, in order, what the counter holds after a time. It leaves out a
// bucket that, with the slot on either side, has fewer than floor occurrences.
func (c *Counter) Points(after, floor int64) []history.Stretch {
	points := make([]history.Stretch, 0, len(c.Buckets)+1)
	folded := c.Folded
	for i, b := range c.Buckets {
		if folded.Count > 0 && folded.Start <= b.First() {
			points, folded = append(points, folded), history.Stretch{}
		}
		if b.Last() > after && c.Around(i) >= floor {
			points = append(points, history.Stretch{Start: b.First(), Last: b.Last(), Count: c.Weight(b)})
		}
	}
	if folded.Count > 0 {
		points = append(points, folded)
	}
	return points
}

// Trim keeps the newest buckets. Older ones are folded into one sum where they lie
// within episode, and otherwise dropped.
func (c *Counter) Trim(keep int, episode history.Stretch) {
	old := c.Buckets[:max(len(c.Buckets)-keep, 0)]
	for _, b := range old {
		switch {
		case !episode.Overlaps(history.Stretch{Start: b.First(), Last: b.Last()}):
			c.Forgotten = max(c.Forgotten, b.Last())
		case c.Folded.Count == 0:
			c.Folded = history.Stretch{Start: b.First(), Last: b.Last(), Count: c.Weight(b)}
		default:
			c.Folded = history.Stretch{Start: min(c.Folded.Start, b.First()), Last: max(c.Folded.Last, b.Last()), Count: c.Folded.Count + c.Weight(b)}
		}
	}
	c.Buckets = slices.Delete(c.Buckets, 0, len(old))
	if cap(c.Buckets) > 2*keep {
		c.Buckets = slices.Clone(c.Buckets)
	}
}

// Finish drops what happened up to the end of an episode that is over.
func (c *Counter) Finish(end int64) {
	c.Forget(end)
	c.Forgotten = max(c.Forgotten, end)
}

// Sweep is called every few minutes, and reports whether anything was counted since the last time.
func (c *Counter) Sweep() (active bool) {
	if !c.late {
		c.reconciles.ForgetEdges()
	}
	active, c.active, c.late = c.active, false, false
	return active
}

// Inherit marks the counter as made by an older release or under other rules. If its text now has
// another hash, the first occurrence that finds no counter takes this one over.
func (c *Counter) Inherit() { c.inherited = c.Hash != 0 }

// LastSeen is the latest time at which the counter was in use.
func (c *Counter) LastSeen() int64 { return c.lastSeen }

// keepUntil is the time until which a counter is not evicted for a new one. The more it has counted, the later that is.
func (c *Counter) keepUntil() int64 {
	const perOccurrence, maxStay = 15_000, 30 * 60_000
	return c.lastSeen + min(c.Total*perOccurrence, maxStay)
}

// storedCounter is a counter, with the specs that say what state each detector keeps.
type storedCounter struct {
	*Counter
	specs map[string]*Spec
}

func (c storedCounter) Fields(f *snapshot.Fields) {
	snapshot.String(f, "detector", &c.Detector)
	snapshot.String(f, "label", &c.Label)
	snapshot.Int(f, "hash", &c.Hash)
	snapshot.String(f, "controller", &c.Controller)
	history.StoreSeries(f, &c.Series)
	snapshot.Int(f, "total", &c.Total)
	snapshot.Int(f, "forgotten", &c.Forgotten)
	snapshot.Pointer(f, "example", &c.Example)
	snapshot.Bool(f, "once_per_second", &c.OncePerSecond)
	snapshot.Bool(f, "in_episode", &c.InEpisode)
	history.StoreReconciles(f, &c.reconciles)
	snapshot.Int(f, "last_seen", &c.lastSeen)
	snapshot.Bool(f, "active", &c.active)
	snapshot.Bool(f, "late", &c.late)
	snapshot.Bool(f, "inherited", &c.inherited)
	if f.Reading() {
		spec := c.specs[c.Detector]
		if spec == nil {
			f.Fail(fmt.Errorf("there is no detector %q: it was %w", c.Detector, model.ErrNewerFormat))
			return
		}
		c.Detector = spec.Name
		if spec.NewState != nil {
			c.State = spec.NewState()
		}
	}
	if c.State != nil {
		snapshot.Struct(f, "state", c.State)
	}
}

// Fields implements snapshot.Value.
func (e *Example) Fields(f *snapshot.Fields) {
	snapshot.Text(f, "text", &e.Text)
	snapshot.Line(f, "line", &e.Line)
	snapshot.String(f, "caller", &e.Caller)
	snapshot.Int(f, "at", &e.At)
}
