//go:build unix

package faulttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

func TestSecretsReachNoSinkAndNoAPI(t *testing.T) {
	t.Parallel()
	const secret = "Zq7c41d09be27f3a"
	failures := []string{
		`Widget.example.com "w" is invalid: spec.auth.password: Invalid value: "%s": too short`,
		`cannot parse secret=%s`,
		`fetch https://%s@git.example.com/charts.git: timed out`,
		`registry refused {"auths":{"example.com":{"auth":"%s"}}}`,
		`want env [{DB_PASSWORD %s nil}]`,
		`exec ALTER USER app IDENTIFIED WITH caching_sha2_password BY '%s': read-only`,
		`the password changed from %s to another`,
	}
	var mu sync.Mutex
	received := map[string]string{}
	sinks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body is sent again
		mu.Lock()
		defer mu.Unlock()
		received[r.URL.Path] += string(body)
		fmt.Fprint(w, "ok")
	}))
	t.Cleanup(sinks.Close)
	server := programtest.NewServer(t, "--slack-url", sinks.URL+"/slack", "--webhook-url", sinks.URL+"/hook").Start()

	for i, failure := range failures {
		var log strings.Builder
		for ago := 40 * time.Minute; ago >= 0; ago -= 5 * time.Minute {
			must(t, json.NewEncoder(&log).Encode(map[string]any{
				"level": "error", "ts": time.Now().Add(-ago).UTC(), "msg": "Reconciler error", "controller": "widget", "controllerKind": "Widget",
				"namespace": "shop", "name": "w", "reconcileID": fmt.Sprint("pass-", ago), "error": fmt.Sprintf(failure, secret),
			}))
		}
		answer, err := http.Post(server.URL(fmt.Sprintf("/ingest?operator=ops/n%d-operator", i)), "text/plain", strings.NewReader(log.String()))
		must(t, err)
		must(t, answer.Body.Close())
	}

	eventually(t, func() error {
		alerts, err := programtest.Get(server.URL("/api/v1/alerts"))
		mu.Lock()
		defer mu.Unlock()
		for place, shown := range map[string]string{"the API": alerts, "the webhook": received["/hook"], "Slack": received["/slack"]} {
			if at := strings.Index(shown, secret); at >= 0 {
				t.Fatalf("%s shows a secret: %s", place, shown[max(at-100, 0):at+len(secret)])
			}
			for i := range failures {
				if operator := fmt.Sprintf("n%d-operator", i); !strings.Contains(shown, operator) {
					err = fmt.Errorf("%s shows no alert of %s", place, operator)
				}
			}
		}
		return err
	})
}
