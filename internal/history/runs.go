package history

import (
	"slices"

	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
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
	Gap       Stretch
	Condition ruleset.Condition
}

// Steady reports whether the window's longest gap is at most two sevenths of its span. A gap between two bursts is longer.
func Steady(w Window) bool { return 7*w.Gap.Span() <= 2*w.Span() }

// MinQuiet is the least to which a Search can shorten a rule's quiet time.
const MinQuiet = 3 * 60_000

// Search says what makes a run. Its functions may be nil.
type Search struct {
	Rule *ruleset.Rule
	// Known are the runs that have fired before. A chain that overlaps one need not meet a
	// condition again, since the buckets that met it may have been folded into one sum.
	Known []Run
	// Accept can refuse a window that meets a condition.
	Accept func(Window) bool
	// Quiet can shorten the quiet time of a run, down to MinQuiet.
	Quiet func(Stretch) int64
}

// Runs returns the chains among points, which are in order of time, that meet
// one of the rule's conditions. The conditions alone decide when a run fires.
// The quiet time then decides how far it reaches before and after that.
func (s *Search) Runs(points []Stretch) (runs []Run) {
	for {
		run, first, last, gap := s.firstFiring(points)
		if run.Fired == 0 {
			return runs
		}
		run.Stretch = sum(points[first : last+1])
		// Extend the run backwards, and then forwards, until a pause is too long.
		for first > 0 && run.Start-points[first-1].Last <= s.ruleQuiet(gap) {
			first--
			run.Start = points[first].Start
			run.Count += points[first].Count
		}
		latestGap := gap
		for _, p := range points[last+1:] {
			pause := p.Start - run.Last
			if pause > s.quiet(run.Stretch, max(gap, latestGap), pause) {
				break
			}
			run.Last = max(run.Last, p.Last)
			run.Count += p.Count
			last++
			// Under back-off, a retry that another trigger brings forward does not shorten the next wait.
			latestGap = max(pause, latestGap*3/4)
		}
		run.Expires = run.Last + s.quiet(run.Stretch, max(gap, latestGap), MinQuiet+1)
		run.dropPrelude(points[first : last+1])
		runs, points = append(runs, run), points[last+1:]
	}
}

// firstFiring finds the earliest window that meets a condition. It returns the
// indexes of the window's first and last points, and the longest gap in it.
func (s *Search) firstFiring(points []Stretch) (run Run, first, last int, gap int64) {
	sliders := make([]slider, len(s.Rule.When))
	for i, p := range points {
		if at := slices.IndexFunc(s.Known, func(known Run) bool { return known.Overlaps(p) }); at >= 0 {
			return s.resume(s.Known[at], points, i)
		}
		for c, condition := range s.Rule.When {
			if w, met := sliders[c].slide(points[:i+1], condition); met && (s.Accept == nil || s.Accept(w)) {
				return Run{Fired: p.Last, Condition: condition}, sliders[c].first, i, w.Gap.Span()
			}
		}
	}
	return Run{}, 0, 0, 0
}

// resume is firstFiring for a known run whose first point is points[first].
// Its window is all its points up to the time when it fired.
func (*Search) resume(known Run, points []Stretch, first int) (run Run, _, last int, gap int64) {
	for last = first; last+1 < len(points) && points[last+1].Start <= known.Fired; last++ {
		gap = max(gap, points[last+1].Start-points[last].Last)
	}
	return Run{Fired: known.Fired, Condition: known.Condition}, first, last, max(gap, points[first].Period())
}

// ruleQuiet returns the rule's quiet time, raised to two and a half times gap, so that a
// slow fault, or one under back-off, does not end between two of its occurrences.
// It is not raised if every condition has a Pause, since that rule asks for an unbroken run.
func (s *Search) ruleQuiet(gap int64) int64 {
	var maxGap int64
	unbroken := true
	for _, c := range s.Rule.When {
		maxGap = max(maxGap, c.Within.Milliseconds())
		unbroken = unbroken && c.Pause > 0
	}
	if unbroken {
		return s.Rule.Quiet.Milliseconds()
	}
	return max(s.Rule.Quiet.Milliseconds(), min(gap*5/2, maxGap))
}

// quiet is how long a run may pause. Search.Quiet can be costly, so it is asked
// only about a pause that is long enough for its answer to matter.
func (s *Search) quiet(run Stretch, gap, pause int64) int64 {
	quiet := s.ruleQuiet(gap)
	if s.Quiet == nil || pause <= MinQuiet {
		return quiet
	}
	return min(quiet, max(s.Quiet(run), MinQuiet))
}

func sum(points []Stretch) Stretch {
	all := Stretch{Start: points[0].Start}
	for _, p := range points {
		all.Last, all.Count = max(all.Last, p.Last), all.Count+p.Count
	}
	return all
}

// dropPrelude leaves out the few occurrences that a long pause separates from the
// rest, such as a healthy creation's. They would make the trouble look older than it is.
func (r *Run) dropPrelude(points []Stretch) {
	// The pause must be over 30 s and 20 periods, and at most one occurrence in maxShare may come before it.
	const minPause, minPeriods, maxShare = 30_000, 20, 10
	total, before := r.Count, int64(0)
	for i, p := range points[:len(points)-1] {
		next := points[i+1]
		before += p.Count
		if maxShare*before > total || next.Start > r.Fired {
			return
		}
		rest := Stretch{Start: next.Start, Last: r.Last, Count: total - before}
		if pause := next.Start - p.Last; pause > max(minPause, minPeriods*rest.Period()) {
			r.Stretch = rest
		}
	}
}

// slider follows the shortest window that ends at the newest point and could meet a condition.
type slider struct {
	first int
	sum   int64
}

// slide moves the window on to the last of the points, and reports whether it now meets the condition.
func (s *slider) slide(points []Stretch, c ruleset.Condition) (Window, bool) {
	end := len(points) - 1
	newest := points[end]
	if c.Pause > 0 && end > 0 && newest.Start-points[end-1].Last > c.Pause.Milliseconds() {
		*s = slider{first: end}
	}
	s.sum += newest.Count
	// Drop the oldest points for as long as the rest has the count and the duration.
	for s.first < end && s.sum-points[s.first].Count >= c.Count && newest.Last-points[s.first+1].Start >= c.For.Milliseconds() {
		s.sum -= points[s.first].Count
		s.first++
	}
	w := Window{Stretch: Stretch{points[s.first].Start, newest.Last, s.sum}, Condition: c}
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

// StoreRun stores a run among the fields of the value that holds it.
func StoreRun(f *snapshot.Fields, r *Run) {
	StoreStretch(f, "extent", &r.Stretch)
	snapshot.Int(f, "fired", &r.Fired)
	snapshot.Int(f, "expires", &r.Expires)
	snapshot.Int(f, "condition_count", &r.Condition.Count)
	snapshot.Int(f, "condition_within", &r.Condition.Within)
	snapshot.Int(f, "condition_for", &r.Condition.For)
	snapshot.Int(f, "condition_pause", &r.Condition.Pause)
}
