package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// pageState is everything that one request for a page knows.
type pageState struct {
	Options
	At time.Time
	// The embedded view is that of Cluster, or Fleet if no cluster is asked for.
	*fleetView
	Fleet *fleetView
	// Gap says what the views lack.
	Gap     string
	Sinks   []model.SinkHealth
	Skipped []skippedRow
	Losses  []Loss
	// Silences has the active ones first.
	Silences []model.Silence
	// HistoryFull is set while the history is at its size limit, and then reaches back to HistorySince.
	HistoryFull  bool
	HistorySince time.Time

	// User is the name in the request's credentials. ReadOnly says why it may change nothing, or is nil.
	User     string
	ReadOnly error

	// Search is the text by which lists are filtered, and Cluster the one cluster to show.
	Search, Cluster string
	Query           url.Values
}

// page is what a template is given.
type page struct {
	// Name is the template's, Tab the navigation's current entry.
	Name, Tab string
	Title     string
	Body      any
	// status is the HTTP status; zero means 200.
	status int
	// NoRefresh is set for the answer to a form, which cannot be fetched anew.
	NoRefresh bool

	State *pageState
	// Root leads back to "/". Links are relative so that the page also works
	// under a proxy's prefix, such as that of kubectl proxy.
	Root string
}

// pageHandler serves the page that build makes of the present state.
func (s *server) pageHandler(build func(*pageState, *http.Request) page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		st := &pageState{
			Options: s.opts, At: s.opts.Now(), fleetView: &fleetView{}, Fleet: &fleetView{},
			Search: strings.TrimSpace(query.Get("q")), Cluster: query.Get("cluster"), Query: query,
			ReadOnly: s.opts.Writes.Check(r),
		}
		st.User, _, _ = r.BasicAuth()
		err := s.snapshots.read(r.Context(), func(snap *snapshot) error {
			if err := s.loadState(r.Context(), st, snap); err != nil {
				return err
			}
			s.render(w, r, st, build(st, r))
			return nil
		})
		if err != nil {
			s.render(w, r, st, unavailablePage(err))
		}
	}
}

func (s *server) loadState(ctx context.Context, st *pageState, snap *snapshot) (err error) {
	if st.Sinks, err = s.source.Sinks(ctx); err != nil {
		return fmt.Errorf("reading the sinks: %w", err)
	}
	if st.Silences, err = s.source.Silences(ctx); err != nil {
		return fmt.Errorf("reading the silences: %w", err)
	}
	st.At, st.Gap, st.Fleet, st.fleetView = snap.at, snap.gap, snap.view(), snap.view()
	history, err := snap.history()
	if err != nil {
		st.Gap = strings.TrimSpace(st.Gap + " The history could not be read, so older incidents are absent: " + err.Error())
	}
	st.HistoryFull, st.HistorySince = history.Full, history.Since
	intake := s.opts.Intake(ctx)
	st.Skipped, st.Losses = skippedRows(intake.Skipped, snap.operators), intake.Losses
	if st.Cluster != "" {
		st.fleetView = snap.viewOf(st.Cluster)
		st.Skipped = filter(st.Skipped, func(s skippedRow) bool { return clusterLabel(clusterOf(s.Name)) == st.Cluster })
	}
	return nil
}

func (s *server) render(w http.ResponseWriter, r *http.Request, st *pageState, p page) {
	p.State, p.Root = st, rootOf(r)
	var body bytes.Buffer
	if err := s.templates.ExecuteTemplate(&body, p.Name, p); err != nil {
		http.Error(w, "cannot draw the page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(max(p.status, http.StatusOK))
	_, _ = body.WriteTo(w) // Fails only when the client has gone.
}

func rootOf(r *http.Request) string {
	return "./" + strings.Repeat("../", strings.Count(r.URL.EscapedPath(), "/")-1)
}

// Link leads to a view of the same cluster. It takes further parameters as pairs of key and value.
func (p page) Link(path string, pairs ...string) string {
	return p.Root + path + strings.TrimSuffix(encodeQuery(url.Values{"cluster": {p.State.Cluster}}, pairs), "?")
}

// With leads to the first page of this view, with some parameters changed. An empty value removes one.
func (p page) With(pairs ...string) string {
	return encodeQuery(filters(p.State.Query), pairs)
}

// Filtered reports whether the lists of this view leave anything out.
func (p page) Filtered() bool {
	return p.State.Search != "" || p.State.Cluster != "" || p.State.Query.Get("state") != ""
}

func unavailablePage(err error) page {
	if errors.Is(err, ErrStarting) {
		return page{Name: "starting", Title: "Starting", status: http.StatusServiceUnavailable}
	}
	return page{Name: "unavailable", Title: "Unavailable", Body: err.Error(), status: http.StatusServiceUnavailable}
}

func missingPage(*pageState, *http.Request) page {
	return page{Name: "no-page", Title: "No such page", status: http.StatusNotFound}
}
