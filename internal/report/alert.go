package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Alert writes one alert by itself, as it fires or resolves.
func (p *Printer) Alert(a *model.Alert) {
	p.heading(a, "")
	p.Prose(2, kubectl.Prose(a.Version.Note()))
	if a.Status == model.Resolved {
		a = withoutRepeats(*a, []*model.Alert{a})
	}
	p.symptom(a)
}

func (p *Printer) heading(a *model.Alert, prefix string) {
	where := "operator " + a.Operator
	if a.Object.Name == "" && len(a.Actors) == 0 {
		where = "the operator itself"
	}
	if a.Controller != "" && !correlator.FromEvents(a) { // the reporter of an Event is both
		where += ", controller " + a.Controller
	}
	p.Line("\n%s%s %s  %s", prefix, p.bullet(a.Status), p.Paint(terminal.Bold, cmp.Or(a.Object.String(), a.Operator)), p.Paint(terminal.Faint, where))
}

func (p *Printer) bullet(status model.Status) string {
	if status == model.Resolved {
		return p.Paint(terminal.Green, "○")
	}
	return p.Paint(terminal.Red, "●")
}

// stateOf returns the colour of an alert's rule, and its state in words.
func stateOf(a *model.Alert) (style, state string) {
	style, state = terminal.Yellow, "firing"
	switch {
	case a.Resolution == model.Settled:
		style, state = terminal.Green, "resolved: it settled"
	case a.Resolution == model.Silent:
		style, state = terminal.Green, "resolved: the log fell silent"
	case a.Resolution == model.Withdrawn:
		style, state = terminal.Green, "withdrawn: later lines showed it to be wrong"
	case a.Status == model.Resolved:
		style, state = terminal.Green, "resolved"
	case a.Advice:
		style, state = terminal.Cyan, "advice"
	case a.Severity == model.Critical:
		style = terminal.Red
	}
	return style, state
}

// symptom writes one alert under its object's heading.
func (p *Printer) symptom(a *model.Alert) {
	style, state := stateOf(a)
	e := &a.Evidence
	p.Line("\n  %s %s", p.Paint(style, a.Rule), p.Paint(terminal.Faint, fmt.Sprintf("· %s · %s", a.Severity, state)))
	p.Prose(4, a.Summary)
	p.Row("When", during(a.StartedAt, a.LastSeenAt))
	p.Row("Rate", strings.TrimSpace(rate(e.RatePerMinute, e.Unit)+"  "+p.Paint(terminal.Cyan, sparkline(e.History))))
	p.ProseRow("Exceeds", e.Threshold)
	if len(e.Cycle) > 1 || len(e.Cycle) == 1 && e.Error == "" {
		steps := make([]string, len(e.Cycle))
		for i, step := range e.Cycle {
			steps[i] = p.Paint(terminal.Faint, fmt.Sprintf("%2d", i+1)) + " " + text.Cut(step, p.Width-terminal.RowIndent-3)
		}
		p.Row("Cycle", steps...)
	}
	for _, fact := range model.WriteFacts(a) {
		var lines []string
		for _, line := range fact.Lines {
			lines = append(lines, p.Wrap(kubectl.Prose(line), terminal.RowIndent)...)
		}
		p.Row(fact.Caption, lines...)
	}
	var targets []string
	for _, target := range a.Targets {
		targets = append(targets, target.String())
	}
	p.Row("Children", targets...)
	p.ProseRow("Error", kubectl.Prose(e.Error))
	for _, rival := range a.Rivals {
		who := "operator " + rival.Operator
		if rival.Operator == a.Operator {
			who = "controller " + rival.Controller
		}
		p.ProseRow("Fight?", fmt.Sprintf("%s is also part of an alert of %s, on %s", rival.Target, who, rival.Object))
	}
	if a.Version != nil {
		p.Row("Version", a.Version.Image)
	}
	p.ProseRow("Next", a.NextStep)
}

func during(from, to time.Time) string {
	end := to.Format(timeFormat)
	if end[:len(time.DateOnly)] == from.Format(time.DateOnly) {
		end = to.Format(time.TimeOnly)
	}
	return from.Format(timeFormat) + " to " + end + " UTC"
}

func rate(perMinute float64, unit string) string {
	switch {
	case perMinute >= 100:
		return text.Number(int64(perMinute)) + " " + unit + " a minute"
	case perMinute >= 1:
		return fmt.Sprintf("%.2g %s a minute", min(perMinute, 99), unit)
	case perMinute*60 >= 1:
		return fmt.Sprintf("%.2g %s an hour", perMinute*60, unit)
	}
	return fmt.Sprintf("%.2g %s a day", perMinute*60*24, unit)
}

func sparkline(history []model.Span) string {
	const maxBars = 30
	bars := []rune(" ▁▂▃▄▅▆▇█")
	var counts []int64
	for group := range slices.Chunk(history, max(1, (len(history)+maxBars-1)/maxBars)) {
		var sum int64
		for _, span := range group {
			sum += span.Count
		}
		counts = append(counts, sum)
	}
	if len(counts) < 3 {
		return ""
	}
	highest, line := max(slices.Max(counts), 1), make([]rune, len(counts))
	for i, count := range counts {
		line[i] = bars[(count*int64(len(bars)-1)+highest-1)/highest]
	}
	return string(line)
}
