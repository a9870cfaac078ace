package web

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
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
		"some seen":  {[]model.Operator{full, partial}, []string{"<h1>Nothing found in what could be seen</h1>", "1 operator only partly seen"}},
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

func emptyPage(inputs Inputs) string {
	return html.UnescapeString(get(New(&fakeSource{}, Options{Inputs: inputs}), "http://watch.example:8080/").Body.String())
}

func TestTheEmptyPageNamesAddressesThatCanBeSentTo(t *testing.T) {
	show := func(forward, http string) string { return emptyPage(Inputs{ForwardAddr: forward, HTTPAddr: http}) }
	expect(t, show("127.0.0.1:5000", "127.0.0.1:6000"), " 127.0.0.1\n", " 5000\n", "http://127.0.0.1:6000/ingest", "Only this machine")
	expect(t, show("[::]:5000", ":6000"), " watch.example\n", "http://watch.example:6000/ingest", "!Only this machine")
	expect(t, show("", "[::1]:6000"), "![OUTPUT]", "http://[::1]:6000/ingest")
}

func TestTheEmptyPageSaysWhatASenderLacks(t *testing.T) {
	show := func(inputs Inputs) string {
		inputs.ForwardAddr = ":5000"
		return emptyPage(inputs)
	}
	expect(t, show(Inputs{}), "Add_option           cluster YOUR_CLUSTER\n", "/ingest?cluster=YOUR_CLUSTER&", "!Shared_Key", "!Username", "!Bearer", "!tls")
	expect(t, show(Inputs{SharedKey: true}), "\n    Shared_Key           YOUR_SHARED_KEY\n    Require_ack", "!Username")
	expect(t, show(Inputs{SharedKey: true, Users: true, ForwardTLS: true}), "YOUR_SHARED_KEY\n    Username ", "YOUR_PASSWORD\n    tls ")
	expect(t, show(Inputs{Token: true, Password: true}), `-H "Authorization: Bearer YOUR_TOKEN"`, "! -u ")
	expect(t, show(Inputs{Password: true, ClientCertificate: true}), " -u YOUR_USERNAME:YOUR_PASSWORD --cert ")

	source := &fakeSource{intake: Intake{Losses: []Loss{{"forward", "unauthorized", 1200, testNow()}, {"otlp", "novel", 1, testNow()}}}}
	expect(t, getPage(t, source, "/"), "Refused 1,200 times on the <code>forward</code> input: the shared key",
		"<code>forward.shared_key</code>", "once on the <code>otlp</code> input: novel.")
}

func TestThePageIsNotGreenWhileItCannotSeeOrTell(t *testing.T) {
	silent := episode("silent", "reconcile-loop", "ops/b", model.Object{Name: "w"}, time.Second, every(1))
	silent.Status, silent.Resolution = model.Resolved, model.Silent
	silent.LastSeenAt, silent.ResolvedAt = testNow().Add(-20*time.Minute), testNow().Add(-10*time.Minute)
	for name, c := range map[string]struct {
		change func(s *fakeSource, b *model.Operator)
		// overview is what the overview says, and chip is the second operator's.
		overview, chip string
	}{
		"a failing sink": {func(s *fakeSource, _ *model.Operator) { s.sinks = []model.SinkHealth{{Name: "hook", Failing: true}} }, "not reaching the sink hook", "nothing found"},
		"a gap":          {func(s *fakeSource, _ *model.Operator) { s.gap = "No answer came from the correlator." }, "from the correlator", "fully seen"},
		"an old line":    {func(_ *fakeSource, b *model.Operator) { b.LastLineAt = testNow().Add(-8 * time.Hour) }, "1 operator not heard", "not heard"},
		"a silent loop": {func(s *fakeSource, b *model.Operator) {
			s.alerts, b.LastLineAt = []model.Alert{silent}, silent.LastSeenAt
		},
			"<h1>Could not see: a log fell silent", "fell silent"},
		"the limit on alerts": {func(_ *fakeSource, b *model.Operator) { b.HeldBack = 3 }, "held back by the limit", "alerts held back"},
		"unnamed clusters":    {func(_ *fakeSource, b *model.Operator) { b.ClusterUnnamed = true }, "<code>Add_option cluster NAME</code>", "clusters merged"},
		"the limit on objects": {func(s *fakeSource, _ *model.Operator) { s.intake.Losses = []Loss{{"", "object", 7, testNow()}} },
			"7 objects forgotten to keep within <code>state.max_objects</code>", "nothing found"},
		"a refused shipper": {func(s *fakeSource, _ *model.Operator) {
			s.intake.Losses = []Loss{{"http", "unauthorized", 2, testNow()}}
		}, "Refused 2 times", "nothing found"},
	} {
		t.Run(name, func(t *testing.T) {
			source := &fakeSource{operators: []model.Operator{seen("ops/a"), seen("ops/b")}}
			c.change(source, &source.operators[1])
			expect(t, getPage(t, source, "/"), c.overview, "!verdict good")
			expect(t, textOf(getPage(t, source, "/operators"), "show-ops/b", "</summary>"), c.chip)
		})
	}

	recovered := &fakeSource{alerts: []model.Alert{silent}, operators: []model.Operator{seen("ops/b")}, intake: Intake{Losses: []Loss{
		{"http", "unauthorized", 2, testNow().Add(-2 * time.Hour)}, {"http", "busy", 2, testNow()},
	}}}
	expect(t, getPage(t, recovered, "/"), "<h1>Nothing found</h1>")
}

func TestSkippedWorkloadsAreNotTakenForNoLogs(t *testing.T) {
	source := &fakeSource{intake: troubled().intake}
	expect(t, getPage(t, source, "/"), "Logs arrive, but none from an operator", "2 workloads skipped", "!Waiting for")
	expect(t, getPage(t, source, "/operators"), "Logs have arrived", "!log has arrived")
	expect(t, getPage(t, source, "/skipped"), "Add <code>shop/storefront</code> to <code>operators.include</code>", "out of <code>operators.exclude</code>")

	source.operators = []model.Operator{seen("shop/storefront")} // Another replica has admitted it.
	expect(t, getPage(t, source, "/api/v1/skipped"), `"name":"shop/noisy-operator"`, `"setting":"operators.exclude"`, "!storefront")
}

func TestAnIncidentThatGoesOnLastsUntilNow(t *testing.T) {
	source := &fakeSource{alerts: failingAlike(1)}
	source.alerts[0].StartedAt, source.alerts[0].LastSeenAt = testNow().Add(-20*time.Minute), testNow().Add(-9*time.Minute)
	expect(t, getPage(t, source, "/"), ">for 20m<", ">9m ago<")
	expect(t, getPage(t, source, "/alerts/cert-0000"), "Going on for 20m,", "<dd>20m</dd>", "!11m")
}

func TestEvidenceFromTheAuditLog(t *testing.T) {
	a := episode("fight", "write-fight", "argocd/argocd", model.Object{Resource: "deployments", Namespace: "shop", Name: "web"}, time.Second, every(2))
	a.Cluster, a.Actors = "eu", []model.Actor{{Name: "system:serviceaccount:argocd:argocd", Manager: "argocd-controller", Count: 41}}
	a.Evidence.Fields = []model.FieldChange{{Path: "spec.replicas", Values: []string{"2", "5"}, Managers: []string{"argocd-controller", "kube-controller-manager"}}}
	a.Evidence.Webhooks = []string{"defaults.example.com"}
	log := seen(audit.Source("eu").Operator())
	log.AdmittedBy = "audit"
	source := &fakeSource{alerts: []model.Alert{a}, operators: []model.Operator{log}}
	expect(t, getPage(t, source, "/alerts/fight"), "argocd/argocd (manager argocd-controller): 41 requests", "<code>spec.replicas</code>", "<code>5</code>",
		"Set by argocd-controller, kube-controller-manager", "defaults.example.com")
	expect(t, getPage(t, source, "/operators?cluster=eu"), "1 alert firing", "audit log")
	expect(t, getPage(t, source, "/?q=spec.replicas"), "alerts/fight", ">eu/argocd/argocd<", "read from 1 audit log,")
	expect(t, getPage(t, source, "/alerts/fight"), "eu/argocd/argocd, in the audit log")
	expect(t, getPage(t, source, "/api/v1/alerts?operator=eu/argocd/argocd"), `"id":"fight"`)
	source.operators = append(source.operators, seen("eu/ops/a"))
	expect(t, getPage(t, source, "/fleet"), "1 operator and 1 audit log in 1 cluster")
}

func TestAStartIsNotShownAsDamage(t *testing.T) {
	expect(t, get(handler(&fakeSource{err: ErrStarting}), "/").Body.String(), "<h1>Starting</h1>", "!Could not see")
}

func TestWhatAWatchFoundLeadsItsIncident(t *testing.T) {
	alerts := failingAlike(3)
	for i := range alerts {
		alerts[i].Evidence.Error, alerts[i].NextStep = "", "See which field changes with `loopwatch why certificate/ingress-tls`."
	}
	alerts[2].AddWatch(&model.Watch{Findings: []model.WatchFinding{
		{Object: alerts[2].Object, Summary: "a timestamp changes.", NextStep: "Drop the timestamp.", Fields: []model.FieldChange{{Path: "status.checked", Managers: []string{"certs"}}}},
		{Object: model.Object{Kind: "Service", Name: "web"}, Summary: "a list is reordered.", NextStep: "Sort the list."},
	}})
	source := &fakeSource{alerts: alerts}
	expect(t, getPage(t, source, "/"), "alerts/cert-0002", "status.checked (set by certs)")
	expect(t, getPage(t, source, "/?q=status.checked"), "alerts/cert-0002")
	for _, path := range []string{"/alerts/cert-0002", "/api/v1/alerts/cert-0002/markdown"} {
		page := getPage(t, source, path)
		expect(t, page, "What keeps changing", "a timestamp changes.", "Sort the list.", "!loopwatch why")
		for _, once := range []string{"Drop the timestamp.", "status.checked"} {
			if n := strings.Count(page, once); n != 1 {
				t.Errorf("%s has %q %d times", path, once, n)
			}
		}
	}
}

func TestAListShowsTheErrorThatASummaryLacks(t *testing.T) {
	source := &fakeSource{alerts: failingAlike(1)}
	expect(t, getPage(t, source, "/"), `!class="clue"`)
	source.alerts[0].Summary = "It failed 8 times."
	expect(t, getPage(t, source, "/"), `class="clue"`, "internal-ca")
}

func TestOverview(t *testing.T) {
	page := getPage(t, troubled(), "/")
	expect(t, page, "<h1>2 incidents firing</h1>", "on 120 Certificate objects", "Alerts are not reaching the sink tickets", "fell silent", ">fight<",
		"on Scaler shop/orders and 1 related object", "scaling/autoscaler and 1 more operator", "after the change to v1.5.0")
	critical, warning, over := strings.Index(page, "alerts/cert-0000"), strings.Index(page, "alerts/rival"), strings.Index(page, "alerts/restarts")
	if critical < 0 || critical > warning || warning > over {
		t.Errorf("the critical incident is at %d, a warning at %d and the resolved one at %d", critical, warning, over)
	}
	expect(t, getPage(t, troubled(), "/?q=ORDERS+db-system"), "alerts/flap", "!alerts/rival", "!alerts/restarts", "2 incidents firing")
	expect(t, getPage(t, troubled(), "/?q=team-0077"), "on 120 Certificate objects", "alerts/cert-0077", "!alerts/flap")
	expect(t, getPage(t, troubled(), "/?q=absent"), "No firing incident matches “absent”", `<a href="?">Show all</a>`)
	expect(t, getPage(t, troubled(), "/?q=statefulset+shop/orders-db"), "alerts/rival", "!alerts/cert-")
}

func TestABacklogIsNotShownAsLive(t *testing.T) {
	source := troubled()
	source.alerts = failingAlike(1)
	source.alerts[0].Historic = true
	expect(t, getPage(t, source, "/"), "No incident is firing", "from a backlog", "!1 incident firing")
	expect(t, getPage(t, source, "/operators"), "!alert firing")
	expect(t, getPage(t, source, "/api/v1/operators"), `"firing":0`, `!"firing":1`, `!"firing":2`)
	expect(t, getPage(t, source, "/alerts/cert-0000"), "From a backlog", "!Going on")
}

func TestAnyAlertLeadsToItsWholeIncident(t *testing.T) {
	for _, id := range []string{"loop", "flap"} {
		expect(t, getPage(t, troubled(), "/alerts/"+id),
			"is reconciled every 240ms", "keeps cycling through 2, 1, 0", "<li>checking replicas</li>",
			"<code>kubectl get database orders -n shop -o yaml --watch</code>", `class="threshold"`,
			"A fight over StatefulSet shop/orders-db", `href="rival"`, "2 lines from the log", "changed from v1.4.2 to v1.5.0", "!Certificate")
	}
	expect(t, getPage(t, troubled(), "/alerts/cert-0099"), "<h2>Certificate team-0099/ingress-tls has failed", ">120 objects", "!team-0001/ingress-tls has failed")
	expect(t, getPage(t, troubled(), "/alerts/restarts"), "Not seen to end", "restarts per hour")
}

func TestOperatorsAndSinks(t *testing.T) {
	expect(t, getPage(t, troubled(), "/operators"), "partly seen", "<code>--zap-log-level=5</code>", "nothing found", "7,412", "97%", `250<span class="soft">/min vs 15`, "Runs example.com/db:v1.5.0")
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
