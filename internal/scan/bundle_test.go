package scan_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/report"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/testing/audittest"
	"github.com/loopwatch/loopwatch/internal/testing/bundletest"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/internal/testing/scantest"
)

type files = bundletest.Files

const podSuffix = "-7c9d5b8f64-x2lqp"

func gathered(workload, file string) string {
	return "image/namespaces/ops/pods/" + workload + podSuffix + "/manager/manager/logs/" + file
}

func stamp(at time.Duration) string { return logtest.Start().Add(at).Format(time.RFC3339) }

func scanBundle(t *testing.T, content files) scan.Result {
	t.Helper()
	return scantest.ScanPath(t, scantest.NewScanner(t), bundletest.File(t, "bundle.tgz", bundletest.Gzip(content.Tar(t))))
}

func TestABundlesOperatorsArePickedOutAndReadWhole(t *testing.T) {
	var failing, unmarked strings.Builder
	for i := range 900 {
		at := stamp(time.Duration(i) * time.Second)
		fmt.Fprintf(&failing, `{"level":"error","ts":%q,"msg":"GET /cart failed","namespace":"shop","name":"cart","error":"timeout"}`+"\n", at)
		fmt.Fprintf(&unmarked, `{"level":"error","ts":%q,"msg":"backup failed","namespace":"shop","name":"db","error":"no disk"}`+"\n", at)
	}
	churn := logtest.Passes("mail", 0, 20*time.Second, 40, logtest.Line{Message: "Created Service web"}, logtest.Line{At: time.Second, Message: "Deleted Service web"})
	r := scanBundle(t, files{
		// The archive has the newer half first.
		gathered("queues", "current.log"): scantest.HotLoop()[450:].Text("json"), gathered("queues", "previous.log"): scantest.HotLoop()[:450].Text("json"),
		gathered("storefront", "current.log"): failing.String(),
		// Only its last line shows it to be an operator. What looks like another pod's prefix is its own.
		gathered("backups", "current.log"):  unmarked.String() + `[restful] {"level":"info","ts":"` + stamp(time.Hour) + `","msg":"Starting EventSource"}` + "\n",
		gathered("exporter", "current.log"): failing.String() + strings.Join(churn.Events("mailer"), "\n"),
	})
	const want = "events/mailer create-delete Queue shop/mail 40; ops/backups stuck-error shop/db 900; ops/queues reconcile-loop Queue shop/orders 900"
	var got []string
	for _, a := range r.Alerts {
		got = append(got, fmt.Sprintf("%s %s %s %d", a.Operator, a.Rule, a.Object, a.Count))
	}
	if slices.Sort(got); strings.Join(got, "; ") != want || len(r.Operators) != 3 {
		t.Errorf("got %q, of %d operators", got, len(r.Operators))
	}
	if got := report.PassedOver(&r); got != "Passed over: 1 workload with no sign of being an operator." {
		t.Error(got)
	}
}

func TestABundlesManifestsGiveTheYearTheKindsAndTheImage(t *testing.T) {
	var log strings.Builder
	for i := range 20 {
		fmt.Fprintf(&log, `E1230 23:%02d:00.000000 1 sync.go:8] "Reconciler error" err="no disk" controller="queue" namespace="shop" name="orders"`+"\n", 2*i)
	}
	writes := audittest.Every(0, time.Second, 200, audittest.Request{User: audittest.Account("ops/mailer"), Verb: "update", Object: "example.com/queues:shop/mail/status"})
	r := scanBundle(t, files{
		gathered("queues", "current.log"):              log.String(),
		"image/audit_logs/kube-apiserver/audit.log.gz": bundletest.Gzip(writes.Text()),
		"image/namespaces/ops/pods.yaml": "kind: Pod\nmetadata:\n  name: queues" + podSuffix + "\n  namespace: ops\n  creationTimestamp: \"2018-01-02T00:00:00Z\"\n" +
			"spec:\n  containers:\n  - env:\n    - name: A\n    image: queues:v2\n    name: manager\n",
		"image/crd.yaml": "kind: CustomResourceDefinition\nspec:\n  group: example.com\n  names:\n    kind: Queue\n    plural: queues\n",
	})
	const want = "ops/queues stuck-error Queue shop/orders 20 from 2017-12-30 23:00:00; ops/mailer write-loop Queue shop/mail 200 from 2026-03-02 09:00:00"
	if got := verdicts(r.Alerts); got != want || r.Alerts[0].Object.Group != "example.com" {
		t.Fatalf("got %s", got)
	}
	if v := r.Alerts[0].Version; v == nil || v.Image != "queues:v2" {
		t.Errorf("the version is %+v", v)
	}
}

func TestRestartsAreJudgedByThePodsStatus(t *testing.T) {
	const day = 24 * time.Hour
	type status struct {
		restarts        int
		reason, waiting string
		// The pod began age before the bundle was collected, and last restarted calm before it.
		age, calm time.Duration
	}
	// These look like five restarts.
	starts := fmt.Sprintf(`{"kind":"List","items":[{"metadata":{"uid":"1"},"involvedObject":{"kind":"Pod","namespace":"ops","name":"a-operator%s","fieldPath":"spec.containers{manager}"},`+
		`"reason":"Started","message":"Started container manager","source":{"component":"kubelet"},"count":6,"firstTimestamp":%q,"lastTimestamp":%q}]}`, podSuffix, stamp(-time.Hour), stamp(-time.Minute))
	for name, c := range map[string]struct {
		status
		events, previous string
		want             []string
	}{
		"a slow leak":                    {status{9, "OOMKilled", "", 3 * day, 5 * time.Hour}, "", "", []string{"restarted 9 times in 2d 19h", "OOMKilled, exit code 1", "more memory than its limit"}},
		"an old pod in a crash loop":     {status{7, "Error", "CrashLoopBackOff", 300 * day, time.Minute}, "", "panic: no map\n", []string{"CrashLoopBackOff", "Error    panic: no map", "logs/previous.log"}},
		"a crash that is no known kind":  {status{4, "Error", "CrashLoopBackOff", time.Hour, time.Minute}, "", "starting\nunknown flag --x\n\n", []string{"Its last line is: unknown flag --x"}},
		"Events that the status adds to": {status{40, "OOMKilled", "", 8 * time.Hour, time.Minute}, starts, "", []string{"1 incident (1 alert)", "restarted 5 times", "counts 40 restarts", "more memory"}},
		"crashes at installation":        {status{5, "Completed", "", time.Hour, 50 * time.Minute}, starts, "", []string{"No alerts", "with no alert: ops/a-operator 5 times"}},
		"restarts long ago":              {status{30, "Error", "", 30 * day, 29 * day}, "", "", []string{"No alerts"}},
		"restarts of its node":           {status{4, "Unknown", "", day, time.Minute}, "", "", []string{"No alerts"}},
		"a pod replaced under its name":  {status{0, "", "", time.Minute, 0}, starts, "", []string{"No alerts"}},
	} {
		manifest := fmt.Sprintf(`{"kind":"Pod","metadata":{"name":"a-operator%s","namespace":"ops"},"status":{"startTime":%q,"containerStatuses":[{"name":"manager","restartCount":%d,`+
			`"state":{"waiting":{"reason":%q}},"lastState":{"terminated":{"reason":%q,"exitCode":1,"finishedAt":%q}}}]}}`, podSuffix, stamp(-c.age), c.restarts, c.waiting, c.reason, stamp(-c.calm))
		r := scanBundle(t, files{
			gathered("a-operator", "current.log"): logtest.Passes("orders", 0, 0, 1).Text("json"), gathered("a-operator", "previous.log"): c.previous,
			"image/pod.json": manifest, "image/events.json": c.events, "image/web.json": strings.ReplaceAll(manifest, "a-operator", "web"),
		})
		got := strings.Join(strings.Fields(scantest.Report(&r)), " ")
		for _, want := range c.want {
			if !strings.Contains(got, strings.Join(strings.Fields(want), " ")) || len(r.Alerts) > 1 {
				t.Errorf("%s: %q is not in:\n%s", name, want, scantest.Report(&r))
			}
		}
	}
}

func TestTheReportOfALargeBundleIsShortAndByWeight(t *testing.T) {
	content := files{}
	for i := range 300 {
		name := string([]byte{'a' + byte(i/26), 'a' + byte(i%26)})
		log := logtest.Passes(name, 0, time.Minute, 30)
		if i < 60 {
			log = logtest.Passes(name, 0, time.Minute, 20+i, logtest.Line{Message: "Reconciler error", Error: "no " + name + "disk"})
		}
		content[gathered(name+"-operator", "current.log")] = log.Text("json")
	}
	r := scanBundle(t, content)
	got := scantest.Report(&r)
	heaviest := strings.Index(got, "failed 79 times")
	if lines := strings.Count(got, "\n"); lines > 150 || heaviest < 0 || heaviest > strings.Index(got, "failed 78 times") || !strings.Contains(got, "300 operators, 2026-03-02") {
		t.Errorf("%d lines:\n%s", lines, got)
	}
	var all strings.Builder
	(&report.Printer{Printer: terminal.Printer{Out: &all}, All: true}).Report(&r)
	if n := strings.Count(all.String(), "stuck-error ·"); n != 60 {
		t.Errorf("--all writes %d alerts", n)
	}
}

func TestAWindowAppliesOnceTheYearIsKnown(t *testing.T) {
	s := scantest.NewScanner(t)
	s.Window = &source.Window{From: logtest.Start().Add(10 * time.Second), Until: logtest.Start().Add(80 * time.Second)}
	writes := audittest.Every(2*time.Minute, time.Second, 200, audittest.Request{User: "mailer", Verb: "update", Object: "example.com/queues:shop/mail"})
	r := scantest.ScanPath(t, s, files{"queues.log": scantest.HotLoop().Text("klog"), "audit.log": writes.Text()}.Folder(t))
	if got := verdicts(r.Alerts); got != "queues reconcile-loop Queue shop/orders 701 from 2026-03-02 09:00:10" {
		t.Error(got)
	}
}

func TestALongLineOfJSONIsReadItemByItem(t *testing.T) {
	lines := slices.Concat(logtest.Passes("other", -100*time.Hour, time.Minute, 3000), scantest.HotLoop()).Lines("json")
	newestFirst := slices.Clone(lines)
	slices.Reverse(newestFirst)
	for name, log := range map[string]string{
		"an array": "[ " + strings.Join(lines, ", ") + "]\n", "newest first": "[" + strings.Join(newestFirst, ",") + "]",
		"a list": `{"kind":"List","items":[` + strings.Join(lines, ",") + "]}", "no line breaks": strings.Join(lines, ""),
	} {
		if r := scantest.ScanText(t, log); verdicts(r.Alerts) != theLoop || r.Stats.Lines != int64(len(lines)) {
			t.Errorf("%s: got %q in %d records", name, verdicts(r.Alerts), r.Stats.Lines)
		}
	}
	numbers := map[int]int{}
	log := lines[0] + "\n[" + strings.Join(lines, ",") + "]\n" + lines[0]
	err := scantest.NewScanner(t).Observations(t.Context(), scantest.Contents(bundle.FromReader("log", strings.NewReader(log), "")), func(observations []model.Observation) error {
		for i := range observations {
			numbers[observations[i].Line]++
		}
		return nil
	}, func(*audit.Event) error { return nil })
	if got, _ := json.Marshal(numbers); err != nil || string(got) != `{"1":1,"2":3900,"3":1}` {
		t.Errorf("the records are on the lines %.100s: %v", got, err)
	}
}

func TestWhatIsLeftOutSpoilsACleanVerdict(t *testing.T) {
	calm := logtest.Passes("orders", 0, time.Minute, 3000).Lines("json")
	var crowd logtest.Log
	for i := range 30 {
		crowd = append(crowd, logtest.Passes(fmt.Sprint("queue-", i), time.Duration(i)*time.Minute, 0, 1)...)
	}
	many := files{}
	for i := range 17 {
		many[fmt.Sprintf("op%dx.log", i)] = strings.Join(calm[:20], "\n")
	}
	for want, content := range map[string]files{
		"1 record over 256 KiB":     {"a.log": strings.Join(calm[:20], "\n") + "\n" + strings.Repeat("x", 300<<10)},
		"a.json: 1 record over":     {"a.json": "[" + strings.Join(calm, ",") + `,{"broken`},
		"b.log.gz is damaged":       {"a.log": strings.Join(calm[:20], "\n"), "b.log.gz": bundletest.Gzip(strings.Join(calm, "\n"))[:9000]},
		"allows at most 20":         {"a.log": crowd.Text("json")},
		"room for at most 16 opera": many,
	} {
		s, warnings := scantest.NewScanner(t), ""
		s.Config.State.MaxObjects, s.Config.State.MaxOperators = 20, 1
		s.Warn = func(err error) { warnings += err.Error() }
		r := scantest.ScanPath(t, s, content.Folder(t))
		if got := scantest.Report(&r); !strings.Contains(warnings, want) || !strings.HasPrefix(got, "Some of the input was left out") || !strings.Contains(got, "Left out: ") {
			t.Errorf("want %q; got the warnings %q and:\n%s", want, warnings, got)
		}
	}
}

func TestAnInterruptedScanJudgesWhatItHasRead(t *testing.T) {
	in, out := io.Pipe()
	defer out.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(out, scantest.HotLoop().Text("json"))
		_, _ = out.Write(nil) // this returns once the log has been passed on
		interrupt()
	}()
	found, err := bundle.Open(ctx, []string{"-"}, bundle.Options{Stdin: in, Operator: "ops/queues"})
	if err != nil {
		t.Fatal(err)
	}
	s := scantest.NewScanner(t)
	s.Warn = func(error) {}
	if r, err := s.Scan(ctx, found); err != nil || verdicts(r.Alerts) != theLoop || len(r.Gaps) != 1 || !strings.Contains(r.Gaps[0], "interrupted") {
		t.Errorf("got %q, %q, %v", verdicts(r.Alerts), r.Gaps, err)
	}
}

func TestEventsThatStoppedLongBeforeTheBundleAreOver(t *testing.T) {
	churn := func(name string, from time.Duration) string {
		log := logtest.Passes(name, from, 20*time.Second, 40, logtest.Line{Message: "Created Service " + name}, logtest.Line{At: time.Second, Message: "Deleted Service " + name})
		return strings.Join(log.Events(name), ",")
	}
	r := scanBundle(t, files{gathered("web", "current.log"): "hello\n", "events.json": `{"items":[` + churn("past", -5*time.Hour) + "," + churn("recent", 0) + "]}"})
	if len(r.Alerts) != 2 || r.Alerts[0].Resolution != model.Silent || r.Alerts[1].Status != model.Firing {
		t.Errorf("got %+v", r.Alerts)
	}
}

func TestTheReportSaysWhenAFaultBeganWithAnUpgrade(t *testing.T) {
	content := files{}
	for image, log := range map[string]logtest.Log{"v1": logtest.Passes("orders", -time.Hour, time.Minute, 60), "v2": scantest.HotLoop()} {
		pod := "queues-7c9d5b8f64-x2l" + image
		content["ops/"+pod+"/manager.log"] = log.Text("json")
		content[pod+".yaml"] = fmt.Sprintf("kind: Pod\nmetadata: {name: %s, namespace: ops}\nspec:\n  containers: [{name: manager, image: 'queues:%s'}]\n", pod, image)
	}
	r := scanBundle(t, content)
	const want = "It began soon after the operator changed from v1 to v2."
	var alone strings.Builder
	(&report.Printer{Printer: terminal.Printer{Out: &alone}}).Alert(&r.Alerts[0])
	for _, got := range []string{scantest.Report(&r), alone.String()} {
		if strings.Count(got, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, got)
		}
	}
}
