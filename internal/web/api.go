package web

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
)

// badRequest is a mistake in a request, as against a failure to read the source.
type badRequest struct{ error }

var errNoSuchAlert = errors.New("no alert has this id; a resolved one is listed for a day")

// respond answers with what read returns, or with the cause of its failure.
// An array has no room to say that it is incomplete, so a header does.
func respond[T any](read func(*http.Request) (T, error), write func(io.Writer, T) error, gap func() string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := read(r)
		w.Header().Set("Content-Type", "application/json")
		if gap := gap(); gap != "" {
			w.Header().Set("Loopwatch-Incomplete", gap)
		}
		// Writing fails only when the client has gone.
		if err != nil {
			w.WriteHeader(statusOf(err))
			_ = writeValue(w, map[string]string{"error": err.Error()})
			return
		}
		_ = write(w, body)
	}
}

func writeValue[T any](w io.Writer, value T) error { return json.NewEncoder(w).Encode(value) }

// writeArray encodes one item at a time, so that a long list is never held in memory as JSON.
func writeArray[T any](w io.Writer, items []T) error {
	// After a failed write, out refuses the rest and Flush reports it.
	out, separator := bufio.NewWriter(w), ""
	fmt.Fprint(out, "[")
	for _, item := range items {
		encoded, err := json.Marshal(item)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s%s", separator, encoded)
		separator = ","
	}
	fmt.Fprintln(out, "]")
	return out.Flush()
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
	return respond(func(r *http.Request) ([]T, error) { return read(r.Context()) }, writeArray, gap)
}

// listAlerts returns the alerts that pass the query's filters: the firing ones first, then the newest.
func (s *server) listAlerts(r *http.Request) ([]*model.Alert, error) {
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
	var alerts []*model.Alert
	for i := range all {
		if a := &all[i]; passes("cluster", a.Cluster) && passes("status", string(a.Status)) && (!a.Advice || query.Get("advice") == "true") {
			alerts = append(alerts, a)
		}
	}
	slices.SortFunc(alerts, func(a, b *model.Alert) int {
		return cmp.Or(trueFirst(a.Status == model.Firing, b.Status == model.Firing), b.FiredAt.Compare(a.FiredAt), cmp.Compare(a.ID, b.ID))
	})
	return alerts, err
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
