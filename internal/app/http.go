package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/loopwatch/loopwatch/ingest/auditlog"
	"github.com/loopwatch/loopwatch/ingest/httplog"
	"github.com/loopwatch/loopwatch/ingest/lokipush"
	"github.com/loopwatch/loopwatch/ingest/otlp"
	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/web"
)

const (
	headerTimeout  = 10 * time.Second
	maxHeaderBytes = 32 << 10
	// answerTimeout is what a request may take beyond the time allowed for it to arrive.
	answerTimeout = time.Minute
	// drainTimeout leaves time for a checkpoint within Kubernetes' default grace period of 30 s.
	drainTimeout = 15 * time.Second
)

// guards is the HTTP listener's access settings, loaded.
type guards struct {
	tls        *tls.Config // nil without TLS
	ingest, ui access.Auth
}

func loadGuards(cfg config.HTTP) (guards, error) {
	var g guards
	var tlsErr, ingestErr, uiErr error
	g.tls, tlsErr = cfg.TLS.Load("http.tls")
	g.ingest, ingestErr = cfg.IngestAuth.Load("http.ingest_auth")
	g.ui, uiErr = cfg.UIAuth.Load("http.ui_auth")
	if g.wantsCertificate() {
		// The kubelet's probes have no certificate, so requireCertificate demands it route by route.
		g.tls.ClientAuth = tls.VerifyClientCertIfGiven
	}
	return g, errors.Join(tlsErr, ingestErr, uiErr)
}

func (g guards) wantsCertificate() bool { return g.tls != nil && g.tls.ClientCAs != nil }

func (g guards) requireCertificate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.wantsCertificate() && len(r.TLS.VerifiedChains) == 0 {
			http.Error(w, "a client certificate is required", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// serveHTTP serves until ctx ends, and then lets the requests under way finish.
func (a *App) serveHTTP(ctx context.Context) error {
	idle := a.cfg.Limits.IdleTimeout
	server := &http.Server{
		Handler:           a.routes(),
		ReadHeaderTimeout: min(headerTimeout, idle),
		ReadTimeout:       max(idle, answerTimeout),
		WriteTimeout:      idle + answerTimeout,
		IdleTimeout:       idle,
		MaxHeaderBytes:    maxHeaderBytes,
		// Port scans and TCP probes fail handshakes all day.
		ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelDebug),
	}
	listener := a.gate.Listener(a.httpListener, "http")
	if a.guards.tls != nil {
		listener = tls.NewListener(listener, a.guards.tls)
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serving HTTP: %w", err)
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(drain) != nil {
		a.log.Warn("closing HTTP requests that have not finished; their senders will retry")
		return server.Close()
	}
	return nil
}

func (a *App) routes() http.Handler {
	guarded := http.NewServeMux()
	guarded.Handle("POST /ingest", httplog.NewHandler(store{a}, a.gate, a.guards.ingest))
	guarded.Handle("POST /loki/api/v1/push", lokipush.NewHandler(store{a}, a.gate, a.guards.ingest))
	guarded.Handle("POST /v1/logs", otlp.NewHandler(store{a}, a.gate, a.guards.ingest))
	auditWebhook := auditlog.NewHandler(store{a}, a.gate, a.guards.ingest)
	guarded.Handle("POST /audit", auditWebhook)
	guarded.Handle("POST /audit/{cluster}", auditWebhook)
	guarded.HandleFunc("POST /", func(w http.ResponseWriter, _ *http.Request) {
		// Shippers log the answer, and Fluent Bit's http output posts to / unless told otherwise.
		http.Error(w, "no input is at this path; post logs to /ingest, /loki/api/v1/push or /v1/logs, and audit events to /audit/CLUSTER", http.StatusNotFound)
	})
	guarded.Handle("GET /metrics", a.guards.ui.Require(promhttp.HandlerFor(a.registry, promhttp.HandlerOpts{
		ErrorLog:      slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
		ErrorHandling: promhttp.ContinueOnError,
	})))
	page := a.guards.ui.Require(web.New(pageSource{viewer{a}}, a.pageOptions()))
	for _, route := range append(web.FormRoutes(), "GET /") {
		guarded.Handle(route, page)
	}
	web.MountSilenceAPI(guarded, viewer{a}, a.writeGuard(), a.guards.ui.Require)
	guarded.Handle("POST /api/v1/dismissals", a.guards.ui.Require(web.DismissalHandler(viewer{a}, a.writeGuard())))

	mux := http.NewServeMux()
	mux.Handle("GET /healthz", a.probe(nil, func(b *bus.Bus, _ context.Context) error { return b.Healthy() }))
	mux.Handle("GET /readyz", a.probe(errStarting, (*bus.Bus).Ready))
	// Without the check of origin, any web page that the user opens could post logs to loopback.
	mux.Handle("/", a.guards.requireCertificate(http.NewCrossOriginProtection().Handler(guarded)))
	return mux
}

// probe answers with the result of check, or with whileStarting until there is a bus to check.
// A recent loss of data follows the "ok": failing the probe would only lose more.
func (a *App) probe(whileStarting error, check func(*bus.Bus, context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := whileStarting
		if b := a.backend.Load(); b != nil {
			err = check(b.bus, r.Context())
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, strings.Join(append([]string{"ok"}, a.storageProblems()...), "\n"))
	}
}
