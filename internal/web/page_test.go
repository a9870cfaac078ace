package web

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// expect checks that the page holds each text, or lacks it if it begins with "!".
func expect(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(page, text) == absent {
			t.Errorf("the page holds %q: %t, want %t", text, absent, !absent)
		}
	}
}

func TestNothingFoundDiffersFromCouldNotSee(t *testing.T) {
	operator := func(v model.Visibility, age time.Duration) model.Operator {
		return model.Operator{Name: "ops/" + string(v), Visibility: v, Lines: 1500, LastLineAt: testNow().Add(-age)}
	}
	full, partial, none := operator(model.VisibilityFull, 0), operator(model.VisibilityPartial, 0), operator(model.VisibilityNone, 0)
	for name, c := range map[string]struct {
		operators []model.Operator
		want      []string
	}{
		"no logs":    {nil, []string{"Waiting for an operator", "!Nothing found", "[OUTPUT]"}},
		"all seen":   {[]model.Operator{full}, []string{"<h1>Nothing found</h1>", "1,500 lines read from 1 operator,", "!Could not see", "![OUTPUT]"}},
		"some seen":  {[]model.Operator{full, partial}, []string{"<h1>Nothing found in what could be seen</h1>", "Could not see all that ops/partial does"}},
		"none seen":  {[]model.Operator{none}, []string{"<h1>Could not see: no log was understood</h1>", "!Nothing found"}},
		"logs ended": {[]model.Operator{operator(model.VisibilityFull, 3*time.Hour)}, []string{"<h1>Could not see: no recent logs</h1>", "the newest 3h ago", "!Nothing found"}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, getPage(t, &fakeSource{operators: c.operators}, "/"), c.want...) })
	}
}

func TestAnIgnoredFaultIsNotShownAsHealth(t *testing.T) {
	source := &fakeSource{operators: []model.Operator{
		{Name: "ops/a", Visibility: model.VisibilityFull, Ignored: 1},
		{Name: "ops/b", Visibility: model.VisibilityFull, Ignored: 2},
	}}
	expect(t, getPage(t, source, "/"), "<h1>Nothing firing, 3 alerts ignored</h1>", "!Nothing found", "!verdict good")
	expect(t, getPage(t, source, "/operators"), ">1 alert ignored<", ">2 alerts ignored<", "!nothing found")
	expect(t, getPage(t, source, "/api/v1/operators"), `"ignored":2`)
	source.alerts = failingAlike(1)
	expect(t, getPage(t, source, "/"), "1 incident firing", "3 alerts would be firing but for an ignore rule")
}

func TestAnUnreadableStateIsNotShownAsHealthy(t *testing.T) {
	w := get(handler(&fakeSource{err: errors.New("no responders")}), "/")
	if w.Code != http.StatusServiceUnavailable {
		t.Errorf("status %d", w.Code)
	}
	expect(t, w.Body.String(), "Could not see", "reading the alerts: no responders", "!Nothing found")
}

func TestAGapIsSaidEverywhere(t *testing.T) {
	const gap = "No answer came from 1 of 4 partitions."
	for _, operators := range [][]model.Operator{nil, {{Name: "ops/seen", Visibility: model.VisibilityFull}}} {
		h := handler(&fakeSource{gap: gap, operators: operators})
		for _, path := range []string{"/", "/operators", "/sinks", "/alerts/unheard"} {
			expect(t, get(h, path).Body.String(), gap, "!othing found", "!Waiting for", "![OUTPUT]", "!log has arrived")
		}
		for path, want := range map[string]string{"/api/v1/alerts": gap, "/api/v1/operators": gap, "/api/v1/sinks": ""} {
			if got := get(h, path).Header().Get("Loopwatch-Incomplete"); got != want {
				t.Errorf("%s: the header is %q, want %q", path, got, want)
			}
		}
	}
}

func TestTheEmptyPageNamesAddressesThatCanBeSentTo(t *testing.T) {
	show := func(forward, http string) string {
		return get(New(&fakeSource{}, Options{ForwardAddr: forward, HTTPAddr: http}), "http://watch.example:8080/").Body.String()
	}
	expect(t, show("127.0.0.1:5000", "127.0.0.1:6000"), " 127.0.0.1\n", " 5000\n", "http://127.0.0.1:6000/ingest", "Only this machine")
	expect(t, show("[::]:5000", ":6000"), " watch.example\n", "http://watch.example:6000/ingest", "!Only this machine")
	expect(t, show("", "[::1]:6000"), "![OUTPUT]", "http://[::1]:6000/ingest")
}

func TestTheEmptyPageSaysWhatASenderLacks(t *testing.T) {
	show := func(opts Options) string {
		opts.ForwardAddr = ":5000"
		return get(New(&fakeSource{}, opts), "/").Body.String()
	}
	expect(t, show(Options{}), "!refused", "!Shared_Key", "!Username")
	expect(t, show(Options{SharedKey: true}), " 5000\n    Shared_Key           YOUR_SHARED_KEY\n    Require_ack", "!Username")
	expect(t, show(Options{SharedKey: true, Users: true}), "YOUR_SHARED_KEY\n    Username ", "YOUR_PASSWORD\n")
	refusals := func() []Refusal { return []Refusal{{"forward", "unauthorized", 1200}, {"otlp", "novel", 1}} }
	expect(t, show(Options{Refusals: refusals}), "Input was refused", "1,200 times on the <code>forward</code> input: the shared key",
		"<code>forward.shared_key</code>", "once on the <code>otlp</code> input: novel.")
}

func TestOverview(t *testing.T) {
	page := getPage(t, troubled(), "/")
	expect(t, page, "<h1>2 incidents firing</h1>", "on 120 Certificate objects", "Alerts are not reaching the sink tickets", "fell silent", ">fight<",
		"on Scaler shop/orders and 1 related object", "db-system/db-operator and 1 more operator")
	critical, warning, over := strings.Index(page, "alerts/cert-0000"), strings.Index(page, "alerts/rival"), strings.Index(page, "alerts/restarts")
	if critical < 0 || critical > warning || warning > over {
		t.Errorf("the critical incident is at %d, a warning at %d and the resolved one at %d", critical, warning, over)
	}
	expect(t, getPage(t, troubled(), "/?q=ORDERS+db-system"), "alerts/flap", "!alerts/rival", "!alerts/restarts", "2 incidents firing")
	expect(t, getPage(t, troubled(), "/?q=team-0077"), "on 120 Certificate objects", "alerts/cert-0077", "!alerts/flap")
	expect(t, getPage(t, troubled(), "/?q=absent"), "No firing incident matches")
}

func TestABacklogIsNotShownAsLive(t *testing.T) {
	source := troubled()
	source.alerts = failingAlike(1)
	source.alerts[0].Historic = true
	expect(t, getPage(t, source, "/"), "No incident is firing", "long over", "!1 incident firing")
	expect(t, getPage(t, source, "/alerts/cert-0000"), "From a backlog", "!Going on since")
}

func TestAnyAlertLeadsToItsWholeIncident(t *testing.T) {
	for _, id := range []string{"loop", "flap"} {
		expect(t, getPage(t, troubled(), "/alerts/"+id),
			"is reconciled every 240ms", "keeps cycling through 2, 1, 0", "<li>checking replicas</li>",
			"<code>kubectl get database orders -n shop -o yaml --watch</code>", `class="threshold"`,
			"A fight over StatefulSet shop/orders-db", `href="rival"`, "2 lines from the log", "!Certificate")
	}
	expect(t, getPage(t, troubled(), "/alerts/cert-0099"), "<h2>Certificate team-0099/ingress-tls has failed", "All 120 objects", "!team-0001/ingress-tls has failed")
	expect(t, getPage(t, troubled(), "/alerts/restarts"), "Not seen to end", "restarts per hour")
}

func TestOperatorsAndSinks(t *testing.T) {
	expect(t, getPage(t, troubled(), "/operators"), "partly seen", "<code>--zap-log-level=5</code>", "nothing found", "7,412", "97%")
	expect(t, getPage(t, troubled(), "/operators?q=dns"), "dns/dns-controller", "!db-operator")
	expect(t, getPage(t, troubled(), "/sinks"), ">delivering<", ">failing<", "upstream connect error", "20s ago", "!No sink is set")
	expect(t, getPage(t, &fakeSource{sinks: []model.SinkHealth{{Name: "console", Type: "console"}}}, "/sinks"), "No sink is set")
}

// crowded has n incidents of one alert each, and one incident of n alerts.
func crowded(n int) *fakeSource {
	source := &fakeSource{alerts: failingAlike(2 * n)}
	for i := range n {
		source.alerts[i].Operator = fmt.Sprintf("ops/operator-%04d", i)
		source.alerts[i].Evidence.ErrorKey = fmt.Sprint("own-", i)
		source.operators = append(source.operators, model.Operator{Name: source.alerts[i].Operator})
	}
	return source
}

func TestThousandsOfAlertsArePaged(t *testing.T) {
	source := crowded(2000)
	for target, want := range map[string][]string{
		"/":                             {"2,001 incidents firing", "1 to 50 of 2,001", `href="?firing=2#firing"`, "!Previous"},
		"/?firing=999":                  {"2,001 to 2,001 of 2,001", "!Next"},
		"/?q=operator-01&firing=2":      {"51 to 100 of 100", `href="?firing=1&amp;q=operator-01#firing"`},
		"/alerts/cert-3999?objects=2":   {"51 to 100 of 2,000", "team-3999/ingress-tls has failed"},
		"/operators?operators=40&q=ops": {"1,951 to 2,000 of 2,000", "ops/operator-1999"},
	} {
		page := getPage(t, source, target)
		expect(t, page, want...)
		if len(page) > 300<<10 {
			t.Errorf("%s is %d bytes long", target, len(page))
		}
	}
}

func BenchmarkOverviewOf10000Alerts(b *testing.B) {
	h := handler(crowded(5000))
	b.ReportAllocs()
	for b.Loop() {
		get(h, "/")
	}
}
