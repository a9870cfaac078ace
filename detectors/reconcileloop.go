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
		// Every other symptom brings a loop with it, so this one says least.
		Priority: 10,
		Severity: model.Warning, Quiet: 2 * time.Minute,
		When: []ruleset.Condition{
			{Count: 300, Within: time.Minute, For: 45 * time.Second, Pause: 15 * time.Second},
			{Count: 180, Within: 2 * time.Minute, For: 90 * time.Second, Pause: 20 * time.Second},
			{Count: 90, Within: 3 * time.Minute, For: 150 * time.Second, Pause: 30 * time.Second},
			{Count: 75, Within: 5 * time.Minute, For: 270 * time.Second, Pause: 30 * time.Second},
		},
		NewState: func() snapshot.Value { return &byContainer{} },
	}
}

// The labels of its counters. The first five count reconciles, from the surest sign to the least sure.
const (
	byID      = "id"
	byStart   = "start"
	byEnd     = "end"
	byMessage = "message"
	byEvent   = "event"
	// requeues counts the reconciles that announce their next. Its hash is the announced pause, in whole seconds.
	requeues = "requeue"
)

const (
	// minPoll is the least announced pause that is taken as deliberate.
	minPoll = 2 * time.Second
	// maxLoopPeriod is the longest period, in milliseconds, that is a loop by the default rule. Anything slower may be a poll.
	maxLoopPeriod = 4000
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
	key, ok := signOfReconcile(in)
	if !ok {
		return
	}
	c := in.Counter(key)
	if c == nil {
		return
	}
	if key.Label != byID {
		c.OncePerSecond = key.Label == byMessage || key.Label == byEvent && in.Witness == model.WitnessLog
		c.Count(in.At, in.Count)
	} else if !in.AddOncePerReconcile(c) {
		return
	}
	containersOf(c).add(in)
	if in.ObjectFrom == model.NoObject && c.Total == 1 {
		keepNames(in, c)
	}
	if key.Label != byEvent && (key.Label != byMessage || !hasSureSign(in.Subject)) {
		in.Subject.Reconciles = max(in.Subject.Reconciles, c.Total)
	}
	if staysBusy(c, in.At) {
		in.Subject.KeepTracing(in.At)
	}
}

func countRequeue(in *detect.Input) {
	// A pause with jitter is rounded down to one of a few, so that it needs few counters.
	seconds := uint64(in.RequeueAfter / time.Second)
	if seconds > 10 {
		seconds = 1 << int(math.Log2(float64(seconds)))
	}
	if c := in.Counter(detect.Key{Label: requeues, Hash: seconds}); c != nil {
		c.Count(in.At, in.Count)
	}
}

// signOfReconcile returns the counter in which a line counts as a reconcile, if it does.
func signOfReconcile(in *detect.Input) (key detect.Key, ok bool) {
	key = detect.Key{Label: byMessage, Hash: in.Signature, Controller: in.Controller}
	switch {
	case in.ObjectFrom == model.FromContext:
		return key, false
	case in.IsEvent:
		// An Event of a create or a delete is of another child each time, or else is churn.
		key.Label, key.Hash = byEvent, key.Hash+detect.Hash(in.Target.Name)
		return key, in.Failure == "" && !in.Combined && in.ObjectFrom != model.NoObject && in.Action != model.ActionCreate && in.Action != model.ActionDelete
	case in.ObjectFrom == model.NoObject:
		return key, in.Failure == "" && (in.AboutReconcile || in.Action == model.ActionUpdate || in.Action == model.ActionStatus)
	case in.Reconcile != 0:
		key.Label, key.Hash = byID, 0
	case in.Mark == model.MarkStart:
		key.Label = byStart
	case in.Mark == model.MarkEnd:
		key.Label = byEnd
	default:
		return key, in.Failure == "" && !isMarked(in.Subject)
	}
	return key, true
}

// staysBusy reports whether three slots in a row, up to a time, outlast the burst of reconciles that follows a creation.
func staysBusy(c *detect.Counter, at int64) bool {
	const busy = 7
	n := len(c.Buckets)
	if c.Late() {
		n = len(c.Between(0, at))
	}
	return n >= 3 && c.Buckets[n-3].Slot+2 == c.Buckets[n-1].Slot && c.Around(n-2) >= busy
}

// isMarked reports whether the object's reconciles log their start or their end.
func isMarked(o *detect.Object) bool {
	for c := range o.CountersOf(ruleset.ReconcileLoop) {
		if c.Label == byStart || c.Label == byEnd {
			return true
		}
	}
	return false
}

// hasSureSign reports whether an object's reconciles are marked, or have ids on more than the lines that report their failure.
func hasSureSign(o *detect.Object) bool {
	for c := range o.CountersOf(ruleset.ReconcileLoop) {
		if c.Label == byID && c.Total > o.Errors+o.Conflicts {
			return true
		}
	}
	return isMarked(o)
}

// countsReconciles reports whether a counter is one by which an object's reconciles are judged.
func countsReconciles(c *detect.Case, counter *detect.Counter) bool {
	switch counter.Label {
	case requeues:
		return false
	case byMessage, byEvent:
		return counter.InEpisode || !hasSureSign(c.Object) && (c.Object.Name != "" || c.NamesNoObjects || namesIn(counter) != nil)
	}
	return true
}

func (reconcileLoop) Find(c *detect.Case) []detect.Finding {
	// Each stretch of time is counted by the surest sign that shows a loop in it.
	var parts []detect.Part
	for _, label := range [...]string{byID, byStart, byEnd, byMessage, byEvent} {
		var found []detect.Part
		for counter := range c.Counters() {
			if counter.Label == label && countsReconciles(c, counter) {
				found = append(found, c.Runs(counter, detect.Criteria{Floor: fasterThanAPoll(c.Rule), Accept: func(w history.Window) bool {
					ofManyObjects := c.Object.Name == "" && namesIn(counter) == nil && w.Period() > maxNamelessPeriod
					return !ofManyObjects && !deliberate(c.Object, w) && byOneContainer(counter, w)
				}})...)
			}
		}
		if label == byMessage {
			found = loggedOncePerReconcile(found)
		}
		found = slices.DeleteFunc(found, func(p detect.Part) bool {
			return slices.ContainsFunc(parts, func(surer detect.Part) bool {
				return surer.Overlaps(p.Stretch) && (label == byMessage || label == byEvent || surer.Counter.Controller == p.Counter.Controller)
			})
		})
		parts = append(parts, found...)
	}
	findings := detect.Join(parts)
	for i := range findings {
		f := &findings[i]
		if f.Subject = recurringName(f); f.Parts[0].Counter.Label == byEvent {
			f.Unit = "Events"
		}
	}
	return findings
}

// byOneContainer reports whether a window keeps its condition's pace without the containers that ran beside the busiest.
func byOneContainer(counter *detect.Counter, w history.Window) bool {
	count := containersOf(counter).countOfBusiest(w.Stretch)
	return count == w.Count || count*w.Condition.Within.Milliseconds() >= w.Condition.Count*w.Span()
}

// Pace implements detect.Pacer, by the surest sign of the object's reconciles.
func (reconcileLoop) Pace(o *detect.Object, since, now int64) (perMinute float64, shared bool) {
	const minute = 60_000
	for _, label := range [...]string{byID, byStart, byEnd, byMessage} {
		var paces []float64
		for c := range o.CountersOf(ruleset.ReconcileLoop) {
			buckets := c.Between(since, now)
			if c.Label != label || len(buckets) < 2 || label == byID && !hasSureSign(o) && o.Reconciles > c.Total {
				continue
			}
			var count int64
			for _, b := range buckets[1:] {
				count += c.Weight(b)
			}
			paces = append(paces, float64(count)*minute/float64(max(now-buckets[0].Last(), history.SlotMillis)))
			shared = shared || containersOf(c).shared()
		}
		if slices.Sort(paces); len(paces) > 0 {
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

// fasterThanAPoll is the least count of three slots in a row that comes near the rule's
// slowest pace. Slower buckets must neither pad a burst into a loop nor keep a loop's alert open.
func fasterThanAPoll(rule *ruleset.Rule) int64 {
	const minutesInThreeSlots, share = 0.5, 0.75
	slowest := math.Inf(1)
	for _, condition := range rule.When {
		slowest = min(slowest, condition.PerMinute())
	}
	return int64(math.Ceil(share * slowest * minutesInThreeSlots))
}

// deliberate reports whether a third of a window's reconciles announce a pause that they keep to.
func deliberate(o *detect.Object, w history.Window) bool {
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
