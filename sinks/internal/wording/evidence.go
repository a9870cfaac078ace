package wording

import (
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Findings returns what the watches of the changed alerts have found.
func Findings(n model.Notification) (findings []model.WatchFinding) {
	for _, a := range n.Changes() {
		if a.Status == model.Firing {
			findings = append(findings, model.FindingsOf(&a)...)
		}
	}
	return findings
}

// FieldLines gives the first few fields of a finding, each with its values and managers.
func FieldLines(finding model.WatchFinding) []string {
	var lines []string
	for _, field := range finding.Fields {
		lines = append(lines, field.String())
	}
	return abridge(lines, nil)
}

// VersionNote says that the incident began or ended with a change of its operator's version, if it did.
func VersionNote(n model.Notification) string { return correlator.VersionNote(n.Alerts, n.Operators) }

// Fights says, in a sentence each, who else keeps at the alerts' children.
func Fights(alerts []model.Alert, quote Quote) []string {
	const maxSentences = 3
	var sentences []string
	for _, a := range alerts {
		for _, r := range a.Rivals {
			who := quote(r.Operator)
			if r.Controller != "" && r.Operator == a.Operator {
				who = "controller " + quote(r.Controller)
			} else if r.Controller != "" {
				who += " (controller " + quote(r.Controller) + ")"
			}
			sentence := quote(r.Target.String()) + " is written here, and " + who + " has an alert on it too."
			if r.Object.Name != "" && r.Object.Path() != r.Target.Path() {
				sentence = quote(r.Target.String()) + " is also written by " + who + ", for " + quote(r.Object.String()) + "."
			}
			if len(sentences) < maxSentences && !slices.Contains(sentences, sentence) {
				sentences = append(sentences, sentence)
			}
		}
	}
	return sentences
}

// Excerpt is the part of an alert's evidence that shows most: a caption, and lines of log text.
type Excerpt struct {
	Caption string
	Lines   []string
}

// Excerpts returns the first two kinds of evidence that the alerts' summaries
// do not already give. Each kind comes once: one object's symptoms share a cycle.
func Excerpts(alerts []model.Alert) []Excerpt {
	const maxExcerpts = 2
	var shown []Excerpt
	for _, a := range alerts {
		for _, e := range excerptsOf(a) {
			if len(shown) < maxExcerpts && !slices.ContainsFunc(shown, func(s Excerpt) bool { return s.Caption == e.Caption }) {
				shown = append(shown, e)
			}
		}
	}
	return shown
}

func excerptsOf(a model.Alert) []Excerpt {
	e := a.Evidence
	var all []Excerpt
	if e.Error != "" && !strings.Contains(a.Summary, e.Error) {
		caption := "Error"
		if a.Detector == "operator-restarts" {
			caption = "Logged cause"
		}
		all = append(all, Excerpt{caption, []string{e.Error}})
	}
	if len(e.Values) > 0 && !strings.Contains(a.Summary, e.Field) {
		all = append(all, Excerpt{"Values", []string{e.Field + ": " + strings.Join(e.Values, " → ")}})
	}
	// What a watch has found has a message of its own, and its failure is for the page.
	if e.Watch != nil {
		a.Evidence.Watch, a.Evidence.Fields = nil, nil
	}
	if facts := model.WriteFacts(&a); len(facts) > 0 {
		all = append(all, Excerpt{"Audit log", factLines(facts)})
	}
	if len(a.Targets) > 0 && len(e.Cycle) == 0 {
		var targets []string
		for _, target := range a.Targets {
			targets = append(targets, target.String())
		}
		all = append(all, Excerpt{"Keeps writing", abridge(targets, nil)})
	}
	if len(e.Cycle) > 0 && e.Error == "" {
		all = append(all, Excerpt{"What repeats", abridge(e.Cycle, a.Targets)})
	}
	return all
}

// factLines gives one line for each fact: its caption, and its first few entries.
func factLines(facts []model.Fact) (lines []string) {
	const maxEach = 3
	for _, fact := range facts {
		lines = append(lines, fact.Caption+": "+strings.Join(fact.Lines[:min(len(fact.Lines), maxEach)], "; "))
	}
	return lines
}

// abridge keeps as many lines as suit a small screen, in their order: the
// first, then those that name a target, then the earliest of the rest.
func abridge(lines []string, targets []model.Object) []string {
	const maxLines = 5
	if len(lines) <= maxLines+1 {
		return lines
	}
	var preferred, rest []int
	for i, line := range lines {
		if i == 0 || slices.ContainsFunc(targets, func(t model.Object) bool { return t.Name != "" && strings.Contains(line, t.Name) }) {
			preferred = append(preferred, i)
		} else {
			rest = append(rest, i)
		}
	}
	var kept []string
	for _, i := range slices.Sorted(slices.Values(append(preferred, rest...)[:maxLines])) {
		kept = append(kept, lines[i])
	}
	return append(kept, "("+text.Count(int64(len(lines)-maxLines), "lines")+" left out)")
}
