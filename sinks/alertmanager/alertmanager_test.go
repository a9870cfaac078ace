package alertmanager

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	prom "github.com/prometheus/common/model"
	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/testing/sinktest"
	"github.com/loopwatch/loopwatch/sinks"
)

func open(t *testing.T, cfg Config) *sink {
	t.Helper()
	s, err := New(cfg, sinktest.Links())
	if err != nil || cfg.Validate() != nil {
		t.Fatal(err, cfg.Validate())
	}
	return s.(*sink)
}

func decode(t *testing.T, r sinktest.Request) (alerts []prom.Alert) {
	t.Helper()
	if err := json.Unmarshal(r.Body, &alerts); err != nil {
		t.Fatal(err)
	}
	for _, a := range alerts {
		if err := a.Validate(); err != nil {
			t.Error(err)
		}
	}
	return alerts
}

func refresh(t *testing.T, s sinks.Refresher, firing ...model.Alert) {
	t.Helper()
	if err := s.Refresh(t.Context(), firing); err != nil {
		t.Fatal(err)
	}
}

func TestContract(t *testing.T) {
	sinktest.Contract(t, sinktest.Subject{
		Open: func(e sinks.Endpoint) (sinks.Sink, error) { return New(Config{Endpoint: e}, sinktest.Links()) },
		Read: func(t *testing.T, r sinktest.Request) model.Status { return model.Status(decode(t, r)[0].Status()) },
	})
}

func TestAStaleListRevivesNothing(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	s := open(t, Config{Endpoint: receiver.Endpoint("")})
	opened := sinktest.Opened(sinktest.Alert("a"))
	sinktest.Send(t, s, opened, sinktest.Resolved(opened))
	refresh(t, s, opened.Alerts...)
	if again := decode(t, receiver.Requests()[2]); len(again) != 1 || !again[0].Resolved() {
		t.Errorf("repeated %v, want only the resolution", again)
	}
}

func TestALogClockAheadOfOursStillGivesAValidAlert(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	a := sinktest.Alert("a")
	a.StartedAt = time.Now().Add(time.Hour)
	sinktest.Send(t, open(t, Config{Endpoint: receiver.Endpoint("")}), sinktest.Resolved(sinktest.Opened(a)))
	if got := decode(t, receiver.Requests()[0]); !got[0].Resolved() {
		t.Errorf("sent %v", got)
	}
}

func TestOneRefusedRequestHoldsUpNoOther(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	var firing []model.Alert
	for i := range requestAlerts + 1 {
		firing = append(firing, sinktest.Alert(fmt.Sprint(i)))
	}
	receiver.Next(sinktest.Answer(http.StatusBadRequest, ""))
	err := open(t, Config{Endpoint: receiver.Endpoint("")}).Refresh(t.Context(), firing)
	if !sinks.IsPermanent(err) || len(receiver.Requests()) != 2 {
		t.Errorf("got %v after %d requests", err, len(receiver.Requests()))
	}
}

func TestAPastIncidentIsNotSent(t *testing.T) {
	past := sinktest.Resolved(sinktest.Opened(sinktest.Alert("a")))
	past.Reason = model.ReasonPast
	if open(t, Config{Endpoint: sinks.Endpoint{URL: "http://localhost"}}).Wants(past) {
		t.Error("it is wanted")
	}
}

func TestAlertmanagerShowsKeepsAndResolvesAnAlert(t *testing.T) {
	data := t.TempDir()
	settings := filepath.Join(data, "alertmanager.yml")
	if err := os.WriteFile(settings, []byte("global: {resolve_timeout: 1s}\nroute: {receiver: none}\nreceivers: [{name: none}]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	base := sinktest.Start(t, []string{"prometheus-alertmanager", "alertmanager"}, "/-/ready", func(address string) []string {
		return []string{"--config.file=" + settings, "--storage.path=" + data, "--web.listen-address=" + address, "--cluster.listen-address="}
	})
	shown := func(name string) gjson.Result {
		body := sinktest.Get(base + "/api/v2/alerts")
		if body == nil {
			t.Fatal("Alertmanager does not list its alerts")
		}
		return gjson.GetBytes(body, `#(labels.name=="`+name+`")`)
	}
	s := open(t, Config{Endpoint: sinks.Endpoint{URL: secret.Value(base)}, Labels: map[string]string{"team": "platform"}, ResendInterval: time.Second})
	kept, neglected := sinktest.Opened(sinktest.Alert("kept")), sinktest.Opened(sinktest.Alert("neglected"))
	sinktest.Send(t, s, kept, neglected, sinktest.Hostile())

	// The alert that is not repeated shows when the time-out has passed.
	sinktest.Eventually(t, "the neglected alert to lapse", func() bool {
		refresh(t, s, kept.Alerts...)
		return !shown("neglected").Exists()
	})
	refresh(t, s, kept.Alerts...)
	for path, want := range map[string]string{
		"labels.alertname": "reconcile-loop", "labels.team": "platform", "startsAt": "2026-01-15T10:00:00.000Z",
		"annotations.summary": kept.Alerts[0].Summary, "generatorURL": "https://loopwatch.example.com/alerts/id-kept",
	} {
		if got := shown("kept").Get(path).String(); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}

	// With a lease of hours, only the resolution can end it.
	s.interval = time.Hour
	refresh(t, s, kept.Alerts...)
	sinktest.Send(t, s, sinktest.Resolved(kept))
	sinktest.Eventually(t, "the resolution", func() bool { return !shown("kept").Exists() })
}

// states returns the severity and the status of each alert in a request.
func states(t *testing.T, r sinktest.Request) (all []string) {
	for _, a := range decode(t, r) {
		all = append(all, fmt.Sprint(a.Labels["severity"], " ", a.Status()))
	}
	slices.Sort(all)
	return all
}

func TestAChangeOfSeverityEndsTheFormerLabels(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	s := open(t, Config{Endpoint: receiver.Endpoint("")})
	raised := sinktest.Alert("a")
	raised.Severity, raised.PreviousSeverity = model.Critical, model.Warning
	sinktest.Send(t, s, sinktest.Opened(raised))
	refresh(t, s, raised)
	for _, r := range receiver.Requests() {
		if got := states(t, r); !slices.Equal(got, []string{"critical firing", "warning resolved"}) {
			t.Errorf("posted %q", got)
		}
	}
}

func TestASilencedAlertEndsAndFiresAgainWhenLifted(t *testing.T) {
	receiver := sinktest.NewReceiver(t)
	s := open(t, Config{Endpoint: receiver.Endpoint("")})
	opened := sinktest.Opened(sinktest.Alert("a"))
	sinktest.Send(t, s, opened, sinktest.Silenced(opened))
	refresh(t, s, opened.Alerts...)
	sinktest.Send(t, s, opened)
	refresh(t, s, opened.Alerts...)
	var got []string
	for _, r := range receiver.Requests() {
		got = append(got, states(t, r)...)
	}
	if want := []string{"warning firing", "warning resolved", "warning resolved", "warning firing", "warning firing"}; !slices.Equal(got, want) {
		t.Errorf("posted %q", got)
	}
}
