package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/testing/audittest"
	"github.com/loopwatch/loopwatch/internal/testing/bundletest"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/rules"
)

const second = time.Second

func scanInCI(t *testing.T, log string) scan.Result {
	t.Helper()
	set, err := rules.Load()
	if err != nil {
		t.Fatal(err)
	}
	s := &scan.Scanner{Rules: set, Config: engine.DefaultConfig(), Now: func() time.Time { return logtest.Start().Add(time.Hour) }, Warn: func(err error) { t.Error(err) }}
	ApplyCI(s)
	r, err := s.Scan(t.Context(), &bundle.Contents{Logs: []bundle.Log{bundle.FromReader("queues.log", strings.NewReader(log), "")}})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestThePresetTellsAFaultFromATestAtWork(t *testing.T) {
	type request = audittest.Request
	const queue = "example.com/queues:shop/orders"
	create := audittest.Log{{User: "admin", Agent: "e2e.test", Verb: "create", Object: queue}}
	edit := request{User: "admin", Agent: "e2e.test", Verb: "update", Object: queue}
	status := func(user string) request {
		return request{At: 50 * time.Millisecond, User: user, Verb: "update", Object: queue + "/status"}
	}
	account := audittest.Account("ops/queues")
	recreated := audittest.Every(0, 4*second, 12, create[0],
		request{At: second, User: account, Verb: "create", Object: "services:shop/web"}, request{At: 2 * second, User: "admin", Agent: "e2e.test", Verb: "delete", Object: queue},
		request{At: 3 * second, User: account, Verb: "delete", Object: "services:shop/web"})
	for name, c := range map[string]struct{ log, want string }{
		"a loop of 40 s":          {logtest.Passes("orders", 0, 200*time.Millisecond, 200).Text("json"), "reconcile-loop"},
		"a burst after each step": {slices.Concat(logtest.Passes("orders", 0, second/20, 60), logtest.Passes("orders", 15*second, second/20, 60), logtest.Passes("orders", 30*second, second/20, 60)).Text("json"), ""},
		"a wait of a minute":      {logtest.Passes("orders", 0, second, 60).Text("json"), ""},
		"a minute of failures":    {logtest.BackOff("orders", 0, 14, "no disk").Text("json"), "stuck-error"},
		"failures that clear":     {logtest.BackOff("orders", 0, 13, "no disk").Text("json"), ""},

		"slow writes while the test is idle": {slices.Concat(create, audittest.Every(0, 3*second, 15, status(account))).Text(), "write-loop idle"},
		"the same by a user of envtest's":    {slices.Concat(create, audittest.Every(0, 3*second, 15, status("operator"))).Text(), "write-loop idle"},
		"the same with no test to be seen":   {audittest.Every(0, 3*second, 15, status("admin")).Text(), "write-loop"},
		"writes that follow the test's":      {slices.Concat(create, audittest.Every(second, 2*second, 30, edit, status(account))).Text(), ""},
		"a hot loop beside a busy test":      {slices.Concat(create, audittest.Every(second, 5*second, 8, edit), audittest.Every(0, second/10, 400, status(account))).Text(), "write-loop"},
		"one object made anew by each test":  {recreated.Text(), ""},
	} {
		var got []string
		for _, a := range scanInCI(t, c.log).Alerts {
			if got = append(got, a.Rule); strings.Contains(a.Summary, "while the test was idle") {
				got = append(got, "idle")
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestGeneratedNamesAreGeneralised(t *testing.T) {
	for want, names := range map[string][]string{
		"web-<generated>":       {"web-x7k2p", "web-bcdfg", "web-24567", "web-7c9d5b8f64-x2lqp", "web-0b6f2c1e-5d0a-4f7b-9a53-2f1c7e9d4a10", "web-1790000000", "web-2026-03-02", "web-a1e9f0", "web-u7aoe1"},
		"test<generated>":       {"testx7k2p", "testbcdfg", "test8841"},
		"e2e-<generated>/queue": {"e2e-4711/queue"},
		"web-1":                 {"web-1"},
		"mysql-redis6-k8s-node": {"mysql-redis6-k8s-node"},
	} {
		for _, name := range names {
			if got := generalise(name); got != want {
				t.Errorf("%s became %s, want %s", name, got, want)
			}
		}
	}
}

func resultOf(names ...string) *scan.Result {
	r := &scan.Result{Operators: []model.Operator{{Name: "ops/queues", Lines: 1, Visibility: model.VisibilityFull}}}
	for _, name := range names {
		namespace, name, _ := strings.Cut(name, "/")
		r.Alerts = append(r.Alerts, model.Alert{Rule: "reconcile-loop", Severity: model.Warning, Operator: "ops/queues", Object: model.Object{Kind: "Queue", Namespace: namespace, Name: name}})
	}
	return r
}

func TestABaselineIsStableAndLetsOnlyItsFindingsPass(t *testing.T) {
	save := func(g Gate, r *scan.Result) (string, Baseline) {
		path := filepath.Join(t.TempDir(), "known.yaml")
		if _, err := g.Judge(r).Accepted.Write(path); err != nil {
			t.Fatal(err)
		}
		content, _ := os.ReadFile(path)
		b, err := ReadBaseline(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(content), b
	}
	first, baseline := save(Gate{}, resultOf("test-x7k2p/orders", "test-9qz4m/orders", "shop/web-b5n8c", "/"))
	if second, _ := save(Gate{}, resultOf("/", "shop/web-zz6wd", "test-24567/orders")); first != second || len(baseline) != 3 {
		t.Errorf("two runs gave\n%s\nand\n%s", first, second)
	}
	for name, fails := range map[string]bool{"test-kk4jp/orders": false, "shop/web-q2w4r": false, "shop/web-canary": true, "prod/orders": true, "test-kk4jp/mail": true} {
		if o := (Gate{Baseline: baseline}).Judge(resultOf(name)); o.Failed != fails || !fails && len(o.Stale) != 2 {
			t.Errorf("%s: failed is %t, with the stale entries %v", name, o.Failed, o.Stale)
		}
	}
	edited := Baseline{{Rule: "*", Kind: "queues", Name: "web-*", Reason: "until 2.0"}, {Rule: "stuck-error"}}
	if _, got := save(Gate{Baseline: edited}, resultOf("shop/web-canary")); !slices.Equal(got, edited[:1]) {
		t.Errorf("an update left %v", got)
	}
	if _, got := save(Gate{}, resultOf()); len(got) != 0 {
		t.Errorf("no findings gave %v", got)
	}
}

func TestMistakesInABaselineHaveTheirLines(t *testing.T) {
	_, err := ReadBaseline(bundletest.File(t, "known.yaml", "\ufefffindings:\r\n  - rule: a\r\n    names: b\r\n  - name: [c]\r\n"))
	for _, want := range []string{`known.yaml:3:5: unknown key "names"; did you mean "name"?`, "known.yaml:4:11: name takes one value", "known.yaml:4:5: this finding has no rule"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in %v", want, err)
		}
	}
}

func TestFailOn(t *testing.T) {
	blind, partial, withEvents := resultOf(), resultOf(), resultOf()
	blind.Operators[0].Visibility, partial.Gaps = model.VisibilityPartial, []string{"a.log is damaged"}
	withEvents.Operators = append(withEvents.Operators, model.Operator{Name: "events/job", Lines: 1, Layouts: map[string]int64{"event": 1}})
	for i, c := range []struct {
		gate  Gate
		r     *scan.Result
		fails bool
	}{
		{Gate{}, resultOf("a/b"), true}, {Gate{FailOn: "warning"}, resultOf("a/b"), true}, {Gate{FailOn: "critical"}, resultOf("a/b"), false},
		{Gate{FailOn: Blind}, resultOf("a/b"), true}, {Gate{FailOn: Blind}, withEvents, false},
		{Gate{}, blind, false}, {Gate{FailOn: Blind}, blind, true}, {Gate{FailOn: Blind, Baseline: Baseline{{Rule: Blind, Operator: "queues"}}}, blind, false},
		{Gate{}, partial, false}, {Gate{FailOn: Blind}, partial, true}, {Gate{FailOn: Blind}, &scan.Result{}, true},
	} {
		if got := c.gate.Judge(c.r).Failed; got != c.fails {
			t.Errorf("case %d: failed is %t", i, got)
		}
	}
}
