package layout

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// isKlog reports whether s starts like "I0102 15:04:05".
func isKlog(s string) bool {
	return len(s) >= 14 && s[5] == ' ' && s[8] == ':' && isDigit(s[1]) && isDigit(s[4]) && levelLetter(s[0]) != model.LevelUnknown
}

// cutKlogStamp reads the time of a klog line, and returns what follows it.
func cutKlogStamp(s string) (model.Stamp, string) {
	c := cursor{s: s, at: 1}
	month, day := c.number(2, 2), c.number(2, 2)
	return c.skip(1).clock(0, month, day)
}

func (l *Line) parseKlog(s string) {
	l.Layout, l.Level = Klog, levelLetter(s[0])
	l.Stamp, s = cutKlogStamp(s)
	if end := strings.IndexByte(s, ']'); end >= 0 {
		l.add("caller", s[strings.LastIndexByte(s[:end], ' ')+1:end], false)
		s = s[end+1:]
	}
	s = trimLeft(s)

	if strings.HasPrefix(s, `"`) {
		switch message, rest := cutQuoted(s); {
		case strings.HasPrefix(rest, "="):
			l.addPairs(s, true)
		case rest == "" || strings.Contains(rest, "="):
			l.setKlogMessage(message)
			l.addPairs(rest, true)
		default:
			l.setMessage(s)
		}
		return
	}
	// klogr puts the logger's name before pairs whose keys are quoted.
	if logger, rest, ok := strings.Cut(s, ` "`); ok && !strings.Contains(logger, " ") && strings.Contains(rest, `msg"=`) {
		l.Logger = strings.TrimSuffix(logger, ":")
		l.addPairs(s[len(logger):], true)
		return
	}
	l.setMessage(s)
}

// setKlogMessage splits off the logger's name that some versions put inside the quotes: "a/b: message".
func (l *Line) setKlogMessage(message string) {
	l.Message = message
	if at := strings.IndexByte(message, ' '); at > 1 && message[at-1] == ':' && strings.ContainsAny(message[:at], "/.-") {
		l.Logger, l.Message = message[:at-1], message[at+1:]
	}
}
