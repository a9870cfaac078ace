package app

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/notify/delivery"
	"github.com/loopwatch/loopwatch/internal/secret"
)

func occupyPort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v\nwant an error with %q", err, part)
		}
	}
}

func TestBusyPortsAreNamed(t *testing.T) {
	cfg := testConfig(t)
	cfg.HTTP.Addr, cfg.Forward.Addr = occupyPort(t), occupyPort(t)
	_, err := New(cfg, new(running).options())
	wantError(t, err, "http.addr: "+cfg.HTTP.Addr+" is already in use", "--http-addr", "forward.addr: "+cfg.Forward.Addr+" is already in use", "--forward-addr")
}

func TestCheckReportsEveryFileAndOpensNothing(t *testing.T) {
	cfg := testConfig(t)
	cfg.DataDir, cfg.HTTP.Addr = filepath.Join(cfg.DataDir, "data"), occupyPort(t)
	if err := Check(cfg, new(running).options()); err != nil {
		t.Errorf("good settings: %v", err)
	}
	if _, err := os.Stat(cfg.DataDir); err == nil {
		t.Error("the data folder was created")
	}

	missing := filepath.Join(t.TempDir(), "missing")
	cfg.HTTP.UIAuth.TokenFile, cfg.Forward.SharedKeyFile = missing, missing
	cfg.Sinks.Webhook = make([]delivery.Webhook, 1)
	cfg.Sinks.Webhook[0].URLFile = missing
	cfg.Rules = []string{tempFile(t, "bad.yaml", "overides: []")}
	wantError(t, Check(cfg, new(running).options()), "http.ui_auth.token_file", "forward.shared_key_file", "sinks.webhook[0].url_file", "bad.yaml:1")
}

func TestSecondProcessOnOneFolderIsRefused(t *testing.T) {
	t.Parallel()
	cfg := testConfig(t)
	start(t, cfg)
	second, err := New(cfg, new(running).options())
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, second.Run(t.Context()), "in use by another loopwatch")
}

func TestAliveButNotReadyWhileNATSIsAway(t *testing.T) {
	t.Parallel()
	cfg := testConfig(t)
	cfg.NATS.URL = secret.Value("nats://" + occupyPort(t)) // it never answers
	r := launch(t, cfg)
	for path, want := range map[string]int{"/healthz": 200, "/metrics": 200, "/readyz": 503, "/api/v1/alerts": 503} {
		if status, answer := r.request(http.MethodGet, path, ""); status != want {
			t.Errorf("%s: %d %s, want %d", path, status, answer, want)
		}
	}
	if status, answer := r.request(http.MethodPost, "/ingest", "a line\n"); status != http.StatusServiceUnavailable {
		t.Errorf("/ingest: %d %s, want 503, so that the shipper retries", status, answer)
	}
	if err := r.stop(); err != nil {
		t.Errorf("stopping while waiting: %v", err)
	}
}

func TestForwardCanBeOff(t *testing.T) {
	t.Parallel()
	cfg := testConfig(t)
	cfg.Forward.Addr = ""
	if r := start(t, cfg); r.ForwardAddr() != "" || strings.Contains(r.log.String(), "forward") {
		t.Errorf("listening on %q, and logged:\n%s", r.ForwardAddr(), &r.log)
	}
}

func TestBadReloadKeepsTheOldRules(t *testing.T) {
	t.Parallel()
	cfg := testConfig(t)
	cfg.Rules = []string{tempFile(t, "rules.yaml", "overrides: [{rule: reconcile-loop, severity: critical}]")}
	r := start(t, cfg)

	writeFile(t, cfg.Rules[0], "overrides: [{rule: reconcile-loop, severity: loud}]")
	r.ReloadRules()
	if !strings.Contains(r.log.String(), "rules.yaml:1") {
		t.Error("the log does not say where the mistake is")
	}
	if r.metric(`loopwatch_rule_reloads_total{result="failed"}`) != 1 || r.metric("loopwatch_rules_last_reload_successful") != 0 {
		t.Error("the metrics do not show the failure")
	}
	r.send(demo.Source(), demo.New(1, time.Now()).Until(time.Now()))
	r.await("an alert under the old rules", func() bool {
		return r.metric(`loopwatch_alerts_firing{detector="reconcile-loop",severity="critical"}`) > 0
	})

	writeFile(t, cfg.Rules[0], "overrides: []")
	r.ReloadRules()
	if r.metric(`loopwatch_rule_reloads_total{result="ok"}`) != 1 || r.metric("loopwatch_rules_last_reload_successful") != 1 {
		t.Error("the metrics do not show the recovery")
	}
}

func TestJobsThatNobodyRunsAreAGap(t *testing.T) {
	t.Parallel()
	a, err := prepare(testConfig(t), new(running).options())
	if err != nil {
		t.Fatal(err)
	}
	b, err := a.openBackend(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer b.bus.Close()
	a.backend.Store(b)
	if _, err := (viewer{a}).Alerts(t.Context()); err != nil || !strings.HasPrefix(viewer{a}.Gap(), "No answer came from 4 of 4") || !strings.Contains(viewer{a}.Gap(), "the correlator") {
		t.Errorf("got %v and the gap %q", err, viewer{a}.Gap())
	}

	whole := start(t, testConfig(t))
	whole.get("/api/v1/alerts")
	if gap := (viewer{whole.App}).Gap(); gap != "" {
		t.Errorf("a ready replica has the gap %q", gap)
	}
}
