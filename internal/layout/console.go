package layout

import "strings"

// setColumns reads zap's console columns after the level: [logger] [caller] message [JSON].
func (l *Line) setColumns(s string) {
	var fields string
	if at := strings.LastIndexByte(s, '\t'); at >= 0 && strings.HasPrefix(s[at+1:], "{") {
		s, fields = s[:at], s[at+1:]
	}
	for range 2 {
		column, rest, ok := strings.Cut(s, "\t")
		if !ok {
			break
		}
		l.addColumn(column)
		s = rest
	}
	if fields == "" {
		l.setMessage(s)
		return
	}
	l.Message = s
	l.addJSON(fields, false)
}

func (l *Line) addColumn(column string) {
	if strings.Contains(column, ".go:") {
		l.add("caller", column, false)
	} else {
		l.Logger = column
	}
}

// splitSpacedColumns takes the logger and caller out of the message, where a
// paste has turned zap's tabs into spaces.
func (l *Line) splitSpacedColumns() {
	for range 2 {
		word, rest, _ := strings.Cut(l.Message, " ")
		message := trimLeft(rest)
		if word == "" || message == "" || l.Logger != "" && !strings.Contains(word, ".go:") {
			return
		}
		padded := len(message) < len(rest)
		compound := isLetter(word[0]) && isLetter(word[len(word)-1]) && strings.ContainsAny(word, "._-/")
		beforeSentence := word[0] >= 'a' && message[0]-'A' < 26 && !strings.HasSuffix(word, "ing") &&
			!strings.HasSuffix(word, "e") && !strings.HasSuffix(word, "ed") && word != "sync"
		if !padded && !compound && !beforeSentence && word != "setup" && word != "events" && !strings.Contains(word, ".go:") {
			return
		}
		l.addColumn(word)
		l.Message = message
	}
}
