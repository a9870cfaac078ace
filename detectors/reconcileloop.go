package detectors

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// reconcileLoop finds an object that is reconciled far faster than a poll, and does not settle.
type reconcileLoop struct{}

const (
	mostPassTracks = 8
	// shortestPoll is the least announced pause that is taken as deliberate.
	shortestPoll = 2 * time.Second
	// namelessPerMinute is the least rate of a loop whose lines name no object:
	// they could be the slow polls of many.
	namelessPerMinute = 50
)

func (reconcileLoop) Counts(_ *ruleset.Rule, t *history.Track) bool {
	return t.Kind.IsPass() || t.Kind == history.Polls
}

func (reconcileLoop) Observe(o *history.Object, s *Sighting) {
	if s.Echo || s.Background {
		return
	}
	if s.Requeue >= shortestPoll && s.Failure == "" {
		if t := s.track(o, history.Polls, 0, "", 1); t != nil {
			if t.Note == nil {
				t.Note = &history.Note{Pause: math.MaxInt64}
			}
			t.Note.Pause = min(t.Note.Pause, s.Requeue.Milliseconds())
			t.Count(s.At, 1)
		}
	}
	kind, key, ok := passSign(o, s)
	if !ok {
		return
	}
	t := s.track(o, kind, key, s.Controller, mostPassTracks)
	if t == nil || kind == history.PassByID && !t.IDs.New(s.Pass, s.Batch) {
		return
	}
	t.Count(s.At, 1)
	if kind != history.PassByMessage || !hasSureSign(o) {
		o.Passes = max(o.Passes, t.Total)
	}
	// Three busy slots in a row outlast the burst of passes that follows a creation.
	const brisk = 7
	n := len(t.Buckets)
	if t.Late {
		n = len(t.Between(0, s.At))
	}
	if n >= 3 && t.Buckets[n-3].Slot+2 == t.Buckets[n-1].Slot && t.Around(n-2) >= brisk {
		o.Stir(s.At)
	}
}

// passSign says which track a line counts a pass in, if any.
func passSign(o *history.Object, s *Sighting) (kind history.Kind, key uint64, ok bool) {
	switch {
	case s.Claim == model.ClaimContext:
		return 0, 0, false
	case s.Claim == model.ClaimNone:
		operative := s.Operative || s.Action == model.ActionUpdate
		return history.PassByMessage, s.Signature, s.Anonymous && operative && s.Failure == ""
	case s.Pass != 0:
		return history.PassByID, 0, true
	case s.Mark == model.MarkStart:
		return history.PassByStart, s.Signature, true
	case s.Mark == model.MarkEnd:
		return history.PassByEnd, s.Signature, true
	}
	return history.PassByMessage, s.Signature, s.Failure == "" && !hasSureSign(o)
}

// hasSureSign reports whether an object's passes are marked, or have ids on more than the lines that report their failure.
func hasSureSign(o *history.Object) bool {
	return slices.ContainsFunc(o.Tracks, func(t *history.Track) bool {
		return t.Kind == history.PassByStart || t.Kind == history.PassByEnd || t.Kind == history.PassByID && t.Total > o.Errors+o.Conflicts
	})
}

func (reconcileLoop) Find(c *Case) []Finding {
	var signs [history.PassByMessage + 1][]Part
	for _, t := range c.Object.Tracks {
		if t.Kind.IsPass() && (t.Kind != history.PassByMessage || t.Proven || !hasSureSign(c.Object)) {
			signs[t.Kind] = append(signs[t.Kind], c.runs(t, history.Shape{
				Floor:  briskly(c.Rule),
				Accept: func(w history.Window) bool { return !deliberate(c.Object, w) },
			})...)
		}
	}
	// Each stretch of time is counted by the surest sign that shows a loop in it.
	var parts []Part
	for _, sign := range signs {
		surer := parts
		for _, p := range typical(sign) {
			if !slices.ContainsFunc(surer, func(other Part) bool {
				return other.Overlaps(p.Stretch) && (other.Track.Controller == p.Track.Controller || p.Track.Kind == history.PassByMessage)
			}) {
				parts = append(parts, p)
			}
		}
	}
	return join(parts)
}

// typical drops the messages that recur much more often than most: they are logged several times in a pass.
func typical(parts []Part) []Part {
	if len(parts) < 2 || parts[0].Track.Kind != history.PassByMessage {
		return parts
	}
	byPeriod := slices.SortedFunc(slices.Values(parts), func(a, b Part) int { return cmp.Compare(a.Period(), b.Period()) })
	median := byPeriod[len(parts)/2]
	return slices.DeleteFunc(parts, func(p Part) bool { return p.Overlaps(median.Stretch) && 3*p.Period() < 2*median.Period() })
}

// briskly is the least count of three slots in a row that is faster than a healthy
// poll. Slower buckets must neither pad a burst into a loop nor keep a loop's alert open.
func briskly(rule *ruleset.Rule) int64 {
	const threeSlots, leeway = 0.5, 0.75 // minutes, and a share
	slowest := math.Inf(1)
	for _, condition := range rule.When {
		slowest = min(slowest, condition.PerMinute())
	}
	return int64(math.Ceil(leeway * slowest * threeSlots))
}

// deliberate reports whether a window's passes can be explained without a loop.
func deliberate(o *history.Object, w history.Window) bool {
	if o.Name == "" && w.Period() > time.Minute.Milliseconds()/namelessPerMinute {
		return true
	}
	return slices.ContainsFunc(o.Tracks, func(t *history.Track) bool {
		return t.Kind == history.Polls && 3*t.Sum(w.Start, w.Last) >= w.Count && 10*w.Period() >= 8*t.Note.Pause
	})
}

func (reconcileLoop) Explain(c *Case, f *Finding, a *model.Alert) {
	cycle := describe(c, f, a, c.Rule.Unit())
	a.Targets = written(cycle, a.Object)
	a.Summary = fmt.Sprintf("%s was reconciled %s in %s, once every %s.", subject(a), text.Count(f.Count, "times"), span(f), period(f.Stretch))
	changed := slices.IndexFunc(cycle, func(s history.Step) bool {
		return s.Action != "" && s.Action != model.ActionEnsure && slices.Contains(a.Targets, s.Target)
	})
	switch {
	case a.Object.Name == "":
		a.Summary = fmt.Sprintf("The same pass ran %s in %s, once every %s. The log does not name its object.", text.Count(f.Count, "times"), span(f), period(f.Stretch))
		a.NextStep = "If this operator serves only a few objects, one of them is in a loop: find it with `kubectl get KIND --all-namespaces --watch`. " +
			"If it serves hundreds, these may be their polls."
	case 2*failuresIn(c.Object, f.Start, f.Last) >= f.Count:
		a.NextStep = "Most of these passes fail and are tried again at once, so start with the error. " + watchWriters(a.Object, a.Object)
	case changed >= 0:
		step := cycle[changed]
		a.NextStep = fmt.Sprintf("The log shows %s being %sd again and again, and each write can start the next pass. %s", step.Target, step.Action, watchWriters(step.Target, a.Object))
	default:
		a.NextStep = fmt.Sprintf("The log does not show what starts each pass. Run `%s --watch`: a field that changes every time, such as a "+
			"timestamp in its status, is the trigger. If nothing changes, watch the objects that it owns.", kubectlGet(a.Object, a.Object))
	}
}
