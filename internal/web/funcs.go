package web

import (
	"html/template"
	"math"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// templateFuncs returns the functions that the templates may call. None of them returns markup.
func templateFuncs(now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"number":       func(n any) string { return text.Number(reflect.ValueOf(n).Int()) },
		"count":        func(n any, plural string) string { return text.Count(reflect.ValueOf(n).Int(), plural) },
		"amount":       amount,
		"rate":         rate,
		"percent":      func(share float64) string { return strconv.Itoa(int(math.Round(100*share))) + "%" },
		"duration":     text.Duration,
		"seconds":      func(s float64) string { return text.Duration(fromSeconds(s)) },
		"between":      func(from, to time.Time) string { return text.Duration(to.Sub(from)) },
		"now":          now,
		"ago":          func(t time.Time) string { return ago(now().Sub(t)) },
		"stamp":        func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
		"clock":        func(t time.Time) string { return t.UTC().Format("15:04:05 UTC") },
		"rfc3339":      func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"phrases":      text.Phrases,
		"isCommand":    isCommand,
		"segment":      url.PathEscape,
		"subject":      subject,
		"outcome":      outcome,
		"pair":         func(p page, item any) any { return itemOnPage{p, item} },
		"operator":     model.OperatorInCluster,
		"tag":          tagOf,
		"paceShare":    paceShare,
		"facts":        model.WriteFacts,
		"findings":     model.FindingsOf,
		"clue":         clue,
		"logsStopped":  isLogsStopped,
		"wholeCluster": correlator.ForWholeCluster,
		"cluster":      clusterLabel,
		"live":         live,
		"endOf":        endOf,
		"tone":         func(a *model.Alert) string { return toneOf(live(a) && !silenced(a), a.Severity) },
		"plot":         func(a *model.Alert) *plot { return newPlot(a, now()) },
	}
}

// itemOnPage gives a template an item together with the page that it is on.
type itemOnPage struct {
	Page page
	Item any
}

// outcome says in a word or two how an alert stands.
func outcome(a *model.Alert) string {
	switch {
	case a.Resolution == model.Silent:
		return "fell silent"
	case a.Resolution != "":
		return string(a.Resolution)
	case a.Historic:
		return "from a backlog"
	case silenced(a):
		return "silenced"
	case a.Unseen:
		return "unseen"
	}
	return string(a.Status)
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

// isCommand tells a command, which gets a button that copies it, from a setting or a name.
func isCommand(code string) bool {
	return strings.HasPrefix(code, "kubectl ") || strings.HasPrefix(code, "loopwatch ")
}

// tagOf shortens an image's name to what follows its last slash or colon, less any digest.
func tagOf(image string) string {
	name, _, _ := strings.Cut(image, "@")
	return name[strings.LastIndexAny(name, "/:")+1:]
}

// subject names what an alert is about: its object, or else its operator.
func subject(a *model.Alert) string {
	if correlator.ForWholeCluster(a) {
		return "Cluster " + clusterLabel(a.Cluster)
	}
	if a.Object.Name == "" {
		return model.OperatorInCluster(a)
	}
	return a.Object.String()
}

// clue is the one line of evidence that a list shows below an alert's summary: its error, or the field that keeps changing.
func clue(a *model.Alert) string {
	switch e := &a.Evidence; {
	case e.Error != "" && !strings.Contains(a.Summary, e.Error):
		return e.Error
	case len(e.Fields) > 0 && !strings.Contains(a.Summary, e.Fields[0].Path):
		return e.Fields[0].String()
	}
	return ""
}

// toneOf is the style sheet's class for a colour.
func toneOf(live bool, severity model.Severity) string {
	if !live {
		return "over"
	}
	return string(severity)
}
