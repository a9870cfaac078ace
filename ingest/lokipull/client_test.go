package lokipull

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/access"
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
		cfg.URL, cfg.Query, cfg.Auth = strings.Replace(proxy.URL, "://", "://"+c.userinfo, 1), `{job="x"}`, c.auth
		err := Read(t.Context(), cfg, time.Now().Add(-time.Minute), time.Now(), slog.New(slog.DiscardHandler), nil, nil)
		if err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
