// Package console prints notifications for people to read. It stands in when no other sink is set.
package console

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/internal/wording"
)

type sink struct {
	out   io.Writer
	links sinks.Links
}

// New returns a sink that gives out each notification in one write.
func New(out io.Writer, links sinks.Links) sinks.Sink {
	return &sink{out: out, links: links}
}

func (s *sink) Wants(n model.Notification) bool { return !n.Quiet }

func (s *sink) Send(_ context.Context, n model.Notification) error {
	var b strings.Builder
	row := func(caption string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(&b, "  %-15s %s\n", caption, text.Printable(line))
				caption = ""
			}
		}
	}
	state := strings.ToUpper(string(n.Status()))
	if n.Status() == model.Firing {
		state += " (" + string(model.WorstSeverity(n.Alerts)) + ")"
	}
	fmt.Fprintf(&b, "%s %s  %s\n", n.At.UTC().Format(time.RFC3339), state, text.Printable(strings.TrimPrefix(wording.Headline(n), "Resolved: ")))
	row("Operator", n.Operator)
	row("Since", n.Since.UTC().Format(time.RFC3339))
	names, more := wording.Objects(n)
	if more != "" {
		names = append(names, "and "+more)
	}
	row("Objects", strings.Join(names, ", "))

	subjects := wording.Subjects(n)
	var shown []string
	for _, a := range subjects {
		if n.Reason != model.ReasonResolved {
			row(a.Detector, a.Summary)
		}
		for _, e := range wording.Exhibits(a) {
			if n.Status() == model.Firing && !slices.Contains(shown, e.Caption) {
				shown = append(shown, e.Caption)
				row(e.Caption, e.Lines...)
			}
		}
	}
	if n.Status() == model.Firing {
		row("Possible fight", wording.Fights(n.Alerts, func(name string) string { return name })...)
		row("Next step", subjects[0].NextStep)
	} else {
		row("Ending", wording.Ending(n))
	}
	row("Page", s.links.Page(subjects[0].ID))
	row("Logs", s.links.Logs(subjects[0]))
	if _, err := io.WriteString(s.out, b.String()+"\n"); err != nil {
		return fmt.Errorf("print the alert: %w", err)
	}
	return nil
}
