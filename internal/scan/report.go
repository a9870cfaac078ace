package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// These keep the report of a large bundle to a few screens, unless Printer.All is set.
const (
	// Incidents are written in full until they have taken fullLines, and then maxBrief more in brief.
	fullLines, maxBrief = 70, 20
	// maxSuspected bounds the suspicious objects.
	maxSuspected = 5
)

// Report writes a scan's result: the verdict, the incidents by weight, and how much could be seen.
func (p *Printer) Report(r *Result) {
	p.Verdict(r)
	incidents := r.Incidents()
	for start := p.lines; len(incidents) > 0 && (p.All || p.lines-start < fullLines || len(incidents) == 1); incidents = incidents[1:] {
		p.Incident(&incidents[0])
	}
	if len(incidents) > 0 {
		p.line("\n%s  %s", p.Paint(terminal.Bold, text.Count(int64(len(incidents)), "more incidents")), p.Paint(terminal.Faint, "--all writes each in full"))
	}
	for i := range incidents[:min(len(incidents), maxBrief)] {
		p.brief(&incidents[i])
	}
	if len(incidents) > maxBrief {
		p.line("  and %s", text.Count(int64(len(incidents)-maxBrief), "lesser ones"))
	}
	p.Remarks(r)
}

// Ending writes what is left to say once a followed log has ended, and its alerts have been written one by one.
func (p *Printer) Ending(r *Result) {
	p.line("")
	p.Verdict(r)
	p.Coverage(r)
}

// Remarks writes what follows the incidents: advice, suspicions and coverage.
func (p *Printer) Remarks(r *Result) {
	p.advice(r.Advice)
	p.suspicions(r)
	p.Coverage(r)
}

// Verdict writes the one line that sums up a result. "No alerts" is said only of input that was read whole, and could have shown some.
func (p *Printer) Verdict(r *Result) {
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
	case !slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return !r.isShort(&op) }):
		verdict = "No alerts, but too little log to be sure"
	case slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return op.Visibility != model.VisibilityFull }):
		verdict = "No alerts, but not everything can be seen"
	default:
		colour, verdict = terminal.Green, "No alerts"
	}
	p.line("%s in %s", p.Paint(colour, verdict), read)
}

// describeSources counts the operators that have a log. Those known only by their
// Events, of which a cluster has hundreds, are counted apart, and so are audit logs.
func describeSources(operators []model.Operator) string {
	var logs, reporters, auditLogs int64
	for i := range operators {
		switch op := &operators[i]; {
		case op.AdmittedBy == source.ByAudit:
			auditLogs++
		case OnlyEvents(op):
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

// brief writes an incident in two lines: what and where, and then its size and its error.
func (p *Printer) brief(incident *correlator.Incident) {
	lead := &incident.Alerts[0]
	mark := p.Paint(terminal.Red, "●")
	if incident.Status == model.Resolved {
		mark = p.Paint(terminal.Green, "○")
	}
	var where string
	if !strings.Contains(incident.Title, incident.Operator) {
		where = "  " + p.Paint(terminal.Faint, "operator "+incident.Operator)
	}
	p.line("  %s %s%s", mark, incident.Title, where)
	facts := fmt.Sprintf("%s in %s, until %s", text.Count(lead.Count, lead.Evidence.Unit), text.Duration(lead.LastSeenAt.Sub(lead.StartedAt)), lead.LastSeenAt.Format(stampForm))
	if lead.Evidence.Error != "" {
		facts += ": " + lead.Evidence.Error
	}
	const indent, leastWidth = 4, 100
	p.line("%*s%s", indent, "", text.Cut(facts, max(p.Width, leastWidth)-indent))
}

func (p *Printer) suspicions(r *Result) {
	shown, hidden := 0, 0
	for i := range r.Operators {
		op := &r.Operators[i]
		suspicions, tooShort := r.Suspicions[op.Name]
		if !tooShort || len(suspicions) == 0 && (len(r.Operators) > 1 || r.isCluster) {
			continue
		}
		if shown >= maxSuspected && !p.All {
			hidden += len(suspicions)
			continue
		}
		shown += len(suspicions)
		for _, s := range suspicions {
			p.line("\n%s %s  %s", p.Paint(terminal.Yellow, "?"), p.Paint(terminal.Bold, cmp.Or(s.Object.String(), op.Name)), p.Paint(terminal.Faint, "looks suspicious"))
			for _, sign := range s.Signs {
				p.prose(4, sentence("It", sign))
			}
		}
		span := text.Duration(op.LastLineAt.Sub(op.FirstLineAt))
		switch {
		case len(r.Operators) > 1 || r.isCluster:
			p.prose(4, fmt.Sprintf("The log of %s spans %s, which is too little to be sure.", op.Name, span))
		case r.enoughLog < usualEnoughLog:
			p.line("\nThis log spans %s. A test must run for %s or more to show a fault.", span, text.Duration(r.enoughLog))
		default:
			p.line("")
			p.prose(0, fmt.Sprintf("This log spans %s. More is needed to tell a fault from a burst that settles: scan ten minutes or more, as with `kubectl logs --since=1h`.", span))
		}
	}
	if hidden > 0 {
		p.line("\n%s and %s in short logs, which --all shows", p.Paint(terminal.Yellow, "?"), text.Count(int64(hidden), "more objects"))
	}
}
