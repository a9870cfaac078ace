package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxNamed bounds the objects named of an incident that has many.
	maxNamed = 8
	// maxRelated bounds the objects of one incident that are written in full beside the first.
	maxRelated = 3
	stampForm  = "2006-01-02 15:04:05"
)

// Incident writes the leading object in full, and names the others. Of those, one
// that shows a new symptom or the other side of a fight is written in full too.
func (p *Printer) Incident(incident *correlator.Incident) {
	objects := incident.ByObject()
	var shown []*model.Alert
	var related [][]*model.Alert
	var alike []string
	for i, alerts := range objects {
		if i > 0 && (len(related) == maxRelated || !addsTo(shown, alerts)) {
			alike = append(alike, nameBeside(objects[0][0], alerts[0]))
			continue
		}
		if shown = append(shown, alerts...); i > 0 {
			related = append(related, alerts)
		}
	}
	p.heading(objects[0][0], "")
	if len(alike) > 0 {
		names := strings.Join(alike[:min(len(alike), maxNamed)], ", ")
		if len(alike) > maxNamed {
			names += ", … (--output json lists all)"
		}
		p.prose(2, fmt.Sprintf("and %s alike: %s", text.Count(int64(len(alike)), "more objects"), names))
	}
	p.prose(2, kubectl.Prose(incident.VersionNote))
	p.symptoms(objects[0])
	for _, alerts := range related {
		p.heading(alerts[0], "  ↳ ")
		p.symptoms(alerts)
	}
}

// addsTo reports whether an object's alerts say more than those shown so far.
func addsTo(shown, alerts []*model.Alert) bool {
	lead := alerts[0]
	sameSymptom := func(a *model.Alert) bool { return a.Rule == lead.Rule && a.Object.MayShareKind(lead.Object) }
	sameError := func(a *model.Alert) bool {
		return a.Rule == lead.Rule && a.Evidence.ErrorKey != "" && a.Evidence.ErrorKey == lead.Evidence.ErrorKey
	}
	sameOperator := func(a *model.Alert) bool { return a.Operator == lead.Operator }
	otherSide := len(lead.Rivals) > 0 && !slices.ContainsFunc(shown, sameOperator)
	return otherSide || !slices.ContainsFunc(shown, sameSymptom) && !slices.ContainsFunc(shown, sameError)
}

// nameBeside names an alert's object, with its operator where that is not the lead's.
func nameBeside(lead, a *model.Alert) string {
	switch {
	case a.Object.Name == "":
		return a.Operator
	case a.Operator != lead.Operator:
		return a.Object.Path() + " (" + a.Operator + ")"
	}
	return a.Object.Path()
}

// symptoms writes the alerts on one object. Where a second witness, such as the
// operator's Events, shows the same symptom at the same time, it is only named.
func (p *Printer) symptoms(alerts []*model.Alert) {
	var shown []*model.Alert
	for _, a := range alerts {
		if slices.ContainsFunc(shown, func(other *model.Alert) bool { return sameSymptomElsewhere(a, other) }) {
			continue
		}
		p.symptom(withoutRepeats(*a, shown))
		for _, other := range alerts {
			if sameSymptomElsewhere(other, a) {
				p.row("Also in", other.Operator)
			}
		}
		shown = append(shown, a)
	}
}

func sameSymptomElsewhere(a, other *model.Alert) bool {
	return a.Operator != other.Operator && a.Rule == other.Rule && a.Status == other.Status
}

// withoutRepeats drops from an alert what the symptoms shown before it have said.
func withoutRepeats(a model.Alert, before []*model.Alert) *model.Alert {
	for _, other := range before {
		if slices.Equal(a.Evidence.Cycle, other.Evidence.Cycle) {
			a.Evidence.Cycle = nil
		}
		if other.Version != nil && a.Version != nil && other.Version.Image == a.Version.Image {
			a.Version = nil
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
	p.heading(a, "")
	p.prose(2, kubectl.Prose(a.Version.Note()))
	if a.Status == model.Resolved {
		a = withoutRepeats(*a, []*model.Alert{a})
	}
	p.symptom(a)
}

func (p *Printer) heading(a *model.Alert, prefix string) {
	mark := p.Paint(terminal.Red, "●")
	if a.Status == model.Resolved {
		mark = p.Paint(terminal.Green, "○")
	}
	where := "operator " + a.Operator
	if a.Object.Name == "" && len(a.Actors) == 0 {
		where = "the operator itself"
	}
	if a.Controller != "" && !correlator.FromEvents(a) { // the reporter of an Event is both
		where += ", controller " + a.Controller
	}
	p.line("\n%s%s %s  %s", prefix, mark, p.Paint(terminal.Bold, cmp.Or(a.Object.String(), a.Operator)), p.Paint(terminal.Faint, where))
}

func (p *Printer) symptom(a *model.Alert) {
	style, state := terminal.Yellow, "firing"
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
	for _, fact := range model.WriteFacts(a) {
		var lines []string
		for _, line := range fact.Lines {
			lines = append(lines, p.Wrap(strings.ReplaceAll(line, "`", "'"), captionWidth)...)
		}
		p.row(fact.Caption, lines...)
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
	if a.Version != nil {
		p.row("Version", a.Version.Image)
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
