package app

import (
	"crypto/tls"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
)

func TestEachRouteTakesItsOwnCredential(t *testing.T) {
	t.Parallel()
	cfg := testConfig(t)
	cfg.HTTP.IngestAuth.Token, cfg.HTTP.UIAuth.Token = "for-shippers", "for-people"
	r := start(t, cfg)

	for _, route := range []struct{ method, path, body, needs string }{
		{"POST", "/ingest", `[{"log":"a line"}]`, "for-shippers"},
		{"POST", "/loki/api/v1/push", `{"streams":[]}`, "for-shippers"},
		{"POST", "/v1/logs", `{"resourceLogs":[]}`, "for-shippers"},
		{"GET", "/", "", "for-people"},
		{"GET", "/api/v1/alerts", "", "for-people"},
		{"GET", "/api/v1/operators", "", "for-people"},
		{"GET", "/metrics", "", "for-people"},
		{"GET", "/healthz", "", ""},
		{"GET", "/readyz", "", ""},
	} {
		for _, token := range []string{"", "for-shippers", "for-people"} {
			status, answer := r.request(route.method, route.path, route.body, "Content-Type", "application/json", "Authorization", "Bearer "+token)
			if allowed := route.needs == "" || route.needs == token; allowed && status >= 300 || !allowed && status != http.StatusUnauthorized {
				t.Errorf("%s with the token %q: %d %.80s", route.path, token, status, answer)
			}
		}
	}
	if log := r.log.String(); strings.Contains(log, "for-shippers") || strings.Contains(log, "for-people") {
		t.Error("the log shows a token")
	}
}

func TestTheEmptyPageShowsARefusedShipper(t *testing.T) {
	t.Parallel()
	cfg := testConfig(t)
	cfg.HTTP.IngestAuth.Token, cfg.Forward.SharedKey = "sesame-token", "sesame-key"
	r := start(t, cfg)
	for range 2 {
		r.request(http.MethodPost, "/ingest", "a line\n", "Authorization", "Bearer stale")
	}
	_ = r.dial(demo.Source()).Send([]model.Record{{Time: time.Now(), Line: "a line"}}) // it has no key, and knows no handshake
	for _, want := range []string{"2 times on the <code>http</code> input: the credentials", "once on the <code>forward</code> input: the shared key", "Shared_Key"} {
		r.await(want, func() bool { return strings.Contains(r.get("/"), want) })
	}
	if page := r.get("/"); strings.Contains(page, "sesame") || strings.Contains(page, "0 times") {
		t.Errorf("the page shows a credential, or a reason that never arose:\n%s", page)
	}
}

func TestOtherSitesCannotPostLogs(t *testing.T) {
	t.Parallel()
	r := start(t, testConfig(t))
	if status, _ := r.request(http.MethodPost, "/ingest", "a line\n", "Sec-Fetch-Site", "cross-site"); status != http.StatusForbidden {
		t.Errorf("got %d, want 403", status)
	}
}

func TestWrongIngestPathListsTheRightOnes(t *testing.T) {
	t.Parallel()
	r := start(t, testConfig(t))
	if status, answer := r.request(http.MethodPost, "/", "a line\n"); status != http.StatusNotFound || !strings.Contains(answer, "/ingest") {
		t.Errorf("got %d %s, want 404 and the inputs' paths", status, answer)
	}
}

func TestOnlyProbesPassWithNoClientCertificate(t *testing.T) {
	t.Parallel()
	certFile, keyFile := accesstest.Certificate(t, t.TempDir())
	cfg := testConfig(t)
	cfg.HTTP.TLS = access.ServerTLS{CertFile: certFile, KeyFile: keyFile, ClientCAFile: certFile}
	r := launch(t, cfg)
	connectWith := func(settings access.ClientTLS) *tls.Config {
		client, err := settings.Load("client")
		if err != nil {
			t.Fatal(err)
		}
		return client
	}

	r.client.Transport = &http.Transport{DisableKeepAlives: true, TLSClientConfig: connectWith(access.ClientTLS{CAFile: certFile})}
	r.awaitReady()
	for _, route := range [][2]string{{"GET", "/"}, {"GET", "/metrics"}, {"GET", "/api/v1/alerts"}, {"POST", "/ingest"}} {
		if status, _ := r.request(route[0], route[1], ""); status != http.StatusForbidden {
			t.Errorf("%s with no certificate: %d, want 403", route[1], status)
		}
	}
	r.client.Transport = &http.Transport{DisableKeepAlives: true, TLSClientConfig: connectWith(access.ClientTLS{CAFile: certFile, CertFile: certFile, KeyFile: keyFile})}
	if got := strings.TrimSpace(r.get("/api/v1/alerts")); got != "[]" {
		t.Errorf("with a certificate: %s", got)
	}
}

func TestWarningsOfOpenAccess(t *testing.T) {
	token := access.Credentials{Token: "t"}
	for name, c := range map[string]struct {
		config.HTTP
		want []string
	}{
		"loopback":            {config.HTTP{Addr: "127.0.0.1:9880"}, nil},
		"open":                {config.HTTP{Addr: ":9880"}, []string{"http.ingest_auth", "http.ui_auth"}},
		"inputs guarded":      {config.HTTP{Addr: "0.0.0.0:9880", IngestAuth: token}, []string{"http.ui_auth"}},
		"both guarded":        {config.HTTP{Addr: ":9880", IngestAuth: token, UIAuth: token}, nil},
		"client certificates": {config.HTTP{Addr: ":9880", TLS: access.ServerTLS{ClientCAFile: "ca"}}, nil},
	} {
		got := openAccess(c.HTTP)
		if len(got) != len(c.want) {
			t.Errorf("%s: got %q, want warnings that name %q", name, got, c.want)
			continue
		}
		for i, setting := range c.want {
			if !strings.Contains(got[i], setting) {
				t.Errorf("%s: %q does not name %s", name, got[i], setting)
			}
		}
	}
}
