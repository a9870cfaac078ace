package report

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxAnnotations is as many as GitHub shows for a job.
const maxAnnotations = 50

// GitHub writes a workflow command for each alert, which GitHub shows as an annotation. It is
// placed at the alert's log statement, where the log names one. checkout is where that file is looked for.
func (r Report) GitHub(w io.Writer, checkout fs.FS) error {
	var out strings.Builder
	out.WriteString(plain(func(p *Printer) { p.Verdict(r.Result) }) + "\n")
	sources, annotations := sourceIndex{checkout: checkout}, 0
	annotate := func(fails bool, heading, message string, callers []string) {
		if annotations++; annotations > maxAnnotations {
			return
		}
		level, place := "warning", ""
		if fails {
			level = "error"
		}
		if file, line := sources.find(callers); file != "" {
			place = "file=" + escapeProperty(file) + ",line=" + escapeProperty(line) + ","
		}
		fmt.Fprintf(&out, "::%s %stitle=%s::%s\n", level, place, escapeProperty(heading), escapeMessage(message))
	}
	if causes := r.whyIncomplete(); causes != "" {
		annotate(r.Incomplete, "loopwatch could not judge all of the input", causes, nil)
	}
	for _, op := range r.Blind {
		annotate(true, "loopwatch cannot see the reconciles of "+op.Name, op.BlindSpot, nil)
	}
	for _, incident := range r.Incidents() {
		// An alert from the audit log has no log statement, but another of its incident may.
		var shared []string
		for _, a := range incident.Alerts[:min(len(incident.Alerts), maxAnnotations)] {
			shared = append(shared, a.Evidence.Callers...)
		}
		for i := range incident.Alerts {
			a := &incident.Alerts[i]
			annotate(r.Fails(a), title(a), message(a), slices.Concat(a.Evidence.Callers, shared))
		}
	}
	for _, entry := range r.Stale {
		annotate(false, "A finding in the baseline no longer occurs", entry.String(), nil)
	}
	if annotations > maxAnnotations {
		fmt.Fprintf(&out, "%s left out; --output json lists every alert\n", text.Count(int64(annotations-maxAnnotations), "more annotations"))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func message(a *model.Alert) string {
	lines := []string{strings.TrimSpace(a.Summary + " " + a.Version.Note())}
	if a.Evidence.Error != "" {
		lines = append(lines, "Error: "+a.Evidence.Error)
	}
	return strings.Join(append(lines, a.NextStep), "\n")
}

// escapeMessage also breaks up "##[", the older form of a command.
func escapeMessage(s string) string {
	return strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", "## [").Replace(s)
}

func escapeProperty(s string) string {
	return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(escapeMessage(s))
}
