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
	in := &incident{Incident: found, Lead: &found.Alerts[0]}
	var worst model.Severity
	for i := range in.Alerts {
		a := &in.Alerts[i]
		if leadsBetter(a, in.Lead) {
			in.Lead = a
		}
		if live(a) && !silenced(a) {
			worst = worse(worst, a.Severity)
		}
	}
	in.Live, in.Silenced, in.Severity = live(in.Lead), silenced(in.Lead), cmp.Or(worst, in.Severity)
	return in
}

// leadsBetter prefers an alert that goes on, then one that is not silenced, then
// one whose log still comes, and then one for which a watch has found the cause.
func leadsBetter(a, b *model.Alert) bool {
	return cmp.Or(
		trueFirst(live(a), live(b)),
		trueFirst(!silenced(a), !silenced(b)),
		trueFirst(!a.Unseen, !b.Unseen),
		trueFirst(len(model.FindingsOf(a)) > 0, len(model.FindingsOf(b)) > 0),
	) < 0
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

// Idle reports whether nothing has been seen of the incident for a while, as between two retries.
func (in *incident) Idle(now time.Time) bool { return now.Sub(in.LastSeenAt) > time.Minute }

// Where names the leading alert's operator, and counts the others or, if they are all one workload, their clusters.
func (in *incident) Where() string {
	cluster, operator := in.leadOperator()
	workload := model.TrimCluster(cluster, operator)
	oneWorkload := in.concernsOnly(workload)
	wholeCluster := operator == model.AllOperators(cluster)
	if wholeCluster {
		workload = "every operator"
	}
	switch {
	case in.Clusters > 1 && oneWorkload:
		return workload + " in " + clusterLabel(cluster) + " and " + text.Count(int64(in.Clusters-1), "more clusters")
	case wholeCluster:
		return workload + " in " + clusterLabel(cluster)
	case in.Operators > 1:
		return operator + " and " + text.Count(int64(in.Operators-1), "more operators")
	}
	return operator
}

// leadOperator returns the cluster and the full name of the operator that stands for the incident.
func (in *incident) leadOperator() (cluster, operator string) {
	if in.Lead != nil {
		return in.Lead.Cluster, model.OperatorInCluster(in.Lead)
	}
	for _, t := range in.pastTroubles() {
		if t.Operator == in.Operator || model.TrimCluster(t.Cluster, t.Operator) == in.Operator {
			return t.Cluster, t.Operator
		}
	}
	return clusterOf(in.Operator), in.Operator
}

// concernsOnly reports whether all the incident's operators, Events aside, are one workload in different clusters.
func (in *incident) concernsOnly(workload string) bool {
	for i := range in.Alerts {
		if a := &in.Alerts[i]; model.TrimCluster(a.Cluster, a.Operator) != workload && !correlator.FromEvents(a) {
			return false
		}
	}
	return !slices.ContainsFunc(in.pastTroubles(), func(t model.Trouble) bool { return model.TrimCluster(t.Cluster, t.Operator) != workload })
}

// Fight reports whether another controller contends for one of the incident's
// children. A write-fight does not count, since the title says so already.
func (in *incident) Fight() bool {
	return slices.ContainsFunc(in.Alerts, func(a model.Alert) bool { return len(a.Rivals) > 0 && a.Detector != ruleset.WriteFight })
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

// searchIncidents returns the incidents that match search, each led by an alert that does.
func searchIncidents(all []*incident, search string) []*incident {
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
	texts := append(operatorsOf(a), a.ID, a.Incident, a.Controller, a.Object.String(), a.Rule, string(a.Severity), a.Summary, a.Evidence.Error, a.Evidence.Field)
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
	for _, field := range a.Evidence.Fields {
		texts = append(texts, field.String())
	}
	return texts
}
