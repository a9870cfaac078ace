package report

import (
	"fmt"
	"strings"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// These keep the report of a large bundle to a few screens, unless Printer.All is set.
const (
	// Incidents are written in full until they have taken fullLines, and then maxBrief more in brief.
	fullLines, maxBrief = 70, 20
)

// Report writes a scan's result: the verdict, the incidents by weight, and how much could be seen.
func (p *Printer) Report(r *scan.Result) {
	p.Verdict(r)
	incidents := r.Incidents()
	limit := p.Lines() + fullLines
	// A single incident is not worth a list of its own.
	for len(incidents) == 1 || len(incidents) > 1 && (p.All || p.Lines() < limit) {
		p.Incident(&incidents[0])
		incidents = incidents[1:]
	}
	if len(incidents) > 0 {
		p.Line("\n%s  %s", p.Paint(terminal.Bold, text.Count(int64(len(incidents)), "more incidents")), p.Paint(terminal.Faint, "--all writes each in full"))
	}
	for i := range incidents[:min(len(incidents), maxBrief)] {
		p.brief(&incidents[i])
	}
	if len(incidents) > maxBrief {
		p.Line("  and %s", text.Count(int64(len(incidents)-maxBrief), "lesser ones"))
	}
	p.Footer(r)
}

// FollowSummary writes what is left to say once a followed log has ended, and its alerts have been written one by one.
func (p *Printer) FollowSummary(r *scan.Result) {
	p.Line("")
	p.Verdict(r)
	p.Coverage(r)
}

// Footer writes what follows the incidents: advice, suspicions and coverage.
func (p *Printer) Footer(r *scan.Result) {
	p.advice(r.Advice)
	p.suspicions(r)
	p.Coverage(r)
}

// brief writes an incident in two lines: what and where, and then its size and its error.
func (p *Printer) brief(incident *correlator.Incident) {
	lead := &incident.Alerts[0]
	var where string
	if !strings.Contains(incident.Title, incident.Operator) {
		where = "  " + p.Paint(terminal.Faint, "operator "+incident.Operator)
	}
	p.Line("  %s %s%s", p.bullet(incident.Status), incident.Title, where)
	facts := fmt.Sprintf("%s in %s, until %s", text.Count(lead.Count, lead.Evidence.Unit), text.Duration(lead.LastSeenAt.Sub(lead.StartedAt)), lead.LastSeenAt.Format(timeFormat))
	if lead.Evidence.Error != "" {
		facts += ": " + lead.Evidence.Error
	}
	const indent, minWidth = 4, 100
	p.Line("%*s%s", indent, "", text.Cut(facts, max(p.Width, minWidth)-indent))
}
