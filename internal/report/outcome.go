package report

import (
	"github.com/loopwatch/loopwatch/internal/text"
)

// Outcome adds to a text report what the gate has decided beyond the alerts. It may be nothing.
func (p *Printer) Outcome(r Report) {
	var lines []string
	lesser := 0
	for i := range r.Alerts {
		if !r.Fails(&r.Alerts[i]) {
			lesser++
		}
	}
	if lesser > 0 {
		lines = append(lines, "Below --fail-on: "+text.Count(int64(lesser), "alerts"))
	}
	if known := len(r.Outcome.Known); known > 0 {
		lines = append(lines, "In the baseline, and not shown: "+text.Count(int64(known), "alerts"))
	}
	for _, entry := range r.Stale {
		lines = append(lines, "In the baseline, but no longer occurs: "+entry.String())
	}
	for _, op := range r.Blind {
		lines = append(lines, "Fails, as its reconciles cannot be seen: "+op.Name)
	}
	if r.Incomplete {
		lines = append(lines, "Fails, as not all of the input could be judged")
	}
	if len(lines) > 0 {
		p.Heading("Gate")
	}
	for _, line := range lines {
		p.Line("  %s", line)
	}
}
