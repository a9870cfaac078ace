package detectors

import (
	"math"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// This file holds the units and the criteria that several detectors judge their counts by.

// Durations in milliseconds, which is the unit of all counted times.
const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	// never is a quiet time so long that the rule's own applies.
	never int64 = math.MaxInt32
)

// overlap returns for how long two stretches overlap. It is negative if they are apart.
func overlap(a, b history.Stretch) int64 { return min(a.Last, b.Last) - max(a.Start, b.Start) }

func distance(a, b int64) int64 { return max(a-b, b-a) }

func withinFactorOfTwo(a, b int64) bool { return 2*min(a, b) >= max(a, b) }

// allParts chooses every part of a finding for detect.History.
func allParts(detect.Part) bool { return true }

// neverInherited tells Input.CounterOf that a key is the same in every release
// and under all rules, so that it takes over no other counter.
func neverInherited(*detect.Counter) bool { return false }

// quietForTenPeriods is a quiet time that ends a fast episode sooner than a slow one.
func quietForTenPeriods(run history.Stretch) int64 { return 10 * run.Period() }

// lastingAtLeast returns a copy of a case whose rule asks for at least that duration and count.
func lastingAtLeast(c *detect.Case, duration time.Duration, count int64) *detect.Case {
	stricter, rule := *c, *c.Rule
	rule.When = slices.Clone(rule.When)
	for i := range rule.When {
		condition := &rule.When[i]
		condition.For = min(max(condition.For, duration), condition.Within)
		condition.Count = max(condition.Count, count)
	}
	stricter.Rule = &rule
	return &stricter
}

// loopRateFloor returns a Criteria.Floor: what three slots in a row count at three quarters of the
// rule's slowest rate. Without it, ordinary polls could stretch a burst into a loop, or keep a loop's alert open.
func loopRateFloor(rule *ruleset.Rule) int64 {
	const minutesInThreeSlots, share = 0.5, 0.75
	slowest := math.Inf(1)
	for _, condition := range rule.When {
		slowest = min(slowest, condition.PerMinute())
	}
	return int64(math.Ceil(share * slowest * minutesInThreeSlots))
}

// staysBusy reports whether a counter has been busy for three slots in a row up to
// a time. That is longer than the burst of reconciles that follows a creation.
func staysBusy(c *detect.Counter, at int64) bool {
	const minCount = 7
	n := len(c.Buckets)
	if c.Late() {
		n = len(c.Between(0, at))
	}
	inARow := n >= 3 && c.Buckets[n-3].Slot+2 == c.Buckets[n-1].Slot
	return inARow && c.Around(n-2) >= minCount
}
