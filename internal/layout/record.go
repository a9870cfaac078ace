package layout

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// ParseRecord takes apart the record that entries start with, and returns how
// many of them it is made of: its first line, and the lines of a stack trace,
// of a value or of a quoted log that continue it.
func (l *Line) ParseRecord(entries []Entry) (taken int) {
	l.Parse(entries[0].Text)
	taken = 1
	for taken < len(entries) && entries[taken].Source == entries[0].Source && l.isContinuedBy(entries[taken].Text) {
		taken++
	}
	rest := entries[1:taken]
	if l.Layout == Klog {
		rest = l.addKlogBlocks(rest)
		taken = max(taken, quotedLogEnd(entries))
	}
	for _, entry := range rest {
		if l.Layout == Tracing {
			l.addPrettyLine(entry.Text)
		}
		l.Trace = append(l.Trace, entry.Text)
	}
	return taken
}

// isContinuedBy reports whether the next line belongs to l. After a warning or
// an error any plain text does, since it may be an exception's body.
func (l *Line) isContinuedBy(next string) bool {
	if Opens(next) || l.Level < model.LevelWarn && !IsFrame(next) {
		return false
	}
	var probe Line
	probe.Parse(next)
	return probe.Layout == Plain
}

// addKlogBlocks reads klog's values of several lines, each of which runs from
// "key=<" to a line " >" that may hold more fields. It returns the entries that are left.
func (l *Line) addKlogBlocks(entries []Entry) []Entry {
	for len(entries) > 0 && len(l.Fields) > 0 && l.Fields[len(l.Fields)-1].Value == "<" {
		var lines []string
		for ; len(entries) > 0 && !strings.HasPrefix(entries[0].Text, " >"); entries = entries[1:] {
			lines = append(lines, strings.TrimSpace(entries[0].Text))
		}
		l.Forget()
		l.Fields[len(l.Fields)-1].Value = strings.Join(lines, "\n")
		if len(entries) > 0 {
			l.addPairs(entries[0].Text[len(" >"):], true)
			entries = entries[1:]
		}
	}
	return entries
}

// quotedLogEnd finds another pod's last lines, which a controller quotes when
// it reports that pod's termination message. They are older than the klog line
// that entries start with and end in a fatal line, yet the controller goes on
// logging. It returns the number of entries up to that fatal line, or 0.
func quotedLogEnd(entries []Entry) int {
	const maxLines = 200 // a termination message has at most 80 lines, but may stand in a dump of a whole status
	first := &entries[0]
	for i := 1; i < min(len(entries), maxLines) && entries[i].Source == first.Source; i++ {
		line := &entries[i]
		if !Opens(line.Text) {
			continue
		}
		if !isOlderKlog(line.Text, first.Text) {
			break
		}
		sameWrite := line.Time != 0 && line.Time == first.Time
		goesOn := i+1 < len(entries) && !isOlderKlog(entries[i+1].Text, first.Text)
		if line.Text[0] == 'F' && (sameWrite || goesOn) {
			return i + 1
		}
	}
	return 0
}

// isOlderKlog reports whether s is a klog line from an earlier second than the klog line than.
func isOlderKlog(s, than string) bool {
	const timeEnd = len("I0102 15:04:05")
	return isKlog(s) && isKlog(than) && s[1:timeEnd] < than[1:timeEnd]
}
