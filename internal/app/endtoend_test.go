package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grafana/loki/pkg/push"
	"github.com/klauspost/compress/snappy"

	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify/delivery"
	"github.com/loopwatch/loopwatch/internal/secret"
)

// receivers plays a webhook, Slack and Loki.
type receivers struct {
	urls delivery.URLs

	mu      sync.Mutex
	webhook []model.Alert
	slack   []string
	// loki has each stream's labels, followed by its line.
	loki []string
}

func newReceivers(t *testing.T) *receivers {
	r := &receivers{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // the sender has stopped
		}
		if err := r.take(request.URL.Path, body); err != nil {
			t.Errorf("%s: %v", request.URL.Path, err)
		}
		fmt.Fprint(w, "ok")
	}))
	t.Cleanup(server.Close)
	base := secret.Value(server.URL)
	r.urls = delivery.URLs{Webhook: base + "/hook", Slack: base + "/slack", Loki: base}
	return r
}

func (r *receivers) take(path string, body []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch path {
	case "/hook":
		var payload struct {
			Alerts []struct{ Detail model.Alert }
		}
		err := json.Unmarshal(body, &payload)
		for _, alert := range payload.Alerts {
			r.webhook = append(r.webhook, alert.Detail)
		}
		return err
	case "/slack":
		var message struct{ Text string }
		err := json.Unmarshal(body, &message)
		r.slack = append(r.slack, message.Text)
		return err
	case "/loki/api/v1/push":
		var request push.PushRequest
		raw, err := snappy.Decode(nil, body)
		if err == nil {
			err = request.Unmarshal(raw)
		}
		for _, stream := range request.Streams {
			for _, entry := range stream.Entries {
				r.loki = append(r.loki, stream.Labels+entry.Line)
			}
		}
		return err
	}
	return errors.New("no receiver is at this path")
}

// about returns what each receiver was told of one object's symptom, in order.
func (r *receivers) about(story demo.Story) (webhook []model.Alert, slack, loki []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	namespace, _, _ := strings.Cut(story.Object, "/")
	webhook = filter(r.webhook, func(a model.Alert) bool { return a.Object.Path() == story.Object && a.Detector == story.Detector })
	slack = filter(r.slack, func(text string) bool { return strings.Contains(text, story.Object) })
	loki = filter(r.loki, func(entry string) bool {
		return strings.Contains(entry, fmt.Sprintf("namespace=%q", namespace)) && strings.Contains(entry, fmt.Sprintf("detector=%q", story.Detector))
	})
	return webhook, slack, loki
}

func (r *receivers) allHeard(story demo.Story, times int) func() bool {
	return func() bool {
		webhook, slack, loki := r.about(story)
		return min(len(webhook), len(slack), len(loki)) >= times
	}
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func storyOf(detector string) demo.Story {
	return filter(demo.Stories(), func(s demo.Story) bool { return s.Detector == detector })[0]
}

// feed ships the operator's log as it is written, until the test ends.
func (r *running) feed(operator *demo.Operator) {
	ctx, stop := context.WithCancel(context.Background())
	shipper, done := r.dial(demo.Source()), make(chan error)
	go func() { done <- operator.Run(ctx, shipper.Send) }()
	r.t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			r.t.Error(err)
		}
	})
}

func TestForwardInAndThreeSinksOut(t *testing.T) {
	t.Parallel()
	sinks, cfg := newReceivers(t), testConfig(t)
	cfg.Sinks.Add(sinks.urls)
	cfg.Rules = []string{tempFile(t, "rules.yaml", "overrides: []")}
	r := start(t, cfg)

	// By now the conflicts have been over for ten seconds, which by default is too soon to tell.
	r.feed(demo.New(1, time.Now().Add(-30*time.Second)))
	want := map[string]string{}
	for _, story := range demo.Stories() {
		r.await("every sink to hear of "+story.Object, sinks.allHeard(story, 1))
		want[story.Object] = story.Detector
	}
	got := map[string]string{}
	for _, alert := range list[model.Alert](r, "/api/v1/alerts") {
		if want[alert.Object.Path()] == "" || want[alert.Object.Path()] == alert.Detector {
			got[alert.Object.Path()] = alert.Detector
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the API has alerts on %v, want %v", got, want)
	}

	writeFile(t, cfg.Rules[0], "overrides: [{rule: conflict-storm, quiet: 2s}]")
	r.ReloadRules()
	storm := storyOf("conflict-storm")
	r.await("every sink to hear of the end", sinks.allHeard(storm, 2))

	webhook, slack, loki := sinks.about(storm)
	first, last := webhook[0], webhook[1]
	if first.Status != model.Firing || last.Status != model.Resolved || last.Resolution != model.Settled || first.ID != last.ID {
		t.Errorf("the webhook got %+v, want one alert that fires and then settles", webhook)
	}
	if first.Operator != "databases/database-operator" || first.Object.Kind != "Database" {
		t.Errorf("the alert names %s and %s", first.Operator, first.Object)
	}
	if strings.Contains(slack[0], "Resolved") || !strings.Contains(slack[1], "Resolved") {
		t.Errorf("Slack got %q, want a start and then an end", slack)
	}
	if !strings.Contains(loki[0], `status="firing"`) || !strings.Contains(loki[1], `status="resolved"`) {
		t.Errorf("Loki got %q, want firing and then resolved", loki)
	}
	if health := list[model.SinkHealth](r, "/api/v1/sinks"); len(health) != 3 || slices.ContainsFunc(health, func(h model.SinkHealth) bool { return h.Failing || h.Delivered == 0 }) {
		t.Errorf("the sinks' health is %+v", health)
	}
	if printed := r.stdout.String(); printed != "" {
		t.Errorf("with sinks set, this was printed: %s", printed)
	}
}

func TestRestartKeepsAlertsAndTellsNothingTwice(t *testing.T) {
	t.Parallel()
	cfg, now := testConfig(t), time.Now()
	log := demo.New(1, now).Until(now)
	counts := func(alerts []model.Alert) map[string]int64 {
		bySymptom := map[string]int64{}
		for _, alert := range alerts {
			bySymptom[alert.Detector+" "+alert.Object.Path()] = alert.Count
		}
		return bySymptom
	}
	direct := newMachine(t)
	direct.Ingest(model.Batch{Source: demo.Source(), Records: log}, now)
	if _, err := direct.Tick(now, 0); err != nil {
		t.Fatal(err)
	}
	want := counts(direct.Alerts())
	alerts := func(r *running) []model.Alert { return list[model.Alert](r, "/api/v1/alerts") }
	delivered := func(r *running) bool { return list[model.SinkHealth](r, "/api/v1/sinks")[0].Pending == 0 }

	first := start(t, cfg)
	first.send(demo.Source(), log)
	first.await("the whole log to be judged", func() bool { return maps.Equal(counts(alerts(first)), want) })
	for _, story := range demo.Stories() {
		first.await(story.Object+" to be printed", func() bool { return strings.Contains(first.stdout.String(), story.Object) })
	}
	first.await("the queue to empty", func() bool { return delivered(first) })
	before := alerts(first)
	if err := first.stop(); err != nil {
		t.Fatal(err)
	}

	second := start(t, cfg)
	if replayed := second.metric("loopwatch_records_processed_total"); replayed != 0 {
		t.Errorf("%v records were read again after a clean stop", replayed)
	}
	second.send(demo.Source(), log)
	second.send(demo.Source(), []model.Record{{Time: now, Line: "one new line"}})
	second.await("only the new line to count", func() bool { return second.metric("loopwatch_operator_lines_total") == float64(len(log)+1) })
	if second.metric("loopwatch_repeated_batches_total") == 0 {
		t.Error("the repeats were not counted")
	}
	if after := alerts(second); !slices.EqualFunc(before, after, func(a, b model.Alert) bool { return a.ID == b.ID && a.Count == b.Count }) {
		t.Errorf("the alerts changed from %+v\nto %+v", before, after)
	}
	if printed := second.stdout.String(); printed != "" || !delivered(second) {
		t.Errorf("told again after a restart: %s", printed)
	}
}

func TestKubeletEventsReachTheirOperator(t *testing.T) {
	t.Parallel()
	r := start(t, testConfig(t))
	event := fmt.Sprintf(`{"kind":"Event","apiVersion":"v1","metadata":{"name":"e","namespace":"mq","uid":"1"},"type":"Normal","reason":"Started",`+
		`"involvedObject":{"kind":"Pod","namespace":"mq","name":"queue-operator-7c9d5b8f64-x2lqp","fieldPath":"spec.containers{manager}"},`+
		`"message":"Started container manager","source":{"component":"kubelet"},"count":1,"lastTimestamp":%q}`, time.Now().UTC().Format(time.RFC3339))
	r.send(model.Source{Namespace: "logging", Pod: "event-exporter-0"}, []model.Record{{Time: time.Now(), Line: event}})
	r.await("the Event's operator", func() bool {
		return slices.ContainsFunc(list[model.Operator](r, "/api/v1/operators"), func(o model.Operator) bool { return o.Name == "mq/queue-operator" })
	})
}
