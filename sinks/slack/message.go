package slack

import (
	"strings"

	"github.com/slack-go/slack"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/internal/wording"
)

// Slack takes 3,000 characters in a block and about 13,000 in a message. These
// limits count bytes after escaping, of which there are never fewer.
const (
	nameBytes  = 200
	lineBytes  = 300
	proseBytes = 900
	blockBytes = 3000
	// bodyBytes leaves room for the closing line with its links.
	bodyBytes = 9000
)

type message struct {
	Channel     string        `json:"channel,omitempty"`
	Thread      string        `json:"thread_ts,omitempty"`
	Broadcast   bool          `json:"reply_broadcast,omitempty"`
	Text        string        `json:"text"`
	Markdown    bool          `json:"mrkdwn"`
	UnfurlLinks bool          `json:"unfurl_links"`
	UnfurlMedia bool          `json:"unfurl_media"`
	Blocks      []slack.Block `json:"blocks"`

	bytes int
}

// render lays a notification out for a narrow screen, with what matters most on top.
func render(n model.Notification, links sinks.Links, mention string) message {
	m := message{Text: preview(wording.Preview(n))}
	headline := icon(n) + " " + bold(wording.Headline(n))
	if mention != "" && needsAttention(n) {
		headline += " " + mention
	}
	m.section(headline)
	if s := n.Silence; s != nil {
		m.section(silence(s))
		return m
	}
	m.context(whereAndWhen(n))
	m.section(wording.Objects(n, code))
	examples, upgrade := wording.Examples(n), literal(unstyled(wording.VersionNote(n)), proseBytes)
	switch {
	case n.Reason == model.ReasonResolved:
		m.section(wording.Ending(n))
		m.section(upgrade)
	case n.Reason == model.ReasonPast:
		m.section(summaries(n, examples))
		m.section(wording.Ending(n))
		m.section(upgrade)
	case n.Watched:
		m.findings(n)
	case n.Changed == 0:
		m.section(summaries(n, examples))
		m.section(upgrade)
		m.section(fights(n))
	default:
		m.section(summaries(n, examples))
		m.section(upgrade)
		m.section(fights(n))
		for _, e := range wording.Excerpts(examples) {
			m.section(codeBlock(e))
		}
		if len(wording.Findings(n)) > 0 {
			m.findings(n)
		} else if step := examples[0].NextStep; step != "" {
			m.section("*Next step*\n" + prose(step, proseBytes))
		}
	}
	m.context(footer(n, examples[0], links))
	return m
}

// findings adds what a watch has found, and the cure for the first.
func (m *message) findings(n model.Notification) {
	findings := wording.Findings(n)
	for _, finding := range findings {
		m.section(literal(unstyled(finding.Sentence()), proseBytes))
		if lines := wording.FieldLines(finding); len(lines) > 0 {
			m.section(codeBlock(wording.Excerpt{Caption: "Fields", Lines: lines}))
		}
	}
	if len(findings) > 0 {
		m.section("*Next step*\n" + prose(findings[0].NextStep, proseBytes))
	}
}

// section adds a block, unless it is empty or the message is full.
func (m *message) section(mrkdwn string) {
	if mrkdwn != "" && m.bytes+len(mrkdwn) <= bodyBytes {
		m.bytes += len(mrkdwn)
		m.Blocks = append(m.Blocks, slack.NewSectionBlock(verbatim(mrkdwn), nil, nil))
	}
}

func (m *message) context(mrkdwn string) {
	if mrkdwn != "" {
		m.Blocks = append(m.Blocks, slack.NewContextBlock("", verbatim(mrkdwn)))
	}
}

// verbatim keeps Slack from making links and mentions of bare words.
func verbatim(mrkdwn string) *slack.TextBlockObject {
	return &slack.TextBlockObject{Type: slack.MarkdownType, Text: mrkdwn, Verbatim: true}
}

// join keeps as many whole pieces as fit in one block.
func join(pieces []string, separator string) string {
	for len(strings.Join(pieces, separator)) > blockBytes {
		pieces = pieces[:len(pieces)-1]
	}
	return strings.Join(pieces, separator)
}

func icon(n model.Notification) string {
	switch {
	case n.Reason == model.ReasonSilenced:
		return ":no_bell:"
	case n.Reason == model.ReasonPast || wording.FellSilent(n) || wording.Ignored(n) || wording.Withdrawn(n) || wording.Dismissed(n):
		return ":white_circle:"
	case n.Reason == model.ReasonResolved:
		return ":white_check_mark:"
	}
	return map[model.Severity]string{
		model.Info: ":large_blue_circle:", model.Warning: ":large_orange_circle:", model.Critical: ":red_circle:",
	}[model.WorstSeverity(n.Alerts)]
}

func whereAndWhen(n model.Notification) string {
	operators := wording.Operators(n, code)
	if n.Status() == model.Resolved {
		return operators + " · began " + date(n.Since)
	}
	return string(model.WorstSeverity(n.Alerts)) + " · " + operators + " · since " + date(n.Since) + " (" + text.Duration(wording.Lasted(n)) + ")"
}

func summaries(n model.Notification, examples []model.Alert) string {
	var lines []string
	for _, a := range examples {
		line := literal(unstyled(a.Summary), proseBytes)
		// A summary does not name its cluster, and the next step must be taken there.
		var cluster string
		if n.Clusters > 1 && a.Cluster != "" {
			cluster = code(a.Cluster)
		}
		switch {
		case len(examples) > 1 && cluster != "":
			line = "• In " + cluster + ": " + line
		case len(examples) > 1:
			line = "• " + line
		case cluster != "":
			line = "For example, in " + cluster + ": " + line
		case n.Objects > 1:
			line = "For example: " + line
		}
		lines = append(lines, line)
	}
	return join(lines, "\n")
}

func fights(n model.Notification) string {
	sentences := wording.Fights(n.Alerts, code)
	if len(sentences) == 0 {
		return ""
	}
	return join(append([]string{"*Possible fight*"}, sentences...), "\n")
}

func codeBlock(e wording.Excerpt) string {
	lines := make([]string, len(e.Lines))
	for i, line := range e.Lines {
		lines[i] = literal(line, proseBytes/len(lines))
	}
	return "*" + e.Caption + "*\n```" + strings.Join(lines, "\n") + "```"
}

func silence(s *model.Silence) string {
	words := "By " + literal(unstyled(s.Author), nameBytes) + ", until " + date(s.ExpiresAt)
	if s.Comment == "" {
		return words + "."
	}
	return words + ": " + literal(unstyled(s.Comment), proseBytes)
}

func footer(n model.Notification, a model.Alert, links sinks.Links) string {
	page, firing := links.Page(a.ID), n.Status() == model.Firing
	var pieces []string
	if page != "" {
		pieces = append(pieces, link(page, "Open in loopwatch"))
	}
	if logs := links.Logs(a); logs != "" {
		pieces = append(pieces, link(logs, "Logs"))
	}
	if runbook := links.Runbook(a); runbook != "" && firing {
		pieces = append(pieces, link(runbook, "Runbook"))
	}
	if page != "" && firing {
		pieces = append(pieces, link(page+"#silence", "Silence"))
	} else if firing {
		// With no link, the id is what finds the incident on the page, and what a silence takes.
		pieces = append(pieces, "Incident "+code(n.Incident))
	}
	return join(pieces, " · ")
}
