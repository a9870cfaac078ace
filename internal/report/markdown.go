package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/loopwatch/loopwatch/internal/markdown"
	"github.com/loopwatch/loopwatch/internal/text"
)

// These keep a summary far below the 1 MiB that GitHub takes.
const maxRows, maxDetails = 50, 10

// Markdown writes a job summary: the verdict, a row for each alert, and the heaviest incidents in full.
func (r Report) Markdown(w io.Writer) error {
	var out strings.Builder
	verdict := "passed"
	if r.Failed {
		verdict = "failed"
	}
	fmt.Fprintf(&out, "## loopwatch %s\n\n%s\n", verdict, plain(func(p *Printer) { p.Verdict(r.Result) }))
	incidents, rows := r.Incidents(), 0
	if len(incidents) > 0 {
		out.WriteString("\n| Fails | Rule | Severity | Object | Operator | Count |\n| --- | --- | --- | --- | --- | --- |\n")
	}
	for _, incident := range incidents {
		for _, a := range incident.Alerts[:min(len(incident.Alerts), maxRows-rows)] {
			fails := "no"
			if rows++; r.Fails(&a) {
				fails = "**yes**"
			}
			fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %s |\n", fails, markdown.Cell(a.Rule), a.Severity,
				markdown.Cell(cmp.Or(a.Object.String(), "the operator itself")), markdown.Cell(a.Operator), text.Count(a.Count, a.Evidence.Unit))
		}
	}
	if rows < len(r.Alerts) {
		fmt.Fprintf(&out, "\n%s left out; `--output json` lists all.\n", text.Count(int64(len(r.Alerts)-rows), "more alerts"))
	}
	for i := range incidents[:min(len(incidents), maxDetails)] {
		fmt.Fprintf(&out, "\n%s\n", block(plain(func(p *Printer) { p.Incident(&incidents[i]) })))
	}
	fmt.Fprintf(&out, "\n%s\n", block(plain(func(p *Printer) {
		p.Footer(r.Result)
		p.Outcome(r)
	})))
	_, err := io.WriteString(w, out.String())
	return err
}

func block(s string) string { return markdown.Block(strings.Split(s, "\n")...) }
