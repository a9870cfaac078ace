// Package markdown writes incidents as GitHub Flavored Markdown, in which log
// text stays text: it makes no markup or link, and mentions no user or issue.
package markdown

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/text"
)

var (
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~$]")
	// blockMarker is what would start a heading, a list or a rule at the start of a line.
	blockMarker = regexp.MustCompile(`^(\d*)([-+=#.)])`)
	// Trackers find links, mentions and references after they have read the
	// Markdown, so a backslash does not stop them. A space of no width does.
	autolink     = regexp.MustCompile(`(?i)@|[#!]\d|://|\bwww\.`)
	cellMarkup   = regexp.MustCompile(markup.String() + `|@|(?i)www\.|:/`)
	backtickRuns = regexp.MustCompile("`+")
)

// Text escapes s for a paragraph, a heading or a list's item.
func Text(s string) string {
	return blockMarker.ReplaceAllString(inline(strings.TrimSpace(text.Printable(s))), `$1\$2`)
}

func inline(s string) string {
	return autolink.ReplaceAllStringFunc(markup.ReplaceAllString(s, `\$0`), func(found string) string {
		at := strings.IndexAny(found, "@#!:.")
		if found[at] == '.' {
			at--
		}
		return found[:at+1] + "&#8203;" + found[at+1:]
	})
}

// Code returns s as a code span. In a table, use Cell.
func Code(s string) string {
	s = strings.TrimSpace(text.Printable(s))
	if s == "" {
		return ""
	}
	fence := fenceFor(s, 1)
	if strings.Contains(s, "`") {
		s = " " + s + " "
	}
	return fence + s + fence
}

// Cell is Code for a table. There a bar ends the cell even within a code span, so it is written in HTML.
func Cell(s string) string {
	return "<code>" + cellMarkup.ReplaceAllStringFunc(text.Printable(s), func(found string) string {
		if named := html.EscapeString(found); named != found {
			return named
		}
		last := len(found) - 1
		return fmt.Sprintf("%s&#%d;", found[:last], found[last])
	}) + "</code>"
}

// Block returns lines as a fenced code block.
func Block(lines ...string) string {
	var body strings.Builder
	for _, line := range lines {
		body.WriteString(text.Printable(line) + "\n")
	}
	fence := fenceFor(body.String(), 3)
	return fence + "text\n" + body.String() + fence
}

// fenceFor returns more backticks than s has in a row, and at least least.
func fenceFor(s string, least int) string {
	for _, run := range backtickRuns.FindAllString(s, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// Prose is Text for a sentence that has its commands between backticks, as an alert's next step has.
func Prose(s string) string {
	var out strings.Builder
	for _, phrase := range text.Phrases(strings.TrimSpace(text.Printable(s))) {
		if phrase.Code {
			out.WriteString(Code(phrase.Text))
		} else {
			out.WriteString(inline(phrase.Text))
		}
	}
	return blockMarker.ReplaceAllString(out.String(), `$1\$2`)
}
