package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

func hotLoop() log { return logtest.Passes("orders", 0, 100*ms, 900) }

func TestAnEpisodeFiresOnceAndResolvesOnce(t *testing.T) {
	stuck := logtest.BackOff("orders", 0, 22, "no disk") // its last failure is at 72 minutes
	for name, c := range map[string]struct {
		log   log
		until time.Duration
		want  string
	}{
		"a loop that goes back to polling":   {slices.Concat(hotLoop(), logtest.Passes("orders", 90*second, 10*second, 60)), 10 * minute, "reconcile-loop firing, reconcile-loop resolved settled"},
		"a loop whose log ends":              {hotLoop(), 10 * minute, "reconcile-loop firing, reconcile-loop resolved silent"},
		"an error through back-off's gaps":   {stuck, 100 * minute, "stuck-error firing"},
		"an error that is not retried":       {stuck, 120 * minute, "stuck-error firing, stuck-error resolved silent"},
		"an error followed by a good pass":   {slices.Concat(stuck, logtest.Passes("orders", 75*minute, 5*minute, 5)), 95 * minute, "stuck-error firing, stuck-error resolved settled"},
		"a loop that returns after its rest": {slices.Concat(hotLoop(), logtest.Passes("orders", 10*minute, 100*ms, 900)), 12 * minute, "reconcile-loop firing, reconcile-loop resolved silent, reconcile-loop firing"},
	} {
		changes := newRig(t, loadRules(t), DefaultConfig(), 0).play(c.log, c.until)
		expect(t, name, strings.Join(changes, ", "), c.want)
	}
}

func TestOneWildTimeResolvesNothing(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 100*hour)
	r.send(batchOf(operatorPod(), logtest.BackOff("orders", 0, 20, "no disk").Lines("json")...))
	r.send(batchOf(operatorPod(), line{At: 50 * hour, Message: "hello"}.Write("json"), "a line with no time"))
	r.wait(minute)
	r.send(batchOf(operatorPod(), line{At: 45 * minute, Message: "hello"}.Write("json")))
	r.wait(90 * second)
	expect(t, "status", r.Alerts()[0].Status, model.Firing)
}

func TestDowntimeIsNoSilence(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 90*second)
	r.send(chunks(hotLoop(), "json", 500)...)
	r.Tick(r.now.Add(5*hour), second)
	expect(t, "status", r.Alerts()[0].Status, model.Firing)
}

func TestABacklogIsHistoricUntilItReachesThePresent(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), hour)
	batches := chunks(logtest.Passes("orders", 0, second, 3600), "json", 600)
	r.send(batches[0])
	first := r.Alerts()[0]
	r.send(batches[5]) // for now it looks like a second episode
	r.send(batches[1:5]...)
	r.wait(minute)
	alerts := r.Alerts()
	expect(t, "alerts", verdicts(alerts, true), "reconcile-loop orders 3600")
	expect(t, "historic at first", first.Historic, true)
	expect(t, "historic at last", alerts[0].Historic, false)
	expect(t, "id", alerts[0].ID, first.ID)
}

func TestARetriedBatchWithNoTimesIsARepeat(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 0)
	b := batchOf(operatorPod(), "a", "a")
	distinct := b
	distinct.Distinct = true
	for _, b := range []model.Batch{b, b, distinct, distinct} {
		r.send(b)
	}
	expect(t, "lines", r.Stats().Lines, 6)
	expect(t, "repeats", r.Stats().RepeatedBatches, 1)
}

func TestAdmission(t *testing.T) {
	cfg := DefaultConfig()
	cfg.Operators.Include, cfg.Operators.Exclude = []string{"shop/odd*"}, []string{"noisy-operator"}
	r := newRig(t, loadRules(t), cfg, 0)
	const web = `{"level":"error","msg":"GET /cart failed","namespace":"shop","name":"checkout"}`
	for workload, text := range map[string]string{"web": web, "odd-one": web, "db-operator": web, "noisy-operator": web, "queues": hotLoop()[0].Write("json")} {
		r.send(batchOf(model.Source{Namespace: "shop", Pod: workload + "-0"}, text))
	}
	var admitted []string
	for _, op := range r.Operators() {
		admitted = append(admitted, op.Name+" by "+op.AdmittedBy)
	}
	expect(t, "operators", strings.Join(admitted, ", "), "shop/db-operator by name, shop/odd-one by configuration, shop/queues by vocabulary")
	expect(t, "skipped", r.Stats().SkippedLines, 2)
}

func TestLinesLeftWrappedByTheShipper(t *testing.T) {
	var lines []string
	for _, text := range hotLoop().Lines("klog") {
		lines = append(lines, "2026-03-02T09:02:00.000000001Z stderr P "+text[:40], "2026-03-02T09:02:00.000000001Z stderr F "+text[40:])
	}
	alerts := judged(t, loadRules(t), []model.Batch{batchOf(operatorPod(), lines...)})
	expect(t, "alerts", verdicts(alerts, true), "reconcile-loop orders 900")
	expect(t, "operator", alerts[0].Operator, "ops/queue-operator")
}

func TestALineThatIsSplitAcrossChunksKeepsItsError(t *testing.T) {
	for name, cut := range map[string]func(at time.Time, head, tail string) []model.Record{
		"parsed by the shipper": func(at time.Time, head, tail string) []model.Record {
			return []model.Record{{Time: at, Line: head, Partial: true}, {Time: at, Line: tail}}
		},
		"with the other stream's line between": func(at time.Time, head, tail string) []model.Record {
			other := line{At: at.Sub(logtest.Start()), Message: "hello"}.Write("json")
			return []model.Record{{Time: at, Line: head, Partial: true}, {Time: at, Line: other}, {Time: at, Line: tail}}
		},
		"left wrapped": func(at time.Time, head, tail string) []model.Record {
			stamp := at.Format(time.RFC3339Nano)
			return []model.Record{{Time: at, Line: stamp + " stderr P " + head}, {Time: at, Line: stamp + " stderr F " + tail}}
		},
	} {
		r := newRig(t, loadRules(t), DefaultConfig(), hour)
		for _, failed := range logtest.BackOff("orders", 0, 20, "the disk is full") {
			head, tail, _ := strings.Cut(failed.Write("json"), "disk")
			for _, record := range cut(logtest.Start().Add(failed.At), head, "disk"+tail) {
				r.send(model.Batch{Source: operatorPod(), Records: []model.Record{record}})
				r.restart()
			}
		}
		expect(t, name, verdicts(r.Alerts(), true), "stuck-error orders 20")
		for _, a := range r.Alerts() {
			expect(t, name, a.Evidence.Error, "the disk is full")
		}
	}
}

func TestOurOwnLogIsNeverJudged(t *testing.T) {
	cfg := DefaultConfig()
	cfg.Operators.Include = []string{"*"}
	r := newRig(t, loadRules(t), cfg, hour)
	for _, own := range []model.Source{
		{Pod: "loopwatch-0"}, {Pod: "monitoring-loopwatch-7c9d5b8f64-x2lqp"}, {Workload: "loopwatch"},
		{Pod: "watcher-0", Container: "loopwatch"}, {Pod: "watcher-0", Image: "example.com/tools/loopwatch:v1"},
	} {
		r.send(from(own, chunks(hotLoop(), "json", 1000))...)
	}
	expect(t, "operators", len(r.Operators()), 0)
}

func TestCoverage(t *testing.T) {
	for want, lines := range map[string][]string{
		"full id":      hotLoop()[:3].Lines("json"),
		"full marker":  hotLoop()[:3].WithoutIDs().Lines("json"),
		"partial":      logtest.BackOff("orders", 0, 3, "no disk").Lines("json"),
		"none":         {"lorem ipsum", "dolor"},
		"full message": logtest.Passes("orders", 0, second, 3, line{Message: "hello"}).WithoutIDs().Lines("json"),
	} {
		r := newRig(t, loadRules(t), DefaultConfig(), hour)
		r.send(batchOf(operatorPod(), lines...))
		op := r.Operators()[0]
		expect(t, "visibility", strings.TrimSpace(string(op.Visibility)+" "+op.PassesBy), want)
		expect(t, want+" has a blind spot", op.BlindSpot != "", op.Visibility != model.VisibilityFull)
	}
}

func TestSecretsEnterNeitherAlertsNorState(t *testing.T) {
	const secret = "hunter2"
	for _, raw := range []bool{true, false} {
		cfg := DefaultConfig()
		cfg.Evidence.RawLines = raw
		r := newRig(t, loadRules(t), cfg, hour)
		r.send(chunks(each(6*second, 100, func(i int) line {
			if i%3 == 0 {
				return failure("dial postgres://app:" + secret + "@db \x1b[2J")
			}
			return line{Message: "set password=" + secret + " \x07", Fields: []string{"newPassword", fmt.Sprint(secret, i%2), "oldPassword", fmt.Sprint(secret, 1-i%2)}}
		}), "json", 500)...)
		r.send(batchOf(operatorPod(), `{"controller":"https://a:`+secret+`@b","key":"a/b","msg":"Reconciling"}`, "{", `"token": "`+secret+`",`))
		var state bytes.Buffer
		if err := r.Snapshot(&state); err != nil {
			t.Fatal(err)
		}
		alerts := r.Alerts()
		if said := fmt.Sprint(alerts); strings.Contains(said+state.String(), secret) || strings.ContainsAny(said, "\x1b\x07") || !strings.Contains(said, "[masked]") {
			t.Errorf("got %s", said)
		}
		expect(t, "has raw lines", len(alerts[0].Evidence.Lines) > 0, raw)
	}
}

func TestUsersRules(t *testing.T) {
	expiring := logtest.Passes("orders", 0, 5*minute, 4, line{Message: "Certificate expires soon", Fields: []string{"issuer", "acme"}})
	odd := logtest.Passes("", 0, 100*ms, 900, line{Message: "poking <orders@shop>"}).WithoutIDs()
	for rule, c := range map[string]struct {
		log  log
		want string
	}{
		`overrides: [{rule: reconcile-loop, kind: queue, when: {count: 5000, within: 1h}}]`:                         {hotLoop(), ""},
		`overrides: [{rule: reconcile-loop, namespace: other, when: {count: 5000, within: 1h}}]`:                    {hotLoop(), "reconcile-loop orders warning"},
		`overrides: [{operator: "queue-*", severity: critical}]`:                                                    {hotLoop(), "reconcile-loop orders critical"},
		`overrides: [{rule: reconcile-loop, when: {count: 100, within: 1h, for: 30m}}]`:                             {logtest.Passes("orders", 0, 10*second, 200), "reconcile-loop orders warning"},
		`ignore: [{operator: ops/queue-operator, name: "ord*"}]`:                                                    {hotLoop(), ""},
		`ignore: [{rule: reconcile-loop, until: 2026-03-02T09:01:00Z}]`:                                             {hotLoop(), "reconcile-loop orders warning"},
		`alerts: [{rule: cert, match: {contains: EXPIRES, fields: {issuer: ^a}}, when: {count: 3, within: 1h}}]`:    {expiring, "cert orders warning"},
		`alerts: [{rule: cert, match: {contains: expires, level: warn}, when: {count: 3, within: 1h}}]`:             {expiring, ""},
		`profiles: [{name: odd, lines: [{match: 'poking <(?P<name>\w+)@(?P<namespace>\w+)>', means: pass-start}]}]`: {odd, "reconcile-loop orders warning"},
	} {
		var got []string
		for _, a := range judged(t, loadRules(t, rule), chunks(c.log, "json", 50)) {
			got = append(got, fmt.Sprint(a.Rule, " ", a.Object.Name, " ", a.Severity))
		}
		expect(t, rule, strings.Join(got, "; "), c.want)
	}
}

func TestAProfileNamesTheTimeAndMessage(t *testing.T) {
	lines := strings.Split(strings.NewReplacer(`"ts"`, `"when"`, `"msg"`, `"text"`).Replace(hotLoop().WithoutIDs().Text("json")), "\n")
	alerts := judged(t, loadRules(t, `profiles: [{name: odd, keys: {time: when, message: text}}]`), []model.Batch{batchOf(operatorPod(), lines...)})
	expect(t, "alerts", verdicts(alerts, true), "reconcile-loop orders 900")
}

func TestAFloodOfNamesPushesOutNoAlert(t *testing.T) {
	cfg := DefaultConfig()
	cfg.State.MaxObjects, cfg.State.MaxOperators = 200, 3
	r := newRig(t, loadRules(t), cfg, 10*minute)
	flood := slices.Concat(hotLoop(), logtest.Passes("late", 2*minute, 2*second, 200))
	for i := range 20_000 {
		flood = append(flood, logtest.Passes(fmt.Sprint("once-", i), 2*minute+20*ms*time.Duration(i), 0, 1)...)
	}
	r.send(chunks(flood, "json", 1000)...)
	for i := range 10 {
		r.send(batchOf(model.Source{Workload: fmt.Sprint("operator-", i)}, "hello"))
	}
	stats := r.Stats()
	expect(t, "alerts", verdicts(r.Alerts(), false), "reconcile-loop late; reconcile-loop orders")
	if stats.Objects > 203 || stats.EvictedObjects < 19_800 || stats.Operators != 3 || stats.EvictedOperators != 8 {
		t.Errorf("%+v", stats)
	}
}

func TestIdleStateIsForgottenButRestartsAreNot(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 0)
	r.send(chunks(slices.Concat(logtest.Starts(0), hotLoop()[:5]), "json", 10)...)
	r.wait(72 * hour)
	expect(t, "objects", r.Operators()[0].Objects, 0)
	r.send(chunks(logtest.Starts(71*hour, 71*hour+minute, 71*hour+2*minute), "json", 10)...)
	expect(t, "alerts", verdicts(r.Alerts(), true), "operator-restarts 3")
	r.wait(9 * 24 * hour)
	expect(t, "next tick", r.NextTick(), 0)
}

func TestWithRaisedLimitsNoOperatorIsForgotten(t *testing.T) {
	cfg := DefaultConfig()
	cfg.State.MaxOperators = 1
	r := newRig(t, loadRules(t), cfg, minute)
	r.RaiseLimits()
	for i := range 20 {
		r.send(batchOf(model.Source{Workload: fmt.Sprint("operator-", i)}, "hello"))
	}
	if stats := r.Stats(); stats.Operators != 16 || stats.RefusedLines != 4 || stats.SkippedLines+stats.EvictedOperators != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestTrailingSpacesAreNotKeptAsEvidence(t *testing.T) {
	var lines []string
	for i := range 3 {
		lines = append(lines, fmt.Sprintf("I0302 09:0%d:00.000000 1 main.go:1] starting manager  ", i), "panic: assignment to entry in nil map \t ")
	}
	r := newRig(t, loadRules(t), DefaultConfig(), 3*minute)
	r.send(batchOf(operatorPod(), lines...))
	expect(t, "alerts", verdicts(r.Alerts(), false), "operator-restarts")
	for _, a := range r.Alerts() {
		expect(t, "error", a.Evidence.Error, "panic: assignment to entry in nil map")
		expect(t, "lines", strings.Join(a.Evidence.Lines, "\n"), "panic: assignment to entry in nil map")
	}
}
