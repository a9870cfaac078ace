package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/report"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/internal/testing/scantest"
)

func reportOf(t *testing.T, log string) string {
	t.Helper()
	r := scantest.ScanText(t, log)
	return scantest.Report(&r)
}

func TestReportOfALoop(t *testing.T) {
	log := logtest.Passes("orders", 0, 200*time.Millisecond, 600, logtest.Line{Message: "Reconciling"},
		logtest.Line{Message: "Updated Service \x1b]0;title\x07", Fields: []string{"Service.Name", "web"}})
	const want = `1 incident (1 alert) in 1,200 records

● Queue shop/orders  operator ops/queues, controller queue

  reconcile-loop · warning · firing
    Queue shop/orders was reconciled 600 times in 2m, once every 200ms.
    When     2026-03-02 09:00:00 to 09:01:59 UTC
    Rate     301 passes a minute  ████████████
    Exceeds  180 passes within 2m, lasting at least 1m 30s, never pausing over 20s
    Cycle     1 Reconciling
              2 Updated Service ]#;title [update Service web]
    Children Service web
    Next     The log shows Service web being updated again and again, and each write can start the
             next pass. See which field changes, and who writes it, with
             ` + "`loopwatch why service/web -n shop`" + `.

Coverage
  ops/queues  1,200 records (klog) · 100% tied to an object · passes counted by id
    Spans    2026-03-02 09:00:00 to 09:01:59 UTC, 1 object
    Busiest  Queue shop/orders: 600 passes, 1,200 lines
`
	if got := reportOf(t, log.Text("klog")); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestReportTellsNothingFoundFromNothingSeen(t *testing.T) {
	var crowd logtest.Log
	for i := range 50 {
		crowd = append(crowd, logtest.BackOff(fmt.Sprint("queue-", i), 0, 20, "no disk")...)
	}
	for _, c := range []struct {
		log  string
		want []string
	}{
		{logtest.Passes("orders", 0, time.Minute, 30).Text("json"), []string{"No alerts in 30 records"}},
		{"lorem\nipsum\n", []string{"Nothing could be judged", "No line has a known layout"}},
		{"INFO[0001] Reconciling key=shop/orders\n", []string{"Nothing could be judged", "--timestamps"}},
		{slices.Concat(logtest.Starts(0), logtest.BackOff("orders", time.Hour, 2, "no disk")).Text("json"), []string{"not everything can be seen", "Only failures are logged"}},
		{scantest.HotLoop()[:20].Text("json"), []string{"too little log to be sure", "? Queue shop/orders", "It was reconciled 20 times in 1.9s.", "More is needed"}},
		{crowd.Text("json"), []string{"1 incident (50 alerts)", "and 49 more objects alike"}},
	} {
		got := reportOf(t, c.log)
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%q is not in:\n%s", want, got)
			}
		}
	}
}

func TestReportShowsEachWitnessOnceAndBothSidesOfAFight(t *testing.T) {
	churn := func(operator, name string) model.Alert {
		return model.Alert{
			ID: operator + name, Rule: "create-delete", Detector: "create-delete", Severity: model.Warning, Status: model.Firing,
			Operator: operator, Object: model.Object{Kind: "Queue", Namespace: "shop", Name: name},
			Targets: []model.Object{{Kind: "Service", Name: "web"}}, Summary: operator + " churns for " + name + ".",
		}
	}
	for name, c := range map[string]struct {
		alerts      []model.Alert
		want, never []string
	}{
		"its own Events": {
			[]model.Alert{churn("events/queues", "orders"), churn("ops/queues", "orders")},
			[]string{"1 incident (2 alerts)", "ops/queues churns", "Also in  events/queues"}, []string{"Fight", "events/queues churns"},
		},
		"a fight": {
			[]model.Alert{churn("ops/mesh", "mail"), churn("ops/queues", "orders")},
			[]string{"1 incident (2 alerts)", "ops/mesh churns", "↳ ● Queue shop/orders", "ops/queues churns", "Fight?"}, []string{"alike"},
		},
	} {
		var out strings.Builder
		_, alerts := correlator.Correlate(c.alerts)
		(&report.Printer{Printer: terminal.Printer{Out: &out, Style: terminal.Style{Width: 100}}}).Report(&scan.Result{Alerts: alerts})
		for _, part := range slices.Concat(c.want, c.never) {
			if strings.Contains(out.String(), part) != slices.Contains(c.want, part) {
				t.Errorf("%s: %q is wrongly present or absent in:\n%s", name, part, &out)
			}
		}
	}
}

func TestAdviceIsBriefAndNoIncident(t *testing.T) {
	var r scan.Result
	for i := range 40 {
		r.Advice = append(r.Advice, model.Alert{
			ID: fmt.Sprint(i), Rule: "needless-writes", Advice: true, Operator: fmt.Sprint("ops/operator-", i%8), Count: int64(i), Summary: fmt.Sprintf("Advice %d.", i),
		})
	}
	var out strings.Builder
	(&report.Printer{Printer: terminal.Printer{Out: &out}}).Report(&r)
	for _, want := range []string{"  ops/operator-7  needless-writes, and 4 more findings\n    Advice 39.\n", "and advice for 3 more operators"} {
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), "incident") {
			t.Errorf("want %q and no incident in:\n%s", want, &out)
		}
	}
	if without, with := len(slices.Collect(report.Report{Result: &r}.Findings(false))), len(slices.Collect(report.Report{Result: &r}.Findings(true))); without != 0 || with != 40 {
		t.Errorf("the JSON lists %d findings, and %d with advice", without, with)
	}
}

func TestTheEventsOfARolloutAreNotSuspicious(t *testing.T) {
	const event = `{"metadata":{"uid":"%[1]s"},"involvedObject":{"kind":"%[1]s","namespace":"shop","name":"web"},"type":"Normal","reason":%[2]q,"message":%[3]q,` +
		`"source":{"component":%[4]q},"count":1,"firstTimestamp":"2026-03-02T09:00:00Z","lastTimestamp":"2026-03-02T09:00:00Z"}` + "\n"
	events := fmt.Sprintf(event, "Deployment", "ScalingReplicaSet", "Scaled up replica set web-7c9d5b8f64 from 0 to 1", "deployment-controller") +
		fmt.Sprintf(event, "ReplicaSet", "SuccessfulCreate", "Created pod: web-7c9d5b8f64-x2lqp", "replicaset-controller")
	r, err := scantest.NewScanner(t).Scan(t.Context(), scantest.Contents(bundle.FromReader("stdin", strings.NewReader(events), "")))
	got := scantest.Report(&r)
	if err != nil || len(r.Operators) != 2 || strings.Contains(got, "suspicious") || strings.Count(got, "Known only by their Events") != 1 || strings.Contains(got, "Blind") {
		t.Errorf("%v:\n%s", err, got)
	}
}
