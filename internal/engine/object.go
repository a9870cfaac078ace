package engine

import (
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// object is all that is remembered about one object of one operator.
type object struct {
	detect.Object
	operator *operator
	// sameName is the next object of another kind with the same namespace and name.
	sameName *object

	// last is the time of its newest line, and stream the key of that line's container.
	last   int64
	stream string
	// seen is the engine's count of observations at its latest line.
	seen int64
	// dirty is set while it has observations that have not been judged, and firing while it has an open alert.
	dirty, firing bool

	episodes []*episode
	events   []eventCount
}

func (o *object) episode(rule string) *episode {
	for _, ep := range o.episodes {
		if ep.rule == rule {
			return ep
		}
	}
	return nil
}

// eventCount is the highest running count seen of one Kubernetes Event.
type eventCount struct {
	id        uint64
	count, at int64
}

// recount returns how many occurrences an Event adds, and since when they happened.
func (o *object) recount(series model.EventSeries, at int64) (added, since int64) {
	const maxEvents, maxAdded = 32, 1 << 31
	i := slices.IndexFunc(o.events, func(e eventCount) bool { return e.id == series.ID })
	if i < 0 {
		o.events = append(slices.Delete(o.events, 0, max(0, len(o.events)+1-maxEvents)), eventCount{series.ID, series.Count, at})
		since = series.Since / 1e6
		if since == 0 || since > at {
			since = at
		}
		return min(series.Count, maxAdded), since
	}
	seen := o.events[i]
	o.events = append(slices.Delete(o.events, i, i+1), eventCount{series.ID, max(seen.count, series.Count), max(seen.at, at)})
	added = series.Count - seen.count
	switch {
	case added > 0:
		return min(added, maxAdded), min(at, seen.at+(at-seen.at)/added)
	case at > seen.at: // a reporter that keeps no count, or has lost it
		return 1, at
	}
	return 0, at
}

// storedObject is an object, with the specs that say what state each detector keeps.
type storedObject struct {
	*object
	specs map[string]*detect.Spec
}

func (o storedObject) Fields(f *snapshot.Fields) {
	o.Store(f, o.specs)
	snapshot.Int(f, "last", &o.last)
	snapshot.String(f, "stream", &o.stream)
	snapshot.Int(f, "seen", &o.seen)
	snapshot.Bool(f, "dirty", &o.dirty)
	snapshot.Pointers(f, "episodes", &o.episodes)
	snapshot.Table(f, "events", &o.events, 3,
		func(e eventCount) snapshot.Row { return snapshot.Row{int64(e.id), e.count, e.at} },
		func(r snapshot.Row) eventCount { return eventCount{uint64(r[0]), r[1], r[2]} })
}
