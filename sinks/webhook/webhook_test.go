package webhook

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/testing/sinktest"
	"github.com/loopwatch/loopwatch/sinks"
)

func TestContract(t *testing.T) {
	sinktest.Contract(t, sinktest.Subject{
		Open: func(e sinks.Endpoint) (sinks.Sink, error) { return New(Config{Endpoint: e}, "hook", sinktest.Links()) },
		Read: func(t *testing.T, r sinktest.Request) model.Status {
			var p payload
			if err := json.Unmarshal(r.Body, &p); err != nil {
				t.Fatal(err)
			}
			for _, a := range p.Alerts {
				if a.Status != p.Status || a.Detail.Status != p.Status || strings.Contains(a.Labels.String()+a.Annotations.String(), `\x1b`) {
					t.Errorf("bad alert in a %s payload: %.200v", p.Status, a)
				}
			}
			return p.Status
		},
	})
}

func TestPayloadIsAlertmanagersAndSigned(t *testing.T) {
	key := "whsec_" + base64.StdEncoding.EncodeToString([]byte("loopwatch-example-key-01"))
	receiver := sinktest.NewReceiver(t)
	sink, err := New(Config{Endpoint: receiver.Endpoint("/hook"), SigningSecret: secret.Value(key)}, "team", sinktest.Links())
	if err != nil {
		t.Fatal(err)
	}
	opened := sinktest.Opened(sinktest.Alert("a"), sinktest.Alert("b"))
	opened.Omitted = 3
	sinktest.Send(t, sink, opened, sinktest.Resolved(opened))
	first, last := receiver.Requests()[0], receiver.Requests()[1]

	for path, want := range map[string]string{
		"version": "4", "groupKey": "incident1", "status": "firing", "receiver": "team", "truncatedAlerts": "3",
		"externalURL": "https://loopwatch.example.com", "groupLabels.operator": "widget-system/widget-operator",
		"commonLabels.namespace": "shop", "commonLabels.name": "", "commonAnnotations.kind": "Widget", "incident.reason": "opened",
		"alerts.1.labels.alertname": "reconcile-loop", "alerts.1.labels.name": "b", "alerts.1.detail.object.name": "b",
		"alerts.0.startsAt": "2026-01-15T10:00:00Z", "alerts.0.endsAt": "0001-01-01T00:00:00Z",
		"alerts.0.generatorURL": "https://loopwatch.example.com/alerts/id-a", "alerts.0.annotations.summary": opened.Alerts[0].Summary,
	} {
		if got := gjson.GetBytes(first.Body, path).String(); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	fingerprint := gjson.GetBytes(first.Body, "alerts.0.fingerprint").String()
	end := gjson.GetBytes(last.Body, "alerts.0")
	if !regexp.MustCompile(`^[0-9a-f]{16}$`).MatchString(fingerprint) || end.Get("fingerprint").String() != fingerprint || end.Get("endsAt").String() != "2026-01-15T10:06:00Z" {
		t.Errorf("the alert with fingerprint %s ends as %s", fingerprint, end)
	}

	verifier, err := standardwebhooks.NewWebhook(key)
	if err != nil {
		t.Fatal(err)
	}
	if err := verifier.Verify(first.Body, first.Header); err != nil || first.Header.Get("Webhook-Id") != opened.ID {
		t.Errorf("the signature of %s: %v", first.Header.Get("Webhook-Id"), err)
	}
}

func TestBadSigningSecretIsNotRepeated(t *testing.T) {
	err := Config{Endpoint: sinks.Endpoint{URL: "http://localhost"}, SigningSecret: "hunter2!"}.Validate()
	if err == nil || !strings.HasPrefix(err.Error(), "signing_secret: ") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestABodyIsBoundedKeepsEveryChangeAndSaysWhatItLeftOut(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	links := sinktest.Links()
	links.LogsURL += strings.Repeat("x", 1900)
	sink, err := New(Config{Endpoint: receiver.Endpoint("")}, "hook", links)
	if err != nil {
		t.Fatal(err)
	}
	var alerts []model.Alert
	for i := range 300 {
		alerts = append(alerts, sinktest.Alert(strconv.Itoa(i)))
	}
	for i, changed := range []int{300, 10} {
		n := sinktest.Opened(alerts...)
		n.Changed = changed
		sinktest.Send(t, sink, n)
		var p payload
		body := receiver.Requests()[i].Body
		if err := json.Unmarshal(body, &p); err != nil || len(body) > maxBodyBytes {
			t.Fatalf("%d bytes, %v", len(body), err)
		}
		last := p.Alerts[len(p.Alerts)-1]
		if len(p.Alerts) < changed || len(p.Alerts)+p.TruncatedAlerts != 300 || p.Alerts[0].Detail.Evidence.Abridged ||
			(p.Incident.Abridged > 0) != (changed == 300) || last.Detail.Evidence.Abridged != (changed == 300) || last.Labels["alert_id"] == "" {
			t.Errorf("of %d changes it has %d alerts, %d truncated and %d abridged", changed, len(p.Alerts), p.TruncatedAlerts, p.Incident.Abridged)
		}
	}
	if sink.Wants(sinktest.Silenced(sinktest.Opened(alerts[0]))) {
		t.Error("a receiver would take a silence for a new page")
	}
}
