package correlator

import (
	"cmp"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Incident is an incident as the page and scan show it.
type Incident struct {
	ID string
	// Summary is of the alerts that are firing or, once none is, of all.
	Summary
	// Status is firing while any alert is, and Severity is then the worst of those firing.
	Status   model.Status
	Severity model.Severity
	// Historic is true where every alert was over before its lines arrived.
	Historic                          bool
	StartedAt, LastSeenAt, ResolvedAt time.Time
	// VersionNote says that it began or ended with a change of its operator's version, if it did.
	VersionNote string
	// Alerts has the firing ones first, and among those the ones that say most about a cause.
	Alerts []model.Alert
}

// ByObject splits the incident's alerts by their object, keeping their order.
func (in *Incident) ByObject() [][]*model.Alert {
	var all [][]*model.Alert
	for _, object := range splitByObject(pointers(in.Alerts)) {
		all = append(all, object.alerts)
	}
	return all
}

// Correlate groups a finished list of alerts. It returns their incidents, and
// a copy of the list in which each alert has its incident and its rivals.
func Correlate(alerts []model.Alert) ([]Incident, []model.Alert) {
	annotated := Annotate(alerts, nil)
	return Incidents(annotated), annotated
}

// Annotate returns a copy of alerts with the incident, the rivals and the silences that a
// Correlator has given each. Those that it has not placed are grouped among
// themselves: advice, historic alerts, and any that are still on their way to it.
func Annotate(alerts []model.Alert, placements map[string]model.Placement) []model.Alert {
	alerts = slices.Clone(alerts)
	var unplaced []*node
	for i := range alerts {
		a := &alerts[i]
		placement, placed := placements[a.ID]
		a.Incident, a.Rivals, a.SilencedBy = placement.Incident, nil, nil
		a.AddWatch(placement.Watch)
		if !placed {
			unplaced = append(unplaced, &node{Alert: a, class: classOf(a), cause: rootCause(a), end: a.ResolvedAt})
		} else if a.Status == model.Firing {
			a.Rivals, a.SilencedBy = placement.Rivals, placement.SilencedBy
		}
	}
	linkFaults(unplaced, nil)
	groupFaults(unplaced, nil)
	for _, n := range unplaced {
		n.Incident, n.Rivals = n.incident, n.rivals
	}
	return alerts
}

func classOf(a *model.Alert) class {
	switch {
	case a.Advice:
		return adviceClass
	case a.Historic:
		return pastClass
	}
	return liveClass
}

// Incidents gathers annotated alerts by their incident. Firing incidents come first, and then the latest.
func Incidents(alerts []model.Alert) []Incident {
	byIncident := map[string][]*model.Alert{}
	for _, a := range pointers(alerts) {
		byIncident[a.Incident] = append(byIncident[a.Incident], a)
	}
	incidents := make([]Incident, 0, len(byIncident))
	for id, alerts := range byIncident {
		incidents = append(incidents, describe(id, alerts))
	}
	slices.SortFunc(incidents, func(a, b Incident) int {
		// "firing" sorts before "resolved".
		return cmp.Or(cmp.Compare(a.Status, b.Status), b.ResolvedAt.Compare(a.ResolvedAt), b.StartedAt.Compare(a.StartedAt), cmp.Compare(a.ID, b.ID))
	})
	return incidents
}

func describe(id string, alerts []*model.Alert) Incident {
	slices.SortFunc(alerts, func(a, b *model.Alert) int { return cmp.Or(cmp.Compare(a.Status, b.Status), byPriority(a, b)) })
	in := Incident{ID: id, Status: alerts[0].Status, Historic: true, StartedAt: alerts[0].StartedAt, Alerts: make([]model.Alert, 0, len(alerts))}
	current := 0
	for _, a := range alerts {
		in.Alerts = append(in.Alerts, *a)
		if a.Status == in.Status {
			current++
		}
		if in.Status == model.Resolved {
			in.ResolvedAt = latest(in.ResolvedAt, a.ResolvedAt)
		}
		in.StartedAt, in.LastSeenAt = earliest(in.StartedAt, a.StartedAt), latest(in.LastSeenAt, a.LastSeenAt)
		in.Historic = in.Historic && a.Historic
	}
	in.Summary, in.Severity = summarize(alerts[:current], Scope{}), model.WorstSeverity(in.Alerts[:current])
	in.VersionNote = VersionNote(in.Alerts, in.Operators)
	return in
}

// VersionNote returns the note of the first alert that began or ended with a change of version, or nothing.
// Operators is the incident's count. Unless they all made that change, the note says which did.
func VersionNote(alerts []model.Alert, operators int) string {
	at := slices.IndexFunc(alerts, func(a model.Alert) bool { return a.Version.Note() != "" })
	if at < 0 {
		return ""
	}
	first, note := &alerts[at], alerts[at].Version.Note()
	changed := map[string]bool{}
	for i := range alerts {
		if alerts[i].Version.Note() == note {
			changed[alerts[i].Operator] = true
		}
	}
	switch {
	case len(changed) >= operators:
		return note
	case len(changed) == 1:
		return model.DescribeVersion(first.Version, first.Operator)
	}
	return model.DescribeVersion(first.Version, first.Operator+" and "+count(len(changed)-1, "more operators"))
}
