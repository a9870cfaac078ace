package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/loopwatch/loopwatch/internal/scan"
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
	fmt.Fprintf(&out, "## loopwatch %s\n\n%s\n", verdict, plain(func(p *scan.Printer) { p.Verdict(r.Result) }))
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
			fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %s |\n", fails, code(a.Rule), a.Severity,
				code(cmp.Or(a.Object.String(), "the operator itself")), code(a.Operator), text.Count(a.Count, a.Evidence.Unit))
		}
	}
	if rows < len(r.Alerts) {
		fmt.Fprintf(&out, "\n%s left out; `--output json` lists all.\n", text.Count(int64(len(r.Alerts)-rows), "more alerts"))
	}
	for i := range incidents[:min(len(incidents), maxDetails)] {
		fmt.Fprintf(&out, "\n%s\n", block(plain(func(p *scan.Printer) { p.Incident(&incidents[i]) })))
	}
	fmt.Fprintf(&out, "\n%s\n", block(plain(func(p *scan.Printer) {
		p.Remarks(r.Result)
		r.Print(p)
	})))
	_, err := io.WriteString(w, out.String())
	return err
}

// Text is escaped as HTML, in which any character can be spelt so that it starts no markup,
// link or mention. A code fence could be ended by the text inside it, and a table has none.
func escape(s string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "&#96;", "[", "&#91;", "://", "&#58;//").Replace(s)
}

func block(s string) string { return "<pre>\n" + escape(s) + "\n</pre>" }

// code also escapes what Markdown reads between inline tags.
func code(s string) string {
	inline := strings.NewReplacer("|", "&#124;", "*", "&#42;", "_", "&#95;", "~", "&#126;", `\`, "&#92;", "$", "&#36;", "www.", "www&#46;")
	return "<code>" + inline.Replace(escape(s)) + "</code>"
}
