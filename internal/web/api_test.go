package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
)

func decode[T any](t *testing.T, source Source, target string) []T {
	t.Helper()
	var items []T
	if err := json.Unmarshal([]byte(getPage(t, source, target)), &items); err != nil {
		t.Fatal(err)
	}
	return items
}

func TestAPIAnswersWithAnArrayOrTheCause(t *testing.T) {
	for _, path := range []string{"/api/v1/alerts", "/api/v1/operators", "/api/v1/sinks"} {
		w := get(handler(&fakeSource{}), path)
		if w.Code != http.StatusOK || w.Body.String() != "[]\n" || w.Header().Get("Content-Type") != "application/json" {
			t.Errorf("%s with nothing to list: %d %q %v", path, w.Code, w.Body, w.Header())
		}
		w = get(handler(&fakeSource{err: errors.New("no responders")}), path)
		if w.Code != http.StatusServiceUnavailable || w.Body.String() != `{"error":"no responders"}`+"\n" {
			t.Errorf("%s with a failing source: %d %q", path, w.Code, w.Body)
		}
	}
}

func TestAPIListsEveryAlertWithItsRivals(t *testing.T) {
	source := troubled()
	alerts := decode[model.Alert](t, source, "/api/v1/alerts")
	if len(alerts) != len(source.alerts) {
		t.Fatalf("got %d alerts, want %d", len(alerts), len(source.alerts))
	}
	if first, last := alerts[0], alerts[len(alerts)-1]; first.ID != "rival" || last.ID != "restarts" {
		t.Errorf("the order is %s … %s, want the newest firing alert first and the resolved one last", first.ID, last.ID)
	}
	if rivals := alerts[0].Rivals; len(rivals) != 1 || rivals[0].AlertID != "flap" {
		t.Errorf("rivals = %+v, want the alert that writes the same StatefulSet", rivals)
	}
}

func TestAPIFiltersAlertsAndServesOne(t *testing.T) {
	source := &fakeSource{alerts: []model.Alert{
		{ID: "a", Cluster: "eu", Status: model.Firing}, {ID: "b", Cluster: "eu", Status: model.Resolved}, {ID: "c", Cluster: "us", Status: model.Firing},
	}}
	for query, want := range map[string]string{
		"": "acb", "cluster=&status=": "acb", "cluster=eu": "ab", "cluster=eu&status=firing": "a", "cluster=eu&cluster=us&status=firing": "ac", "cluster=e": "",
	} {
		got := ""
		for _, a := range decode[model.Alert](t, source, "/api/v1/alerts?"+query) {
			got += a.ID
		}
		if got != want {
			t.Errorf("?%s lists %q, want %q", query, got, want)
		}
	}
	for target, want := range map[string]struct {
		status int
		says   string
	}{
		"/api/v1/alerts/b":           {http.StatusOK, `"incident":"`},
		"/api/v1/alerts/z":           {http.StatusNotFound, `{"error":"no alert has this id`},
		"/api/v1/alerts?status=open": {http.StatusBadRequest, "use firing or resolved"},
	} {
		if w := get(handler(source), target); w.Code != want.status || !strings.Contains(w.Body.String(), want.says) {
			t.Errorf("%s: %d %s", target, w.Code, w.Body)
		}
	}
}

func TestAPIListsOperatorsAndSinks(t *testing.T) {
	source := troubled()
	if got := decode[model.Operator](t, source, "/api/v1/operators"); !reflect.DeepEqual(got, source.operators) {
		t.Errorf("operators = %+v", got)
	}
	if got := decode[model.SinkHealth](t, source, "/api/v1/sinks"); !reflect.DeepEqual(got, source.sinks) {
		t.Errorf("sinks = %+v", got)
	}
}

func TestWhatTheSourceReturnsIsNeverChanged(t *testing.T) {
	source := troubled()
	for _, path := range []string{"/api/v1/alerts", "/", "/alerts/loop", "/operators", "/sinks"} {
		getPage(t, source, path)
	}
	if !reflect.DeepEqual(source, troubled()) {
		t.Error("serving changed the source's lists")
	}
}

func TestRoutes(t *testing.T) {
	for request, want := range map[string]int{
		"HEAD /":                      http.StatusOK,
		"GET /static/page.css":        http.StatusOK,
		"GET /static/":                http.StatusNotFound,
		"GET /templates/layout.html":  http.StatusNotFound,
		"GET /api/v1/nothing":         http.StatusNotFound,
		"GET /alerts/forgotten":       http.StatusNotFound,
		"POST /api/v1/alerts":         http.StatusMethodNotAllowed,
		"DELETE /alerts/loop":         http.StatusMethodNotAllowed,
		"GET /?firing=-1&lately=many": http.StatusOK,
	} {
		method, target, _ := strings.Cut(request, " ")
		w := httptest.NewRecorder()
		handler(troubled()).ServeHTTP(w, httptest.NewRequest(method, target, nil))
		if w.Code != want {
			t.Errorf("%s: status %d, want %d", request, w.Code, want)
		}
		if got := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'none'") || strings.Contains(got, "unsafe") {
			t.Errorf("%s: policy %q", request, got)
		}
	}
}
