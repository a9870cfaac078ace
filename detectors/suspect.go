package detectors

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Suspect says what, near the end of a log, could be the start of an episode
// that the log is too short to show. start and end are the log's first and last times.
func Suspect(o *history.Object, start, end int64) (signs []string) {
	const lately, briskPeriod, glimpse = 30_000, 4000, 2000
	going := func(t *history.Track) bool { return t != nil && end-t.Latest() <= lately }
	var churned []model.Object
	for _, c := range children(o, 1) {
		if going(c.creates) && going(c.deletes) && c.Name != "" {
			churned = addTarget(churned, c.Object, o.Object)
		}
	}
	if len(churned) > 0 {
		signs = append(signs, "both created and deleted "+listTargets(churned))
	}

	var seen []history.Kind
	for _, t := range o.Tracks {
		all, kind := t.All(), max(t.Kind, history.PassByMessage)
		sign := ""
		switch {
		case slices.Contains(seen, kind):
		case t.Kind == history.Restarts && len(restartsOf(t.Note.Signs)) > 0:
			sign = "restarted " + text.Count(int64(len(restartsOf(t.Note.Signs))), "times")
		case !going(t):
		case t.Kind == history.Errors:
			sign = fmt.Sprintf("failed %s: %s", text.Count(all.Count, "times"), t.Note.Text)
		case t.Kind == history.Conflicts:
			sign = "hit " + text.Count(all.Count, "update conflicts")
		case t.Kind == history.Changes && cycles(t):
			sign = fmt.Sprintf("keeps changing %s (%s)", t.Note.Text, strings.Join(round(t.Note), " → "))
		case !t.Kind.IsPass() || t.Kind == history.PassByMessage && hasSureSign(o):
		case all.Count >= 3 && all.Period() <= briskPeriod:
			sign = fmt.Sprintf("was reconciled %s in %s", text.Count(all.Count, "times"), text.Duration(millis(all.Span())))
		case end-start <= glimpse && o.Lines >= 10 && len(signs) == 0:
			sign = fmt.Sprintf("logged %s in %s; if that repeats without a pause, it is a loop", text.Count(o.Lines, "lines"), text.Duration(millis(max(end-start, 1))))
		}
		if sign != "" {
			signs, seen = append(signs, sign), append(seen, kind)
		}
	}
	return signs
}
