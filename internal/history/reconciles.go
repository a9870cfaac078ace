package history

import (
	"slices"
	"sort"

	"github.com/loopwatch/loopwatch/internal/snapshot"
)

const (
	// maxReconciles bounds the reconciles within the Horizon whose ids are remembered.
	maxReconciles = 4096
	// maxEdges bounds the older ones that are remembered because a batch may have cut them in two.
	maxEdges = 256
	// searchWidth is how many reconciles before and after a line are searched for
	// its id. Those of one object follow each other, and seldom overlap.
	searchWidth = 4
)

// Reconciles counts each reconcile once in a Series, at the time of its earliest
// line, in whatever order its lines come.
type Reconciles struct {
	// recent is in order of time. It is pruned when its length reaches pruneAt.
	recent  []reconcile
	pruneAt uint32
	// batch is the one that the latest line came in. first and last are the ids of
	// its first and last reconcile so far, and inBatch counts them all.
	batch, first, last, inBatch uint32
}

type reconcile struct {
	at int64
	id uint32
	// edge is set for the first and last reconcile of a batch that held several.
	edge bool
}

// Add notes a line of the reconcile with that id, and reports whether that reconcile is new.
func (r *Reconciles) Add(series *Series, at int64, id, batch uint32) bool {
	i, found := r.find(at, id)
	r.noteBatch(id, batch)
	if found {
		// An earlier line of a known reconcile moves it to that time.
		if was := r.recent[i]; at < was.at {
			r.remove(series, i)
			i, _ = r.find(at, id)
			r.recent = slices.Insert(r.recent, i, reconcile{at, id, was.edge})
			series.Add(at, 1)
		}
		return false
	}
	if len(r.recent) >= int(r.pruneAt) {
		r.prune(at)
		i, _ = r.find(at, id)
	}
	r.recent = slices.Insert(r.recent, i, reconcile{at: at, id: id})
	series.Add(at, 1)
	return true
}

// Remove takes back the reconcile that a line at that time began, and reports whether there was one.
func (r *Reconciles) Remove(series *Series, at int64, id uint32) bool {
	i, found := r.find(at, id)
	if !found || r.recent[i].at != at {
		return false
	}
	r.remove(series, i)
	return true
}

// ForgetEdges lets the reconciles at the ends of old batches be pruned. It is called once no more of a backlog is expected.
func (r *Reconciles) ForgetEdges() {
	for i := range r.recent {
		r.recent[i].edge = false
	}
}

// find returns the index of a reconcile, or else the place for it.
func (r *Reconciles) find(at int64, id uint32) (int, bool) {
	place := len(r.recent)
	if place > 0 && r.recent[place-1].at > at {
		place = sort.Search(place, func(i int) bool { return r.recent[i].at > at })
	}
	for i := place; i < min(place+searchWidth, len(r.recent)); i++ {
		if r.recent[i].id == id {
			return i, true
		}
	}
	// Where timestamps are coarse, many reconciles have the same one, so all of them count as one step back.
	for i, others := place-1, 0; i >= 0 && others < searchWidth; i-- {
		if r.recent[i].id == id {
			return i, true
		}
		if r.recent[i].at != r.recent[max(i-1, 0)].at {
			others++
		}
	}
	return place, false
}

// remove takes a reconcile out of its bucket, whose extent is then worked out again from the others in it.
func (r *Reconciles) remove(series *Series, i int) {
	at := r.recent[i].at
	r.recent = slices.Delete(r.recent, i, i+1)
	start := at - at%SlotMillis
	from := sort.Search(len(r.recent), func(i int) bool { return r.recent[i].at >= start })
	to := sort.Search(len(r.recent), func(i int) bool { return r.recent[i].at >= start+SlotMillis })
	if others := r.recent[from:to]; series.Sum(start, start+SlotMillis-1) == int64(len(others))+1 {
		series.Add(at, -int64(len(others))-1)
		for _, other := range others {
			series.Add(other.at, 1)
		}
	} else {
		series.Add(at, -1)
	}
}

// noteBatch marks the ends of the previous batch when a new one begins. An object
// that is only polled has one or two reconciles in each batch, and is not worth the memory.
func (r *Reconciles) noteBatch(id, batch uint32) {
	const busy = 3
	if batch != r.batch {
		if r.inBatch >= busy {
			r.markEdges()
		}
		r.batch, r.first, r.last, r.inBatch = batch, id, id, 1
	} else if id != r.last {
		r.last, r.inBatch = id, r.inBatch+1
	}
}

func (r *Reconciles) markEdges() {
	for i, left := len(r.recent)-1, 2; i >= 0 && left > 0; i-- {
		if c := &r.recent[i]; c.id == r.first || c.id == r.last {
			c.edge, left = true, left-1
		}
	}
}

// prune forgets the reconciles that are further than the Horizon from both the time at and the
// newest one. It leaves room for a quarter more, so that it is seldom needed.
func (r *Reconciles) prune(at int64) {
	size, edges := len(r.recent), 0
	// The reconciles that stay are gathered at the end of the slice, from index kept on.
	kept := size
	for i := size - 1; i >= 0; i-- {
		c := r.recent[i]
		near := max(c.at-at, at-c.at) <= Horizon || r.recent[size-1].at-c.at <= Horizon
		switch {
		case near && size-kept < maxReconciles+edges:
		case c.id == r.first, c.id == r.last, i == size-1: // the current batch may yet need these
		case c.edge && edges < maxEdges:
			edges++
		default:
			continue
		}
		kept--
		r.recent[kept] = c
	}
	left := r.recent[kept:]
	r.pruneAt = uint32(len(left)*5/4 + 2)
	if cap(r.recent) != int(r.pruneAt) {
		r.recent = make([]reconcile, 0, r.pruneAt)
	}
	r.recent = append(r.recent[:0], left...)
}

// StoreReconciles stores them among the fields of the value that holds them.
func StoreReconciles(f *snapshot.Fields, r *Reconciles) {
	snapshot.Table(f, "reconciles", &r.recent, 3, func(c reconcile) snapshot.Row {
		row := snapshot.Row{c.at, int64(c.id)}
		if c.edge {
			row[2] = 1
		}
		return row
	}, func(row snapshot.Row) reconcile { return reconcile{row[0], uint32(row[1]), row[2] != 0} })
	snapshot.Int(f, "room", &r.pruneAt)
	snapshot.Int(f, "batch", &r.batch)
	snapshot.Int(f, "batch_first", &r.first)
	snapshot.Int(f, "batch_last", &r.last)
	snapshot.Int(f, "batch_size", &r.inBatch)
}
