// Package wording puts notifications into plain words, which the sinks that
// people read then lay out. Its results hold log text, and are not escaped.
package wording

import (
	"slices"
	"time"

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

// Examples returns the alerts that a message should spell out: one for each of
// the first few rules among those that changed, or among all if none did.
func Examples(n model.Notification) []model.Alert {
	const maxExamples = 4
	alerts := n.Changes()
	if len(alerts) == 0 {
		alerts = n.Alerts
	}
	var examples []model.Alert
	for _, a := range alerts {
		alike := func(b model.Alert) bool {
			sameEvidence := a.Evidence.ErrorKey == b.Evidence.ErrorKey && a.Evidence.Field == b.Evidence.Field
			return a.Rule == b.Rule && (n.Objects > 1 || sameEvidence)
		}
		if len(examples) < maxExamples && !slices.ContainsFunc(examples, alike) {
			examples = append(examples, a)
		}
	}
	return examples
}

// Lasted is the time from the incident's start to its latest line. One that is
// still firing lasts until the notification, even between two retries.
func Lasted(n model.Notification) time.Duration {
	end := slices.MaxFunc(n.Alerts, func(a, b model.Alert) int { return a.LastSeenAt.Compare(b.LastSeenAt) }).LastSeenAt
	if n.Status() == model.Firing && n.At.After(end) {
		end = n.At
	}
	return end.Sub(n.Since)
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
