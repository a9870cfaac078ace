package app

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify/delivery"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

func TestANewSinkHearsOfOpenIncidentsAndTheOthersNotAgain(t *testing.T) {
	t.Parallel()
	sinks, cfg := newReceivers(t), testConfig(t)
	cfg.Sinks.Add(delivery.URLs{Slack: sinks.urls.Slack})
	r := start(t, cfg)
	r.ingest("", "queue-operator", logtest.BackOff("orders", 0, 20, "boom").EndingAt(time.Now()))
	r.await("Slack to be told", sinks.slackHeard("orders"))
	if err := r.stop(); err != nil {
		t.Fatal(err)
	}

	cfg.Sinks.Add(delivery.URLs{Webhook: sinks.urls.Webhook})
	r = start(t, cfg)
	r.await("the new webhook to be told", func() bool { return len(sinks.webhookAlerts()) == 1 })
	r.ingest("", "other-operator", loopOn("later"))
	r.await("a later incident", sinks.slackHeard("later"))
	sinks.mu.Lock()
	defer sinks.mu.Unlock()
	if len(sinks.slack) != 2 {
		t.Errorf("Slack got %q", sinks.slack)
	}
}

func (r *receivers) webhookAlerts() []model.Alert {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]model.Alert(nil), r.webhook...)
}

func TestANewMaskReachesWaitingNotificationsAndTheHistory(t *testing.T) {
	t.Parallel()
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer down.Close()
	cfg := testConfig(t)
	cfg.Rules = []string{tempFile(t, "rules.yaml", "")}
	cfg.Sinks.Add(delivery.URLs{Webhook: secret.Value(down.URL)})
	r := start(t, cfg)
	r.ingest("", "queue-operator", logtest.BackOff("orders", 0, 20, "the licence ACME-kqzv was refused").EndingAt(time.Now()))
	r.await("a notification to wait", func() bool { return list[model.SinkHealth](r, "/api/v1/sinks")[0].Pending > 0 })
	alert := list[model.Alert](r, "/api/v1/alerts")[0]
	writeFile(t, cfg.Rules[0], "ignore: [{name: orders}]")
	r.ReloadRules()
	r.ingest("", "queue-operator", logtest.Passes("other", 0, time.Second, 1).EndingAt(time.Now()))
	r.await("the history to hold the text", func() bool {
		past, _ := viewer{r.App}.PastAlerts(t.Context(), alert.ID)
		return len(past) == 1 && strings.Contains(past[0].Evidence.Lines[0], "ACME")
	})
	if err := r.stop(); err != nil {
		t.Fatal(err)
	}

	sinks := newReceivers(t)
	cfg.Sinks.Webhook[0].URL, cfg.Engine.Evidence.Mask, cfg.Engine.Evidence.RawLines = sinks.urls.Webhook, []string{"ACME-[a-z]+"}, false
	r = start(t, cfg)
	r.await("both notifications", func() bool { return len(sinks.webhookAlerts()) == 2 })
	past, err := viewer{r.App}.PastAlerts(t.Context(), alert.ID)
	shown, _ := json.Marshal(append(sinks.webhookAlerts(), past...))
	if err != nil || len(past) != 1 || strings.Contains(string(shown), "ACME") || strings.Contains(string(shown), `"lines"`) {
		t.Errorf("%v; shown: %s", err, shown)
	}
}
