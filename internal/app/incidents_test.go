package app

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// shipment is a request for /ingest with the lines of many pods.
type shipment struct{ strings.Builder }

func (s *shipment) add(cluster, workload string, lines []string) {
	for _, line := range lines {
		record, _ := json.Marshal(map[string]any{ // plain texts always encode
			"log": line, "cluster": cluster, "kubernetes": map[string]string{"namespace_name": "ops", "pod_name": workload + "-0"},
		})
		s.Write(append(record, '\n'))
	}
}

// ship sends a shipment to a new App, and waits until its sinks have been told of so many alerts.
func ship(t *testing.T, s *shipment, alerts int) (r *running, slack []string) {
	sinks, cfg := newReceivers(t), testConfig(t)
	cfg.Sinks.Add(sinks.urls)
	r = start(t, cfg)
	if status, answer := r.request(http.MethodPost, "/ingest", s.String()); status/100 != 2 {
		t.Fatalf("/ingest: %d %s", status, answer)
	}
	r.await(fmt.Sprint("the webhook to get ", alerts, " alerts"), func() bool {
		sinks.mu.Lock()
		defer sinks.mu.Unlock()
		ids := map[string]bool{}
		for _, a := range sinks.webhook {
			ids[a.ID] = true
		}
		return len(ids) == alerts
	})
	r.await("the queues to empty", func() bool {
		return !slices.ContainsFunc(list[model.SinkHealth](r, "/api/v1/sinks"), func(h model.SinkHealth) bool { return h.Pending > 0 })
	})
	sinks.mu.Lock()
	defer sinks.mu.Unlock()
	return r, slices.Clone(sinks.slack)
}

func TestAnOperatorsLogAndItsEventsAreOneIncident(t *testing.T) {
	t.Parallel()
	log := logtest.Passes("orders", 0, 20*time.Second, 40, logtest.Line{Message: "Created Service web"}, logtest.Line{At: time.Second, Message: "Deleted Service web"})
	log = log.EndingAt(time.Now())
	var s shipment
	s.add("", "queue-operator", log.Lines("json"))
	s.add("", "event-exporter", log.Events("queue-operator"))
	r, slack := ship(t, &s, 2)
	alerts := list[model.Alert](r, "/api/v1/alerts")
	if a, b := alerts[0], alerts[1]; len(slack) != 1 || a.Incident != b.Incident || len(a.Rivals)+len(b.Rivals) > 0 {
		t.Errorf("Slack got %q of the alerts %+v", slack, alerts)
	}
}

func TestOneReleaseInTwelveClustersIsOneMessage(t *testing.T) {
	t.Parallel()
	var s shipment
	for i := range 12 {
		s.add(fmt.Sprint("c", i), "queue-operator", logtest.Passes("orders", 0, 400*time.Millisecond, 300).EndingAt(time.Now()).Lines("json"))
	}
	r, slack := ship(t, &s, 12)
	if len(slack) != 1 {
		t.Errorf("Slack got %q", slack)
	}
	alerts := list[model.Alert](r, "/api/v1/alerts?cluster=c3&status=firing")
	if len(alerts) != 1 || alerts[0].Cluster != "c3" || !strings.Contains(r.get("/api/v1/alerts/"+alerts[0].ID), alerts[0].Incident) {
		t.Errorf("the API lists %+v for one cluster", alerts)
	}
	if page := r.get("/"); !strings.Contains(page, "1 incident firing") || !strings.Contains(page, "orders in 12 clusters") {
		t.Errorf("the page does not show one incident:\n%s", page)
	}
}

func TestOneOutageInManyOperatorsIsOneMessage(t *testing.T) {
	t.Parallel()
	var s shipment
	for i := range 100 {
		log := logtest.BackOff("orders", 0, 20, "dial tcp 10.96.0.1:443: i/o timeout").EndingAt(time.Now())
		s.add(fmt.Sprint("c", i/5), fmt.Sprintf("op%d-operator", i%5), log.Lines("json"))
	}
	s.add("c0", "crashing-operator", logtest.Starts(0, 5*time.Minute, 10*time.Minute, 15*time.Minute).EndingAt(time.Now()).Lines("json"))
	_, slack := ship(t, &s, 101)
	if len(slack) != 2 || !strings.Contains(strings.Join(slack, "\n"), "Operator restarts in c0/ops/crashing-operator") {
		t.Errorf("Slack got %q", slack)
	}
}
