package detectors

import (
	"cmp"
	"fmt"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// custom counts, per object, the lines that a user's own alert matches.
type custom struct{}

const mostCustomTracks = 64

func (custom) Counts(rule *ruleset.Rule, t *history.Track) bool {
	return t.Kind == history.Matches && t.Key == hash(rule.Name)
}

func (custom) Observe(o *history.Object, s *Sighting) {
	for _, rule := range s.Matches {
		if t := s.track(o, history.Matches, hash(rule), "", mostCustomTracks); t != nil {
			count(o, t, s)
			note(t, s, s.Error)
		}
	}
}

func (d custom) Find(c *Case) []Finding {
	for _, t := range c.Object.Tracks {
		if d.Counts(c.Rule, t) && c.Rule.Covers(c.Operator, c.Object.Object) {
			return join(c.runs(t, history.Shape{}))
		}
	}
	return nil
}

func (custom) Explain(c *Case, f *Finding, a *model.Alert) {
	describe(c, f, a, c.Rule.Unit())
	quote(f.Parts[0].Track, a)
	a.Summary = fmt.Sprintf("%s: %s (%s in %s).", subject(a), cmp.Or(c.Rule.Summary, c.Rule.Name), text.Count(f.Count, "lines"), span(f))
	a.NextStep = cmp.Or(c.Rule.NextStep, "Read the lines that matched.")
}
