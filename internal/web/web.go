// Package web serves loopwatch's read-only page and its JSON API.
package web

import (
	"context"
	"embed"
	"html/template"
	"net/http"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Source gives the whole picture, across all replicas. Its methods are called
// concurrently, on every request, and what they return is never changed.
type Source interface {
	// Alerts returns the firing and the recently resolved alerts, in any order,
	// each with its incident and its rivals.
	Alerts(ctx context.Context) ([]model.Alert, error)
	Operators(ctx context.Context) ([]model.Operator, error)
	Sinks(ctx context.Context) ([]model.SinkHealth, error)
	// Gap says in a sentence what the latest reading of alerts or operators
	// lacked, as during a takeover. It is empty if that was whole.
	Gap() string
}

// Options are what the page needs beside its Source.
type Options struct {
	// Now is the clock; nil means time.Now.
	Now func() time.Time
	// ForwardAddr and HTTPAddr are the addresses that are listened on, as
	// host:port. The page shows them until logs arrive. ForwardAddr is empty
	// when that input is off.
	ForwardAddr, HTTPAddr string
	// SharedKey and Users say that the Forward input asks for a key, and for a login too.
	SharedKey, Users bool
	// Refusals returns what this replica's inputs have refused; nil means nothing.
	Refusals func() []Refusal
	// Version is shown in the footer.
	Version string
}

//go:embed static templates
var files embed.FS

// policy lets the page load its own files and nothing else, so that log text
// could run nothing even if it escaped the templates.
const policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

type server struct {
	source    Source
	opts      Options
	templates *template.Template
}

// New returns the handler of the page and of /api/v1/. Mount it at "/": it
// answers 404 for any path that it does not know.
func New(source Source, opts Options) http.Handler {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	s := &server{
		source:    source,
		opts:      opts,
		templates: template.Must(template.New("").Funcs(wording(opts.Now)).ParseFS(files, "templates/*.html")),
	}
	mux := http.NewServeMux()
	mux.Handle("GET /api/v1/alerts", respond(s.listAlerts, writeArray, source.Gap))
	mux.Handle("GET /api/v1/alerts/{id}", respond(s.getAlert, writeValue, source.Gap))
	mux.Handle("GET /api/v1/operators", list(source.Operators, source.Gap))
	mux.Handle("GET /api/v1/sinks", list(source.Sinks, func() string { return "" }))
	mux.Handle("GET /{$}", s.show(overviewPage))
	mux.Handle("GET /alerts/{id}", s.show(incidentPage))
	mux.Handle("GET /operators", s.show(operatorsPage))
	mux.Handle("GET /sinks", s.show(sinksPage))
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache")
		mux.ServeHTTP(w, r)
	})
}
