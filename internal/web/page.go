package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// state is everything that the page knows at one moment.
type state struct {
	Options
	At time.Time
	// Incidents are in the order of urgency.
	Incidents []*incident
	// Advice is what goes on and is true, but worth no message.
	Advice    []model.Alert
	Operators []model.Operator
	Sinks     []model.SinkHealth
	// Gap says what Incidents and Operators lack.
	Gap string
}

func (s *server) read(ctx context.Context) (state, error) {
	st := state{Options: s.opts, At: s.opts.Now()}
	alerts, err := s.source.Alerts(ctx)
	if err != nil {
		return st, fmt.Errorf("reading the alerts: %w", err)
	}
	alerts, advice := model.SplitAdvice(alerts)
	st.Advice = filter(advice, live)
	st.Incidents, st.Gap = incidents(alerts), s.source.Gap()
	if st.Operators, err = s.source.Operators(ctx); err != nil {
		return st, fmt.Errorf("reading the operators: %w", err)
	}
	st.Gap = cmp.Or(st.Gap, s.source.Gap())
	if st.Sinks, err = s.source.Sinks(ctx); err != nil {
		return st, fmt.Errorf("reading the sinks: %w", err)
	}
	return st, nil
}

// Live returns the incidents that go on now.
func (st state) Live() []*incident { return filter(st.Incidents, (*incident).Live) }

// Unseen returns the operators whose log hides some or all of what they do.
func (st state) Unseen() []model.Operator {
	return filter(st.Operators, func(o model.Operator) bool { return o.Visibility != model.VisibilityFull })
}

// Ignored counts the alerts that would be firing but for an ignore rule.
func (st state) Ignored() (alerts int) {
	for _, o := range st.Operators {
		alerts += o.Ignored
	}
	return alerts
}

// Failing returns the sinks that cannot be reached.
func (st state) Failing() []model.SinkHealth {
	return filter(st.Sinks, func(s model.SinkHealth) bool { return s.Failing })
}

// page is what a template is given.
type page struct {
	// Name is the template's, Tab the navigation's current entry.
	Name, Tab string
	Title     string
	Body      any
	// status is the HTTP status; zero means 200.
	status int

	State state
	// Root leads back to "/". Links are relative so that the page also works
	// under a proxy's prefix, such as that of kubectl proxy.
	Root string
	// Search is the text by which lists are filtered.
	Search string
}

// show serves the page that build makes of the present state.
func (s *server) show(build func(state, *http.Request) page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var p page
		st, err := s.read(r.Context())
		if err == nil {
			p = build(st, r)
		} else {
			p = page{Name: "unavailable", Title: "Unavailable", Body: err.Error(), status: http.StatusServiceUnavailable}
		}
		p.State, p.Search = st, search(r)
		p.Root = "./" + strings.Repeat("../", strings.Count(r.URL.EscapedPath(), "/")-1)

		var body bytes.Buffer
		if err := s.templates.ExecuteTemplate(&body, p.Name, p); err != nil {
			http.Error(w, "cannot draw the page: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(max(p.status, http.StatusOK))
		_, _ = body.WriteTo(w) // Fails only when the client has gone.
	}
}

func search(r *http.Request) string { return strings.TrimSpace(r.URL.Query().Get("q")) }
