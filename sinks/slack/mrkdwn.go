package slack

import (
	"fmt"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/text"
)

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

func bold(s string) string {
	return "*" + literal(strings.ReplaceAll(s, "*", "∗"), lineBytes) + "*"
}

// prose is text with commands between backticks, which are kept if they pair up.
func prose(s string, limit int) string {
	s = strings.ReplaceAll(escape(s, limit-1), "``", "''")
	if strings.Count(s, "`")%2 == 1 {
		s += "`"
	}
	return s
}

// preview is for the top-level text, which has no verbatim mode: there Slack
// would make links and mentions of bare words. An unseen space breaks them up.
func preview(s string) string {
	const unseen = "\u200b"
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
