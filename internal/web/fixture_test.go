package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
)

func testNow() time.Time { return time.Date(2026, 3, 4, 10, 30, 0, 0, time.UTC) }

// fakeSource is a Source that a test may change while it is served.
type fakeSource struct {
	mu        sync.Mutex
	alerts    []model.Alert
	operators []model.Operator
	sinks     []model.SinkHealth
	gap       string
	err       error
	intake    Intake

	history    model.History
	pastAlerts []model.Alert
	historyErr error

	silences []model.Silence
	// requests, lifted and dismissed record the changes that were asked for, which fail with writeErr.
	requests          []model.SilenceRequest
	lifted, dismissed []string
	writeErr          error
}

func (f *fakeSource) Alerts(context.Context) ([]model.Alert, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// As in the correlator, an alert stays in its incident when it resolves.
	firing := slices.Clone(f.alerts)
	for i := range firing {
		if firing[i].Resolution == model.Settled && firing[i].LastSeenAt.After(testNow().Add(-time.Minute)) {
			firing[i].Status, firing[i].ResolvedAt = model.Firing, time.Time{}
		}
	}
	placements := map[string]model.Placement{}
	for i, a := range correlator.Annotate(firing, nil) {
		placements[a.ID] = model.Placement{Incident: a.Incident, Rivals: a.Rivals, SilencedBy: f.alerts[i].SilencedBy}
	}
	return correlator.Annotate(f.alerts, placements), f.err
}

func (f *fakeSource) Operators(context.Context) ([]model.Operator, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.operators, f.err
}

func (f *fakeSource) Sinks(context.Context) ([]model.SinkHealth, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.sinks, f.err
}

func (f *fakeSource) Gap() string { return f.gap }

func (f *fakeSource) History(context.Context) (model.History, error) { return f.history, f.historyErr }

func (f *fakeSource) PastAlerts(_ context.Context, id string) ([]model.Alert, error) {
	return filter(f.pastAlerts, func(a model.Alert) bool { return a.ID == id || a.Incident == id }), f.historyErr
}

func (f *fakeSource) Silences(context.Context) ([]model.Silence, error) { return f.silences, nil }

func (f *fakeSource) AddSilence(_ context.Context, request model.SilenceRequest) (model.Silence, error) {
	f.change(func() { f.requests = append(f.requests, request) })
	return model.Silence{}, f.writeErr
}

func (f *fakeSource) ExpireSilence(_ context.Context, id string) error {
	f.change(func() { f.lifted = append(f.lifted, id) })
	return f.writeErr
}

func (f *fakeSource) Dismiss(_ context.Context, operator string) error {
	f.change(func() { f.dismissed = append(f.dismissed, operator) })
	return f.writeErr
}

func (f *fakeSource) changeAlerts(edit func(*model.Alert)) {
	f.change(func() {
		for i := range f.alerts {
			edit(&f.alerts[i])
		}
	})
}

func settle(a *model.Alert) {
	a.Status, a.Resolution, a.ResolvedAt = model.Resolved, model.Settled, a.LastSeenAt.Add(time.Second)
}

// seen is an operator that every detector can see.
func seen(name string) model.Operator {
	return model.Operator{
		Name: name, AdmittedBy: "name", Lines: 184_220, Layouts: map[string]int64{"json": 184_100, "klog": 120},
		ObjectShare: 0.97, PassesVisible: true, PassesBy: "id", Visibility: model.VisibilityFull,
		Objects: 42, LastLineAt: testNow().Add(-time.Second),
	}
}

func (f *fakeSource) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

func handler(source *fakeSource) http.Handler {
	return New(source, Options{
		Now: testNow, Version: "1.2.3", Writes: WriteAlways,
		Inputs: Inputs{ForwardAddr: "127.0.0.1:24224", HTTPAddr: "127.0.0.1:9880"},
		Intake: func(context.Context) Intake { return source.intake },
	})
}

func get(h http.Handler, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	return w
}

func getPage(t *testing.T, source *fakeSource, target string) string {
	t.Helper()
	w := get(handler(source), target)
	if w.Code != http.StatusOK {
		t.Fatalf("GET %s: status %d\n%s", target, w.Code, w.Body)
	}
	return w.Body.String()
}

// episode is a firing alert whose history has 60 spans of the given length.
func episode(id, rule, operator string, object model.Object, span time.Duration, count func(i int) int64) model.Alert {
	start := testNow().Add(-60 * span)
	a := model.Alert{
		ID: id, Rule: rule, Detector: rule, Severity: model.Warning, Status: model.Firing,
		Operator: operator, Controller: object.Kind, Object: object,
		StartedAt: start, FiredAt: start.Add(span), LastSeenAt: testNow().Add(-time.Second),
		Summary: fmt.Sprintf("%s shows a %s.", object, rule),
	}
	for i := range 60 {
		a.Evidence.History = append(a.Evidence.History, model.Span{Start: start.Add(time.Duration(i) * span), Seconds: span.Seconds(), Count: count(i)})
		a.Count += count(i)
	}
	a.Evidence.RatePerMinute = float64(a.Count) / (60 * span).Minutes()
	a.Evidence.PeriodSeconds = 60 / a.Evidence.RatePerMinute
	return a
}

func every(n int) func(int) int64 {
	return func(i int) int64 { return int64(max(0, 1-i%n)) }
}

// failingAlike is n objects of one operator with one error.
func failingAlike(n int) []model.Alert {
	alerts := make([]model.Alert, n)
	for i := range alerts {
		object := model.Object{Kind: "Certificate", Namespace: fmt.Sprintf("team-%04d", i), Name: "ingress-tls"}
		a := episode(fmt.Sprintf("cert-%04d", i), "stuck-error", "certs/cert-operator", object, time.Minute, every(8))
		a.Severity, a.Evidence.Unit, a.Evidence.ErrorKey = model.Critical, "failures", "k1"
		a.Evidence.Error = `clusterissuers.certs.example.com "internal-ca" not found`
		a.Evidence.Threshold = "5 failures with one error over 10m"
		a.Summary = fmt.Sprintf("%s has failed 8 times in 1h: %s", object, a.Evidence.Error)
		a.NextStep = "Create the issuer, or correct the reference: `kubectl get clusterissuers`."
		alerts[i] = a
	}
	return alerts
}

// troubled has something for every part of every view.
func troubled() *fakeSource {
	db := model.Object{Kind: "Database", Namespace: "shop", Name: "orders"}
	set := model.Object{Kind: "StatefulSet", Name: "orders-db"}
	loop := episode("loop", "reconcile-loop", "db-system/db-operator", db, 30*time.Second, func(i int) int64 { return int64(min(4+i*i/2, 150+i*37%31)) })
	loop.Summary = "Database shop/orders is reconciled every 240ms and does not settle."
	loop.NextStep = "Each pass writes the object and so triggers the next. See what changes with `kubectl get database orders -n shop -o yaml --watch`."
	loop.Evidence.Unit, loop.Evidence.Threshold, loop.Evidence.ThresholdPerMinute = "passes", "30 passes a minute for 3m", 30
	loop.Evidence.Cycle = []string{"Reconciling", "checking replicas", "updating StatefulSet <name>", "status updated", "Reconcile successful"}
	loop.Evidence.Lines = []string{
		`{"level":"info","ts":"2026-03-04T10:29:58Z","msg":"Reconciling","controller":"database","namespace":"shop","name":"orders","reconcileID":"6f1c2d4e-8a90-4b7c-a1d2-3e4f5a6b7c8d"}`,
		`{"level":"info","ts":"2026-03-04T10:29:58Z","msg":"status updated","controller":"database","namespace":"shop","name":"orders"}`,
	}
	loop.Version = &model.Version{Image: "example.com/db:v1.5.0", Previous: "example.com/db:v1.4.2", Since: loop.StartedAt.Add(-time.Minute)}
	loop.Evidence.Before = []model.Span{{Start: loop.StartedAt.Add(-10 * time.Minute), Seconds: 600, Count: 20}}
	flap := episode("flap", "value-flap", loop.Operator, db, 20*time.Second, func(i int) int64 { return int64(9 + i*7%4) })
	flap.Summary, flap.Targets = "partition of Database shop/orders keeps cycling through 2, 1, 0.", []model.Object{set}
	flap.Evidence.Unit, flap.Evidence.Field, flap.Evidence.Values = "changes", "partition", []string{"2", "1", "0"}
	flap.Evidence.Fields = []model.FieldChange{{Path: "spec.updateStrategy.rollingUpdate.partition", Values: []string{"2", "1"}, Managers: []string{"db-operator", "autoscaler"}}}
	rival := episode("rival", "create-delete", "scaling/autoscaler", model.Object{Kind: "Scaler", Namespace: "shop", Name: "orders"}, 15*time.Second, every(2))
	rival.Targets, rival.Evidence.Unit = []model.Object{set}, "pairs"

	restarts := episode("restarts", "operator-restarts", "mq/broker-operator", model.Object{}, time.Hour, every(9))
	restarts.Summary, restarts.Evidence.Unit = "mq/broker-operator has restarted 7 times, about every 9h.", "restarts"
	restarts.Status, restarts.Resolution = model.Resolved, model.Silent
	restarts.LastSeenAt, restarts.ResolvedAt = testNow().Add(-5*time.Hour), testNow().Add(-time.Hour)

	past := episode("past-alert", "stuck-error", restarts.Operator, model.Object{Kind: "Queue", Namespace: "mq", Name: "old"}, time.Minute, every(5))
	past.Incident, past.Evidence.Unit = "past", "failures"
	settle(&past)
	past.StartedAt, past.LastSeenAt = testNow().Add(-200*time.Hour), testNow().Add(-199*time.Hour)
	troubles := []model.Trouble{{Operator: past.Operator, From: past.StartedAt, To: past.LastSeenAt}}

	busy := seen(loop.Operator)
	busy.Firing, busy.Version = 2, loop.Version
	busy.Fastest = []model.Activity{{Object: db, Passes: 7412, PerMinute: 250, ThresholdPerMinute: 15}}
	busy.Busiest = []model.Activity{{Object: db, Passes: 7412, Conflicts: 31}, {Object: model.Object{Kind: "Database", Namespace: "billing", Name: "invoices"}, Passes: 60, Errors: 1}}
	quiet := seen(restarts.Operator)
	quiet.Visibility, quiet.PassesVisible = model.VisibilityPartial, false
	quiet.BlindSpot = "Successful passes are not logged, so a loop cannot be seen. Start the operator with `--zap-log-level=5`."

	return &fakeSource{
		alerts:     append(failingAlike(120), restarts, loop, flap, rival),
		operators:  []model.Operator{quiet, busy, seen(rival.Operator), seen("certs/cert-operator"), seen("dns/dns-controller")},
		intake:     Intake{Skipped: []Skipped{{Name: "shop/noisy-operator", Excluded: true, Records: 9, LastAt: testNow()}, {Name: "shop/storefront", Records: 50, LastAt: testNow()}}},
		pastAlerts: []model.Alert{past},
		history: model.History{Troubles: troubles, Incidents: []model.PastIncident{{
			ID: past.Incident, AlertID: past.ID, Title: "Stuck error on Queue mq/old", Operator: past.Operator, Objects: 1, Operators: 1, AlertsLeftOut: 3,
			Resolution: model.Settled, StartedAt: past.StartedAt, LastSeenAt: past.LastSeenAt, Troubles: troubles,
		}}},
		sinks: []model.SinkHealth{
			{Name: "on-call", Type: "slack", Delivered: 12, LastSuccessAt: testNow().Add(-4 * time.Minute)},
			{Name: "tickets", Type: "webhook", Failing: true, Pending: 3, Delivered: 9, Refused: 1, LastSuccessAt: testNow().Add(-2 * time.Hour), LastErrorAt: testNow().Add(-20 * time.Second), LastError: "503 Service Unavailable: upstream connect error"},
		},
	}
}

// hostile has markup, and a word too long for any screen, wherever a log's text can go.
func hostile() *fakeSource {
	const attack = `"'></title></pre></text><img src=x onerror="window.hacked=1"><script>window.hacked=1</script>{{.}}`
	evil := attack + "`" + attack + "`" + fmt.Sprintf("%0300d", 0)
	object := model.Object{Kind: evil, Namespace: evil, Name: evil}
	a := episode("hostile", evil, evil, object, time.Second, every(2))
	a.Summary, a.NextStep, a.Targets = evil, evil, []model.Object{object}
	a.Evidence.Unit, a.Evidence.Threshold, a.Evidence.Field, a.Evidence.Error = evil, evil, evil, evil
	a.Evidence.Cycle, a.Evidence.Values, a.Evidence.Lines = []string{evil}, []string{evil}, []string{evil}
	a.Version, a.SilencedBy = &model.Version{Image: evil, Previous: evil, Next: evil, Since: a.StartedAt.Add(time.Second)}, []string{"s"}
	a.Evidence.Fields, a.Cluster = []model.FieldChange{{Path: evil, Values: []string{evil}, Managers: []string{evil}}}, evil
	rival := a
	rival.ID, rival.Operator = "javascript:"+attack, "other"+evil
	return &fakeSource{
		alerts:   []model.Alert{a, rival},
		intake:   Intake{Skipped: []Skipped{{Name: "skipped" + evil}}},
		silences: []model.Silence{{ID: "s", Status: model.SilenceActive, Match: model.SilenceMatch{Name: evil}, Author: evil, Comment: evil}},
		operators: []model.Operator{{
			Name: evil, AdmittedBy: evil, Layouts: map[string]int64{evil: 1}, BlindSpot: evil, Firing: 1,
			Visibility: model.VisibilityNone, Busiest: []model.Activity{{Object: object}},
		}},
		sinks: []model.SinkHealth{{Name: evil, Type: "webhook", Failing: true, LastError: evil, LastErrorAt: testNow()}},
	}
}
