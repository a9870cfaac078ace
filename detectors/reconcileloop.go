package detectors

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// reconcileLoop finds an object that is reconciled far faster than a poll, and does not settle.
type reconcileLoop struct{}

func (reconcileLoop) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.ReconcileLoop, Title: "reconcile loop", Unit: "passes",
		// Every other symptom brings a loop with it, so a loop says the least about the cause.
		Priority: 10,
		Severity: model.Warning, Quiet: 2 * time.Minute,
		When: []ruleset.Condition{
			{Count: 300, Within: time.Minute, For: 45 * time.Second, Pause: 15 * time.Second},
			{Count: 180, Within: 2 * time.Minute, For: 90 * time.Second, Pause: 20 * time.Second},
			{Count: 90, Within: 3 * time.Minute, For: 150 * time.Second, Pause: 30 * time.Second},
			{Count: 75, Within: 5 * time.Minute, For: 270 * time.Second, Pause: 30 * time.Second},
		},
		NewState: func() snapshot.Value { return newContainerCounts() },
	}
}

// The labels of its counters. The first five count reconciles, from the most exact way to the least.
const (
	byID      = "id"      // distinct reconcile ids
	byStart   = "start"   // lines that begin a reconcile
	byEnd     = "end"     // lines that end one
	byMessage = "message" // repeats of any one message
	byEvent   = "event"   // repeats of one Event
	// requeues counts the lines that announce a RequeueAfter. The key's hash is that pause, in whole seconds.
	requeues = "requeue"
)

const (
	// minPoll is the shortest RequeueAfter that is taken for intended polling.
	minPoll = 2 * time.Second
	// maxLoopPeriod is the longest period, in milliseconds, that is a loop by the default rule. Anything slower may be a poll.
	maxLoopPeriod = 4 * second
	// maxNamelessPeriod is the longest period of a loop whose lines name no object,
	// in milliseconds. Slower lines could be the polls of many objects.
	maxNamelessPeriod = 1200
)

func (reconcileLoop) Observe(in *detect.Input) {
	if in.Background {
		return
	}
	if in.RequeueAfter >= minPoll && in.Failure == "" && !in.IsEvent {
		countRequeue(in)
	}
	key, ok := reconcileKey(in)
	if !ok {
		return
	}
	c := in.Counter(key)
	if c == nil {
		return
	}
	if key.Label != byID {
		c.OncePerSecond = key.Label == byMessage || (key.Label == byEvent && in.Witness == model.WitnessLog)
		c.Count(in.At, in.Count)
	} else if !in.AddOncePerReconcile(c) {
		return
	}
	containerCountsOf(c).add(in)
	if in.ObjectFrom == model.NoObject && c.Total == 1 {
		keepNames(in, c)
	}
	if key.Label != byEvent && (key.Label != byMessage || !logsEveryReconcile(in.Subject)) {
		in.Subject.Reconciles = max(in.Subject.Reconciles, c.Total)
	}
	if staysBusy(c, in.At) {
		in.Subject.KeepTracing(in.At)
	}
}

func countRequeue(in *detect.Input) {
	// A long pause is rounded down to a power of two, so that jitter does not give each line a counter of its own.
	seconds := uint64(in.RequeueAfter / time.Second)
	if seconds > 10 {
		seconds = 1 << int(math.Log2(float64(seconds)))
	}
	if c := in.Counter(detect.Key{Label: requeues, Hash: seconds}); c != nil {
		c.Count(in.At, in.Count)
	}
}

// reconcileKey returns the key of the counter in which a line counts as a reconcile. It reports false if there is none.
func reconcileKey(in *detect.Input) (key detect.Key, ok bool) {
	key = detect.Key{Label: byMessage, Hash: in.Signature, Controller: in.Controller}
	switch {
	case in.ObjectFrom == model.FromContext:
		return key, false
	case in.IsEvent:
		// The Events of creates and deletes are either about a different child each time, or are create-delete's to judge.
		key.Label, key.Hash = byEvent, key.Hash+detect.Hash(in.Target.Name)
		namesOneObject := !in.Combined && in.ObjectFrom != model.NoObject
		return key, in.Failure == "" && namesOneObject && !isCreateOrDelete(string(in.Action))
	case in.ObjectFrom == model.NoObject:
		return key, in.Failure == "" && (in.AboutReconcile || in.Action == model.ActionUpdate || in.Action == model.ActionStatus)
	case in.Reconcile != 0:
		key.Label, key.Hash = byID, 0
	case in.Mark == model.MarkStart:
		key.Label = byStart
	case in.Mark == model.MarkEnd:
		key.Label = byEnd
	default:
		return key, in.Failure == "" && !logsStartOrEnd(in.Subject)
	}
	return key, true
}

// logsStartOrEnd reports whether the object's reconciles log their start or their end.
func logsStartOrEnd(o *detect.Object) bool {
	for c := range o.CountersOf(ruleset.ReconcileLoop) {
		if c.Label == byStart || c.Label == byEnd {
			return true
		}
	}
	return false
}

// logsEveryReconcile reports whether the log shows each of an object's reconciles: by a line at its start or
// end, or by its id. Ids do not count if only failures carry them, as with controller-runtime's own error line.
func logsEveryReconcile(o *detect.Object) bool {
	for c := range o.CountersOf(ruleset.ReconcileLoop) {
		if c.Label == byID && c.Total > o.Errors+o.Conflicts {
			return true
		}
	}
	return logsStartOrEnd(o)
}

// countsReconciles reports whether a counter is one by which an object's reconciles are judged.
func countsReconciles(c *detect.Case, counter *detect.Counter) bool {
	switch counter.Label {
	case requeues:
		return false
	case byMessage, byEvent:
		if counter.InEpisode {
			return true
		}
		// Repeats are only a fallback. Lines that name nothing count only in a log that never names its objects.
		attributable := c.Object.Name != "" || c.NamesNoObjects || namesIn(counter) != nil
		return attributable && !logsEveryReconcile(c.Object)
	}
	return true
}

func (reconcileLoop) Find(c *detect.Case) []detect.Finding {
	// Each stretch of time is counted in the most exact way that shows a loop in it.
	var parts []detect.Part
	for _, label := range [...]string{byID, byStart, byEnd, byMessage, byEvent} {
		isEstimate := label == byMessage || label == byEvent
		found := slices.DeleteFunc(loopRuns(c, label), func(p detect.Part) bool {
			return slices.ContainsFunc(parts, func(exacter detect.Part) bool {
				return exacter.Overlaps(p.Stretch) && (isEstimate || exacter.Counter.Controller == p.Counter.Controller)
			})
		})
		parts = append(parts, found...)
	}
	findings := detect.Join(parts)
	for i := range findings {
		f := &findings[i]
		f.Subject = recurringName(f)
		if f.Parts[0].Counter.Label == byEvent {
			f.Unit = "Events"
		}
	}
	return findings
}

// loopRuns finds the loops that the counters with one label show.
func loopRuns(c *detect.Case, label string) (parts []detect.Part) {
	for counter := range c.Counters() {
		if counter.Label != label || !countsReconciles(c, counter) {
			continue
		}
		parts = append(parts, c.Runs(counter, detect.Criteria{Floor: loopRateFloor(c.Rule), Accept: func(w history.Window) bool {
			mayBeManyObjects := c.Object.Name == "" && namesIn(counter) == nil && w.Period() > maxNamelessPeriod
			return !mayBeManyObjects && !isIntendedPoll(c.Object, w) && oneContainerLoops(counter, w)
		}})...)
	}
	if label == byMessage {
		return loggedOncePerReconcile(parts)
	}
	return parts
}

// oneContainerLoops reports whether the busiest container alone reaches the rate of the window's condition.
func oneContainerLoops(counter *detect.Counter, w history.Window) bool {
	count := containerCountsOf(counter).countOfBusiest(w.Stretch)
	return count == w.Count || count*w.Condition.Within.Milliseconds() >= w.Condition.Count*w.Span()
}

// Pace implements detect.Pacer. It is the median rate of the counters that count the object's reconciles most exactly.
func (reconcileLoop) Pace(o *detect.Object, since, now int64) (perMinute float64, shared bool) {
	for _, label := range [...]string{byID, byStart, byEnd, byMessage} {
		var paces []float64
		for c := range o.CountersOf(ruleset.ReconcileLoop) {
			buckets := c.Between(since, now)
			if c.Label != label || len(buckets) < 2 {
				continue
			}
			if label == byID && !logsEveryReconcile(o) && o.Reconciles > c.Total {
				continue // only the failed reconciles have ids
			}
			var count int64
			for _, b := range buckets[1:] {
				count += c.Weight(b)
			}
			paces = append(paces, float64(count)*minute/float64(max(now-buckets[0].Last(), history.SlotMillis)))
			shared = shared || containerCountsOf(c).shared()
		}
		slices.Sort(paces)
		if len(paces) > 0 {
			return paces[len(paces)/2], shared
		}
	}
	return 0, false
}

// loggedOncePerReconcile drops the messages that recur much more often than most, since one reconcile logs them several times.
func loggedOncePerReconcile(parts []detect.Part) []detect.Part {
	if len(parts) < 2 {
		return parts
	}
	byPeriod := slices.SortedFunc(slices.Values(parts), func(a, b detect.Part) int { return cmp.Compare(a.Period(), b.Period()) })
	median := byPeriod[len(parts)/2]
	return slices.DeleteFunc(parts, func(p detect.Part) bool { return p.Overlaps(median.Stretch) && 3*p.Period() < 2*median.Period() })
}

// isIntendedPoll reports whether a third of a window's reconciles announce a RequeueAfter,
// and the reconciles are at least 80% as far apart as the shortest that was announced.
func isIntendedPoll(o *detect.Object, w history.Window) bool {
	var announced int64
	pause := int64(math.MaxInt32)
	for c := range o.CountersOf(ruleset.ReconcileLoop) {
		if c.Label != requeues {
			continue
		}
		if count := c.Sum(w.Start, w.Last); count > 0 {
			announced, pause = announced+count, min(pause, int64(c.Hash)*1000)
		}
	}
	return 3*announced >= w.Count && 10*w.Period() >= 8*pause
}
