package report

import (
	"fmt"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Verdict writes the one line that sums up a result. "No alerts" is said only of input that was read whole, and could have shown some.
func (p *Printer) Verdict(r *scan.Result) {
	read := text.Count(r.Stats.Lines, "records")
	if len(r.Operators) > 1 {
		read += " of " + describeSources(r.Operators)
	}
	var verdict string
	colour := terminal.Yellow
	switch {
	case len(r.Alerts) > 0:
		incidents := map[string]bool{}
		for i := range r.Alerts {
			incidents[r.Alerts[i].Incident] = true
		}
		colour, verdict = terminal.Red, fmt.Sprintf("%s (%s)", text.Count(int64(len(incidents)), "incidents"), text.Count(int64(len(r.Alerts)), "alerts"))
		if len(r.Gaps) > 0 {
			read += "; some of the input was left out"
		}
	case !r.Understood():
		verdict = "Nothing could be judged"
	case len(r.Gaps) > 0:
		verdict = "Some of the input was left out, and there are no alerts"
	case r.Known > 0:
		verdict, read = "No alerts", read+", other than those in the baseline"
	case slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return op.Ignored > 0 }):
		verdict, read = "No alerts", read+", other than those that rules ignore"
	case !slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return !r.IsShort(&op) }):
		verdict = "No alerts, but too little log to be sure"
	case slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return op.Visibility != model.VisibilityFull }):
		verdict = "No alerts, but not everything can be seen"
	default:
		colour, verdict = terminal.Green, "No alerts"
	}
	p.Line("%s in %s", p.Paint(colour, verdict), read)
}

// describeSources counts the operators that have a log. Those known only by their
// Events, of which a cluster has hundreds, are counted apart, and so are audit logs.
func describeSources(operators []model.Operator) string {
	var logs, reporters, auditLogs int64
	for i := range operators {
		switch op := &operators[i]; {
		case op.AdmittedBy == source.ByAudit:
			auditLogs++
		case scan.OnlyEvents(op):
			reporters++
		default:
			logs++
		}
	}
	var parts []string
	if logs > 0 {
		parts = append(parts, text.Count(logs, "operators"))
	}
	if reporters > 0 {
		parts = append(parts, text.Count(reporters, "reporters")+" of Events")
	}
	if auditLogs > 0 {
		parts = append(parts, text.Count(auditLogs, "audit logs"))
	}
	return text.List(parts, len(parts))
}
