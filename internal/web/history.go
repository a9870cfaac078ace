package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
)

// pastIncident returns an incident of which only the history's outline is at hand.
func pastIncident(past *model.PastIncident) *incident {
	scope := correlator.Scope{Objects: past.Objects, Operators: past.Operators, Clusters: past.Clusters}
	return &incident{past: past, Incident: correlator.Incident{
		ID: past.ID, Summary: correlator.Summary{Scope: scope, Title: past.Title, Operator: past.Operator},
		Status: model.Resolved, Severity: past.Severity, StartedAt: past.StartedAt, LastSeenAt: past.LastSeenAt, ResolvedAt: past.ResolvedAt,
	}}
}

// pastIncidentsNotIn returns the past incidents that alerts do not show already.
func pastIncidentsNotIn(alerts []model.Alert, history []model.PastIncident) (past []*incident) {
	shown := make(map[string]bool, len(alerts))
	for i := range alerts {
		shown[alerts[i].ID], shown[alerts[i].Incident] = true, true
	}
	for i := range history {
		if in := &history[i]; !shown[in.ID] && !shown[in.AlertID] {
			past = append(past, pastIncident(in))
		}
	}
	return past
}

// historyOf returns the part of the history that concerns a cluster.
func historyOf(cluster string, history model.History) model.History {
	here := func(t model.Trouble) bool { return clusterLabel(t.Cluster) == cluster }
	history.Incidents = filter(history.Incidents, func(in model.PastIncident) bool { return slices.ContainsFunc(in.Troubles, here) })
	history.Troubles = filter(history.Troubles, here)
	return history
}

// findIncident returns the incident of an alert, from the snapshot or else from the history, and
// its alerts on that alert's object. An incident's own id stands for its leading alert.
func (s *server) findIncident(ctx context.Context, p *fleetView, id string) (*incident, []*model.Alert, error) {
	if in, shown := findIncidentIn(slices.Concat(p.Firing, p.Silenced, p.Over, p.Advice, p.pastAdvice), id); in != nil {
		return in, shown, nil
	}
	alerts, err := s.source.PastAlerts(ctx, id)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the history: %w", err)
	}
	for _, found := range correlator.Incidents(alerts) {
		if in, shown := findIncidentIn([]*incident{newIncident(found)}, id); in != nil {
			// The history keeps only some alerts of a large incident, but its outline counts all.
			if at := slices.IndexFunc(p.Over, func(other *incident) bool { return other.ID == in.ID && other.past != nil }); at >= 0 {
				in.Summary, in.LeftOut = p.Over[at].Summary, p.Over[at].past.AlertsLeftOut
			}
			return in, shown, nil
		}
	}
	return nil, nil, errNoSuchAlert
}

func findIncidentIn(incidents []*incident, id string) (*incident, []*model.Alert) {
	for _, in := range incidents {
		wanted := id
		if !slices.ContainsFunc(in.Alerts, func(a model.Alert) bool { return a.ID == id }) {
			if in.ID != id || in.Lead == nil {
				continue
			}
			wanted = in.Lead.ID
		}
		for _, alerts := range in.ByObject() {
			if slices.ContainsFunc(alerts, func(a *model.Alert) bool { return a.ID == wanted }) {
				return in, alerts
			}
		}
	}
	return nil, nil
}

func historyPage(st *pageState, r *http.Request) page {
	return page{Name: "history", Tab: "history", Title: "History", Body: paginate(searchIncidents(st.Over, st.Search), r.URL.Query(), "history")}
}
