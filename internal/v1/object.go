package v1

import (
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Object is all that is remembered about one object of one operator. The one
// with no name holds what the log ties to none, the operator's restarts among it.
type Object struct {
	model.Object
	ClusterScoped bool
	// Owned is set once a line has named it as the object being reconciled.
	Owned bool
	// Dirty is set while it has lines that were not judged yet.
	Dirty bool
	// Seen is the engine's count of lines at its latest line, and Last that line's time.
	Seen, Last int64
	// Totals since it was first seen.
	Lines, Passes, Conflicts, Errors int64

	Tracks   []*Track
	Episodes []*Episode
	Trace    *Trace
	Tallies  []Tally

	// current is what today's detectors remember when they are called by their deprecated names.
	current *detect.Object
}

// Current returns what today's detectors remember about an object.
func Current(o *Object) *detect.Object {
	if o.current == nil {
		o.current = &detect.Object{}
	}
	o.current.Object, o.current.ClusterScoped, o.current.Owner, o.current.Lines = o.Object, o.ClusterScoped, o.Owned, o.Lines
	return o.current
}

// Episode is one rule's state for one object.
type Episode struct {
	Rule string
	// Alert is nil unless an episode is open; Run is then its extent.
	Alert *model.Alert
	Run   Run
	// Changed is when, in the engine's own time, the extent last changed.
	Changed int64
	// Earlier sums the counts of episodes before the open one, which a late
	// chunk may yet join to it, and Split is when that sum last changed.
	Earlier, Split int64
	// Ignored is when the latest episode that a rule ignores will expire.
	Ignored int64
	// Closed is the end of the latest episode that was resolved.
	Closed int64
}

// Episode returns the state of a rule, or nil.
func (o *Object) Episode(rule string) *Episode {
	for _, e := range o.Episodes {
		if e.Rule == rule {
			return e
		}
	}
	return nil
}

// Firing counts the open episodes.
func (o *Object) Firing() (count int) {
	for _, e := range o.Episodes {
		if e.Alert != nil {
			count++
		}
	}
	return count
}

// Track returns the track of that kind, key and controller, or nil.
func (o *Object) Track(kind Kind, key uint64, controller string) *Track {
	for _, t := range o.Tracks {
		if t.Kind == kind && t.Key == key && t.Controller == controller {
			return t
		}
	}
	return nil
}

// Weighs reports whether a track counts the passes that another's failures are weighed against.
func (t *Track) Weighs(failures *Track) bool {
	return t.Kind < PassByMessage && (t.Controller == failures.Controller || failures.Controller == "")
}

// Lose notes that a track has forgotten what happened up to a time. If that was
// passes, their failures go too, unless they are part of an episode: alone they
// would look as if every pass had failed.
func (o *Object) Lose(passes *Track, until int64) {
	for _, t := range o.Tracks {
		if (t.Kind == Errors || t.Kind == Conflicts) && !t.Proven && passes.Weighs(t) {
			t.Forget(until)
		}
	}
}

// MakeRoom reports whether, at that time, there can be one more track of a kind.
// An object keeps at most limit: beyond that, one that has fallen behind gives way.
func (o *Object) MakeRoom(kind Kind, at int64, limit int) bool {
	count, idlest := 0, -1
	for i, t := range o.Tracks {
		if t.Kind != kind {
			continue
		}
		if count++; !t.Proven && (idlest < 0 || t.worth() < o.Tracks[idlest].worth()) {
			idlest = i
		}
	}
	if count < limit {
		return true
	}
	if idlest < 0 || o.Tracks[idlest].worth() > at {
		return false
	}
	o.Tracks = slices.Delete(o.Tracks, idlest, idlest+1)
	return true
}

// worth is the time until which a track deserves its place: the more often it has recurred, the longer.
func (t *Track) worth() int64 {
	const perOccurrence, longest = 15_000, 30 * 60_000
	return t.Latest() + min(t.Total*perOccurrence, longest)
}

// Tally is the highest running count seen of one Kubernetes Event.
type Tally struct {
	ID        uint64
	Count, At int64
}

// Recount returns how many occurrences an Event adds, and since when they happened.
func (o *Object) Recount(tally EventTally, at int64) (added, since int64) {
	const mostTallies = 32
	i := slices.IndexFunc(o.Tallies, func(t Tally) bool { return t.ID == tally.ID })
	if i < 0 {
		o.Tallies = append(slices.Delete(o.Tallies, 0, max(0, len(o.Tallies)+1-mostTallies)), Tally{tally.ID, tally.Count, at})
		if since = tally.Since / 1e6; since == 0 || since > at {
			since = at
		}
		return tally.Count, since
	}
	seen := o.Tallies[i]
	o.Tallies = append(slices.Delete(o.Tallies, i, i+1), Tally{tally.ID, max(seen.Count, tally.Count), max(seen.At, at)})
	switch added = tally.Count - seen.Count; {
	case added > 0:
		return added, min(at, seen.At+(at-seen.At)/added)
	case at > seen.At: // a reporter that keeps no count, or has lost it
		return 1, at
	}
	return 0, at
}
