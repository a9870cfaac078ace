package scan

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxAdvised bounds the operators whose advice the text shows.
const maxAdvised = 5

// suspected is a sign from a short log as JSON. It has those of an alert's keys that apply.
type suspected struct {
	Rule       string         `json:"rule"`
	Detector   string         `json:"detector"`
	Severity   model.Severity `json:"severity"`
	Operator   string         `json:"operator"`
	Object     model.Object   `json:"object"`
	LastSeenAt time.Time      `json:"last_seen_at,omitzero"`
	Summary    string         `json:"summary"`
	Advice     bool           `json:"advice"`
	Suspected  bool           `json:"suspected"`
}

// Findings yields what the JSON output lists: the alerts and, if asked for, the advice and the suspicions.
func (r *Result) Findings(advice bool) iter.Seq[any] {
	var all []any
	for i := range r.Alerts {
		all = append(all, &r.Alerts[i])
	}
	if !advice {
		return slices.Values(all)
	}
	for i := range r.Advice {
		all = append(all, &r.Advice[i])
	}
	for _, op := range r.Operators {
		for _, s := range r.Suspicions[op.Name] {
			for _, sign := range s.Signs {
				all = append(all, suspected{
					Rule: sign.Detector, Detector: sign.Detector, Severity: model.Info, Operator: op.Name, Object: s.Object, LastSeenAt: op.LastLineAt,
					Summary: sentence(cmp.Or(s.Object.String(), op.Name), sign), Advice: true, Suspected: true,
				})
			}
		}
	}
	return slices.Values(all)
}

func sentence(subject string, sign engine.Sign) string {
	return subject + " " + strings.ReplaceAll(strings.TrimSuffix(sign.Text, "."), "`", "'") + "."
}

// advice writes each operator's largest piece of advice, and counts the rest.
func (p *Printer) advice(advice []model.Alert) {
	if len(advice) == 0 {
		return
	}
	largestFirst := func(a, b model.Alert) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.ID, b.ID)) }
	byOperator := map[string][]model.Alert{}
	for _, a := range slices.SortedFunc(slices.Values(advice), largestFirst) {
		byOperator[a.Operator] = append(byOperator[a.Operator], a)
	}
	groups := slices.SortedFunc(maps.Values(byOperator), func(a, b []model.Alert) int { return largestFirst(a[0], b[0]) })
	p.line("\n%s  %s", p.Paint(terminal.Bold, "Advice"), p.Paint(terminal.Faint, "true, but no alert; --advice --output json lists all"))
	shown := len(groups)
	if !p.All {
		shown = min(shown, maxAdvised)
	}
	for _, group := range groups[:shown] {
		about := group[0].Rule
		if len(group) > 1 {
			about += ", and " + text.Count(int64(len(group)-1), "more findings")
		}
		p.line("  %s  %s", group[0].Operator, p.Paint(terminal.Faint, about))
		p.prose(4, group[0].Summary)
	}
	if len(groups) > shown {
		p.line("  and advice for %s", text.Count(int64(len(groups)-shown), "more operators"))
	}
}
