package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxAdvised bounds the operators whose advice the text shows, and maxSuspected the suspicious objects.
const maxAdvised, maxSuspected = 5, 5

func sentence(subject string, sign engine.Sign) string {
	return subject + " " + kubectl.Prose(strings.TrimSuffix(sign.Text, ".")) + "."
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
	p.Line("\n%s  %s", p.Paint(terminal.Bold, "Advice"), p.Paint(terminal.Faint, "true, but no alert; --advice --output json lists all"))
	shown := len(groups)
	if !p.All {
		shown = min(shown, maxAdvised)
	}
	for _, group := range groups[:shown] {
		about := group[0].Rule
		if len(group) > 1 {
			about += ", and " + text.Count(int64(len(group)-1), "more findings")
		}
		p.Line("  %s  %s", group[0].Operator, p.Paint(terminal.Faint, about))
		p.Prose(4, group[0].Summary)
	}
	if len(groups) > shown {
		p.Line("  and advice for %s", text.Count(int64(len(groups)-shown), "more operators"))
	}
}

// suspicions writes what looks wrong in logs that are too short to raise an alert.
func (p *Printer) suspicions(r *scan.Result) {
	shown, hidden := 0, 0
	for i := range r.Operators {
		op := &r.Operators[i]
		suspicions, tooShort := r.Suspicions[op.Name]
		if !tooShort || len(suspicions) == 0 && (len(r.Operators) > 1 || r.IsCluster) {
			continue
		}
		if shown >= maxSuspected && !p.All {
			hidden += len(suspicions)
			continue
		}
		shown += len(suspicions)
		for _, s := range suspicions {
			p.Line("\n%s %s  %s", p.Paint(terminal.Yellow, "?"), p.Paint(terminal.Bold, cmp.Or(s.Object.String(), op.Name)), p.Paint(terminal.Faint, "looks suspicious"))
			for _, sign := range s.Signs {
				p.Prose(4, sentence("It", sign))
			}
		}
		span := text.Duration(op.LastLineAt.Sub(op.FirstLineAt))
		switch {
		case len(r.Operators) > 1 || r.IsCluster:
			p.Prose(4, fmt.Sprintf("The log of %s spans %s, which is too little to be sure.", op.Name, span))
		case r.MinLogSpan < scan.DefaultMinLogSpan:
			p.Line("\nThis log spans %s. A test must run for %s or more to show a fault.", span, text.Duration(r.MinLogSpan))
		default:
			p.Line("")
			p.Prose(0, fmt.Sprintf("This log spans %s. More is needed to tell a fault from a burst that settles: scan ten minutes or more, as with `kubectl logs --since=1h`.", span))
		}
	}
	if hidden > 0 {
		p.Line("\n%s and %s in short logs, which --all shows", p.Paint(terminal.Yellow, "?"), text.Count(int64(hidden), "more objects"))
	}
}
