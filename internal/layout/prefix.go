package layout

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// parseAfterPrefix reads a known layout that stands behind a prefix of any
// kind, such as a viewer's clock or a process manager's label. It reports false,
// and leaves l as it was, if there is none.
func (l *Line) parseAfterPrefix(s string) bool {
	// A sentence that quotes a log line has more plain words than a prefix does.
	const maxPrefix, maxPlainWords = 200, 3
	plainWords, wordStart := 0, 0
	for at := 1; at < min(len(s), maxPrefix) && plainWords <= maxPlainWords; at++ {
		if strings.IndexByte(" \t|]:>", s[at-1]) < 0 {
			continue
		}
		if isPlainWord(s[wordStart : at-1]) {
			plainWords++
		}
		wordStart = at
		if plainWords <= maxPlainWords && startsLayout(s[at:]) {
			outer := l.Stamp
			l.parse(s[at:])
			if l.Stamp.Nanos == 0 {
				l.Stamp = outer
			}
			return true
		}
	}
	return false
}

func isPlainWord(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r > 'z' || !isLetter(byte(r)) })
}

// startsLayout is stricter than Opens, because it is asked about the middle of a line.
func startsLayout(s string) bool {
	if strings.HasPrefix(s, `{"`) {
		var probe Line
		return probe.parseJSON(s) && probe.Message != "" && (probe.Stamp.Nanos != 0 || probe.Level != model.LevelUnknown)
	}
	if isKlog(s) || opensLogfmt(s) && strings.Contains(s, " msg=") {
		return true
	}
	stamp, rest := cutStamp(strings.TrimPrefix(s, "["))
	if stamp.Nanos == 0 {
		return false
	}
	var probe Line
	_, hasLevel := probe.cutLevel(strings.TrimPrefix(rest, "]"), true)
	return hasLevel
}
