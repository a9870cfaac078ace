package lokipull

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
	"github.com/loopwatch/loopwatch/internal/secret"
)

func TestAnErrorPageThatRepeatsTheCredentialsIsNotQuotedWithThem(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprint("bad header ", r.Header.Get("Authorization"), " ", password), http.StatusBadRequest)
	}))
	defer proxy.Close()
	for want, c := range map[string]struct {
		userinfo string
		auth     access.Credentials
	}{
		"bad header Bearer [hidden]":         {auth: access.Credentials{Token: "s3cr3t"}},
		"bad header Basic [hidden] [hidden]": {userinfo: "me:s3cr3t@"},
	} {
		cfg := DefaultConfig()
		cfg.URL, cfg.Query, cfg.Auth = secret.Value(strings.Replace(proxy.URL, "://", "://"+c.userinfo, 1)), `{job="x"}`, c.auth
		err := Read(t.Context(), cfg, time.Now().Add(-time.Minute), time.Now(), slog.New(slog.DiscardHandler), nil, nil)
		if err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheAddressMayComeFromAFile(t *testing.T) {
	cfg := testConfig(10)
	cfg.URLFile = filepath.Join(t.TempDir(), "url")
	for _, c := range []struct {
		inline        secret.Value
		content, want string
	}{
		{"", "http://u:hunter2@127.0.0.1:1\n", ""},
		{"", "u:hunter2@loki", "loki_pull.url_file's content must be an http"},
		{"", "\n", "is empty"},
		{"http://127.0.0.1:2", "http://127.0.0.1:1", "both set"},
	} {
		if err := os.WriteFile(cfg.URLFile, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg.URL = c.inline
		client, err := newClient(cfg)
		if c.want == "" && (err != nil || !cfg.Enabled() || client.address.String() != "http://u:hunter2@127.0.0.1:1"+queryPath) ||
			!strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%q gave %v, want %q", c.content, err, c.want)
		}
	}
}
