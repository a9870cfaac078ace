// Package layout takes log lines apart. It removes what transports wrap around
// a line, joins records that span lines, and splits a record into time, level,
// message and fields. It knows nothing of what they mean.
package layout

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// The layouts that Parse tells apart.
const (
	JSON     = "json"
	Event    = "event"
	Console  = "console"
	Klog     = "klog"
	Logfmt   = "logfmt"
	Logrus   = "logrus"
	Capnslog = "capnslog"
	Log4j    = "log4j"
	Python   = "python"
	Tracing  = "tracing"
	// Text has a time or a level, and nothing else that is known.
	Text  = "text"
	Panic = "panic"
	Plain = "plain"
	// Unreadable is given by a reader that failed on a line.
	Unreadable = "unreadable"
)

// maxFields bounds the fields kept of one line; later ones are passed over.
const maxFields = 96

// Field is one key and its value.
type Field struct {
	Key, Value string
	// Nested is set where Value is the unparsed text of an object or a list.
	Nested bool
}

// Line is a record taken apart. Its strings share memory with the record.
type Line struct {
	Layout  string
	Stamp   model.Stamp
	Level   model.Level
	Logger  string
	Message string
	// Tail is the JSON that ends a text message. Its members are among the Fields.
	Tail string
	// Tags are the bracketed parts of a text line's head, such as a thread or an object.
	Tags []string
	// Fields are in the order logged, with repeated keys kept.
	Fields []Field
	// Trace has the lines that continue the record, such as a stack trace's. Only ParseRecord sets it.
	Trace []string

	repeat repeat
}

// Parse takes record apart into l, whose slices it reuses. Text of no known
// layout becomes the message of a Plain line. l may go on to share memory with earlier records: see Forget.
func (l *Line) Parse(record string) {
	l.parse(record)
	if isLogfmt(l.Message) && l.Layout != Plain && onlyPairs(l.Message) {
		l.addPairs(l.Message, false)
	}
}

func (l *Line) parse(record string) {
	l.Layout = ""
	l.Stamp = model.Stamp{}
	l.Level = model.LevelUnknown
	l.Logger = ""
	l.Message = ""
	l.Tail = ""
	l.Tags, l.Fields, l.Trace = l.Tags[:0], l.Fields[:0], l.Trace[:0]
	if !l.repeat.kept {
		l.Forget()
	}
	l.repeat.kept = false
	// glog puts this before every line of a program that never parses its flags.
	record = strings.TrimPrefix(record, "ERROR: logging before flag.Parse: ")
	s := trimLeft(record)
	switch {
	case strings.HasPrefix(s, "{") && l.parseJSON(s):
	case isKlog(s):
		l.parseKlog(s)
	case isPanic(record):
		l.Layout, l.Level, l.Message = Panic, model.LevelFatal, record
	case isLogfmt(s) && l.parseLogfmt(s):
	case l.parseText(s):
	case len(s) == len(record) && l.parseAfterPrefix(s): // an indented line continues another
	default:
		l.Layout, l.Message = Plain, s
	}
}

// Get returns the value of the first field with that key.
func (l *Line) Get(key string) string {
	for i := range l.Fields {
		if l.Fields[i].Key == key {
			return l.Fields[i].Value
		}
	}
	return ""
}

// add takes a key for the line's time, level, logger or message, if it is the
// first of its kind, and otherwise keeps it as a field.
func (l *Line) add(key, value string, nested bool) {
	if (nested || !l.lift(key, value)) && len(l.Fields) < maxFields {
		if len(l.Fields) >= l.repeat.first && !l.repeat.kept { // it overwrites one of the previous line's
			l.Forget()
		}
		l.append(key, value, nested)
	}
}

func (l *Line) append(key, value string, nested bool) {
	l.Fields = append(l.Fields, Field{})
	f := &l.Fields[len(l.Fields)-1]
	f.Key, f.Value, f.Nested = key, value, nested
}

func (l *Line) lift(key, value string) bool {
	if key != "" && (key[0] == '_' || key[0] == '@') {
		key = key[1:]
	}
	switch key {
	case "ts", "time", "timestamp", "t", "T", "Time", "Timestamp", "date", "datetime", "asctime", "timeMillis", "timeInMillis", "eventTime":
		if l.Stamp.Nanos == 0 {
			l.Stamp = ParseStamp(value)
			return l.Stamp.Nanos != 0
		}
	case "level", "lvl", "severity", "log.level", "L", "Level", "l", "levelname", "loglevel", "logLevel", "LogLevel":
		if l.Level == model.LevelUnknown {
			l.Level = ParseLevel(value)
			return l.Level != model.LevelUnknown
		}
	case "msg", "message", "M", "Message", "m":
		if l.Message == "" {
			l.Message = value
			return true
		}
	case "logger", "log.logger", "N", "loggerName", "logger_name":
		if l.Logger == "" {
			l.Logger = value
			return true
		}
	}
	return false
}

func isPanic(s string) bool {
	return strings.HasPrefix(s, "panic: ") || strings.HasPrefix(s, "fatal error: ") ||
		strings.HasPrefix(s, `Exception in thread "main"`) || strings.HasPrefix(s, "thread 'main' panicked")
}

func trimLeft(s string) string {
	for s != "" && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	return s
}

func trimRight(s string) string {
	for s != "" && (s[len(s)-1] == ' ' || s[len(s)-1] == '\t') {
		s = s[:len(s)-1]
	}
	return s
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
