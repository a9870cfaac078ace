// Package web serves loopwatch's page and its JSON API.
package web

import (
	"context"
	"embed"
	"html/template"
	"net/http"
	"time"
)

// Options are what the page needs beside its Source.
type Options struct {
	// Now is the clock; nil means time.Now.
	Now    func() time.Time
	Inputs Inputs
	// Intake returns what is skipped or lost on the way in; nil means nothing.
	Intake func(context.Context) Intake
	// Writes says which requests may use the forms.
	Writes WriteGuard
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
	snapshots *snapshots
	opts      Options
	templates *template.Template
}

// FormRoutes returns the patterns of the routes that the page's forms post to.
func FormRoutes() []string { return []string{"POST /silences", "POST /silences/", "POST /dismissals"} }

// New returns the handler of the page and of /api/v1/. Mount it at "GET /" and at
// FormRoutes. It answers 404 for any path that it does not know.
func New(source Source, opts Options) http.Handler {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Intake == nil {
		opts.Intake = func(context.Context) Intake { return Intake{} }
	}
	s := &server{
		source:    source,
		snapshots: &snapshots{source: source, now: opts.Now},
		opts:      opts,
		templates: template.Must(template.New("").Funcs(templateFuncs(opts.Now)).ParseFS(files, "templates/*.html")),
	}
	mux := http.NewServeMux()
	mux.Handle("GET /api/v1/alerts", s.fromSnapshot(listAlerts))
	mux.Handle("GET /api/v1/alerts/{id}", s.fromSnapshot(s.getAlert))
	mux.Handle("GET /api/v1/alerts/{id}/markdown", s.fromSnapshot(s.getMarkdown))
	mux.Handle("GET /api/v1/history", endpoint(s.listHistory))
	mux.Handle("GET /api/v1/operators", s.fromSnapshot(listOperators))
	mux.Handle("GET /api/v1/skipped", s.fromSnapshot(s.listSkipped))
	mux.Handle("GET /api/v1/sinks", list(source.Sinks, nil))
	mux.Handle("GET /api/", endpoint(func(http.ResponseWriter, *http.Request) error { return errNoSuchRoute }))

	mux.Handle("GET /{$}", s.pageHandler(overviewPage))
	mux.Handle("GET /alerts/{id}", s.pageHandler(s.incidentPage))
	mux.Handle("GET /history", s.pageHandler(historyPage))
	mux.Handle("GET /fleet", s.pageHandler(fleetPage))
	mux.Handle("GET /operators", s.pageHandler(operatorsPage))
	mux.Handle("GET /skipped", s.pageHandler(skippedPage))
	mux.Handle("GET /silences", s.pageHandler(silencesPage))
	mux.Handle("POST /silences", s.formHandler("silences", s.addSilence))
	mux.Handle("POST /silences/{id}/expire", s.formHandler("silences", s.expireSilence))
	mux.Handle("POST /dismissals", s.formHandler("fleet", s.dismiss))
	mux.Handle("GET /sinks", s.pageHandler(sinksPage))
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	mux.Handle("GET /static/idiomorph/{file}", http.FileServerFS(files))
	mux.Handle("GET /", s.pageHandler(missingPage))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		// Under no-referrer, a form would be sent with no origin, and be taken for another site's.
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-cache")
		mux.ServeHTTP(w, r)
	})
}
