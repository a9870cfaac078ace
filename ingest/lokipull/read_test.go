package lokipull

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
)

func TestReadIsInOrderAcrossPods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, 100)
		s.log(1000, 1, 72*time.Hour, 160*time.Millisecond)
		s.log(50, 1, time.Hour, 3*time.Hour)
		s.loki.Before = func(w http.ResponseWriter, _ *http.Request) bool {
			busy := time.Now().Equal(time.Now().Truncate(time.Hour)) && s.loki.Queries() == 5
			if busy {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return busy
		}
		var times, reached []time.Time
		to := time.Now()
		err := s.follower.client.read(t.Context(), to.Add(-7*24*time.Hour), to, s.Log, func(b model.Batch) error {
			for _, r := range b.Records {
				times = append(times, r.Time)
			}
			return s.Append(t.Context(), []model.Batch{b})
		}, func(at time.Time) { reached = append(reached, at) })
		s.check(err)
		if !slices.IsSortedFunc(times, time.Time.Compare) || !slices.IsSortedFunc(reached, time.Time.Compare) || !reached[len(reached)-1].Equal(to) {
			t.Error("lines or progress are out of order")
		}
		if queries := s.loki.Queries(); queries > 70 {
			t.Errorf("a week took %d queries", queries)
		}
	})
}

func TestReadOverTLSWithCredentials(t *testing.T) {
	s := newScene(t, 10)
	s.log(25, 1, time.Minute, time.Second)
	s.loki.Before = func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Header.Get("Authorization") != "Bearer sesame" || r.Header.Get("X-Scope-OrgID") != "a|b":
			http.Error(w, r.Header.Get("Authorization")+" is wrong", http.StatusUnauthorized)
		case strings.HasSuffix(r.FormValue("query"), "|"):
			http.Error(w, "parse error \x1b[2Jat line 1", http.StatusBadRequest)
		case strings.HasSuffix(r.FormValue("query"), "page"):
			fmt.Fprint(w, "<html>")
		default:
			return false
		}
		return true
	}
	server := httptest.NewTLSServer(&s.loki)
	defer server.Close()
	good := testConfig(10)
	good.URL, good.Tenant, good.Auth.Token, good.TLS.CAFile = secret.Value(server.URL), "a|b", "sesame", filepath.Join(t.TempDir(), "ca.crt")
	if err := os.WriteFile(good.TLS.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	read := func(change func(*Config)) error {
		cfg := good
		change(&cfg)
		emit := func(b model.Batch) error { return s.Append(t.Context(), []model.Batch{b}) }
		return Read(t.Context(), cfg, time.Now().Add(-time.Hour), time.Now(), s.Log, emit, nil)
	}
	for want, change := range map[string]func(*Config){
		"401 Unauthorized: check the credentials": func(c *Config) { c.Auth = access.Credentials{Token: "hunter2"} },
		"400 Bad Request: parse error [2J":        func(c *Config) { c.Query += "|" },
		"is not Loki's answer":                    func(c *Config) { c.Query += "page" },
		"asked for /x/loki/api/v1/query_range":    func(c *Config) { c.URL += "/x/" },
		"certificate": func(c *Config) {
			c.URL, c.TLS.CAFile = secret.Value(strings.Replace(c.URL.Reveal(), "//", "//u:hunter2@", 1))+"?key=hunter2", ""
		},
		"loki_pull.url must be":   func(c *Config) { c.URL = "u:hunter2@loki" },
		"loki_pull.query must be": func(c *Config) { c.Query = "rate({})" },
	} {
		if err := read(change); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	s.check(read(func(c *Config) { c.URL += "/loki/api/v1/push" }))
}
