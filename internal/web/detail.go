package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
)

// incidentDetail is an incident with one of its objects in full.
type incidentDetail struct {
	Incident *incident
	// ID is what the address asked for.
	ID string
	// Shown are the alerts on the object that was asked for.
	Shown []*model.Alert
	// Objects has a row for each of the incident's objects, and Firing counts those that go on.
	Objects listPage[objectRow]
	Firing  int
}

// objectRow is one object of an incident.
type objectRow struct {
	// Alert leads the object's alerts.
	*model.Alert
	// Key is the id of the object's first alert, which stays the same while others come and go.
	Key   string
	Shown bool
}

func (s *server) incidentPage(st *pageState, r *http.Request) page {
	in, shown, err := s.findIncident(r.Context(), st.Fleet, r.PathValue("id"))
	if errors.Is(err, errNoSuchAlert) {
		return page{Name: "no-alert", Title: "No such alert", status: http.StatusNotFound}
	} else if err != nil {
		return unavailablePage(err)
	}
	var objects []objectRow
	for _, alerts := range in.ByObject() {
		objects = append(objects, objectRow{Alert: alerts[0], Key: slices.MaxFunc(alerts, byNewest).ID, Shown: alerts[0] == shown[0]})
	}
	// An object keeps its place whatever its state, so that a row does not move from under the reader.
	slices.SortFunc(objects, func(a, b objectRow) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Object.Namespace, b.Object.Namespace),
			cmp.Compare(a.Object.Name, b.Object.Name), cmp.Compare(a.Operator, b.Operator), cmp.Compare(a.Key, b.Key))
	})
	return page{Name: "incident", Tab: "incidents", Title: in.Title, Body: incidentDetail{
		Incident: in, ID: r.PathValue("id"), Shown: shown[:min(len(shown), pageSize)],
		Objects: paginate(objects, r.URL.Query(), "objects"),
		Firing:  count(objects, func(o objectRow) bool { return live(o.Alert) }),
	}}
}
