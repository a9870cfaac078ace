package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// incident adds to an incident what the templates ask of it.
type incident struct {
	correlator.Incident
	// Lead is the alert that stands for the incident in a list. Where only the
	// history's outline is at hand, past has that, and there is no Lead and no alert.
	Lead *model.Alert
	past *model.PastIncident
	// Live is set if the incident goes on now, and Silenced if silences cover all of it that does.
	Live, Silenced bool
	// LeftOut counts the alerts that the history has not kept.
	LeftOut int
}

func newIncident(found correlator.Incident) *incident {
	in := &incident{Incident: found}
	var told model.Severity
	for i := range in.Alerts {
		a := &in.Alerts[i]
		if live(a) && (in.Lead == nil || silenced(in.Lead) && !silenced(a)) {
			in.Lead = a
		}
		if live(a) && !silenced(a) {
			told = worse(told, a.Severity)
		}
	}
	in.Live, in.Lead, in.Severity = in.Lead != nil, cmp.Or(in.Lead, &in.Alerts[0]), cmp.Or(told, in.Severity)
	in.Silenced = silenced(in.Lead)
	return in
}

func (in *incident) pastTroubles() []model.Trouble {
	if in.past == nil {
		return nil
	}
	return in.past.Troubles
}

// Tone is the style sheet's class for the incident's colour.
func (in *incident) Tone() string { return toneOf(in.Live && !in.Silenced, in.Severity) }

// Outcome says in a word or two how the incident stands.
func (in *incident) Outcome() string {
	if in.Lead == nil {
		return outcome(&model.Alert{Status: model.Resolved, Resolution: in.past.Resolution})
	}
	return outcome(in.Lead)
}

// End is the present while the incident goes on, and otherwise when it was last seen.
func (in *incident) End(now time.Time) time.Time {
	if in.Live {
		return endOf(in.Lead, now)
	}
	return in.LastSeenAt
}

// Lull reports whether nothing has been seen of the incident for a while, as between two retries.
func (in *incident) Lull(now time.Time) bool { return now.Sub(in.LastSeenAt) > time.Minute }

// Where names the leading alert's operator, and counts the others or, if they are all one workload, their clusters.
func (in *incident) Where() string {
	cluster, operator := clusterOf(in.Operator), in.Operator
	if in.Lead != nil {
		cluster, operator = in.Lead.Cluster, in.Lead.Operator
	}
	workload := workloadOf(cluster, operator)
	several := slices.ContainsFunc(in.pastTroubles(), func(t model.Trouble) bool { return workloadOf(t.Cluster, t.Operator) != workload }) ||
		slices.ContainsFunc(in.Alerts, func(a model.Alert) bool {
			return workloadOf(a.Cluster, a.Operator) != workload && !correlator.FromEvents(&a)
		})
	if workload == "*" {
		workload = "every operator"
	}
	switch {
	case in.Clusters <= 1 && operator == model.AllOperators(cluster):
		return workload + " in " + clusterLabel(cluster)
	case in.Clusters > 1 && !several:
		return workload + " in " + clusterLabel(cluster) + " and " + text.Count(int64(in.Clusters-1), "more clusters")
	case in.Operators > 1:
		return operator + " and " + text.Count(int64(in.Operators-1), "more operators")
	}
	return operator
}

// Fight reports whether another controller contends for one of the incident's children.
func (in *incident) Fight() bool {
	return slices.ContainsFunc(in.Alerts, func(a model.Alert) bool { return len(a.Rivals) > 0 || a.Detector == ruleset.WriteFight })
}

// Upgraded returns the version with which some of the incident began, or nil if none of it followed a change.
func (in *incident) Upgraded() *model.Version {
	for i := range in.Alerts {
		if v := in.Alerts[i].Version; v != nil && v.Previous != "" {
			return v
		}
	}
	return nil
}

// find returns the incidents that match search, each led by an alert that does.
func find(all []*incident, search string) []*incident {
	if search == "" {
		return all
	}
	var found []*incident
	for _, in := range all {
		inAlert := func(a model.Alert) bool { return matches(search, append(searchTexts(&a), in.Title)...) }
		inOutline := func(t model.Trouble) bool {
			return matches(search, t.Operator, in.Title, in.past.Detector, string(in.Severity))
		}
		if in.Lead != nil && inAlert(*in.Lead) || slices.ContainsFunc(in.pastTroubles(), inOutline) {
			found = append(found, in)
		} else if at := slices.IndexFunc(in.Alerts, inAlert); at >= 0 {
			led := *in
			led.Lead = &in.Alerts[at]
			found = append(found, &led)
		}
	}
	return found
}

// searchTexts returns what a filter can find an alert by.
func searchTexts(a *model.Alert) []string {
	texts := append(operatorsOf(a), a.ID, a.Controller, a.Object.String(), a.Rule, string(a.Severity), a.Summary, a.Evidence.Error, a.Evidence.Field)
	for _, child := range a.Targets {
		child.Namespace = cmp.Or(child.Namespace, a.Object.Namespace)
		texts = append(texts, child.String())
	}
	if a.Version != nil {
		texts = append(texts, a.Version.Image)
	}
	for _, fact := range model.WriteFacts(a) {
		texts = append(texts, fact.Lines...)
	}
	return texts
}
