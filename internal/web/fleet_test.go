package web

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// inCluster is an alert of an operator, which began and was last seen so long ago.
func inCluster(id, cluster, workload string, began, lastSeen time.Duration) model.Alert {
	a := episode(id, "reconcile-loop", cluster+"/"+workload, model.Object{Kind: "Widget", Namespace: "shop", Name: id}, time.Second, every(1))
	a.Cluster, a.StartedAt, a.LastSeenAt = cluster, testNow().Add(-began), testNow().Add(-lastSeen)
	return a
}

func twoClusters() *fakeSource {
	const day = 24 * time.Hour
	ended := inCluster("ended", "us", "ops/b", 3*time.Hour, 2*time.Hour)
	settle(&ended)
	advice := inCluster("advice", "us", "ops/c", time.Hour, 0)
	advice.Rule, advice.Detector, advice.Advice, advice.Evidence.RatePerMinute = "needless-writes", "needless-writes", true, 2
	trouble := func(cluster, workload string, from, to time.Duration) model.Trouble {
		return model.Trouble{Cluster: cluster, Operator: cluster + "/" + workload, From: testNow().Add(-from), To: testNow().Add(-to)}
	}
	old, known := trouble("eu", "ops/b", 31*day, 29*day), trouble("us", "ops/b", 3*time.Hour, 2*time.Hour)
	return &fakeSource{
		alerts: []model.Alert{
			inCluster("one", "eu", "ops/a", 20*time.Minute, 0), inCluster("two", "eu", "ops/a", 10*time.Minute, 0),
			inCluster("three", "us", "ops/a", 5*time.Minute, 0), ended, advice,
		},
		operators: []model.Operator{seen("eu/ops/a"), seen("eu/ops/b"), seen("us/ops/a"), seen("us/ops/b"), seen("us/ops/c"), seen("calm/ops/a")},
		history: model.History{
			Troubles: []model.Trouble{old, known, trouble("retired", "ops/d", 5*day, 5*day-time.Minute)},
			Incidents: []model.PastIncident{
				{ID: "known", AlertID: "ended", Title: "Shown by its alert", Troubles: []model.Trouble{known}},
				{ID: "old", Title: "A loop of last month", Operator: old.Operator, Operators: 1, Resolution: model.Settled, Troubles: []model.Trouble{old}},
			},
		},
	}
}

// textOf returns the words of the element with an id, up to the given end tag.
func textOf(page, id, endTag string) string {
	_, rest, _ := strings.Cut(page, `id="`+id+`"`)
	element, _, _ := strings.Cut(rest, endTag)
	return strings.Join(strings.Fields(regexp.MustCompile(`^[^>]*>|<[^>]*>`).ReplaceAllString(element, " ")), " ")
}

func TestTheFleetByCluster(t *testing.T) {
	page := getPage(t, twoClusters(), "/fleet")
	for id, want := range map[string]string{
		"cluster-eu": "eu 1 firing 2 0 1 just now", "cluster-us": "us 1 firing 3 0 1 just now", "cluster-calm": "calm nothing found 1 0 0 just now", "cluster-retired": "",
	} {
		if got := textOf(page, id, "</tr>"); got != want {
			t.Errorf("%s is %q, want %q", id, got, want)
		}
	}
}

func TestTimeInTroubleCountsEachMomentOnceAndOnlyFor30Days(t *testing.T) {
	page := getPage(t, twoClusters(), "/fleet")
	for id, want := range map[string]string{
		"by-trouble": "ops/b summed over 2 clusters 1d 1h ops/a summed over 2 clusters 25m ops/d 1m",
		"by-writes":  "ops/c 2,880 a day",
	} {
		if got := textOf(page, id, "</ol>"); !strings.HasSuffix(got, "→ "+want) {
			t.Errorf("%s is %q, want %q", id, got, want)
		}
	}
	for sort, first := range map[string]string{"": "eu/ops/a", "trouble": "eu/ops/b", "writes": "us/ops/c", "name": "calm/ops/a"} {
		if _, rows, _ := strings.Cut(getPage(t, twoClusters(), "/operators?sort="+sort), `<details id="operator-`); !strings.HasPrefix(rows, first) {
			t.Errorf("sorted by %q, the first is %.20s, want %s", sort, rows, first)
		}
	}
}

func TestAViewOfOneClusterShowsItsPart(t *testing.T) {
	source := twoClusters()
	expect(t, getPage(t, source, "/"), "<h1>1 incident firing</h1>", "on 3 Widget objects in 2 clusters", "ops/a in ", " and 1 more cluster")
	expect(t, getPage(t, source, "/?cluster=us"), "<h1>1 incident firing in us</h1>", "on Widget shop/three", "!shop/one", `href="./history?cluster=us"`)
	expect(t, getPage(t, source, "/?cluster=calm"), "<h1>Nothing found in calm</h1>")
	expect(t, getPage(t, source, "/?cluster=typo"), "!Nothing found", `<a href="?">Show all</a>`)
	expect(t, getPage(t, source, "/operators?cluster=eu"), "operator-eu/ops/b", "!operator-us/")

	source = &fakeSource{alerts: []model.Alert{inCluster("one", "eu", "no-namespace", time.Hour, 0)}, operators: []model.Operator{seen("eu/no-namespace")}}
	expect(t, getPage(t, source, "/operators?cluster=eu"), "1 alert firing", "!(no name)")
}

func TestTheHistoryListsEachIncidentOnce(t *testing.T) {
	source := twoClusters()
	expect(t, getPage(t, source, "/history"), "A loop of last month", `href="alerts/old"`, "Widget shop/ended", "!Shown by its alert", "!shop/one", "!size limit")
	expect(t, getPage(t, source, "/history?cluster=us"), "!A loop of last month", "Widget shop/ended")
	expect(t, getPage(t, source, "/history?q=eu/ops/b"), "A loop of last month", "!Widget shop/ended")
	source.history.Full = true
	expect(t, getPage(t, source, "/history"), "size limit")
}

func TestAnIncidentIsServedFromTheHistory(t *testing.T) {
	source := troubled()
	for _, target := range []string{"/alerts/past", "/alerts/past-alert", "/api/v1/alerts/past/markdown"} {
		expect(t, getPage(t, source, target), "Stuck error on Queue mq/old")
	}
	expect(t, getPage(t, source, "/alerts/past"), "The history left out 3 more alerts")
	expect(t, getPage(t, source, "/api/v1/alerts/past-alert"), `"id":"past-alert"`)
	expect(t, getPage(t, source, "/api/v1/history"), `"alert_id":"past-alert"`)

	source.historyErr = errors.New("timeout")
	expect(t, getPage(t, source, "/"), "2 incidents firing", "The history could not be read")
	if w := get(handler(source), "/alerts/past"); w.Code != http.StatusServiceUnavailable {
		t.Errorf("without the history, a past incident gets %d", w.Code)
	}
}

func TestTheHistoryAPIFiltersAndPages(t *testing.T) {
	source := &fakeSource{}
	for i, cluster := range []string{"eu", "us", "eu", "eu"} {
		source.history.Incidents = append(source.history.Incidents, model.PastIncident{
			ID: fmt.Sprint("p", i), Detector: "stuck-error", Troubles: []model.Trouble{{Cluster: cluster, Operator: cluster + "/ops/a"}},
		})
	}
	first := get(handler(source), "/api/v1/history?cluster=eu&limit=2")
	expect(t, first.Body.String(), `"p0"`, `!"p1"`, `"p2"`, `!"p3"`)
	expect(t, first.Header().Get("Link"), "<history?after=p2&cluster=eu&limit=2>")
	expect(t, getPage(t, source, "/api/v1/history?after=p2&cluster=eu&limit=2"), `!"p2"`, `"p3"`)
	expect(t, getPage(t, source, "/api/v1/history?operator=us/*/a"), `!"p0"`, `"p1"`)
	expect(t, getPage(t, source, "/api/v1/history?detector=value-flap"), "[]")
	for _, query := range []string{"limit=0", "after=gone", "detector=typo"} {
		if w := get(handler(source), "/api/v1/history?"+query); w.Code != http.StatusBadRequest {
			t.Errorf("%s gets %d", query, w.Code)
		}
	}
}

func TestAdviceIsKeptApart(t *testing.T) {
	source := twoClusters()
	source.alerts, source.history = source.alerts[4:], model.History{}
	expect(t, getPage(t, source, "/"), "<h1>Nothing found</h1>", `id="advice"`, `href="alerts/advice"`)
	expect(t, getPage(t, source, "/operators"), "!firing")
	expect(t, getPage(t, source, "/alerts/advice"), "Advice, which pages nobody", "!Silence…")
}

// darkCluster has a cluster whose logs stopped in the middle of a loop.
func darkCluster() *fakeSource {
	loop := inCluster("loop", "eu", "ops/a", 30*time.Minute, 10*time.Minute)
	stopped := model.Alert{
		ID: "stopped", Rule: "logs-stopped", Detector: "logs-stopped", Severity: model.Warning, Status: model.Firing,
		Cluster: "eu", Operator: model.AllOperators("eu"), StartedAt: loop.LastSeenAt, LastSeenAt: testNow(),
	}
	source := &fakeSource{operators: []model.Operator{seen("eu/ops/a"), seen("eu/ops/b"), seen("us/ops/a")}}
	loop.Unseen, source.operators[0].Unseen, source.operators[1].Unseen = true, true, true
	source.alerts = []model.Alert{loop, stopped}
	return source
}

func TestADarkClusterIsUnseen(t *testing.T) {
	source := darkCluster()
	expect(t, getPage(t, source, "/"), "Logs stopped in cluster eu", "every operator in eu", "2 operators whose logs have stopped", ">unseen<", "!for 30m")
	expect(t, getPage(t, source, "/alerts/loop"), "It had lasted 20m when its log stopped", "!Going on", "!Dismiss")
	expect(t, getPage(t, source, "/operators?cluster=eu"), ">unseen<", "!nothing found", `value="eu/ops/b"`)
	expect(t, getPage(t, source, "/api/v1/alerts?detector=logs-stopped"), `"id":"stopped"`)
	page := getPage(t, source, "/fleet")
	expect(t, textOf(page, "cluster-eu", "</tr>"), "logs stopped 2 firing Dismiss as retired")
	expect(t, textOf(page, "cluster-us", "</tr>"), "nothing found", "!Dismiss")
	expect(t, textOf(page, "by-trouble", "</ol>"), "ops/a 20m", "!*")
	expect(t, get(New(source, Options{}), "/alerts/stopped").Body.String(), "Nothing can be changed", "!<button id=\"dismiss")

	source.alerts = append(source.alerts, inCluster("seen", "us", "ops/a", 5*time.Minute, 0))
	expect(t, getPage(t, source, "/"), `href="alerts/seen"`, "for 30m", "!>unseen<")
}
