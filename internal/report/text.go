package report

import (
	"fmt"

	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Print adds to a text report what the gate has decided beyond the alerts. It may be nothing.
func (r Report) Print(p *scan.Printer) {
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
		lines = append(lines, fmt.Sprintf("In the baseline, but no longer occurs: %s", entry))
	}
	for _, op := range r.Blind {
		lines = append(lines, "Fails, as its reconciles cannot be seen: "+op.Name)
	}
	if r.Unread {
		lines = append(lines, "Fails, as not all of the input could be judged")
	}
	p.Section("Gate", lines)
}
