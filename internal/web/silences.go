package web

import (
	"net/http"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
)

type silenceList struct {
	Active, Expired listPage[model.Silence]
	// Draft is what the form for a new silence holds, and Mistake why a change was refused.
	Draft model.SilenceRequest
	Error string
}

func silencesPage(st *pageState, r *http.Request) page {
	return silencesPageWith(st, r, model.SilenceRequest{Duration: "4h", Author: st.User}, "")
}

func silencesPageWith(st *pageState, r *http.Request, draft model.SilenceRequest, mistake string) page {
	active := st.ActiveSilences()
	return page{Name: "silences", Tab: "silences", Title: "Silences", Body: silenceList{
		Active:  paginate(active, r.URL.Query(), "active"),
		Expired: paginate(st.Silences[len(active):], r.URL.Query(), "expired"),
		Draft:   draft, Error: mistake,
	}}
}

// ActiveSilences returns those that are in force.
func (st *pageState) ActiveSilences() []model.Silence {
	return filter(st.Silences, func(s model.Silence) bool { return s.Status == model.SilenceActive })
}

// SilencesOn returns the active silences that cover some of an incident, or were made for it.
func (st *pageState) SilencesOn(in *incident) []model.Silence {
	return filter(st.ActiveSilences(), func(s model.Silence) bool {
		return s.Match.Incident == in.ID || slices.ContainsFunc(in.Alerts, func(a model.Alert) bool { return slices.Contains(a.SilencedBy, s.ID) })
	})
}
