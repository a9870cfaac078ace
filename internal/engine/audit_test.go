package engine

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/testing/audittest"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// reduced returns a log's events as they pass the door.
func reduced(log requests) (records []model.Record) {
	audit.NewDecoder(func(e *audit.Event) {
		records = append(records, model.Record{Time: time.Unix(0, e.Time), Line: string(e.Append(nil))})
	}).Decode(log.Text(), 1)
	return records
}

func auditBatches(records []model.Record, size int) (batches []model.Batch) {
	for chunk := range slices.Chunk(records, size) {
		batches = append(batches, model.Batch{Source: audit.Source("prod"), Records: chunk})
	}
	return batches
}

// promptly has each event arrive as it happens.
func promptly(records []model.Record) (deliveries []delivery) {
	for _, b := range auditBatches(records, 1) {
		deliveries = append(deliveries, delivery{b, b.Records[0].Time})
	}
	return deliveries
}

func auditAlerts(t testing.TB, set *ruleset.Set, log requests) []model.Alert {
	return deliver(t, set, promptly(reduced(log)))
}

func TestAuditStories(t *testing.T) {
	set := loadRules(t)
	for _, s := range slices.Concat(sickClusters(), healthyClusters()) {
		for _, bodies := range []bool{true, false} {
			log, want := s.at(bodies)
			alerts := auditAlerts(t, set, log)
			expect(t, fmt.Sprintf("%s, with bodies %v", s.name, bodies), verdicts(alerts, false), want)
			encoded, _ := json.Marshal(alerts)
			if strings.Contains(string(encoded), `\u0000`) {
				t.Errorf("%s: a part of the input was kept without a copy: %s", s.name, encoded)
			}
			for _, words := range s.says {
				if bodies && !strings.Contains(string(encoded), words) {
					t.Errorf("%s does not say %s: %s", s.name, words, encoded)
				}
			}
		}
	}
}

// auditCase is a story at one level, with the verdicts and counts that it gives in order.
type auditCase struct {
	name    string
	records []model.Record
	want    string
}

func auditCases(t *testing.T, set *ruleset.Set) func(*rapid.T) auditCase {
	stories, cases := slices.Concat(sickClusters(), healthyClusters()), map[string]auditCase{}
	return func(rt *rapid.T) auditCase {
		s, bodies := stories[rapid.IntRange(0, len(stories)-1).Draw(rt, "story")], rapid.Bool().Draw(rt, "bodies")
		name := fmt.Sprint(s.name, ", bodies ", bodies)
		if _, known := cases[name]; !known {
			log, _ := s.at(bodies)
			records := reduced(log)
			cases[name] = auditCase{name, records, verdicts(deliver(t, set, promptly(records)), true)}
		}
		return cases[name]
	}
}

// The promise on order holds for audit events too, also when several API servers each send a part.
func TestOrderChunkingAndRepeatsChangeNoAuditAlert(t *testing.T) {
	set := loadRules(t)
	draw := auditCases(t, set)
	rapid.Check(t, func(t *rapid.T) {
		c := draw(t)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		lateShare := rapid.SampledFrom([]float64{0, 0.05, 0.3, 1}).Draw(t, "late")
		var deliveries []delivery
		for range rapid.IntRange(1, 2).Draw(t, "copies") {
			servers := make([][]model.Record, rapid.IntRange(1, 3).Draw(t, "servers"))
			for _, record := range c.records {
				server := &servers[random.IntN(len(servers))]
				*server = append(*server, record)
			}
			size := rapid.OneOf(rapid.Just(1), rapid.IntRange(1, 400)).Draw(t, "size")
			for _, records := range servers {
				for _, b := range withinHorizon(auditBatches(records, size)) {
					at := b.Records[len(b.Records)-1].Time
					if random.Float64() < lateShare {
						at = at.Add(time.Duration(random.Int64N(int64(horizon - at.Sub(b.Records[0].Time)))))
					}
					deliveries = append(deliveries, delivery{b, at})
				}
			}
		}
		if got := verdicts(deliver(t, set, deliveries), true); got != c.want {
			t.Fatalf("%s: got %q, want %q", c.name, got, c.want)
		}
	})
}

func TestAnAuditLogThatIsSentAgainChangesNothing(t *testing.T) {
	set := loadRules(t)
	draw := auditCases(t, set)
	rapid.Check(t, func(t *rapid.T) {
		c := draw(t)
		twice := slices.Concat(auditBatches(c.records, rapid.IntRange(1, 20).Draw(t, "size")), auditBatches(c.records, rapid.IntRange(1, 400).Draw(t, "again")))
		if got := verdicts(judged(t, set, twice), true); got != c.want {
			t.Fatalf("%s: got %q, want %q", c.name, got, c.want)
		}
	})
}

func TestRestoringChangesNoAuditAlert(t *testing.T) {
	set := loadRules(t)
	draw := auditCases(t, set)
	rapid.Check(t, func(t *rapid.T) {
		c := draw(t)
		batches := auditBatches(c.records, 1+len(c.records)/rapid.IntRange(1, 12).Draw(t, "chunks"))
		steady, restarted := newRig(t, set, DefaultConfig(), 48*hour), newRig(t, set, DefaultConfig(), 48*hour)
		for _, b := range slices.Concat(batches, batches[:1]) {
			steady.send(b)
			restarted.send(b)
			restarted.restart()
			want, _ := json.Marshal([]any{steady.Alerts(), steady.Operators()})
			if got, _ := json.Marshal([]any{restarted.Alerts(), restarted.Operators()}); string(got) != string(want) {
				t.Fatalf("%s:\ngot  %s\nwant %s", c.name, got, want)
			}
		}
	})
}

func TestRulesSelectByUser(t *testing.T) {
	loops := slices.Concat(statusLoop(orders, 0, 500*ms, 400), audittest.Every(0, 500*ms, 400, request{User: other, Verb: "patch", Object: orders}))
	fight := fightOverReplicas(30*second, 12)
	for _, c := range []struct {
		rules string
		log   requests
		want  string
	}{
		{`ignore: [{user: "system:serviceaccount:argocd:*", reason: r}]`, fight, ""},
		{`ignore: [{user: kube-system/horizontal-pod-autoscaler, reason: r}]`, fight, ""},
		{`ignore: [{operator: prod/argocd/*, kind: Deployment, reason: r}]`, fight, ""},
		{`ignore: [{user: someone-else, reason: r}]`, fight, "write-fight web"},
		{`ignore: [{user: ops/queue-operator, reason: r}]`, loops, "write-loop orders"},
		{`ignore: [{kind: Queue, reason: r}]`, loops.WithoutBodies(), ""},
		{`overrides: [{rule: write-fight, user: "argocd/*", when: [{count: 100, within: 1h}]}]`, fight, ""},
		{`overrides: [{rule: write-fight, user: "flux/*", when: [{count: 100, within: 1h}]}]`, fight, "write-fight web"},
	} {
		expect(t, c.rules, verdicts(auditAlerts(t, loadRules(t, c.rules), c.log), false), c.want)
	}
	ownLog := chunks(logtest.Passes("orders", 0, 100*ms, 1200), "json", 500)
	expect(t, "a log has no user", verdicts(judged(t, loadRules(t, `ignore: [{user: "*", reason: r}]`), ownLog), false), "reconcile-loop orders")
}

func TestAGapInTheAuditLogIsNoSignOfHealth(t *testing.T) {
	loop := statusLoop(orders, 0, 500*ms, 400)
	for want, log := range map[model.Resolution]requests{model.Silent: loop, model.Settled: append(audittest.Heartbeats(8*minute), loop...)} {
		if alerts := auditAlerts(t, loadRules(t), log); len(alerts) != 1 || alerts[0].Resolution != want {
			t.Errorf("want %s, got %+v", want, alerts)
		}
	}
}

func TestBlindSpotsOfAnAuditLog(t *testing.T) {
	writes := func(user, object string) requests {
		return audittest.Every(0, 2*second, 1000, request{User: user, Verb: "create", Object: object})
	}
	refusal := request{User: other, Verb: "get", Object: "pods:shop/gone", Code: 404}
	console := audittest.Account("openshift-console/operator")
	for _, c := range []struct {
		log  requests
		want string
	}{
		{append(writes(other, "pods:shop/"), refusal), ""},
		{writes(other, "pods:shop/")[:100], ""},
		{append(writes(other, "pods:shop/")[:300], refusal, request{At: 20 * minute, User: other, Verb: "get"}, request{At: 21 * minute, User: other, Verb: "get"}), "No event came for 10m"},
		{audittest.Heartbeats(minute), "Only reads and heartbeats"},
		{writes(other, "pods:shop/"), "omitResponseCodes"},
		{append(writes(console, "pods:shop/"), refusal), "its own namespace"},
		{append(writes(console, "pods:openshift-console/"), refusal), ""},
	} {
		r := newRig(t, loadRules(t), DefaultConfig(), hour)
		r.send(auditBatches(reduced(c.log), 400)...)
		if op := r.Operators()[0]; !strings.Contains(op.BlindSpot, c.want) || (op.Visibility == model.VisibilityFull) != (c.want == "") {
			t.Errorf("want %q, got %+v", c.want, op)
		}
	}
}

func TestAUsersMaskHidesAFieldsValue(t *testing.T) {
	cfg := DefaultConfig()
	cfg.Evidence.Mask = []string{`ACME-\d+`}
	r := newRig(t, loadRules(t), cfg, 5*minute)
	r.send(auditBatches(reduced(audittest.Repeat(0, 10*second, 20, func(i int) requests {
		return requests{write(0, other, "update", web, 2*i+2, `"spec":{"licence":"ACME-1"}`), write(second, queueOperator, "update", web, 2*i+3, `"spec":{"licence":"ACME-2"}`)}
	})), 400)...)
	if shown := fmt.Sprint(r.Alerts()); !strings.Contains(shown, "spec.licence") || strings.Contains(shown, "ACME") {
		t.Errorf("got %s", shown)
	}
}

func TestTheStateOfAnAuditLogIsBounded(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 0)
	var keys []string
	for i := range 100 {
		keys = append(keys, fmt.Sprintf(`"key%d":"%0100d"`, i, i))
	}
	var event audit.Event
	if err := event.Parse(reduced(requests{write(0, other, "update", web, 2, `"spec":{"all":{`+strings.Join(keys, ",")+"}}")})[0].Line); err != nil {
		t.Fatal(err)
	}
	for i := range 3000 {
		event.Time, event.ID, event.Object.Name = event.Time+int64(10*ms), uint64(i), fmt.Sprint("web", i)
		r.Ingest(model.Batch{Source: audit.Source(""), Records: []model.Record{{Line: string(event.Append(nil))}}}, r.now)
	}
	bodies := 0
	for o := range r.operators[audit.Source("").Operator()].objects.all() {
		if o.Writes != nil {
			bodies += o.Writes.BodyBytes()
		}
	}
	if bodies == 0 || bodies > 2*maxBodyBytes || 3000*len(event.Body.Encoded) < 4*maxBodyBytes {
		t.Errorf("%d bytes of bodies are kept, each of %d", bodies, len(event.Body.Encoded))
	}
}
