package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
)

// badRequest is a mistake in a request, as against a failure to read the source.
type badRequest struct{ error }

var errNoSuchAlert = errors.New("no alert has this id; a resolved one is listed for a day")

// respond answers with what read returns as JSON, or with the cause of its failure.
// An array has no room to say that it is incomplete, so a header does.
func respond[T any](read func(*http.Request) (T, error), gap func() string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body any
		body, err := read(r)
		w.Header().Set("Content-Type", "application/json")
		if gap := gap(); gap != "" {
			w.Header().Set("Loopwatch-Incomplete", gap)
		}
		if err != nil {
			w.WriteHeader(statusOf(err))
			body = map[string]string{"error": err.Error()}
		}
		_ = json.NewEncoder(w).Encode(body) // Fails only when the client has gone.
	}
}

func statusOf(err error) int {
	switch {
	case errors.As(err, &badRequest{}):
		return http.StatusBadRequest
	case errors.Is(err, errNoSuchAlert):
		return http.StatusNotFound
	}
	return http.StatusServiceUnavailable
}

// list answers with what read returns as a JSON array.
func list[T any](read func(context.Context) ([]T, error), gap func() string) http.HandlerFunc {
	return respond(func(r *http.Request) ([]T, error) {
		items, err := read(r.Context())
		return nonNil(items), err
	}, gap)
}

func nonNil[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// listAlerts returns the alerts that pass the query's filters: the firing ones first, then the newest.
func (s *server) listAlerts(r *http.Request) ([]model.Alert, error) {
	query := r.URL.Query()
	for _, status := range query["status"] {
		if !slices.Contains([]model.Status{"", model.Firing, model.Resolved}, model.Status(status)) {
			return nil, badRequest{fmt.Errorf("status: %q is no status; use firing or resolved", status)}
		}
	}
	// A filter that is given several times passes any of its values, and an empty one passes everything.
	passes := func(filter, value string) bool {
		return query.Get(filter) == "" || slices.Contains(query[filter], value)
	}
	all, err := s.source.Alerts(r.Context())
	alerts := filter(all, func(a model.Alert) bool { return passes("cluster", a.Cluster) && passes("status", string(a.Status)) })
	slices.SortFunc(alerts, func(a, b model.Alert) int {
		return cmp.Or(trueFirst(firing(a), firing(b)), b.FiredAt.Compare(a.FiredAt), cmp.Compare(a.ID, b.ID))
	})
	return nonNil(alerts), err
}

func (s *server) getAlert(r *http.Request) (model.Alert, error) {
	alerts, err := s.source.Alerts(r.Context())
	if err != nil {
		return model.Alert{}, err
	}
	at := slices.IndexFunc(alerts, func(a model.Alert) bool { return a.ID == r.PathValue("id") })
	if at < 0 {
		return model.Alert{}, errNoSuchAlert
	}
	return alerts[at], nil
}

func firing(a model.Alert) bool { return a.Status == model.Firing }
