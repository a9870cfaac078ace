package web

import (
	"cmp"
	"fmt"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

// blindSpot is one way in which an operator's faults can go unseen.
type blindSpot struct {
	// Key is its value in the state filter, and Label goes on a chip.
	Key, Label string
	// Phrase follows a number of operators.
	Phrase string
	// explain returns "" for an operator that it does not apply to.
	explain func(o *operator, now time.Time) string
}

// blindSpots has the gravest first. An operator is given the first that applies.
func blindSpots() []blindSpot {
	return []blindSpot{
		{"unseen", "unseen", "whose logs have stopped", func(o *operator, _ time.Time) string {
			if !o.Unseen {
				return ""
			}
			return "Its log, or its whole cluster's, came steadily and has stopped. Check that it runs and that its logs are shipped."
		}},
		{"silent", "fell silent", "fell silent in the middle of a fault", func(o *operator, now time.Time) string {
			if o.wentSilent == nil || o.LastLineAt.After(o.wentSilent.ResolvedAt) {
				return ""
			}
			return fmt.Sprintf("Its log stopped during a %s, %s, so the fault may go on unseen. Check that it runs and that its logs are shipped.",
				o.wentSilent.Rule, ago(now.Sub(o.wentSilent.LastSeenAt)))
		}},
		{"stale", "not heard", "not heard for over an hour", func(o *operator, now time.Time) string {
			// Events come only when something happens.
			if !isStale(o.LastLineAt, now) || o.AdmittedBy == source.ByEvents {
				return ""
			}
			return fmt.Sprintf("Its newest line is %s old. It may have nothing to do; otherwise check that it runs, that its logs are shipped and that its clock is right.",
				text.Duration(now.Sub(o.LastLineAt)))
		}},
		{"unnamed", "clusters merged", "from several clusters with no name", func(o *operator, _ time.Time) string {
			if !o.ClusterUnnamed {
				return ""
			}
			return "Containers of one name run at the same time, so these lines seem to come from several clusters that give no name, and are taken for one. " +
				"Name each: in Fluent Bit's forward output with `Add_option cluster NAME`, and over HTTP with `?cluster=NAME`."
		}},
		{"limit", "alerts held back", "with alerts held back by the limit", blindSpotIf(func(o *operator) bool { return o.HeldBack > 0 })},
		{"none", "not understood", "not understood", blindSpotIf(func(o *operator) bool { return o.Visibility == model.VisibilityNone })},
		{"partial", "partly seen", "only partly seen", blindSpotIf(func(o *operator) bool { return o.Visibility != model.VisibilityFull })},
	}
}

// blindSpotIf explains in the engine's own words.
func blindSpotIf(applies func(*operator) bool) func(*operator, time.Time) string {
	return func(o *operator, _ time.Time) string {
		if !applies(o) {
			return ""
		}
		return cmp.Or(o.BlindSpot, "Its log does not show all that it does.")
	}
}

// blindCount is how many operators have one blindness.
type blindCount struct {
	blindSpot
	Operators int
}

// Blind counts the operators that cannot be seen in full, by the reason.
func (p *fleetView) Blind() (counts []blindCount) {
	for _, b := range blindSpots() {
		if n := p.CountIn(b.Key); n > 0 {
			counts = append(counts, blindCount{b, n})
		}
	}
	return counts
}
