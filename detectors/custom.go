package detectors

import (
	"cmp"
	"fmt"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// custom counts, for each object, the lines that a user's own alert matches. A
// counter has the alert's name as its label, and the key of its match as its hash.
type custom struct{}

func (custom) Spec() detect.Spec {
	return detect.Spec{Name: ruleset.Custom, Unit: "lines", Priority: 20, Severity: model.Warning}
}

func (custom) Observe(in *detect.Input) {
	for _, name := range in.Matches {
		rule := in.Rule(name)
		if rule == nil {
			continue
		}
		if c := in.Counter(detect.Key{Label: rule.Name, Hash: ruleset.MatchKey(rule.Match)}); c != nil {
			in.Add(c)
			in.KeepExample(c, in.Error)
		}
	}
}

func (custom) Find(c *detect.Case) []detect.Finding {
	for counter := range c.Counters() {
		if counter.Hash == ruleset.MatchKey(c.Rule.Match) && c.Rule.Covers(c.Operator, c.Object.Object) {
			return detect.Join(c.Runs(counter, detect.Criteria{}))
		}
	}
	return nil
}

func (custom) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	detect.ShowExample(f.Parts[0].Counter, a)
	a.Summary = fmt.Sprintf("%s: %s (%s in %s).", detect.NameOf(a), cmp.Or(c.Rule.Summary, c.Rule.Name), text.Count(f.Count, "lines"), detect.Duration(f.Span()))
	a.NextStep = cmp.Or(c.Rule.NextStep, "Read the lines that matched.")
}
