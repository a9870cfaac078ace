package scan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// mostNamed bounds the objects named of an incident that has many, and mostCovered the operators described in full.
	mostNamed   = 8
	mostCovered = 10
	stampForm   = "2006-01-02 15:04:05"
)

// Report writes a scan's result: the verdict, the incidents, and how much could be seen.
func (p *Printer) Report(r *Result) {
	incidents := notify.Incidents(r.Alerts)
	p.verdict(r)
	for i := range incidents {
		p.incident(&incidents[i])
	}
	p.suspicions(r)
	p.Coverage(r)
}

// verdict writes the one line that sums up a result. "Nothing found" is said only of a log that could have shown something.
func (p *Printer) verdict(r *Result) {
	read := text.Count(r.Stats.Lines, "records")
	if len(r.Operators) > 1 {
		read += " of " + text.Count(int64(len(r.Operators)), "operators")
	}
	switch {
	case len(r.Alerts) > 0:
		p.line("%s in %s", p.Paint(terminal.Red, fmt.Sprintf("%s (%s)",
			text.Count(int64(len(notify.Incidents(r.Alerts))), "incidents"), text.Count(int64(len(r.Alerts)), "alerts"))), read)
	case slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return op.Ignored > 0 }):
		p.line("%s in %s", p.Paint(terminal.Yellow, "No alerts but those that rules ignore"), read)
	case !r.Understood():
		p.line("%s in %s", p.Paint(terminal.Yellow, "Nothing could be judged"), read)
	case !slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return !short(&op) }):
		p.line("%s in %s", p.Paint(terminal.Yellow, "No alerts, but too little log to be sure"), read)
	case slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return op.Visibility != model.VisibilityFull }):
		p.line("%s in %s", p.Paint(terminal.Yellow, "No alerts, but not everything can be seen"), read)
	default:
		p.line("%s in %s", p.Paint(terminal.Green, "No alerts"), read)
	}
}

func (p *Printer) incident(incident *notify.Incident) {
	first := &incident.Alerts[0]
	var others []string
	var shown []*model.Alert
	for i := range incident.Alerts {
		if a := &incident.Alerts[i]; a.Object.Path() == first.Object.Path() {
			shown = append(shown, a)
		} else if !slices.Contains(others, a.Object.Path()) {
			others = append(others, a.Object.Path())
		}
	}
	p.heading(first)
	if len(others) > 0 {
		names := strings.Join(others[:min(len(others), mostNamed)], ", ")
		if len(others) > mostNamed {
			names += ", … (--output json lists all)"
		}
		p.prose(2, fmt.Sprintf("and %s alike: %s", text.Count(int64(len(others)), "more objects"), names))
	}
	for i, a := range shown {
		p.symptom(withoutRepeats(*a, shown[:i]))
	}
}

// withoutRepeats drops from an alert what the symptoms shown before it have said.
func withoutRepeats(a model.Alert, before []*model.Alert) *model.Alert {
	for _, other := range before {
		if slices.Equal(a.Evidence.Cycle, other.Evidence.Cycle) {
			a.Evidence.Cycle = nil
		}
		if len(other.Rivals) > 0 {
			a.Rivals = nil
		}
		// A loop that comes with another symptom is explained by it.
		if a.Detector == ruleset.ReconcileLoop {
			a.NextStep, a.Targets = "", nil
		}
	}
	return &a
}

// Alert writes one alert by itself, as it fires or resolves.
func (p *Printer) Alert(a *model.Alert) {
	p.heading(a)
	if a.Status == model.Resolved {
		a = withoutRepeats(*a, []*model.Alert{a})
	}
	p.symptom(a)
}

func (p *Printer) heading(a *model.Alert) {
	mark := p.Paint(terminal.Red, "●")
	if a.Status == model.Resolved {
		mark = p.Paint(terminal.Green, "○")
	}
	where := "operator " + a.Operator
	if a.Object.Name == "" {
		where = "the operator itself"
	}
	if a.Controller != "" {
		where += ", controller " + a.Controller
	}
	p.line("\n%s %s  %s", mark, p.Paint(terminal.Bold, cmp.Or(a.Object.String(), a.Operator)), p.Paint(terminal.Faint, where))
}

func (p *Printer) symptom(a *model.Alert) {
	style, state := terminal.Yellow, "firing"
	switch {
	case a.Resolution == model.Settled:
		style, state = terminal.Green, "resolved: it settled"
	case a.Resolution == model.Silent:
		style, state = terminal.Green, "resolved: the log fell silent"
	case a.Status == model.Resolved:
		style, state = terminal.Green, "resolved"
	case a.Severity == model.Critical:
		style = terminal.Red
	}
	e := &a.Evidence
	p.line("\n  %s %s", p.Paint(style, a.Rule), p.Paint(terminal.Faint, fmt.Sprintf("· %s · %s", a.Severity, state)))
	p.prose(4, a.Summary)
	p.row("When", during(a.StartedAt, a.LastSeenAt))
	p.row("Rate", strings.TrimSpace(rate(e.RatePerMinute, e.Unit)+"  "+p.Paint(terminal.Cyan, sparkline(e.History))))
	p.row("Exceeds", p.Wrap(e.Threshold, captionWidth)...)
	if len(e.Cycle) > 1 || len(e.Cycle) == 1 && e.Error == "" {
		steps := make([]string, len(e.Cycle))
		for i, step := range e.Cycle {
			steps[i] = p.Paint(terminal.Faint, fmt.Sprintf("%2d", i+1)) + " " + text.Cut(step, p.Width-captionWidth-3)
		}
		p.row("Cycle", steps...)
	}
	var targets []string
	for _, target := range a.Targets {
		targets = append(targets, target.String())
	}
	p.row("Children", targets...)
	p.row("Error", p.Wrap(strings.ReplaceAll(e.Error, "`", "'"), captionWidth)...)
	for _, rival := range a.Rivals {
		who := "operator " + rival.Operator
		if rival.Operator == a.Operator {
			who = "controller " + rival.Controller
		}
		p.row("Fight?", p.Wrap(fmt.Sprintf("%s is also part of an alert of %s, on %s", rival.Target, who, rival.Object), captionWidth)...)
	}
	p.row("Next", p.Wrap(a.NextStep, captionWidth)...)
}

func during(from, to time.Time) string {
	end := to.Format(stampForm)
	if end[:len(time.DateOnly)] == from.Format(time.DateOnly) {
		end = to.Format(time.TimeOnly)
	}
	return from.Format(stampForm) + " to " + end + " UTC"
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
	const widest = 30
	bars := []rune(" ▁▂▃▄▅▆▇█")
	var counts []int64
	for group := range slices.Chunk(history, max(1, (len(history)+widest-1)/widest)) {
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

func (p *Printer) suspicions(r *Result) {
	for i := range r.Operators {
		op := &r.Operators[i]
		if !short(op) || op.Firing > 0 || len(r.Suspicions[op.Name]) == 0 && len(r.Operators) > 1 {
			continue
		}
		for _, s := range r.Suspicions[op.Name] {
			p.line("\n%s %s  %s", p.Paint(terminal.Yellow, "?"), p.Paint(terminal.Bold, cmp.Or(s.Object.String(), op.Name)), p.Paint(terminal.Faint, "looks suspicious"))
			for _, sign := range s.Signs {
				p.prose(4, "It "+strings.ReplaceAll(strings.TrimSuffix(sign, "."), "`", "'")+".")
			}
		}
		p.line("")
		p.prose(0, fmt.Sprintf("This log spans %s. More is needed to tell a fault from a burst that settles: scan ten minutes or more, as with `kubectl logs --since=1h`.",
			text.Duration(op.LastLineAt.Sub(op.FirstLineAt))))
	}
}

// Coverage writes how well each operator's log was understood.
func (p *Printer) Coverage(r *Result) {
	if len(r.Operators) > 0 {
		p.line("\n%s", p.Paint(terminal.Bold, "Coverage"))
	}
	for i := range r.Operators {
		op := &r.Operators[i]
		layouts := slices.SortedFunc(maps.Keys(op.Layouts), func(a, b string) int { return cmp.Or(cmp.Compare(op.Layouts[b], op.Layouts[a]), cmp.Compare(a, b)) })
		passes := "passes not visible"
		if op.PassesVisible {
			passes = "passes counted by " + op.PassesBy
		}
		p.line("  %s  %s", op.Name, p.Paint(terminal.Faint, fmt.Sprintf("%s (%s) · %.0f%% tied to an object · %s",
			text.Count(op.Lines, "records"), strings.Join(layouts, ", "), 100*op.ObjectShare, passes)))
		if len(r.Operators) > mostCovered && op.Firing == 0 {
			continue
		}
		if !op.FirstLineAt.IsZero() {
			p.row("Spans", during(op.FirstLineAt, op.LastLineAt)+", "+text.Count(int64(op.Objects), "objects"))
		}
		p.row("Busiest", busiest(op.Busiest)...)
		if op.Ignored > 0 {
			p.row("Ignored", text.Count(int64(op.Ignored), "alerts")+", by the rules that `loopwatch rules list` shows")
		}
		p.row("Blind", p.Wrap(op.BlindSpot, captionWidth)...)
	}
	if r.Stats.SkippedLines > 0 {
		p.prose(2, text.Count(r.Stats.SkippedLines, "records")+" of workloads that are not operators were left out; `operators.include` admits one.")
	}
	if r.Stats.EvictedObjects+r.Stats.EvictedOperators > 0 {
		p.prose(2, "The log names more than can be tracked, so idle objects were forgotten; `state.max_objects` and `state.max_operators` set the limits.")
	}
}

func busiest(activities []model.Activity) (lines []string) {
	const mostShown = 3
	for _, a := range activities[:min(len(activities), mostShown)] {
		var counts []string
		for _, c := range [...]struct {
			n    int64
			unit string
		}{{a.Passes, "passes"}, {a.Conflicts, "conflicts"}, {a.Errors, "errors"}, {a.Lines, "lines"}} {
			if c.n > 0 {
				counts = append(counts, text.Count(c.n, c.unit))
			}
		}
		lines = append(lines, a.Object.String()+": "+strings.Join(counts, ", "))
	}
	return lines
}
