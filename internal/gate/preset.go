package gate

import (
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/scan"
)

// ciConditions are what a fault can show within a test of a minute or two. Each lasts
// longer than the burst that follows a change, which is over in a few seconds.
func ciConditions() map[string][]ruleset.Condition {
	const burst, pause = 20 * time.Second, 5 * time.Second
	return map[string][]ruleset.Condition{
		ruleset.ReconcileLoop: {{Count: 60, Within: 30 * time.Second, For: burst, Pause: pause}},
		ruleset.ConflictStorm: {{Count: 20, Within: 30 * time.Second, For: burst, Pause: pause}},
		ruleset.ValueFlap:     {{Count: 20, Within: 30 * time.Second, For: burst, Pause: pause}},
		// controller-runtime's back-off makes its 14th try after 41 s.
		ruleset.StuckError: {{Count: 12, Within: 2 * time.Minute, For: 40 * time.Second}},
		// These two are slow enough for a test's own updates to meet them. testClients.dropTestDriven tells those apart.
		ruleset.WriteLoop:  {{Count: 6, Within: 30 * time.Second, For: burst, Pause: 8 * time.Second}},
		ruleset.WriteFight: {{Count: 6, Within: time.Minute, For: burst}},
	}
}

// ApplyCI suits a scanner to the logs of a test run.
func ApplyCI(s *scan.Scanner) {
	test := &testClients{}
	s.Rules, s.MinLogSpan, s.OnAudit, s.Filter = withCI(s.Rules), 30*time.Second, test.observe, test.dropTestDriven
}

// withCI returns the rules with the preset's conditions beside their own. A user's override still replaces both.
func withCI(set *ruleset.Set) *ruleset.Set {
	changed, conditions := *set, ciConditions()
	changed.Rules = slices.Clone(set.Rules)
	for i, rule := range set.Rules {
		if more := conditions[rule.Detector]; more != nil {
			changed.Rules[i] = rule.With(&ruleset.Override{When: slices.Concat(more, rule.When)})
		}
	}
	return &changed
}
