// Package report writes a scan's result in the forms that CI systems show: JUnit XML, GitHub's
// workflow commands, and Markdown. In each, log text is escaped so that it stays text.
package report

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/gate"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/terminal"
)

// Report is a scan's result, and what the gate has made of it.
type Report struct {
	*scan.Result
	*gate.Outcome
}

// plain returns what a printer writes, with no colour.
func plain(write func(*scan.Printer)) string {
	const width = 110
	var out strings.Builder
	write(&scan.Printer{Out: &out, Style: terminal.Style{Width: width}})
	return strings.Trim(out.String(), "\n")
}

func title(a *model.Alert) string { return a.Rule + " on " + cmp.Or(a.Object.String(), a.Operator) }

// unread says why the input as a whole could not be judged, or is empty.
func (r Report) unread() string {
	const maxGaps = 10
	var causes []string
	if !r.Understood() {
		causes = append(causes, "nothing in the input was understood")
	}
	causes = append(causes, r.Gaps[:min(len(r.Gaps), maxGaps)]...)
	return strings.Join(causes, "\n")
}
