package web

import (
	"html/template"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// wording is what the templates may call. None of it returns markup.
func wording(now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"number":  text.Number,
		"total":   text.Count,
		"int64":   func(n int) int64 { return int64(n) },
		"count":   func(n int, plural string) string { return text.Count(int64(n), plural) },
		"percent": func(share float64) string { return strconv.Itoa(int(math.Round(100*share))) + "%" },
		"seconds": func(s float64) string { return text.Duration(fromSeconds(s)) },
		"between": func(from, to time.Time) string { return text.Duration(to.Sub(from)) },
		"ago":     func(t time.Time) string { return ago(now().Sub(t)) },
		"stamp":   func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
		"clock":   func() string { return now().UTC().Format("15:04:05 UTC") },
		"rfc3339": func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"rate":    rate,
		"prose":   prose,
		"segment": url.PathEscape,
		"subject": subject,
		"facts":   model.WriteFacts,
		"tone":    func(a model.Alert) string { return toneOf(live(a), a.Severity) },
		"plot":    func(e model.Evidence) *plot { return newPlot(e, now()) },
	}
}

func fromSeconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func ago(d time.Duration) string {
	if d < 5*time.Second {
		return "just now"
	}
	return text.Duration(d.Round(time.Second)) + " ago"
}

// timeUnit picks the shortest of minute, hour and day in which a rate is at
// least 1, and gives that unit's length in minutes.
func timeUnit(perMinute float64) (name string, minutes float64) {
	switch {
	case perMinute >= 1:
		return "minute", 1
	case perMinute*60 >= 1:
		return "hour", 60
	}
	return "day", 24 * 60
}

func rate(perMinute float64) string {
	unit, minutes := timeUnit(perMinute)
	return amount(perMinute*minutes) + " per " + unit
}

// amount writes v with two significant digits if it is small, and whole if not.
func amount(v float64) string {
	if v >= 10 {
		return text.Number(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'g', 2, 64)
}

// phrase is a stretch of prose, or a command within it.
type phrase struct {
	Text string
	Code bool
}

// prose splits s at its pairs of backticks.
func prose(s string) []phrase {
	var phrases []phrase
	for {
		before, rest, _ := strings.Cut(s, "`")
		code, after, closed := strings.Cut(rest, "`")
		if !closed {
			return append(phrases, phrase{Text: s})
		}
		phrases = append(phrases, phrase{Text: before}, phrase{Text: code, Code: true})
		s = after
	}
}

// subject names what an alert is about: its object, or else its operator.
func subject(a model.Alert) string {
	if a.Object.Name == "" {
		return a.Operator
	}
	return a.Object.String()
}

// toneOf is the style sheet's class for a colour.
func toneOf(live bool, severity model.Severity) string {
	if !live {
		return "over"
	}
	return string(severity)
}

// live tells an episode that goes on now from one that has ended, or that only a backlog showed.
func live(a model.Alert) bool { return firing(a) && !a.Historic }
