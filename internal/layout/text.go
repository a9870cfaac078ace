package layout

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// parseText reads the many layouts that are a head of time, level, logger and
// bracketed tags in some order, then a message. One reader serves them all,
// because applications rearrange these parts freely.
func (l *Line) parseText(s string) bool {
	s = l.cutTime(s)
	timed := l.Stamp.Nanos != 0
	if rest := trimLeft(s); timed && len(rest) > 3 && rest[1:4] == " | " && levelLetter(rest[0]) != model.LevelUnknown {
		l.Layout, l.Level = Capnslog, levelLetter(rest[0])
		l.setMessage(l.cutLogger(rest[4:]))
		return true
	}
	s, ok := l.cutLevel(s, timed)
	switch {
	case !ok && !timed:
		return false
	case !ok && l.parseAfterPrefix(s):
	case !ok:
		l.Layout = Text
		l.setMessage(l.cutTags(s))
	case l.Layout != "":
		l.setMessage(l.cutLogger(l.cutTags(s)))
	case strings.HasPrefix(s, "\t"):
		l.Layout = Console
		l.setColumns(s[1:])
	default:
		l.parseSpaced(s)
	}
	return true
}

// cutTime reads a leading time, bare or in brackets.
func (l *Line) cutTime(s string) string {
	inner := strings.TrimPrefix(s, "[")
	stamp, rest := cutStamp(inner)
	if stamp.Nanos == 0 {
		return s
	}
	l.Stamp = stamp
	return strings.TrimPrefix(strings.TrimPrefix(rest, "]"), ":")
}

// cutLevel finds the level among the first parts of s. What stands before it is a logger or a tag.
func (l *Line) cutLevel(s string, timed bool) (rest string, ok bool) {
	rest = s
	for range 4 {
		var part string
		var bracketed bool
		part, rest, bracketed = cutPart(rest)
		word, after, glued := part, "", false
		if at := strings.IndexAny(part, "[:"); at > 0 && !bracketed {
			word, after, glued = part[:at], part[at:], true
		}
		level := levelWord(word)
		// Untimed prose may well start with "Error", so there a level must be in capitals or brackets.
		if level != model.LevelUnknown && (bracketed || word == strings.ToUpper(word) || timed && word == strings.ToLower(word)) {
			l.Level = level
			switch {
			case glued:
				return l.cutGlued(s[len(s)-len(rest)-len(after):]), true
			case bracketed && strings.HasPrefix(l.Logger, "kopf"):
				l.Layout = Python
			case bracketed || l.Logger != "" || len(l.Tags) > 0:
				l.Layout = Log4j
			}
			if !timed {
				return l.cutTime(trimLeft(rest)), true
			}
			return rest, true
		}
		switch {
		case !timed && !isClock(part):
			return s, false
		case bracketed:
			l.Tags = append(l.Tags, part)
		case len(part) > 1 && !isClock(part):
			l.Logger = part
		}
	}
	l.Logger, l.Tags = "", l.Tags[:0]
	return s, false
}

// cutGlued reads what follows a level with no space: logrus's INFO[time], or Python's INFO:logger:.
func (l *Line) cutGlued(s string) string {
	if s[0] == '[' {
		l.Layout = Logrus
		inner, rest, _ := cutPart(s)
		if l.Stamp.Nanos == 0 {
			l.Stamp = ParseStamp(inner)
		}
		return rest
	}
	if rest := trimLeft(s[1:]); l.Stamp.Nanos == 0 && ParseStamp(rest).Nanos != 0 { // Go's log package, with the level as its prefix
		l.Layout = Text
		return l.cutTime(rest)
	}
	l.Layout = Python
	if logger, rest, ok := strings.Cut(s[1:], ":"); ok && !strings.Contains(logger, " ") {
		l.Logger = logger
		return rest
	}
	return s[1:]
}

// isClock reports whether part is a time of day with no date, which cannot be used.
func isClock(part string) bool {
	return len(part) >= 5 && isDigit(part[0]) && (part[1] == ':' || part[2] == ':')
}

// cutPart cuts off the next word, or the next group in square or round brackets.
func cutPart(s string) (part, rest string, bracketed bool) {
	s = trimLeft(s)
	if s != "" && (s[0] == '[' || s[0] == '(') {
		closer := byte(']')
		if s[0] == '(' {
			closer = ')'
		}
		if end := strings.IndexByte(s, closer); end > 0 {
			return strings.TrimSpace(s[1:end]), s[end+1:], true
		}
	}
	end := 0
	for end < len(s) && s[end] != ' ' && s[end] != '\t' {
		end++
	}
	return s[:end], s[end:], false
}

// cutTags cuts off leading tags, and the separators and process ids among them.
func (l *Line) cutTags(s string) string {
	const maxParts = 8
	for range maxParts {
		switch part, rest, bracketed := cutPart(s); {
		case bracketed:
			l.Tags, s = append(l.Tags, part), rest
		case part == "-" || part == "|" || part == ":" || part == "---" || part != "" && isDigit(part[0]) && strings.HasPrefix(rest, " --- "):
			s = rest
		default:
			return trimLeft(s)
		}
	}
	return trimLeft(s)
}

// cutLogger cuts off a logger's name that a colon, dash or angle parts from the message.
func (l *Line) cutLogger(s string) string {
	part, rest, _ := cutPart(s)
	separator, message, _ := cutPart(rest)
	switch {
	case l.Logger != "":
		return s
	case separator == "-" || separator == ">" || separator == ":":
		l.Logger = part
		return l.cutTags(message)
	case strings.HasSuffix(part, ":") && (l.Layout == Capnslog || strings.ContainsAny(part[:len(part)-1], ":._-")):
		l.Logger = part[:len(part)-1]
		return trimLeft(rest)
	}
	return s
}

// parseSpaced reads what follows a bare level and a space.
func (l *Line) parseSpaced(s string) {
	s = trimLeft(s)
	if l.parseTracing(s) {
		return
	}
	rest := l.cutLogger(l.cutTags(s))
	switch {
	case len(rest) == len(s):
		l.Layout = Console
		l.setMessage(s)
		l.splitSpacedColumns()
		return
	case l.Stamp.NoZone:
		l.Layout = Log4j
	default:
		l.Layout = Console
	}
	l.setMessage(rest)
}
