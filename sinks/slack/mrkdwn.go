package slack

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/text"
)

// opensItalics finds the underscores that start a word. One within a word marks nothing up.
var opensItalics = regexp.MustCompile(`(^|[^\pL\pN_])_+`)

// escape disarms mentions and links, and cuts to at most limit bytes as sent, never inside an entity.
func escape(s string, limit int) string {
	s = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text.Printable(s))
	if len(s) <= limit {
		return s
	}
	s = strings.TrimSuffix(text.Cut(s, limit), "…")
	if at := strings.LastIndexByte(s, '&'); at >= 0 && !strings.Contains(s[at:], ";") {
		s = s[:at]
	}
	return s + "…"
}

// literal is log text that cannot end the code span or block around it.
func literal(s string, limit int) string {
	return escape(strings.ReplaceAll(s, "`", "'"), limit)
}

func code(s string) string { return "`" + literal(s, nameBytes) + "`" }

// unstyled is for log text outside code. Slack has no escape for the marks of
// bold, italics and strike-through, so characters that look like them stand in.
func unstyled(s string) string {
	s = strings.NewReplacer("*", "∗", "~", "∼").Replace(text.Printable(s))
	return opensItalics.ReplaceAllStringFunc(s, func(marks string) string { return strings.ReplaceAll(marks, "_", "＿") })
}

func bold(s string) string { return "*" + literal(unstyled(s), lineBytes) + "*" }

// prose is text with commands between backticks, which are kept if they pair up.
func prose(s string, limit int) string {
	spans := strings.Split(strings.ReplaceAll(text.Printable(s), "``", "''"), "`")
	for i := 0; i < len(spans); i += 2 {
		spans[i] = unstyled(spans[i])
	}
	s = escape(strings.Join(spans, "`"), limit-1)
	if strings.Count(s, "`")%2 == 1 {
		s += "`"
	}
	return s
}

// preview is for the top-level text, which has no verbatim mode: there Slack
// would make links and mentions of bare words. An unseen space breaks them up.
func preview(s string) string {
	const unseen = "\u200b"
	s = text.Printable(s) // first, since what it drops could hide one of those words
	return escape(strings.NewReplacer("://", ":"+unseen+"//", "www.", "www"+unseen+".", "@", "@"+unseen).Replace(s), proseBytes)
}

// link takes an address from sinks.Links, which holds no angle bracket or bar.
func link(address, label string) string {
	return "<" + strings.ReplaceAll(address, "&", "&amp;") + "|" + label + ">"
}

// date is shown in each reader's own time zone.
func date(t time.Time) string {
	return fmt.Sprintf("<!date^%d^{date_short_pretty} {time}|%s>", t.Unix(), t.UTC().Format("2 Jan 15:04 UTC"))
}
