package notify

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Incident is the alerts of one operator that tell one story: the symptoms of
// one object, or of many objects that ail alike.
type Incident struct {
	// ID follows from the alert that fired first, and lasts while that alert is listed.
	ID       string `json:"id"`
	Title    string `json:"title"`
	Operator string `json:"operator"`
	// Status is firing while any alert is, and Severity is then the worst of those firing.
	Status   model.Status   `json:"status"`
	Severity model.Severity `json:"severity"`
	// Historic is true where every alert was over before its lines arrived.
	Historic bool `json:"historic,omitempty"`
	// Objects counts the objects that are firing or, once none is, all of them.
	Objects    int       `json:"objects"`
	StartedAt  time.Time `json:"started_at"`
	LastSeenAt time.Time `json:"last_seen_at"`
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
	// Alerts has the firing ones first, and among those the most telling.
	Alerts []model.Alert `json:"alerts"`
}

// Incidents groups alerts as a Grouper would that learnt of each object's
// alerts all at once. Firing incidents come first, and then the latest.
func Incidents(alerts []model.Alert) []Incident {
	operators := map[string][]model.Alert{}
	for _, a := range alerts {
		operators[a.Operator] = append(operators[a.Operator], a)
	}
	var incidents []Incident
	for alerts := range maps.Values(operators) {
		var open, all []*spell
		for _, s := range spells(alerts) {
			open = slices.DeleteFunc(open, func(o *spell) bool { return !o.reaches(s.alerts[0]) })
			at, fresh := place(open, slices.MinFunc(s.alerts, byTelling), s.Past, time.Time{})
			if at >= 0 {
				open[at].add(s.alerts...)
				continue
			}
			s.theme = fresh
			open, all = append(open, s), append(all, s)
		}
		for _, s := range all {
			incidents = append(incidents, describe(s.alerts))
		}
	}
	slices.SortFunc(incidents, func(a, b Incident) int {
		return cmp.Or(cmp.Compare(a.Status, b.Status), b.ResolvedAt.Compare(a.ResolvedAt), b.StartedAt.Compare(a.StartedAt), cmp.Compare(a.ID, b.ID))
	})
	return incidents
}

// spell is alerts that overlap in time, one with the next.
type spell struct {
	theme
	alerts []model.Alert
	firing bool
	end    time.Time
}

func (s *spell) add(alerts ...model.Alert) {
	for _, a := range alerts {
		s.alerts = append(s.alerts, a)
		s.firing = s.firing || a.Status == model.Firing
		s.end = latest(s.end, a.ResolvedAt)
	}
}

func (s *spell) reaches(a model.Alert) bool {
	return s.firing || !s.end.Before(a.StartedAt)
}

// spells cuts each object's alerts into spells, and returns them as they began.
func spells(alerts []model.Alert) []*spell {
	slices.SortFunc(alerts, func(a, b model.Alert) int { return cmp.Or(a.StartedAt.Compare(b.StartedAt), byFiring(a, b)) })
	var all []*spell
	last := map[string]*spell{}
	for _, a := range alerts {
		s := last[ObjectKey(a)]
		if s == nil || !s.reaches(a) {
			s = &spell{theme: theme{Past: true}}
			last[ObjectKey(a)], all = s, append(all, s)
		}
		s.add(a)
		s.Past = s.Past && a.Historic
	}
	return all
}

func describe(alerts []model.Alert) Incident {
	slices.SortFunc(alerts, func(a, b model.Alert) int { return cmp.Or(cmp.Compare(a.Status, b.Status), byTelling(a, b)) })
	in := Incident{
		ID: incidentID(alerts), Operator: alerts[0].Operator, Status: alerts[0].Status,
		Historic: true, StartedAt: earliestStart(alerts), Alerts: alerts,
	}
	current := 0
	for _, a := range alerts {
		if a.Status == in.Status {
			current++
		}
		if in.Status == model.Resolved {
			in.ResolvedAt = latest(in.ResolvedAt, a.ResolvedAt)
		}
		in.LastSeenAt = latest(in.LastSeenAt, a.LastSeenAt)
		in.Historic = in.Historic && a.Historic
	}
	in.Objects = len(perObject(alerts[:current]))
	in.Title = Title(alerts[:current], in.Objects)
	in.Severity = model.WorstSeverity(alerts[:current])
	return in
}

func incidentID(alerts []model.Alert) string {
	return digest("incident", slices.MinFunc(alerts, byFiring).ID)
}

func earliestStart(alerts []model.Alert) time.Time {
	return slices.MinFunc(alerts, func(a, b model.Alert) int { return a.StartedAt.Compare(b.StartedAt) }).StartedAt
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
