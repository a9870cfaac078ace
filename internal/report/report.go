// Package report writes a scan's result: as text, as JSON, and in the forms that CI systems show,
// which are JUnit XML, GitHub's workflow commands and Markdown. In each, log text is escaped so
// that it stays text. It also writes the output of parse and of rules list.
package report

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/gate"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/scan"
)

// Report is a scan's result, and what the gate has made of it.
type Report struct {
	*scan.Result
	*gate.Outcome
}

func title(a *model.Alert) string { return a.Rule + " on " + cmp.Or(a.Object.String(), a.Operator) }

// whyIncomplete says why the input as a whole could not be judged, or is empty.
func (r Report) whyIncomplete() string {
	const maxCauses = 10
	var causes []string
	if !r.Understood() {
		causes = append(causes, "nothing in the input was understood")
	}
	causes = append(causes, r.Gaps[:min(len(r.Gaps), maxCauses)]...)
	return strings.Join(causes, "\n")
}
