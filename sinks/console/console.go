// Package console prints notifications for people to read. It stands in when no other sink is set.
package console

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/internal/wording"
)

// captionWidth fits the longest name of a detector.
const captionWidth = 17

type sink struct {
	out   io.Writer
	links sinks.Links
}

// New returns a sink that gives out each notification in one write. On a
// terminal it wraps and colours; elsewhere each row is one plain line.
func New(out io.Writer, links sinks.Links) sinks.Sink {
	return &sink{out: out, links: links}
}

func (s *sink) Wants(n model.Notification) bool { return !n.Quiet && n.Reason != model.ReasonSilenced }

// Send returns when ctx ends even if the write blocks, as on a pipe that nobody reads.
func (s *sink) Send(ctx context.Context, n model.Notification) error {
	written := make(chan error, 1)
	go func() {
		_, err := io.WriteString(s.out, render(n, s.links, terminal.StyleOf(s.out)))
		written <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-written:
		if err != nil {
			return fmt.Errorf("print the alert: %w", err)
		}
		return nil
	}
}

func render(n model.Notification, links sinks.Links, style terminal.Style) string {
	p := &page{Style: style}
	p.headline(n)
	p.row("Operator", wording.Operators(n, wording.Plain))
	p.row("Since", n.Since.UTC().Format(time.DateTime+" UTC"))
	p.row("Objects", wording.Objects(n, wording.Plain))

	examples := wording.Examples(n)
	if n.Reason != model.ReasonResolved {
		for _, a := range examples {
			if n.Clusters > 1 && a.Cluster != "" {
				a.Summary = "In " + a.Cluster + ": " + a.Summary
			}
			p.row(a.Detector, a.Summary)
		}
	}
	p.row("Version", wording.VersionNote(n))
	if n.Status() == model.Firing {
		for _, e := range wording.Excerpts(examples) {
			p.row(e.Caption, e.Lines...)
		}
		p.row("Possible fight", wording.Fights(n.Alerts, wording.Plain)...)
		step := examples[0].NextStep
		for i, finding := range wording.Findings(n) {
			p.row("Keeps changing", append([]string{finding.Sentence()}, wording.FieldLines(finding)...)...)
			if i == 0 {
				step = finding.NextStep
			}
		}
		p.row("Next step", step)
	} else {
		p.row("Ending", wording.Ending(n))
	}
	p.row("Page", links.Page(examples[0].ID))
	p.row("Logs", links.Logs(examples[0]))
	return p.String() + "\n"
}

type page struct {
	terminal.Style
	strings.Builder
}

func (p *page) headline(n model.Notification) {
	state, colour, headline := "RESOLVED", terminal.Green, strings.TrimPrefix(wording.Headline(n), "Resolved: ")
	switch {
	case wording.Withdrawn(n):
		state, colour, headline = "WITHDRAWN", terminal.Faint, n.Title
	case wording.Dismissed(n):
		state, colour, headline = "DISMISSED", terminal.Faint, n.Title
	case wording.Ignored(n):
		state, colour, headline = "IGNORED", terminal.Faint, n.Title
	case n.Status() == model.Firing:
		severity := model.WorstSeverity(n.Alerts)
		state, colour = "FIRING ("+string(severity)+")", terminal.Yellow
		if severity == model.Critical {
			colour = terminal.Red
		}
	}
	// Output that is kept needs the date; a terminal needs the room.
	at := n.At.UTC().Format(time.RFC3339)
	if p.Width > 0 {
		at = n.At.UTC().Format(time.TimeOnly)
	}
	indent := len(at) + len(state) + 3
	lines := p.Wrap(text.Printable(headline), indent)
	title := strings.Join(lines, "\n"+strings.Repeat(" ", indent))
	fmt.Fprintf(p, "%s %s  %s\n", p.Paint(terminal.Faint, at), p.Paint(colour, state), p.Paint(terminal.Bold, title))
}

// row writes paragraphs under a caption, or nothing if they are empty.
func (p *page) row(caption string, paragraphs ...string) {
	for _, paragraph := range paragraphs {
		for _, line := range p.Wrap(text.Printable(paragraph), captionWidth+3) {
			fmt.Fprintf(p, "  %s %s\n", p.Paint(terminal.Faint, fmt.Sprintf("%-*s", captionWidth, caption)), line)
			caption = ""
		}
	}
}
