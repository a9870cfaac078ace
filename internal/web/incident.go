package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// incident adds to an incident what the templates ask of it.
type incident struct {
	correlator.Incident
	// Lead is the alert that stands for the incident in a list.
	Lead model.Alert
}

// incidents gathers alerts by their incident. The live ones come first, the most severe at the top.
func incidents(alerts []model.Alert) []*incident {
	var all []*incident
	for _, in := range correlator.Incidents(alerts) {
		all = append(all, &incident{in, in.Alerts[max(0, slices.IndexFunc(in.Alerts, live))]})
	}
	urgency := func(in *incident) int {
		if !in.Live() {
			return -1
		}
		return in.Severity.Rank()
	}
	slices.SortStableFunc(all, func(a, b *incident) int { return cmp.Compare(urgency(b), urgency(a)) })
	return all
}

// Live reports whether the incident goes on now.
func (in *incident) Live() bool { return slices.ContainsFunc(in.Alerts, live) }

// Tone is the style sheet's class for the incident's colour.
func (in *incident) Tone() string { return toneOf(in.Live(), in.Severity) }

// OtherOperators counts the operators beside the incident's own.
func (in *incident) OtherOperators() int { return in.Operators - 1 }

// Fight reports whether another controller contends for one of the incident's children.
func (in *incident) Fight() bool {
	return slices.ContainsFunc(in.Alerts, func(a model.Alert) bool { return len(a.Rivals) > 0 || a.Detector == ruleset.WriteFight })
}

// find returns the incidents that match search, each led by an alert that does.
func find(all []*incident, search string) []*incident {
	var found []*incident
	for _, in := range all {
		match := func(a model.Alert) bool {
			return matches(search, in.Title, a.Operator, a.Controller, a.Object.String(), a.Rule, string(a.Severity), a.Summary, a.Evidence.Error)
		}
		if match(in.Lead) {
			found = append(found, in)
		} else if at := slices.IndexFunc(in.Alerts, match); at >= 0 {
			found = append(found, &incident{in.Incident, in.Alerts[at]})
		}
	}
	return found
}

// detail is an incident with one of its objects in full.
type detail struct {
	Incident *incident
	// Shown are the alerts on the object that was asked for.
	Shown []*model.Alert
	// Objects has one alert for each of the incident's objects.
	Objects portion[*model.Alert]
}

func incidentPage(st state, r *http.Request) page {
	id := r.PathValue("id")
	for _, in := range st.Incidents {
		asked := func(a *model.Alert) bool { return a.ID == id }
		if !slices.ContainsFunc(in.Alerts, func(a model.Alert) bool { return asked(&a) }) {
			continue
		}
		var shown, objects []*model.Alert
		for _, alerts := range in.ByObject() {
			objects = append(objects, alerts[0])
			if slices.ContainsFunc(alerts, asked) {
				shown = alerts
			}
		}
		return page{Name: "incident", Tab: "incidents", Title: in.Title, Body: detail{
			Incident: in,
			Shown:    shown[:min(len(shown), pageSize)],
			Objects:  paginate(objects, r.URL.Query(), "objects"),
		}}
	}
	return page{Name: "gone", Tab: "incidents", Title: "No such alert", status: http.StatusNotFound}
}
