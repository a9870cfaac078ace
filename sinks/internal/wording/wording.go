// Package wording puts notifications into plain words, which the sinks that
// people read then lay out. Its results hold log text, and are not escaped.
package wording

import (
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Headline is the incident's title, after a word on what has happened to it.
func Headline(n model.Notification) string {
	prefix := map[model.Reason]string{
		model.ReasonUpdated: "Update: ", model.ReasonReminder: "Still firing: ",
		model.ReasonResolved: "Resolved: ", model.ReasonPast: "Already over: ", model.ReasonSilenced: "Silenced: ",
	}[n.Reason]
	switch {
	case n.Unsilenced:
		prefix = "No longer silenced: "
	case n.Watched:
		prefix = "What keeps changing: "
	case n.Escalated:
		prefix = "Now critical: "
	case n.Reopened:
		prefix = "Firing again: "
	case Withdrawn(n):
		prefix = "Withdrawn: "
	case Dismissed(n):
		prefix = "Dismissed: "
	case Ignored(n):
		prefix = "Ignored: "
	case FellSilent(n):
		prefix = "Gone quiet: "
	}
	return prefix + n.Title
}

// Ignored reports whether an incident has ended only because the rules no longer ask for its alerts.
func Ignored(n model.Notification) bool { return allEnded(n, model.Ignored) }

func ignored(a model.Alert) bool { return a.Resolution == model.Ignored }

// Withdrawn reports whether an incident has ended because late lines have shown its alerts to be wrong.
func Withdrawn(n model.Notification) bool { return allEnded(n, model.Withdrawn) }

// Dismissed reports whether an incident has ended because its cluster or operator is taken to be retired.
func Dismissed(n model.Notification) bool { return allEnded(n, model.Dismissed) }

func allEnded(n model.Notification, how model.Resolution) bool {
	return n.Status() == model.Resolved && !slices.ContainsFunc(n.Alerts, func(a model.Alert) bool { return a.Resolution != how })
}

// FellSilent reports whether an incident has ended only because the log has, ignored alerts aside.
func FellSilent(n model.Notification) bool {
	return n.Reason == model.ReasonResolved && !Ignored(n) &&
		!slices.ContainsFunc(n.Changes(), func(a model.Alert) bool { return a.Resolution != model.Silent && !ignored(a) })
}

// Subjects returns the alerts that a message should spell out: one for each of
// the first few rules among those that changed, or among all if none did.
func Subjects(n model.Notification) []model.Alert {
	const maxSubjects = 4
	alerts := n.Changes()
	if len(alerts) == 0 {
		alerts = n.Alerts
	}
	var subjects []model.Alert
	for _, a := range alerts {
		alike := func(b model.Alert) bool {
			sameEvidence := a.Evidence.ErrorKey == b.Evidence.ErrorKey && a.Evidence.Field == b.Evidence.Field
			return a.Rule == b.Rule && (n.Objects > 1 || sameEvidence)
		}
		if len(subjects) < maxSubjects && !slices.ContainsFunc(subjects, alike) {
			subjects = append(subjects, a)
		}
	}
	return subjects
}

// Objects names the first few objects, and words the rest as "497 more". It returns nothing for a single object.
func Objects(n model.Notification) (names []string, more string) {
	mixedKinds := slices.ContainsFunc(n.Alerts, func(a model.Alert) bool { return !a.Object.MayShareKind(n.Alerts[0].Object) })
	return firstFew(n, n.Objects, func(a model.Alert) string {
		name := a.Object.Path()
		if name != "" && mixedKinds {
			name = a.Object.String()
		}
		if name != "" && n.Clusters > 1 && a.Cluster != "" {
			name += " in " + a.Cluster
		}
		return name
	})
}

// Operators names the first few operators, and words the rest. For a single one it returns the incident's.
func Operators(n model.Notification) (names []string, more string) {
	names, more = firstFew(n, n.Operators, func(a model.Alert) string {
		if correlator.FromEvents(&a) {
			return ""
		}
		return a.Operator
	})
	switch {
	case len(names) > 0:
		return names, more
	case n.Operators > 1:
		more = text.Number(int64(n.Operators-1)) + " more"
	}
	return []string{n.Operator}, more
}

// firstFew returns the first different names of the alerts that have the incident's status, and words the rest of total.
func firstFew(n model.Notification, total int, nameOf func(model.Alert) string) (names []string, more string) {
	const maxNames = 5
	for _, a := range n.Alerts {
		if name := nameOf(a); len(names) < min(maxNames, total) && name != "" && a.Status == n.Status() && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if total <= 1 || len(names) == 0 {
		return nil, ""
	}
	if rest := total - len(names); rest > 0 {
		more = text.Number(int64(rest)) + " more"
	}
	return names, more
}

// Lasted is the time from the incident's start to its latest line.
func Lasted(n model.Notification) time.Duration {
	return slices.MaxFunc(n.Alerts, func(a, b model.Alert) int { return a.LastSeenAt.Compare(b.LastSeenAt) }).LastSeenAt.Sub(n.Since)
}

// Ending says how long an incident that is over lasted, and how it was seen to end.
func Ending(n model.Notification) string {
	lasted := "It lasted " + text.Duration(Lasted(n))
	switch {
	case Withdrawn(n):
		return "Lines that arrived late have shown that this alert was wrong."
	case Ignored(n):
		return "After " + text.Duration(Lasted(n)) + ", the rules no longer ask for this alert. The fault may go on."
	case Dismissed(n):
		return "It is taken to be retired, and is watched again if its logs come back."
	case n.Alerts[0].Detector == ruleset.LogsStopped && n.Alerts[0].Resolution == model.Settled:
		return "Logs arrive again, after " + text.Duration(Lasted(n)) + "."
	case n.Reason == model.ReasonPast:
		return lasted + ", and was over before its lines arrived."
	case FellSilent(n):
		return lasted + ". The log only fell silent, so the fault may go on unseen: check that the operator runs and its logs arrive."
	case slices.ContainsFunc(n.Alerts, ignored):
		return lasted + ". Some symptoms stopped; the rules no longer ask for the others, which may go on."
	}
	return lasted + ". The operator kept logging and the symptom stopped."
}

// Findings returns what the watches of the changed alerts have found.
func Findings(n model.Notification) (findings []model.WatchFinding) {
	for _, a := range n.Changes() {
		if watch := a.Evidence.Watch; watch != nil && a.Status == model.Firing {
			findings = append(findings, watch.Findings...)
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

// Fights says, in a sentence each, who else keeps at the alerts' children. quote marks up a name.
func Fights(alerts []model.Alert, quote func(string) string) []string {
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

// Exhibit is the part of an alert's evidence that shows most: a caption, and lines of log text.
type Exhibit struct {
	Caption string
	Lines   []string
}

// Exhibits returns the first two kinds of evidence that the alerts' summaries
// do not already give. Each kind comes once: one object's symptoms share a cycle.
func Exhibits(alerts []model.Alert) []Exhibit {
	const maxExhibits = 2
	var shown []Exhibit
	for _, a := range alerts {
		for _, e := range exhibitsOf(a) {
			if len(shown) < maxExhibits && !slices.ContainsFunc(shown, func(s Exhibit) bool { return s.Caption == e.Caption }) {
				shown = append(shown, e)
			}
		}
	}
	return shown
}

func exhibitsOf(a model.Alert) []Exhibit {
	e := a.Evidence
	var all []Exhibit
	if e.Error != "" && !strings.Contains(a.Summary, e.Error) {
		caption := "Error"
		if a.Detector == "operator-restarts" {
			caption = "Logged cause"
		}
		all = append(all, Exhibit{caption, []string{e.Error}})
	}
	if len(e.Values) > 0 && !strings.Contains(a.Summary, e.Field) {
		all = append(all, Exhibit{"Values", []string{e.Field + ": " + strings.Join(e.Values, " → ")}})
	}
	// What a watch has found has a message of its own, and its failure is for the page.
	if e.Watch != nil {
		a.Evidence.Watch, a.Evidence.Fields = nil, nil
	}
	if facts := model.WriteFacts(&a); len(facts) > 0 {
		all = append(all, Exhibit{"The writes", factLines(facts)})
	}
	if len(a.Targets) > 0 && len(e.Cycle) == 0 {
		var targets []string
		for _, target := range a.Targets {
			targets = append(targets, target.String())
		}
		all = append(all, Exhibit{"Keeps writing", abridge(targets, nil)})
	}
	if len(e.Cycle) > 0 && e.Error == "" {
		all = append(all, Exhibit{"What repeats", abridge(e.Cycle, a.Targets)})
	}
	return all
}

// factLines gives the first few lines of each fact, each after its caption.
func factLines(facts []model.Fact) (lines []string) {
	const maxEach = 3
	for _, fact := range facts {
		for _, line := range fact.Lines[:min(len(fact.Lines), maxEach)] {
			lines = append(lines, fact.Caption+": "+line)
		}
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
