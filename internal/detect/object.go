package detect

import (
	"iter"
	"slices"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// Object is what the detectors remember about one object of one operator. The
// one with no name holds what the log ties to no object, such as restarts.
type Object struct {
	model.Object
	ClusterScoped bool
	// Owner is set once a line has named it as the object being reconciled.
	Owner bool
	// Totals since it was first seen.
	Lines, Reconciles, Conflicts, Errors int64

	Counters []*Counter
	// Trace is nil unless the object has looked troubled.
	Trace *history.Trace
	// Writes is nil unless the audit log has shown the object being written.
	Writes *Writes
}

// CountersOf yields a detector's counters. One detector may read another's.
func (o *Object) CountersOf(detector string) iter.Seq[*Counter] {
	return func(yield func(*Counter) bool) {
		for _, c := range o.Counters {
			if c.Detector == detector && !yield(c) {
				return
			}
		}
	}
}

// KeepTracing has the object's lines recorded for a while from a time on, so that an alert can show
// its cycle. That is too costly for every object, so a detector calls it for one that looks troubled.
func (o *Object) KeepTracing(at int64) {
	if o.Trace == nil {
		o.Trace = &history.Trace{}
	}
	o.Trace.Troubled(at)
}

func (o *Object) counter(detector string, key Key) *Counter {
	for _, c := range o.Counters {
		if c.Key == key && c.Detector == detector {
			c.inherited = false
			return c
		}
	}
	return nil
}

// takeOver gives a key to an inherited counter that differs from it only in its hash, if there is one that fits.
func (o *Object) takeOver(detector string, key Key, fits func(*Counter) bool) *Counter {
	for _, c := range o.Counters {
		if c.inherited && c.Detector == detector && c.Label == key.Label && c.Controller == key.Controller && (fits == nil || fits(c)) {
			c.Hash, c.inherited = key.Hash, false
			return c
		}
	}
	return nil
}

// makeRoom reports whether, at that time, there can be one more counter of a
// detector and label. At the limit, one that has fallen behind gives way.
func (o *Object) makeRoom(detector, label string, at int64, limit int) bool {
	count, idlest := 0, -1
	for i, c := range o.Counters {
		if c.Detector != detector || c.Label != label {
			continue
		}
		count++
		if !c.InEpisode && (idlest < 0 || c.keepUntil() < o.Counters[idlest].keepUntil()) {
			idlest = i
		}
	}
	if count < limit {
		return true
	}
	if idlest < 0 || o.Counters[idlest].keepUntil() > at {
		return false
	}
	o.Counters = slices.Delete(o.Counters, idlest, idlest+1)
	return true
}

// Store stores the object among the fields of the value that holds it. specs are the detectors', by name.
func (o *Object) Store(f *snapshot.Fields, specs map[string]*Spec) {
	snapshot.Object(f, "object", &o.Object)
	snapshot.Bool(f, "cluster_scoped", &o.ClusterScoped)
	snapshot.Bool(f, "owner", &o.Owner)
	snapshot.Int(f, "lines", &o.Lines)
	snapshot.Int(f, "reconciles", &o.Reconciles)
	snapshot.Int(f, "conflicts", &o.Conflicts)
	snapshot.Int(f, "errors", &o.Errors)
	snapshot.Pointer(f, "trace", &o.Trace)
	snapshot.Pointer(f, "writes", &o.Writes)
	snapshot.Each(f, "counters", &o.Counters, func(c **Counter) snapshot.Value {
		if *c == nil {
			*c = &Counter{}
		}
		return storedCounter{*c, specs}
	})
}
