package app

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

func (r *running) ingest(cluster, workload string, log logtest.Log) {
	r.t.Helper()
	var s shipment
	s.add(cluster, workload, log.Lines("json"))
	if status, answer := r.request(http.MethodPost, "/ingest", s.String()); status/100 != 2 {
		r.t.Fatalf("/ingest: %d %s", status, answer)
	}
}

func (r *running) addSilence(body string) (s model.Silence) {
	r.t.Helper()
	status, answer := r.request(http.MethodPost, "/api/v1/silences", body)
	if err := json.Unmarshal([]byte(answer), &s); status != http.StatusCreated || err != nil {
		r.t.Fatalf("POST /api/v1/silences: %d %s", status, answer)
	}
	return s
}

func (r *receivers) slackHeard(words string) func() bool {
	return func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.ContainsFunc(r.slack, func(message string) bool { return strings.Contains(message, words) })
	}
}

func loopOn(name string) logtest.Log {
	return logtest.Passes(name, 0, 400*time.Millisecond, 300).EndingAt(time.Now())
}

func TestASilenceOutlastsARestartAndCanBeExpired(t *testing.T) {
	t.Parallel()
	sinks, cfg := newReceivers(t), testConfig(t)
	cfg.Sinks.Add(sinks.urls)
	r := start(t, cfg)
	silence := r.addSilence(`{"match":{"operator":"ops/queue-operator","name":"muted"},"duration":"7d","comment":"fixed soon"}`)
	if listed := list[model.Silence](r, "/api/v1/silences"); len(listed) != 1 || listed[0].Comment != "fixed soon" {
		t.Fatalf("straight after it was added, the list is %+v", listed)
	}
	if err := r.stop(); err != nil {
		t.Fatal(err)
	}

	r = start(t, cfg)
	r.ingest("", "queue-operator", loopOn("muted"))
	r.await("the alert to show as silenced", func() bool {
		alerts := list[model.Alert](r, "/api/v1/alerts")
		return len(alerts) == 1 && slices.Equal(alerts[0].SilencedBy, []string{silence.ID})
	})
	r.ingest("", "other-operator", loopOn("heard"))
	r.await("the other object to be told", sinks.slackHeard("heard"))
	if sinks.slackHeard("muted")() {
		t.Fatal("the silenced object was told")
	}
	for path, want := range map[string]int{silence.ID: http.StatusNoContent, "unknown": http.StatusNotFound} {
		if status, answer := r.request(http.MethodDelete, "/api/v1/silences/"+path, ""); status != want {
			t.Errorf("DELETE %s: %d %s", path, status, answer)
		}
	}
	r.await("the unsilenced alert to be told", sinks.slackHeard("No longer silenced"))

	alert := list[model.Alert](r, "/api/v1/alerts")[0]
	if s := r.addSilence(`{"match":{"incident":"` + alert.ID + `"},"duration":"1h"}`); s.Match.Incident != alert.Incident || s.Alerts != 1 || len(s.Objects) != 1 {
		t.Errorf("a silence on the incident of %+v is %+v", alert, s)
	}
	for body, want := range map[string]string{
		`{"match":{"object":"a","cluster":"eu"},"duration":"1h"}`: `unknown field \"object\"`,
		`{"match":{"name":"a"},"duration":7}`:                     "duration cannot be a JSON number",
		`{"match":{"incident":"none"},"duration":"1h"}`:           "no incident or alert",
		strings.Repeat(" ", 20<<10):                               "too large",
	} {
		if status, answer := r.request(http.MethodPost, "/api/v1/silences", body); status != http.StatusBadRequest || !strings.Contains(answer, want) {
			t.Errorf("%.60s: %d %s", body, status, answer)
		}
	}
}

func TestWhoMayWrite(t *testing.T) {
	const allowed = http.StatusServiceUnavailable // it got as far as the bus, which is not open
	type request struct{ host, origin, token string }
	local, foreign := request{host: "localhost:9880"}, request{host: "loopwatch.example.com"}
	for _, c := range []struct {
		addr, allow, token string
		request
		want int
	}{
		{"127.0.0.1:9880", "auto", "", local, allowed},
		{"127.0.0.1:9880", "auto", "", request{host: "[::1]"}, allowed},
		{"127.0.0.1:9880", "auto", "", foreign, http.StatusForbidden},
		{"127.0.0.1:9880", "auto", "", request{host: local.host, origin: "http://elsewhere.example"}, http.StatusForbidden},
		{":9880", "auto", "", local, http.StatusForbidden},
		{":9880", "auto", "secret", foreign, http.StatusUnauthorized},
		{":9880", "auto", "secret", request{host: foreign.host, token: "secret"}, allowed},
		{":9880", "auto", "secret", request{foreign.host, "http://elsewhere.example", "secret"}, http.StatusForbidden},
		{":9880", "localhost", "", local, allowed},
		{":9880", "localhost", "", foreign, http.StatusForbidden},
		{":9880", "always", "", foreign, allowed},
		{"127.0.0.1:9880", "never", "secret", request{host: local.host, token: "secret"}, http.StatusForbidden},
	} {
		cfg := testConfig(t)
		cfg.HTTP.UIAuth.Token = secret.Value(c.token)
		a, err := New(cfg, new(running).options())
		if err != nil {
			t.Fatal(err)
		}
		// The listener stays on loopback; only the setting that the guard reads says otherwise.
		a.cfg.HTTP = config.HTTP{Addr: c.addr, AllowWrites: c.allow, UIAuth: cfg.HTTP.UIAuth}
		for method, path := range map[string]string{http.MethodPost: "/api/v1/silences", http.MethodDelete: "/api/v1/silences/id"} {
			r, answer := httptest.NewRequest(method, "http://"+c.host+path, strings.NewReader("{}")), httptest.NewRecorder()
			r.Header.Set("Origin", c.origin)
			r.Header.Set("Authorization", "Bearer "+c.request.token)
			if a.routes().ServeHTTP(answer, r); answer.Code != c.want {
				t.Errorf("%s with %+v: %d %s", method, c, answer.Code, answer.Body)
			}
		}
		a.closeListeners()
	}
}

func TestTheHistoryOutlastsARestart(t *testing.T) {
	t.Parallel()
	cfg := testConfig(t)
	cfg.Rules = []string{tempFile(t, "rules.yaml", "")}
	r := start(t, cfg)
	r.ingest("eu", "queue-operator", loopOn("orders"))
	r.await("the alert to be told", func() bool { return strings.Contains(r.stdout.String(), "FIRING") })
	alert := list[model.Alert](r, "/api/v1/alerts")[0]
	writeFile(t, cfg.Rules[0], "ignore: [{name: orders}]")
	r.ReloadRules()
	r.ingest("eu", "queue-operator", logtest.Passes("other", 0, time.Second, 1).EndingAt(time.Now()))
	r.await("the incident to be in the history", func() bool {
		history, err := viewer{r.App}.History(t.Context())
		return err == nil && len(history.Incidents) == 1
	})
	if err := r.stop(); err != nil {
		t.Fatal(err)
	}

	v := viewer{start(t, cfg).App}
	history, err := v.History(t.Context())
	if err != nil || len(history.Incidents) != 1 || history.Incidents[0].ID != alert.Incident || history.Troubles[0].Cluster != "eu" || history.Full {
		t.Fatalf("the history is %+v, %v", history, err)
	}
	past, err := v.PastAlerts(t.Context(), alert.ID)
	if err != nil || len(past) != 1 || past[0].Resolution != model.Ignored || len(past[0].Evidence.History) == 0 || past[0].Incident != alert.Incident {
		t.Errorf("its alerts are %+v, %v", past, err)
	}
}

func TestADismissedClusterIsNoLongerListedOrMeasured(t *testing.T) {
	t.Parallel()
	cfg := testConfig(t)
	cfg.NATS.Partitions = 1 // whose first tick reports both operators
	r := start(t, cfg)
	var s shipment
	for _, cluster := range []string{"eu", "old"} {
		s.add(cluster, "queue-operator", logtest.Passes("orders", 0, time.Minute, 3).EndingAt(time.Now()).Lines("json"))
	}
	if status, answer := r.request(http.MethodPost, "/ingest", s.String()); status/100 != 2 {
		t.Fatalf("/ingest: %d %s", status, answer)
	}
	r.await("both operators", func() bool { return len(list[model.Operator](r, "/api/v1/operators")) == 2 })
	for body, want := range map[string]int{
		`{}`: http.StatusBadRequest, `{"cluster":"eu","operator":"a"}`: http.StatusBadRequest, `{"cluster":"e"}`: http.StatusNotFound,
		`{"operator":"queue-operator"}`: http.StatusNotFound,
	} {
		if status, answer := r.request(http.MethodPost, "/api/v1/dismissals", body); status != want {
			t.Errorf("%s: %d %s", body, status, answer)
		}
	}
	r.await("the dismissal to be taken", func() bool {
		status, _ := r.request(http.MethodPost, "/api/v1/dismissals", `{"cluster":"old"}`)
		return status == http.StatusNoContent
	})
	if listed := list[model.Operator](r, "/api/v1/operators"); len(listed) != 1 || listed[0].Name != "eu/ops/queue-operator" {
		t.Errorf("the operators are %+v", listed)
	}
	if series := r.clusters.current(time.Now().Add(time.Hour)); len(series) != 1 || series["eu"].IsZero() {
		t.Errorf("an hour on, the clusters with a series are %v", series)
	}
}
