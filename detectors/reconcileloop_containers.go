package detectors

import (
	"cmp"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// byContainer says which containers have added to a counter. Pods of one name may each poll
// an object of one name, as on every node or in clusters that have no name, and that is not one loop.
type byContainer struct {
	shares []containerShare
}

// containerShare is what one container has counted. The id 0 stands for all those beyond the limit.
type containerShare struct {
	id uint32
	history.Stretch
}

func containersOf(c *detect.Counter) *byContainer { return c.State.(*byContainer) }

func (b *byContainer) Fields(f *snapshot.Fields) {
	snapshot.Table(f, "containers", &b.shares, 4,
		func(s containerShare) snapshot.Row { return snapshot.Row{int64(s.id), s.Start, s.Last, s.Count} },
		func(r snapshot.Row) containerShare {
			return containerShare{uint32(r[0]), history.Stretch{Start: r[1], Last: r[2], Count: r[3]}}
		})
}

// add counts an observation for its container.
func (b *byContainer) add(in *detect.Input) {
	const maxContainers, longGone = 64, 60 * 60_000
	id := in.Container
	i := b.index(id)
	if i < 0 {
		b.shares = slices.DeleteFunc(b.shares, func(s containerShare) bool { return in.At-s.Last > longGone })
		if len(b.shares) >= maxContainers {
			id, i = 0, b.index(0)
		}
	}
	if i < 0 {
		i, b.shares = len(b.shares), append(b.shares, containerShare{id, history.Stretch{Start: in.At}})
	}
	s := &b.shares[i]
	s.Start, s.Last, s.Count = min(s.Start, in.At), max(s.Last, in.At), s.Count+in.Count
}

func (b *byContainer) index(id uint32) int {
	return slices.IndexFunc(b.shares, func(s containerShare) bool { return s.id == id })
}

// countOfBusiest estimates how much of a window's count is the busiest container's, and its
// successors'. It takes away what the others that ran beside it would add at their usual pace.
func (b *byContainer) countOfBusiest(window history.Stretch) int64 {
	if len(b.shares) < 2 {
		return window.Count
	}
	expected := func(s containerShare, during history.Stretch) float64 {
		overlap := min(s.Last, during.Last) - max(s.Start, during.Start)
		return float64(s.Count) * float64(max(overlap, 0)) / float64(max(s.Span(), 1))
	}
	busiest := slices.MaxFunc(b.shares, func(x, y containerShare) int {
		return cmp.Or(cmp.Compare(min(x.id, 1), min(y.id, 1)), cmp.Compare(expected(x, window), expected(y, window)), cmp.Compare(x.id, y.id))
	})
	together := history.Stretch{Start: max(window.Start, busiest.Start), Last: min(window.Last, busiest.Last)}
	var others float64
	for _, s := range b.shares {
		if s.id != busiest.id {
			others += expected(s, together)
		}
	}
	return window.Count - int64(others)
}

// shared reports whether two containers have been counted side by side for longer than a rollout takes.
func (b *byContainer) shared() bool {
	const rollout = 5 * 60_000
	for i, s := range b.shares {
		if slices.ContainsFunc(b.shares[:i], func(t containerShare) bool { return min(s.Last, t.Last)-max(s.Start, t.Start) > rollout }) {
			return true
		}
	}
	return false
}
