package detectors

import (
	"cmp"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// containerCounts splits a counter's total by container. A DaemonSet's pods, or operators in
// clusters that have no name, may each poll an object of the same name, and their sum is no loop.
type containerCounts struct {
	shares []containerShare
	// first is the memory of shares while there is one container, which saves a cache miss for each reconcile.
	first [1]containerShare
}

func newContainerCounts() *containerCounts {
	b := &containerCounts{}
	b.shares = b.first[:0]
	return b
}

// containerShare is what one container has counted. The id 0 stands for all those beyond the limit.
type containerShare struct {
	id uint32
	history.Stretch
}

func containerCountsOf(c *detect.Counter) *containerCounts { return c.State.(*containerCounts) }

func (b *containerCounts) Fields(f *snapshot.Fields) {
	snapshot.Table(f, "containers", &b.shares, 4,
		func(s containerShare) snapshot.Row { return snapshot.Row{int64(s.id), s.Start, s.Last, s.Count} },
		func(r snapshot.Row) containerShare {
			return containerShare{uint32(r[0]), history.Stretch{Start: r[1], Last: r[2], Count: r[3]}}
		})
}

// add counts an observation for its container.
func (b *containerCounts) add(in *detect.Input) {
	const maxContainers, maxIdle = 64, hour
	id := in.Container
	i := b.index(id)
	if i < 0 {
		b.shares = slices.DeleteFunc(b.shares, func(s containerShare) bool { return in.At-s.Last > maxIdle })
		if len(b.shares) >= maxContainers {
			id, i = 0, b.index(0)
		}
	}
	if i < 0 {
		i = len(b.shares)
		b.shares = append(b.shares, containerShare{id, history.Stretch{Start: in.At}})
	}
	s := &b.shares[i]
	s.Start = min(s.Start, in.At)
	s.Last = max(s.Last, in.At)
	s.Count += in.Count
}

func (b *containerCounts) index(id uint32) int {
	return slices.IndexFunc(b.shares, func(s containerShare) bool { return s.id == id })
}

// countOfBusiest estimates how much of a window's count comes from the busiest container. It
// subtracts what the other containers add, at their average rates, while the busiest runs. Those that
// ran only before or after it are not subtracted, since a loop goes on in a restarted container.
func (b *containerCounts) countOfBusiest(window history.Stretch) int64 {
	if len(b.shares) < 2 {
		return window.Count
	}
	expected := func(s containerShare, during history.Stretch) float64 {
		return float64(s.Count) * float64(max(overlap(s.Stretch, during), 0)) / float64(max(s.Span(), 1))
	}
	busiest := slices.MaxFunc(b.shares, func(x, y containerShare) int {
		return cmp.Or(
			cmp.Compare(min(x.id, 1), min(y.id, 1)), // id 0 sums many containers, so it is never the busiest
			cmp.Compare(expected(x, window), expected(y, window)),
			cmp.Compare(x.id, y.id),
		)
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
func (b *containerCounts) shared() bool {
	const rollout = 5 * minute
	for i, s := range b.shares {
		if slices.ContainsFunc(b.shares[:i], func(t containerShare) bool { return overlap(s.Stretch, t.Stretch) > rollout }) {
			return true
		}
	}
	return false
}
