package detectors

import (
	"cmp"
	"fmt"
	"math/bits"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// reconcileStorm finds many objects of one controller that are each written on every
// reconcile, faster than a poll. They share one work queue, which keeps each of them slower
// than a loop. So they are counted together, on a stand-in object that has only their kind.
type reconcileStorm struct{}

func (reconcileStorm) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.ReconcileStorm, Title: "reconcile storm", Unit: "writes", Priority: 45,
		Severity: model.Warning, Quiet: 2 * time.Minute,
		When: []ruleset.Condition{{Count: 450, Within: 3 * time.Minute, For: 170 * time.Second, Pause: 10 * time.Second}},
		// A late write must still find the two slots before its own.
		MinBuckets: history.Horizon/history.SlotMillis + 4,
	}
}

// The labels of its counters.
const (
	// ownWrites counts an object's lines that write. The other counters belong to the stand-in for its kind.
	ownWrites = "own"
	// stormWrites counts the reconciles that write, of all objects while they come at a
	// storm's pace, and stormObjects counts each such object once in each slot.
	stormWrites, stormObjects = "writes", "objects"
)

// minStormObjects is the fewest objects that make a storm. Fewer are reported as a loop each.
const minStormObjects = 10

func (reconcileStorm) Observe(in *detect.Input) {
	if in.ObjectFrom != model.FromOwner || in.IsEvent || in.Count < 0 {
		return
	}
	if in.RequeueAfter >= minPoll && in.RequeueAfter.Milliseconds() < history.SlotMillis {
		if announced := kindCounter(in, requeues); announced != nil {
			announced.Count(in.At, in.Count)
		}
	}
	if in.Action != model.ActionUpdate && in.Action != model.ActionStatus {
		return
	}
	own := in.Counter(detect.Key{Label: ownWrites, Controller: in.Controller})
	if own == nil {
		return
	}
	// A write changes how its own slot and the two beside it count, in whatever order the writes come.
	slot := in.At - in.At%history.SlotMillis
	before := stormShares(own, slot)
	own.Count(in.At, in.Count)
	after := stormShares(own, slot)
	if before == after {
		return
	}
	writes, objects := kindCounter(in, stormWrites), kindCounter(in, stormObjects)
	if writes == nil || objects == nil {
		return
	}
	for i := range after {
		at := slot + int64(i-1)*history.SlotMillis
		if change := after[i] - before[i]; change != 0 {
			writes.Count(at, change)
		}
		if change := min(after[i], 1) - min(before[i], 1); change != 0 {
			objects.Count(at, change)
		}
	}
	in.KeepExample(writes, in.Template)
}

// kindCounter returns a counter of the object that stands for all of the subject's kind, or nil.
func kindCounter(in *detect.Input, label string) *detect.Counter {
	kind := in.Lookup(model.Object{Group: in.Subject.Group, Kind: cmp.Or(in.Subject.Kind, "Object")})
	if kind == nil {
		return nil
	}
	return in.CounterOf(kind, detect.Key{Label: label, Controller: in.Controller}, nil)
}

// stormShares returns the reconciles that an object adds to a storm in a slot and in the one on either
// side. It adds those of a slot if the three around it are unbroken, faster than a poll and slower than a loop.
func stormShares(own *detect.Counter, slot int64) (shares [3]int64) {
	const minSum, maxSum = 4, 7
	var counts [5]int64
	first := slot - 2*history.SlotMillis
	for _, b := range own.Between(first, first+5*history.SlotMillis-1) {
		// One reconcile may write several times, so each run of seconds with a write counts as one.
		counts[(b.First()-first)/history.SlotMillis] = int64(bits.OnesCount16(b.Seconds &^ (b.Seconds << 1)))
	}
	for i := range shares {
		if sum := counts[i] + counts[i+1] + counts[i+2]; min(counts[i], counts[i+1], counts[i+2]) > 0 && sum >= minSum && sum <= maxSum {
			shares[i] = counts[i+1]
		}
	}
	return shares
}

// announcesRequeues reports whether a third of a window's reconciles announce a RequeueAfter, as those of a poll do.
func announcesRequeues(c *detect.Case, w history.Window) bool {
	var announced int64
	for counter := range c.Counters() {
		if counter.Label == requeues {
			announced += counter.Sum(w.Start, w.Last)
		}
	}
	return 3*announced >= w.Count
}

// objectsIn is the mean number of objects in a storm during a stretch.
func objectsIn(c *detect.Case, writes *detect.Counter, during history.Stretch) int64 {
	for objects := range c.Counters() {
		if objects.Label == stormObjects && objects.Controller == writes.Controller {
			if slots := objects.Between(during.Start, during.Last); len(slots) > 0 {
				return objects.Sum(slots[0].First(), during.Last) / int64(len(slots))
			}
		}
	}
	return 0
}

func (reconcileStorm) Find(c *detect.Case) []detect.Finding {
	var parts []detect.Part
	for counter := range c.Counters() {
		if counter.Label != stormWrites {
			continue
		}
		parts = append(parts, c.Runs(counter, detect.Criteria{Accept: func(w history.Window) bool {
			objects := objectsIn(c, counter, w.Stretch)
			slots := w.Span()/history.SlotMillis + 1
			// An object that is polled every ten seconds has about one write in a slot. A storm needs 1.4.
			fasterThanPolls := 10*w.Count >= 14*objects*slots
			return objects >= minStormObjects && fasterThanPolls && !announcesRequeues(c, w)
		}})...)
	}
	return detect.Join(parts)
}

func (reconcileStorm) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	writes := f.Parts[0].Counter
	objects := max(objectsIn(c, writes, f.Stretch), 1)
	// The example is the message of a write, so it is shown as the cycle and not as an error.
	detect.ShowExample(writes, a)
	if a.Evidence.Error != "" {
		a.Evidence.Cycle, a.Evidence.Error = []string{a.Evidence.Error}, ""
	}
	a.Summary = fmt.Sprintf("About %s are each rewritten every %s: %s%s.", text.Count(objects, a.Object.Kind+" objects"),
		detect.Duration(f.Span()*objects/f.Count), text.Count(f.Count, "writes"), detect.Over(f.Stretch))
	a.NextStep = kubectl.Sentences("Each write probably starts that object's next pass, and only the busy queue holds them back, so new work waits behind them.",
		watchWriters(kubectl.Object(model.Object{}, false)))
}
