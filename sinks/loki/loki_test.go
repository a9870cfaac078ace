package loki

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/grafana/loki/pkg/push"
	"github.com/klauspost/compress/snappy"
	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/testing/sinktest"
	"github.com/loopwatch/loopwatch/sinks"
)

func decode(t *testing.T, r sinktest.Request) (request push.PushRequest) {
	t.Helper()
	raw, err := snappy.DecodeStrict(nil, r.Body)
	if err == nil {
		err = request.Unmarshal(raw)
	}
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func open(t *testing.T, cfg Config) sinks.Sink {
	t.Helper()
	sink, err := New(cfg)
	if err != nil || cfg.Validate() != nil {
		t.Fatal(err, cfg.Validate())
	}
	return sink
}

func TestContract(t *testing.T) {
	labels := regexp.MustCompile(`^\{([a-z_]+="([^"\\]|\\.)+"(, )?){1,14}\}$`)
	sinktest.Contract(t, sinktest.Subject{
		Open: func(e sinks.Endpoint) (sinks.Sink, error) { return New(Config{Endpoint: e}) },
		Read: func(t *testing.T, r sinktest.Request) model.Status {
			var a model.Alert
			for _, stream := range decode(t, r).Streams {
				if !labels.MatchString(stream.Labels) || !strings.Contains(stream.Labels, `job="loopwatch"`) {
					t.Errorf("bad labels: %.300s", stream.Labels)
				}
				for _, entry := range stream.Entries {
					if err := json.Unmarshal([]byte(entry.Line), &a); err != nil {
						t.Error(err)
					}
					for _, pair := range entry.StructuredMetadata {
						if len(pair.Value) > 2048 {
							t.Errorf("the metadata %s has %d bytes", pair.Name, len(pair.Value))
						}
					}
				}
			}
			return a.Status
		},
	})
}

func TestOneEntryForEachChange(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	sink := open(t, Config{Endpoint: receiver.Endpoint(""), Tenant: "team-a", Labels: map[string]string{"env": "prod", "cluster": "eu"}})
	n := sinktest.Opened(sinktest.Alert("a"), sinktest.Alert("b"), sinktest.Alert("unchanged"))
	n.Changed = 2

	receiver.Next(sinktest.Answer(statusBlocked, ""))
	if err := sink.Send(t.Context(), n); err == nil || sinks.IsPermanent(err) {
		t.Errorf("blocked ingestion gives %v, want a retry", err)
	}
	sinktest.Send(t, sink, n)
	first, retry := receiver.Requests()[0], receiver.Requests()[1]
	if !bytes.Equal(first.Body, retry.Body) {
		t.Error("a retry differs from the first attempt, so Loki would store both")
	}
	if first.Path != "/loki/api/v1/push" || first.Header.Get("X-Scope-OrgID") != "team-a" {
		t.Errorf("sent to %s with %v", first.Path, first.Header)
	}
	streams := decode(t, first).Streams
	want := `{cluster="eu", detector="reconcile-loop", env="prod", job="loopwatch", namespace="shop", operator="widget-system/widget-operator", severity="warning", status="firing"}`
	if len(streams) != 1 || streams[0].Labels != want || len(streams[0].Entries) != 2 {
		t.Fatalf("got %+v", streams)
	}
	entry := streams[0].Entries[0]
	if got := fmt.Sprint(entry.StructuredMetadata); !entry.Timestamp.Equal(n.At) ||
		got != "[{alert_id id-a} {controller widget} {incident incident1} {kind Widget} {name a} {rule reconcile-loop}]" {
		t.Errorf("the entry has time %s and metadata %s", entry.Timestamp, got)
	}

	n.Reason, n.Changed = model.ReasonReminder, 0
	if sink.Wants(n) {
		t.Error("a reminder would be stored")
	}
}

func TestChosenLabels(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	sinktest.Send(t, open(t, Config{Endpoint: receiver.Endpoint(""), AlertLabels: []string{"kind"}}), sinktest.Opened(sinktest.Alert("a")))
	stream := decode(t, receiver.Requests()[0]).Streams[0]
	if stream.Labels != `{job="loopwatch", kind="Widget"}` || !strings.Contains(fmt.Sprint(stream.Entries[0].StructuredMetadata), "{severity warning}") {
		t.Errorf("got %+v", stream)
	}
}

func TestValidateKeepsToLokisLimits(t *testing.T) {
	cfg := Config{
		Endpoint: sinks.Endpoint{URL: "http://localhost"}, Tenant: "a|b", AlertLabels: []string{"name"},
		Labels: map[string]string{"job": "x", "a.b": "x", "__x": "x", "long": strings.Repeat("x", 2049)},
	}
	for i := range 9 {
		cfg.Labels[fmt.Sprint("l", i)] = "x"
	}
	for _, want := range []string{"tenant: ", `alert_labels: "name"`, "labels.job: ", `labels: "a.b"`, `labels: "__x"`, "labels.long: ", "there are 15"} {
		if err := cfg.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}
}

func TestVictoriaLogsReturnsAnAlertByLabel(t *testing.T) {
	data := t.TempDir()
	base := sinktest.Start(t, []string{"victoria-logs"}, "/health", func(address string) []string {
		return []string{"-httpListenAddr=" + address, "-storageDataPath=" + data}
	})
	sink := open(t, Config{Endpoint: sinks.Endpoint{URL: secret.Value(base + "/insert?disable_message_parsing=1")}})
	opened := sinktest.Opened(sinktest.Alert("a"))
	sinktest.Send(t, sink, opened, sinktest.Resolved(opened), sinktest.Hostile())

	for _, status := range []string{"firing", "resolved"} {
		query := url.QueryEscape(`{job="loopwatch",detector="reconcile-loop",namespace="shop",status="` + status + `"}`)
		var found []byte
		sinktest.Eventually(t, "the "+status+" line", func() bool {
			found = sinktest.Get(base + "/select/logsql/query?query=" + query)
			return len(found) > 0
		})
		line := gjson.Parse(gjson.GetBytes(found, "_msg").String())
		if bytes.Count(found, []byte("\n")) != 1 || gjson.GetBytes(found, "name").String() != "a" || line.Get("id").String() != "id-a" || line.Get("status").String() != status {
			t.Errorf("read back %s", found)
		}
	}
}
