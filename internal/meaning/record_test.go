package meaning_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/rules"
)

// ruleName leaves out where a line rule is written.
func ruleName(rule string) string {
	name, _, _ := strings.Cut(rule, " ")
	return name
}

// otherCases give the gist of lines about reconciles and about the process.
func otherCases() []example {
	return []example{
		// Starts and ends.
		{info("Reconciling", own+"reconcileID=7"), orders + ", #7, start"},
		{info("=== Reconciling Queue ===", own), orders + ", start"},
		{info("Starting reconciliation run", own), orders + ", start"},
		{info("handler: reconciling", own), orders + ", start"},
		{info("syncing of the cluster started", own), orders + ", start"},
		{info("Successfully Reconciled", own), orders + ", end"},
		{info("Queue reconciled", own), orders + ", end"},
		{info("Reconciliation finished in 1.2s, next run in 10m0s", own), orders + ", end, requeue 10m0s"},
		{info("Reconciling message queue", "logger=controllers.MessageQueue request=shop/a"), "MessageQueue shop/a, start"},
		{info("Reconciling Topic", ""), "start"},
		{klog("I", `Started syncing upgradeable "shop/orders"`), "shop/orders, start"},
		{klog("I", `Finished syncing Egress node shop/n-1`), "?Node shop/n-1, end"},
		{`{"level":"info","start reconcile":"shop/orders"}`, "shop/orders, start"},
		{"2026-03-02 09:00:00 INFO  Q:1 - Reconciliation #7(timer) Queue(shop/orders): Deleting Pod orders-0", orders + ", #7, delete Pod orders-0"},
		{info("Reconciling Topic", own), orders},
		{info("Reconciling users", "request=shop/orders"), "shop/orders"},
		{info("Reconciling Headless Service", "request=shop/orders"), "shop/orders, ensure Service"},
		{info("Reconciling, users follow", own), orders + ", start"},
		{info("Caches are synced", ""), ""},
		{info("the operator reconciling", own), orders},
		{info("one two three four five started reconciling", own), orders},
		{info("Skipping reconciliation", own), orders},
		{info("not starting reconciliation", own), orders},
		{info("Start of reconciliation", own), orders + ", start"},
		{info("Starting sync for users", own), orders},
		{info("Starting sync failed", own), orders + ", error"},
		{`{"level":"info","size":"3"}`, ""},
		{info("Reconciliation failed", own), orders + ", error"},
		{recorded("Normal", "A", "Reconciled"), orders},
		// Pauses.
		{info("Will reconcile again in 10 seconds", own), orders + ", requeue 10s"},
		{info("retry in 2 minutes", own), orders + ", requeue 2m0s"},
		{info("Waiting for the pod", own), orders + ", requeue 2s"},
		{info("m", own+"requeueAfter=1m"), orders + ", requeue 1m0s"},
		{info("took 10s", own), orders},
		// The process.
		{info("starting manager", ""), "process start"},
		{info("Starting Queue Operator v1.2", ""), "process start"},
		{klog("I", "attempting to acquire leader lease shop/queues..."), "process start"},
		{klog("E", "error retrieving resource lock shop/queue-lock: timeout"), "error, process trouble"},
		{info("Observed a panic", own), orders + ", process trouble"},
		{klog("F", "leaderelection lost"), "error, process deposed"},
		{klog("E", `"a goroutine exited" err="running: leader election lost"`), "error, process deposed"},
		{klog("E", `"m" key="shop/orders" err="running: leader election lost"`), "shop/orders, error"},
		{klog("W", `"m" err="running: leader election lost"`), "error"},
		{"panic: oh no\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:1", "error, process death"},
		{logfmt("fatal", "no disk", own), orders + ", error, process death"},
		{"[2026-03-02 09:00:00,000] kopf.objects [CRITICAL] [shop/orders] Backup is overdue", "shop/orders, error"},
		{info("Shutting down the database", own), orders},
		{recorded("Normal", "A", "Observed a panic"), orders},
		// Another pod's last words.
		{klog("I", "installer died: F0302 08:00:00.000000 1 main.go:1] leaderelection lost"), ""},
		{klog("I", "installer died:") + "\nF0302 08:00:00.000000 1 main.go:1] no disk\n" + klog("I", "starting manager"), "process start"},
		// Libraries.
		{info("Reconciling", own) + "\n" + klog("E", "Failed to watch *v1.Pod: timeout"), "error, background"},
		{info("Reconciling", own) + "\nWARNING: 2026/03/02 09:00:00 grpc: addrConn.createTransport failed to connect", "error, background"},
		{klog("E", "error syncing shop/orders: grpc: the connection is closing"), "shop/orders, error"},
		{klog("I", "Throttling request for shop/web-1"), "background"},
		{info("Throttling request", own), orders},
		// Context.
		{info("Reconciling", own) + "\n" + info("Deleted Secret keys", ""), "~" + orders + ", delete done Secret keys"},
		{info("Reconciling", own) + "\n" + info("Reconciling statefulset", "statefulset=shop/db"), "~" + orders + ", ensure StatefulSet shop/db"},
		{info("Reconciling", own+"controller=queue") + "\n" + info("m", "controller=topic"), ""},
		{info("Reconciling", own) + "\n" + info("opened a client", "store=shop/vault"), "~" + orders},
		// The kubelet's Events.
		{kubelet("BackOff", "Back-off restarting failed container"), "Pod p, process back-off"},
		{kubelet("BackOff", "Back-off pulling image"), "Pod p, background"},
		{kubelet("Killing", "Container failed liveness probe, will be restarted"), "Pod p, process death"},
		{kubelet("OOMKilling", "m"), "Pod p, process death"},
		{kubelet("Killing", "Stopping container"), "Pod p, process stop"},
		{kubelet("Started", "Started container"), "Pod p, process start"},
		{kubelet("Unhealthy", "probe failed, will be restarted"), "Pod p, background"},
	}
}

func kubelet(reason, message string) string {
	return `{"event":{"involvedObject":{"kind":"Pod","name":"p"},"type":"Warning","reason":"` + reason + `","message":"` + message + `","source":{"component":"kubelet"}}}`
}

func TestReconcilesAndTheProcess(t *testing.T) { check(t, otherCases(), gist) }

func TestWhatSpeaksOfReconciling(t *testing.T) {
	check(t, []example{
		{klog("E", "Reconciler error"), "yes"},
		{klog("E", "error creating a chain"), "yes"},
		{klog("I", "Processing"), "yes"},
		{klog("W", "Failed to watch *v1.Pod: pods is forbidden"), "yes"},
		{klog("E", "error handling a request"), ""},
		{klog("I", "creating a chain"), ""},
		{klog("E", "failed to update lease"), ""},
		{klog("I", "Starting workers to reconcile"), ""},
	}, func(o *model.Observation) string { return when(o.AboutReconcile, "yes") })
}

func TestCallerAndVersion(t *testing.T) {
	check(t, []example{
		{klog("I", "m"), "queue.go:10"},
		{info("m", "logSource=pkg/queue.go:7"), "pkg/queue.go:7"},
		{`{"msg":"m","source":{"function":"f","file":"/src/queue.go","line":7}}`, "/src/queue.go:7"},
		{"2026-03-02T09:00:00Z INF main.go:9 > m", "main.go:9"},
		{info("m", "source=localhost:80"), ""},
		{info("m", "source=queue.go:abc"), ""},
		{info("Queue Operator Version: 1.4.2-rc1", ""), "1.4.2-rc1"},
		{info("Starting queue-operator v1.4.2.", ""), "v1.4.2"},
		{info("Version: v1.4", ""), "v1.4"},
		{info("starting manager", `version="1.4.2 abc"`), "1.4.2"},
		{info("Starting", "version=1.4.2"), "1.4.2"},
		{info("Go Version: go1.22.1", ""), ""},
		{info("operator-sdk Version: v0.4.1", ""), ""},
		{info("using the server's version", "version=1.30.1"), ""},
		{info("version information", own+"version=7.3.2"), ""},
	}, func(o *model.Observation) string { return list(o.Caller, o.Version) })
}

func TestWhatTellsLinesApart(t *testing.T) {
	r := newReader(t)
	for _, c := range []struct {
		a, b                 string
		signature, statement bool
	}{
		{info("took 10ms", own+"took=1 ok=true"), info("took 20ms", own+"took=2 ok=false"), true, true},
		{info("checked", own), info("checked", "Queue=shop/mail"), true, true},
		{info("checked", own+`note="a b" hash=abc id2=0b6f2c1e5d0a`), info("checked", own+`note="c d" hash=def id2=ab6f2c1e5d0b`), true, true},
		{info("checked", own+"pod=web"), info("checked", own+"pod=db"), false, true},
		{info("checked", own+"kind=Pod"), info("checked", own+"kind=Job"), false, true},
		{info("checked", own+"pod=web reconcileID=1"), info("checked", own+"pod=db reconcileID=2"), true, true},
		{info("checked", own+"shard=1"), info("checked", own+"shard=2"), false, true},
		{`{"msg":"m","cr":"a","ref":{"name":"web","uid":"1"}}`, `{"msg":"m","cr":"a","ref":{"name":"web","uid":"2"}}`, true, true},
		{info("checked member 0", own), info("checked member 1", own), false, true},
		{info("Created pod web", own), info("Created pod db-1", own), false, true},
		{info("checked", own+"caller=a.go:1"), info("checked", own+"caller=a.go:2"), false, true},
		{info("checked", own), info("looked", own), false, false},
	} {
		a, b := read(r, c.a)[0], read(r, c.b)[0]
		if signature, statement := a.Signature == b.Signature, a.Statement == b.Statement; signature != c.signature || statement != c.statement {
			t.Errorf("one signature is %t and one statement is %t for\n%s\n%s", signature, statement, c.a, c.b)
		}
	}
}

func TestAProfileTeachesKeysWordsAndLines(t *testing.T) {
	const profile = `
profiles:
  - name: odd
    keys: {namespace: [realm], name: [book], time: [clock], level: [loud], message: [says], watch: [colour], ignore: [key]}
    words: {create: [minted], internal: [ledger], filler: [deleted]}
    kinds: {Voucher: [vch]}
    lines:
      - {contains: visiting, match: 'visiting <(?P<name>\w+)@(?P<namespace>\w+)>', means: pass-start}
      - {contains: goodbye, means: pass-end}
      - {match: 'binned (?P<target_kind>\w+) (?P<target>\w+)', means: delete}
      - {contains: creating for good, means: update}
      - {contains: creating in vain, means: no-change}
      - {match: 'oops (?P<error>.*)', means: error}
      - {match: '(?P<field>\w+) is now (?P<value>\w+)'}
      - {contains: chatter, means: nothing}
      - {contains: forbidden for now, means: wait}
`
	path := filepath.Join(t.TempDir(), "odd.yaml")
	if err := os.WriteFile(path, []byte(profile), 0o600); err != nil {
		t.Fatal(err)
	}
	set, err := rules.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	r := meaning.NewReader(set)
	for _, e := range []example{
		{`{"loud":"error","clock":"2020-01-02T03:04:05Z","says":"no disk","realm":"shop","book":"sales"}`, "shop/sales, error"},
		{info("m", own+"colour=red key=a/b"), orders + ", colour=red"},
		{info("minted vch a-1", own), orders + ", create done Voucher a-1"},
		{info("minted a ledger", own), orders},
		{info("deleted pod web-1", own), orders},
		{info("visiting <sales@shop>", ""), "shop/sales, start"},
		{info("goodbye", own), orders + ", end"},
		{info("binned Page one", own), orders + ", delete done Page one"},
		{info("Pod web-1: creating for good", own), orders + ", update done Pod web-1"},
		{info("creating in vain", own+"result=created"), orders},
		{info("size is now big", own), orders + ", size=big"},
		{logfmt("error", "chatter", own), "background"},
		{kubeEvent("Warning", "A", "chatter"), orders + ", background"},
	} {
		if got := gist(&read(r, e[0])[0]); got != e[1] {
			t.Errorf("%s\n got %s\nwant %s", e[0], got, e[1])
		}
	}
	o := read(r, info("oops it is forbidden for now", own))[0]
	if o.Error != "it is forbidden for now" || o.ErrorClass != model.ErrorWait || o.Rules.Failure != "line-rule "+path+":13" {
		t.Errorf("got the error %q of class %q by %q", o.Error, o.ErrorClass, o.Rules.Failure)
	}
	if o := read(r, `{"clock":"2020-01-02T03:04:05Z","says":"m"}`)[0]; o.Stamp != layout.ParseStamp("2020-01-02T03:04:05Z") {
		t.Errorf("got the time %v", o.Stamp)
	}
}

func TestAUsersAlertCountsTheLinesThatItMatches(t *testing.T) {
	match := &ruleset.Match{
		Level: model.LevelWarn, Contains: "backup", Message: regexp.MustCompile(`skipped$`),
		Fields: map[string]*regexp.Regexp{"logger": regexp.MustCompile(`^b`), "plan": regexp.MustCompile(`^(night)?$`)},
	}
	set := &ruleset.Set{Rules: []*ruleset.Rule{{Name: "skips", Match: match}}}
	for line, want := range map[string]int{
		logfmt("warn", "Backup skipped", "logger=b plan=night"):  1,
		logfmt("info", "Backup skipped", "logger=b plan=night"):  0,
		logfmt("warn", "Restore skipped", "logger=b plan=night"): 0,
		logfmt("warn", "Backup made", "logger=b plan=night"):     0,
		logfmt("warn", "Backup skipped", "logger=b plan=day"):    0,
		logfmt("warn", "Backup skipped", "logger=b"):             0,
	} {
		if got := read(meaning.NewReader(set), line)[0].Matches; len(got) != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

func TestAStackTraceAloneIsNoRecord(t *testing.T) {
	if got := read(newReader(t), "main.main()\n\t/src/main.go:1\n"+info("m", "")); len(got) != 1 || got[0].Message != "m" {
		t.Errorf("got %+v", got)
	}
}

func TestTemplates(t *testing.T) {
	check(t, []example{
		{info("took 10ms at 10:20:30.5 on web-1", ""), "took # at # on web-1"},
		{info("from 1->2 in a_1, 3, 4", ""), "from #-># in a_1, #, #"},
		{info("ids ab6f2c1e, AB6F2C1E, xKq9TmZ2pLw8RvYc and AbCdEfGhIjKlMnOp", ""), "ids #, #, # and #"},
		{info("words deadbeef, abc123, ReplicaSetController and REPLICASETCONTROLLER", ""), "words deadbeef, abc123, ReplicaSetController and REPLICASETCONTROLLER"},
	}, func(o *model.Observation) string { return o.Template })
}

func TestAPanicIsKeptAndTheNextLineIsRead(t *testing.T) {
	broken := &ruleset.Match{Contains: "boom", Fields: map[string]*regexp.Regexp{"a": nil}}
	r := meaning.NewReader(&ruleset.Set{Rules: []*ruleset.Rule{{Match: broken}}})
	observations := read(r, info("boom", "a=b")+"\n"+info("fine", ""))
	if p := observations[0].Panic; p == nil || !strings.Contains(p.Cause, "nil pointer") || !strings.Contains(p.Stack, "meaning.matches") {
		t.Errorf("got the panic %+v", p)
	}
	if len(observations) != 2 || observations[0].Layout != layout.Unreadable || observations[1].Message != "fine" {
		t.Errorf("got %+v", observations)
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/profiles.md")
	if err != nil {
		t.Fatal(err)
	}
	r := newReader(t)
	for _, e := range slices.Concat(objectCases(), writeCases(), failureCases(), otherCases()) {
		for _, o := range read(r, e[0]) {
			for _, rule := range []string{o.Rules.Object, o.Rules.Verb, o.Rules.Failure} {
				if rule != "" && !strings.Contains(string(manual), "`"+ruleName(rule)+"`") {
					t.Fatalf("docs/profiles.md does not explain the rule %s", rule)
				}
			}
		}
	}
}

func BenchmarkRead(b *testing.B) {
	run := func(name string, lines []string) {
		b.Run(name, func(b *testing.B) {
			var splitter layout.Splitter
			var entries []layout.Entry
			for _, line := range lines {
				entries = splitter.Push(entries, line, 0)
			}
			r := newReader(b)
			var out []model.Observation
			b.ReportAllocs()
			for b.Loop() {
				for batch := range slices.Chunk(entries, 256) {
					out = r.Read(out[:0], batch)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(entries)), "ns/line")
		})
	}
	log := logtest.Passes("orders", 0, time.Second, 1000, logtest.Line{Message: "start reconciling"},
		logtest.Line{Message: "reconciled Service", Fields: []string{"name", "web"}}, logtest.Line{Message: "checked the backups"}, logtest.Line{Message: "update status successfully"})
	for _, name := range logtest.Layouts() {
		run("layout="+name, log.Lines(name))
	}
	// No two messages are equal, so none is known from the cache.
	var prose []string
	for i := range 4000 {
		prose = append(prose, klog("I", fmt.Sprintf("Finished syncing Queue shop/queue-%d in %dµs", i%1000, i)))
	}
	run("layout=prose", prose)
}
