package web

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/loopwatch/loopwatch/internal/markdown"
	"github.com/loopwatch/loopwatch/internal/model"
)

var (
	errNoSuchAlert = model.Refuse(model.ErrNotFound, "no alert has this id; it may have been withdrawn, or have left the history")
	errNoSuchRoute = model.Refuse(model.ErrNotFound, "the API has no such path; it has /api/v1/alerts, history, operators, skipped, silences and sinks")
)

// endpoint writes an answer of the API, or returns an error before it has written anything.
type endpoint func(http.ResponseWriter, *http.Request) error

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setJSONHeaders(w)
	if err := e(w, r); err != nil {
		writeError(w, statusOf(err), err)
	}
}

func setJSONHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
}

func writeError(w http.ResponseWriter, status int, err error) {
	setJSONHeaders(w)
	w.WriteHeader(status)
	writeValue(w, map[string]string{"error": err.Error()})
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, model.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, model.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, model.ErrLimitReached):
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}

// markIncomplete says in a header what an answer lacks, since an array has no room for that.
func markIncomplete(w http.ResponseWriter, gap string) {
	if gap != "" {
		w.Header().Set("Loopwatch-Incomplete", gap)
	}
}

// fromSnapshot makes an endpoint that answers from a snapshot.
func (s *server) fromSnapshot(answer func(http.ResponseWriter, *http.Request, *snapshot) error) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		return s.snapshots.read(r.Context(), func(snap *snapshot) error {
			markIncomplete(w, snap.gap)
			return answer(w, r, snap)
		})
	}
}

// list makes an endpoint that answers with what read returns. gap is nil where that is never incomplete.
func list[T any](read func(context.Context) ([]T, error), gap func() string) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		items, err := read(r.Context())
		if err != nil {
			return err
		}
		if gap != nil {
			markIncomplete(w, gap())
		}
		writeArray(w, items)
		return nil
	}
}

// writeValue fails only when the client has gone, and then there is nobody to tell.
func writeValue(w io.Writer, value any) { _ = json.NewEncoder(w).Encode(value) }

// writeArray encodes one item at a time, so that a long list is never held in memory as JSON.
func writeArray[T any](w io.Writer, items []T) {
	out, separator := bufio.NewWriter(w), ""
	fmt.Fprint(out, "[")
	for _, item := range items {
		encoded, err := json.Marshal(item)
		if err == nil {
			_, err = fmt.Fprintf(out, "%s%s", separator, encoded)
		}
		if err != nil {
			return // The array stays open, so that no client takes a part for the whole.
		}
		separator = ","
	}
	fmt.Fprintln(out, "]")
	_ = out.Flush()
}

func listAlerts(w http.ResponseWriter, r *http.Request, snap *snapshot) error {
	query, err := parseAlertQuery(r.URL.RawQuery)
	if err != nil {
		return badRequest(err)
	}
	alerts, next, err := query.run(snap.newestFirst())
	if err != nil {
		return badRequest(err)
	}
	if next != "" {
		w.Header().Set("Link", "<alerts?"+next+`>; rel="next"`)
	}
	writeArray(w, alerts)
	return nil
}

func (s *server) getAlert(w http.ResponseWriter, r *http.Request, snap *snapshot) (err error) {
	asked := func(a model.Alert) bool { return a.ID == r.PathValue("id") }
	alerts := snap.alerts
	if !slices.ContainsFunc(alerts, asked) {
		if alerts, err = s.source.PastAlerts(r.Context(), r.PathValue("id")); err != nil {
			return fmt.Errorf("reading the history: %w", err)
		}
	}
	at := slices.IndexFunc(alerts, asked)
	if at < 0 {
		return errNoSuchAlert
	}
	writeValue(w, &alerts[at])
	return nil
}

// getMarkdown answers with the alert's whole incident.
func (s *server) getMarkdown(w http.ResponseWriter, r *http.Request, snap *snapshot) error {
	in, shown, err := s.findIncident(r.Context(), snap.view(), r.PathValue("id"))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
	fmt.Fprint(w, markdown.Incident(&in.Incident, shown))
	return nil
}

func (s *server) listHistory(w http.ResponseWriter, r *http.Request) error {
	query, err := parseAlertQuery(r.URL.RawQuery)
	if err != nil {
		return badRequest(err)
	}
	history, err := s.source.History(r.Context())
	if err != nil {
		return err
	}
	incidents, next, err := query.runOnHistory(history.Incidents)
	if err != nil {
		return badRequest(err)
	}
	if next != "" {
		w.Header().Set("Link", "<history?"+next+`>; rel="next"`)
	}
	writeArray(w, incidents)
	return nil
}

func badRequest(err error) error { return model.Refuse(model.ErrInvalid, "%v", err) }

func listOperators(w http.ResponseWriter, _ *http.Request, snap *snapshot) error {
	writeArray(w, snap.operators)
	return nil
}

func (s *server) listSkipped(w http.ResponseWriter, r *http.Request, snap *snapshot) error {
	writeArray(w, skippedRows(s.opts.Intake(r.Context()).Skipped, snap.operators))
	return nil
}
