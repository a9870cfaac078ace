package history

import (
	"slices"

	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// Run is a chain of occurrences that met a condition.
type Run struct {
	Stretch
	// Fired is when it met Condition.
	Fired     int64
	Condition ruleset.Condition
	// Expires is when it is over, if nothing more happens.
	Expires int64
}

// Window is the shortest stretch that meets a condition, with the longest gap in it.
type Window struct {
	Stretch
	Gap Stretch
}

// Shape says what makes a run. Its functions may be nil.
type Shape struct {
	Rule *ruleset.Rule
	// After hides what happened up to that time.
	After int64
	// Proven is a stretch known to have met a condition: a run that overlaps it needs no new proof.
	Proven Run
	// Floor leaves out a bucket that, with the slot on either side, has fewer occurrences.
	Floor int64
	// Accept can refuse a window that meets a condition.
	Accept func(Window) bool
	// Quiet can shorten the rule's quiet time for a run that has fired, down to ShortestQuiet.
	Quiet func(Stretch) int64
}

// ShortestQuiet is the least to which a Shape can shorten a rule's quiet time.
const ShortestQuiet = 3 * 60_000

// Runs returns, in order, the chains of occurrences that meet one of the rule's conditions.
func (t *Track) Runs(shape *Shape) (runs []Run) {
	if shape.Proven.Fired == 0 && !slices.ContainsFunc(shape.Rule.When, func(c ruleset.Condition) bool { return t.Total >= c.Count }) {
		return nil
	}
	points := t.points(shape)
	for len(points) > 0 {
		run, taken := shape.firstRun(points)
		if run.Fired != 0 {
			run.dropPrelude(points[:taken])
			runs = append(runs, run)
		}
		points = points[taken:]
	}
	return runs
}

func (t *Track) points(shape *Shape) (points []Stretch) {
	folded := t.Folded
	for i, b := range t.Buckets {
		if folded.Count > 0 && folded.Start <= b.First() {
			points, folded = append(points, folded), Stretch{}
		}
		if b.Last() > shape.After && t.Around(i) >= shape.Floor {
			points = append(slices.Grow(points, len(t.Buckets)-i), Stretch{b.First(), b.Last(), t.Weight(b)})
		}
	}
	if folded.Count > 0 {
		points = append(points, folded)
	}
	return points
}

// firstRun chains points from the first for as long as no gap ends the chain.
func (shape *Shape) firstRun(points []Stretch) (run Run, taken int) {
	windows := make([]slider, len(shape.Rule.When))
	run.Start = points[0].Start
	for i, p := range points {
		if gap := p.Start - run.Last; i > 0 && gap > min(ShortestQuiet, shape.Rule.Quiet.Milliseconds()) && gap > shape.quiet(&run) {
			break
		}
		run.Last, run.Count, taken = max(run.Last, p.Last), run.Count+p.Count, i+1
		for c := 0; c < len(windows) && run.Fired == 0; c++ {
			condition := shape.Rule.When[c]
			if w, met := windows[c].slide(points[:i+1], condition); met && (shape.Accept == nil || shape.Accept(w)) {
				run.Fired, run.Condition = p.Last, condition
			}
		}
		if proven := &shape.Proven; run.Fired == 0 && proven.Fired != 0 && proven.Overlaps(p) && p.Last >= proven.Fired {
			run.Fired, run.Condition = proven.Fired, proven.Condition
		}
	}
	run.Expires = run.Last + shape.quiet(&run)
	return run, taken
}

// dropPrelude leaves out the few occurrences that a long pause parts from the
// rest, such as a healthy creation's: they would make the trouble look older than it is.
func (r *Run) dropPrelude(points []Stretch) {
	const shortestPause, periods, oneIn = 30_000, 20, 10
	total, before := r.Count, int64(0)
	for i, p := range points[:len(points)-1] {
		next := points[i+1]
		if before += p.Count; oneIn*before > total || next.Start > r.Fired {
			return
		}
		if rest := (Stretch{next.Start, r.Last, total - before}); next.Start-p.Last > max(shortestPause, periods*rest.Period()) {
			r.Stretch = rest
		}
	}
}

func (shape *Shape) quiet(run *Run) int64 {
	quiet := shape.Rule.Quiet.Milliseconds()
	if shape.Quiet != nil && run.Fired != 0 {
		return min(quiet, max(shape.Quiet(run.Stretch), ShortestQuiet))
	}
	return quiet
}

// slider follows the shortest window that ends at the newest point and could meet a condition.
type slider struct {
	first int
	sum   int64
}

func (s *slider) slide(points []Stretch, c ruleset.Condition) (Window, bool) {
	end := len(points) - 1
	newest := points[end]
	if c.Pause > 0 && end > 0 && newest.Start-points[end-1].Last > c.Pause.Milliseconds() {
		*s = slider{first: end}
	}
	s.sum += newest.Count
	for s.first < end && s.sum-points[s.first].Count >= c.Count && newest.Last-points[s.first+1].Start >= c.For.Milliseconds() {
		s.sum -= points[s.first].Count
		s.first++
	}
	w := Window{Stretch: Stretch{points[s.first].Start, newest.Last, s.sum}}
	// A window is made of whole buckets, so it may be up to a slot longer than the occurrences in it need.
	if span := w.Span(); w.Count < c.Count || span < c.For.Milliseconds() || span > c.Within.Milliseconds()+SlotMillis {
		return w, false
	}
	for i := s.first; i < end; i++ {
		if gap := (Stretch{Start: points[i].Last, Last: points[i+1].Start}); gap.Span() > w.Gap.Span() {
			w.Gap = gap
		}
	}
	return w, true
}
