package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func decode[T any](t *testing.T, source *fakeSource, target string) []T {
	t.Helper()
	var items []T
	if err := json.Unmarshal([]byte(getPage(t, source, target)), &items); err != nil {
		t.Fatal(err)
	}
	return items
}

func TestAPIAnswersWithAnArrayOrTheCause(t *testing.T) {
	for _, path := range []string{"/api/v1/alerts", "/api/v1/operators", "/api/v1/skipped", "/api/v1/sinks"} {
		w := get(handler(&fakeSource{}), path)
		if w.Code != http.StatusOK || w.Body.String() != "[]\n" || w.Header().Get("Content-Type") != "application/json" {
			t.Errorf("%s with nothing to list: %d %q %v", path, w.Code, w.Body, w.Header())
		}
		w = get(handler(&fakeSource{err: errors.New("no responders")}), path)
		if w.Code != http.StatusServiceUnavailable || !strings.HasSuffix(w.Body.String(), `no responders"}`+"\n") {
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

func idsOf(alerts []model.Alert) (ids string) {
	for _, a := range alerts {
		ids += a.ID
	}
	return ids
}

func TestAPIFiltersAlertsAndServesOne(t *testing.T) {
	source := &fakeSource{alerts: []model.Alert{
		{ID: "a", Cluster: "eu", Operator: "eu/ops/queue", Detector: "stuck-error", Status: model.Firing},
		{ID: "b", Cluster: "eu", Operator: "eu/ops/db", Detector: "custom", Status: model.Resolved},
		{ID: "c", Cluster: "us", Operator: "us/ops/queue", Detector: "reconcile-loop", Status: model.Firing},
		{ID: "d", Cluster: "us", Operator: "us/ops/db", Detector: "needless-writes", Status: model.Firing, Advice: true},
	}}
	for query, want := range map[string]string{
		"": "acb", "cluster=&operator=&detector=&status=&advice=&limit=&after=": "acb", "cluster=e": "",
		"cluster=eu": "ab", "cluster=eu&status=firing": "a", "cluster=&cluster=eu": "ab", "cluster=eu&cluster=us&status=firing": "ac",
		"operator=us/ops/queue": "c", "operator=ops/queue": "ac", "operator=*/db": "b", "detector=custom&detector=stuck-error": "ab",
		"advice=true": "acdb", "advice=false": "acb", "detector=needless-writes": "d", "detector=needless-writes&advice=false": "",
		"limit=2": "ab", "limit=9&after=b": "c", "after=c": "", "after=a&status=firing": "c",
	} {
		if got := idsOf(decode[model.Alert](t, source, "/api/v1/alerts?"+query)); got != want {
			t.Errorf("?%s lists %q, want %q", query, got, want)
		}
	}
	expect(t, getPage(t, source, "/api/v1/alerts/b"), `"id":"b"`, `"incident":"`)
}

func TestAPINamesABadValue(t *testing.T) {
	for query, want := range map[string]string{
		"status=open": `status: \"open\" is no status; use firing or resolved`, "status=firing&status=Firing": `status: \"Firing\"`,
		"detector=loop": `detector: \"loop\" is no detector; use conflict-storm, `, "advice=maybe": `advice: \"maybe\"`,
		"limit=0": `limit: \"0\"`, "limit=-1": `limit: \"-1\"`, "limit=ten&advice=x": `limit: \"ten\"`,
		"after=gone": `after: \"gone\"`, "after=loop@noon": `after: \"loop@noon\"`, "cluster=%zz": "%zz",
	} {
		if w := get(handler(troubled()), "/api/v1/alerts?"+query); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), want) {
			t.Errorf("?%s: %d %.200s", query, w.Code, w.Body)
		}
	}
}

func TestPagesListEachAlertOnceWhileAlertsFireResolveAndGo(t *testing.T) {
	source := &fakeSource{alerts: failingAlike(25)}
	for i := range source.alerts {
		source.alerts[i].FiredAt = testNow().Add(-time.Duration(i/2) * time.Second)
	}
	want, got := idsOf(source.alerts), ""
	for target := "alerts?limit=4&detector=stuck-error"; target != ""; {
		link := get(handler(source), "/api/v1/"+target).Header().Get("Link")
		page := decode[model.Alert](t, source, "/api/v1/"+target)
		got, target = got+idsOf(page), strings.TrimSuffix(strings.TrimPrefix(link, "<"), `>; rel="next"`)

		// The page's first alert resolves, and its last gives way to a new one.
		source.changeAlerts(func(a *model.Alert) {
			switch a.ID {
			case page[len(page)-1].ID:
				a.ID, a.FiredAt = fmt.Sprint("new", len(got)), testNow().Add(time.Minute)
			case page[0].ID:
				settle(a)
			}
		})
	}
	if got != want {
		t.Errorf("the pages list %s, want %s", got, want)
	}
}

// slowSource counts its readings, each of which takes some time.
type slowSource struct {
	*fakeSource
	readings atomic.Int32
}

func (s *slowSource) Alerts(ctx context.Context) ([]model.Alert, error) {
	s.readings.Add(1)
	time.Sleep(5 * maxSnapshotAge)
	return s.fakeSource.Alerts(ctx)
}

func TestRequestsThatOverlapShareOneReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowSource{fakeSource: &fakeSource{alerts: failingAlike(1)}}
		h := New(source, Options{})
		for _, step := range []struct {
			what     string
			after    time.Duration
			readings int32
		}{
			{"the first request", 0, 1}, {"one just after it", maxSnapshotAge / 2, 1},
			{"one for which that reading is too old", maxSnapshotAge, 2}, {"one after all have ended", time.Minute, 3},
		} {
			time.Sleep(step.after)
			go func() { expect(t, get(h, "/api/v1/alerts").Body.String(), "cert-0000") }()
			synctest.Wait()
			if got := source.readings.Load(); got != step.readings {
				t.Errorf("with %s there are %d readings, want %d", step.what, got, step.readings)
			}
		}
		time.Sleep(time.Minute)
	})
}

func TestAPIListsOperatorsAndSinks(t *testing.T) {
	source := troubled()
	source.operators = source.operators[:2]
	if got := decode[model.Operator](t, source, "/api/v1/operators"); !reflect.DeepEqual(got, source.operators) {
		t.Errorf("operators = %+v", got)
	}
	if got := decode[model.SinkHealth](t, source, "/api/v1/sinks"); !reflect.DeepEqual(got, source.sinks) {
		t.Errorf("sinks = %+v", got)
	}
}

func TestWhatTheSourceReturnsIsNeverChanged(t *testing.T) {
	source := troubled()
	for _, path := range []string{"/api/v1/alerts", "/", "/alerts/loop", "/operators?sort=name", "/api/v1/operators", "/fleet", "/history", "/sinks"} {
		getPage(t, source, path)
	}
	if !reflect.DeepEqual(source, troubled()) {
		t.Error("serving changed the source's lists")
	}
}

func TestRoutes(t *testing.T) {
	for request, want := range map[string]int{
		"HEAD /":                        http.StatusOK,
		"GET /static/page.css":          http.StatusOK,
		"GET /static/idiomorph/LICENSE": http.StatusOK,
		"GET /api/v1/alerts/z":          http.StatusNotFound,
		"GET /api/v1/alerts/z/markdown": http.StatusNotFound,
		"GET /static/":                  http.StatusNotFound,
		"GET /templates/layout.html":    http.StatusNotFound,
		"GET /api/v1/nothing":           http.StatusNotFound,
		"GET /alerts/forgotten":         http.StatusNotFound,
		"POST /api/v1/alerts":           http.StatusMethodNotAllowed,
		"DELETE /alerts/loop":           http.StatusMethodNotAllowed,
		"GET /?firing=-1&recent=many":   http.StatusOK,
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
