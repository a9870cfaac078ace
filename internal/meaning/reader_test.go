package meaning_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/rules"
)

func newReader(t testing.TB) *meaning.Reader {
	t.Helper()
	set, err := rules.Load()
	if err != nil {
		t.Fatal(err)
	}
	return meaning.NewReader(set)
}

func read(r *meaning.Reader, log string) []model.Observation {
	var splitter layout.Splitter
	var entries []layout.Entry
	for line := range strings.Lines(log) {
		entries = splitter.Push(entries, line, 0)
	}
	events := r.Read(nil, splitter.Flush(entries))
	new(source.Stream).Resolve(events, logtest.Start(), false)
	return events
}

// gist lists what an event means. A ? marks an object that is only mentioned, and ~ one taken from context.
func gist(e *model.Observation) string {
	var parts []string
	add := func(ok bool, format string, args ...any) {
		if ok {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf(format, args...)))
		}
	}
	add(e.ObjectFrom != model.NoObject, "%s%s", [...]string{"", "~", "?", ""}[e.ObjectFrom], e.Object)
	add(e.ReconcileID != "", "#%s", e.ReconcileID)
	add(e.Mark != "", "%s", e.Mark)
	add(e.RequeueAfter != 0, "requeue %s", e.RequeueAfter)
	add(e.Failure != "", "%s", e.Failure)
	add(e.Action != "" && !e.Done, "%s %s", e.Action, e.Target)
	add(e.Done, "%sd %s", e.Action, e.Target)
	for _, v := range e.Values {
		add(true, "%s=%s", v.Field, v.Text)
	}
	add(e.Process != "", "process %s", e.Process)
	return strings.Join(parts, ", ")
}

func info(message, fields string) string {
	return fmt.Sprintf("time=2026-03-02T09:00:00Z level=info msg=%q %s", message, fields)
}

func klog(level, message string) string {
	return level + "0302 09:00:00.000000       1 queue.go:10] " + message
}

// cases give a log, and the gist of its last record.
func cases() [][2]string {
	const own, orders = "Queue=shop/orders ", "Queue shop/orders"
	return [][2]string{
		// The object, in fields.
		{info("m", "namespace=shop name=orders"), "shop/orders"},
		{info("m", "Request.Namespace=shop Request.Name=orders"), "shop/orders"},
		{info("m", "resource_kind=Queue resource_name=orders resource_namespace=shop related_resource_name=x related_resource_namespace=y"), orders},
		{info("m", "dest-name=x dest-namespace=y key=shop/orders"), "shop/orders"},
		{info("m", "namespace=shop q_name=orders name=orders-config"), "shop/orders"},
		{info("m", "namespace=shop queue=orders"), "queue shop/orders"},
		{info("m", "request=/orders"), "orders"},
		{info("m", "Queue.name=orders Queue.namespace=shop"), orders},
		{info("m", "logger=controllers.Queue pod=shop/other queue=shop/orders"), orders},
		{info("m", "object.ref=Queue.v1.example.com/orders.shop"), orders},
		{info("m", "cr=orders"), "orders"},
		{info("m", "pod=shop/web-0"), "?Pod shop/web-0"},
		{info("m", "apiVersion=apps/v1 caller=pkg/queue.go:1 queues=shop/a"), ""},
		{info("starting server", `name="health probe"`), ""},
		{`{"level":"info","msg":"m","queue":{"name":"orders","namespace":"shop"},"name":"child"}`, "queue shop/orders"},
		// The object, in the head or in prose.
		{"[2026-03-02 09:00:00,000] kopf.objects [INFO] [shop/orders] m", "shop/orders"},
		{"2026-03-02T09:00:00.000Z info Queue/orders.shop - m", orders},
		{"2026-03-02 09:00:00 INFO  Q:1 - Reconciliation #7(timer) Queue(shop/orders): Deleting Pod orders-0", orders + ", #7, delete Pod orders-0"},
		{klog("E", `error syncing 'shop/orders': failed to list *v1.Pod: timeout`), "shop/orders, error"},
		{klog("I", `Reconciling Queue "orders"`), "Queue orders, start"},
		{klog("I", `Syncing Queue orders in namespace shop`), orders + ", start"},
		{klog("I", `Go OS/Arch: linux/amd64`), ""},
		{klog("W", logtest.Conflict), "?orders, conflict"},
		{info("Started syncing rollout", "generation=2 namespace=shop owners=x rollout=orders zone=a"), "rollout shop/orders, start"},
		{info("m", "generation=2 namespace=shop resourceVersion=7 rollout=orders"), "rollout shop/orders"},
		{info("m", "controller=acme-queue-set queueSet=orders node=n1"), "queueSet orders"},
		{info("m", "InferenceService=shop/orders"), "InferenceService shop/orders"},
		{info("key.namespace=shop key.name=orders", ""), "shop/orders"},
		{klog("I", "Handling an update, namespace: shop, name: orders"), "shop/orders"},
		{klog("E", "failed to sync Queue: [shop/orders]'s status, error: net/http: canceled"), orders + ", error"},
		{klog("E", "failed to sync: net/http: canceled"), "error"},
		{klog("I", `Event(v1.ObjectReference{Kind:"Queue", Namespace:"shop", Name:"orders", UID:"1"}): type: 'Warning' reason: 'NoDisk' it is full`), orders + ", error"},
		{klog("I", `Event(v1.ObjectReference{Kind:"Queue", Namespace:"shop", Name:"orders", UID:"1"}): type: 'Normal' reason: 'SuccessfulDelete' delete Pod a-0 in Queue orders`), orders + ", deleted Pod a-0"},
		{"Mar  2 09:00:00 node-1 k3s[12]: " + klog("I", `Reconciling Queue "shop/orders"`), orders + ", start"},
		{`{"_ts":"2026-03-02T09:00:00Z","_message":"Error saving","_error":{"msg":"no way"},"key":"shop/orders"}`, "shop/orders, error"},
		{info("Reconciling Queue", "resource=shop/orders"), orders + ", start"},
		{info("Reconciling message queue", "logger=v1Controllers.MessageQueue mq=orders"), "?MessageQueue orders, start"},
		{info("Reconciling", "controller=managed/queue.example.com request=/orders"), "queue orders, start"},
		{info("updated Topic", "topic=shop/news topicset=shop/all"), "topicset shop/all, updated Topic shop/news"},
		{info("m", "namespace=shop name=<redacted>"), "shop/<redacted>"},
		{klog("I", "Reconciling queue: orders"), "orders, start"},
		{klog("I", "checked cluster orders-1"), "?orders-1"},
		{klog("I", "Requeue shop/orders after a conflict"), "shop/orders, conflict"},
		{klog("E", `"a goroutine exited" err="running: leader election lost"`), "error, process deposed"},
		{info(`creating pdb "web" for the failure domain`, own), orders + ", create PodDisruptionBudget web"},
		{info("Updated HPA according to the spec", own+"HPA.Name=web"), orders + ", updated HorizontalPodAutoscaler web"},
		{klog("E", `nodes "10.0.0.1" cannot be updated: the object has been modified`), "?10.0.0.1, conflict"},
		{klog("I", "Copied shop/web-1"), "?shop/web-1"},
		{info("Unable to find the policy, already deleted", own), orders},
		{`{"msg":"m","aȺȺȺȺȺȺ_name":"b"}`, "?b"},
		{"[2026-03-02 09:00:00,000] kopf.objects [CRITICAL] [shop/orders] Backup is overdue", "shop/orders, error"},
		// Passes.
		{info("Reconciling", own+"reconcileID=7"), orders + ", #7, start"},
		{info("Starting reconciliation run", own), orders + ", start"},
		{info("Successfully Reconciled", own), orders + ", end"},
		{info("Reconciliation finished in 1.2s, next run in 10m0s", own), orders + ", end, requeue 10m0s"},
		{info("Will reconcile again in 10 seconds", own), orders + ", requeue 10s"},
		{info("Reconciling StatefulSet", own+"statefulSetName=db"), orders + ", ensure StatefulSet db"},
		{info("Skipping reconciliation", own), orders},
		// Failures.
		{info("Reconciler error", own+`error="no way"`), orders + ", error"},
		{info("done", own+`error=""`), orders},
		{info("Queue not found, ignoring", own+`error="not found"`), orders},
		{info("retrying", own+fmt.Sprintf("reason=%q", logtest.Conflict)), orders + ", conflict"},
		{klog("E", `"m" key="shop/orders" err="Operation cannot be fulfilled on queues \"orders\": StorageError"`), "shop/orders, error"},
		{"2026-03-02 09:00:00,000 c.e.Q [ERROR][shop/orders] It failed.\ncom.example.ClientException: " + logtest.Conflict + "\n\tat com.example.Q.run(Q.java:1)", "shop/orders, conflict"},
		{"[2026-03-02 09:00:00,000] kopf.objects [INFO] [shop/orders] Handlers ran: 1 succeeded; 0 failed.", "shop/orders"},
		// Children.
		{info("Creating a new Service", own+"Service.Namespace=shop Service.Name=web"), orders + ", created Service shop/web"},
		{info("Deleted pod 'orders-0'", own), orders + ", deleted Pod orders-0"},
		{info("resource created", own+"kind=Secret name=keys"), orders + ", created Secret keys"},
		{info("CreateOrPatch", own+"type=*v1.Service reference=shop/web outcome=updated"), orders + ", updated Service shop/web"},
		{info("CreateOrPatch", own+"type=*v1.Service reference=shop/web outcome=unchanged"), orders},
		{info("updated resource web of Type *v1.Service", own), orders + ", updated Service web"},
		{info("creating default role for queue", own), orders + ", create Role"},
		{info("removing Service web if it exists", own), orders},
		{info("Service should be created or updated", own), orders},
		{info("skipping update of Service web", own), orders},
		{info("Removed finalizer", own), orders},
		{info("Removed Pod web-0 from the pool", own), orders},
		{info("Adding Record: a.example-1.com 300 CNAME b.example-1.com", own), orders + ", create Record a.example-1.com"},
		// Values.
		{info("Setting size to 3", own), orders + ", update, size=3"},
		{info("m", own+"newSize=2 oldSize=3"), orders + ", newSize=2"},
		{info("Updating Deployment", own+"replicas=3 attempt=2 note=x"), orders + ", update Deployment, replicas=3"},
		{info(`phase changed from "Up" to "Down"`, own), orders + ", phase=Down"},
		{info("m", own+"newReadyReplicas=2 oldReadyReplicas=3 took=7"), orders},
		// The process.
		{info("starting manager", ""), "process start"},
		{info("Starting Queue Operator v1.2", ""), "process start"},
		{klog("I", "attempting to acquire leader lease shop/queues..."), "process start"},
		{klog("E", "error retrieving resource lock shop/queue-lock: timeout"), "error, process trouble"},
		{klog("F", "leaderelection lost"), "error, process deposed"},
		{"panic: oh no\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:1", "error, process death"},
		{info("Shutting down the database", own), orders},
		// Context.
		{info("Reconciling", own) + "\n" + info("Deleted Secret keys", ""), "~" + orders + ", deleted Secret keys"},
		{info("Reconciling", own) + "\n" + info("Reconciling statefulset", "statefulset=shop/db"), "~" + orders + ", ensure StatefulSet shop/db"},
		{info("Reconciling", own+"controller=queue") + "\n" + info("m", "controller=topic"), ""},
		{info("Reconciling", own) + "\n" + klog("E", "Failed to watch *v1.Pod: timeout"), "error"},
		{info("Reconciling", own) + "\n" + info("opened a client", "store=shop/vault"), "~" + orders},
		{klog("E", "Queue pod: shop/web-0, sync failed"), "Pod shop/web-0, error"},
		{klog("E", `error syncing claim "0b6f2c1e-5d0a-4f7b-9a53-2f1c7e9d4a10": no disk`), "error"},
		// Events.
		{`{"involvedObject":{"kind":"Queue","namespace":"shop","name":"orders"},"type":"Warning","message":"no disk","source":{"component":"queues"}}`, orders + ", error"},
		{`{"regarding":{"kind":"Queue","namespace":"shop","name":"orders"},"reason":"SuccessfulCreate","note":"create Pod orders-0 in Queue orders","reportingController":"queues"}`, orders + ", created Pod orders-0"},
		{`{"event":{"involvedObject":{"kind":"Pod","name":"p"},"reason":"BackOff","message":"Back-off restarting failed container","source":{"component":"kubelet"}}}`, "Pod p, process back-off"},
		{`{"involvedObject":{"kind":"Pod","name":"p"},"type":"Warning","reason":"Unhealthy","message":"probe failed","source":{"component":"kubelet"}}`, "Pod p"},
	}
}

func TestMeaning(t *testing.T) {
	r := newReader(t)
	for _, c := range cases() {
		events := read(r, c[0])
		if got := gist(&events[len(events)-1]); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestAFailureIsItsOwnersThoughLoggedUnderAChildFirst(t *testing.T) {
	events := read(newReader(t), klog("E", `"could not patch" pod="shop/web-0" err="no way"`)+"\n"+klog("E", `"Reconciler error" key="shop/orders" err="patch: no way"`))
	if got := gist(&events[0]); got != "~shop/orders, error" {
		t.Errorf("got %s", got)
	}
}

func TestErrorKey(t *testing.T) {
	key := func(name, err string) uint64 {
		return meaning.ErrorKey(err, model.Object{Namespace: "shop", Name: name})
	}
	a := key("orders", `dial 192.0.2.7:40112 for "orders-db" on web-7c9d5b8f64-xzlqp: reset (request 0b6f2c1e-5d0a-4f7b-9a53-2f1c7e9d4a10)`)
	if b := key("mail", `dial 192.0.2.200:7 for "mail-db" on web-bcdfghjk-mnpqr: reset (request abcdefab-cdef-4abc-abcd-efabcdefabcd)`); a != b {
		t.Error("errors that differ in names, ports and ids have different keys")
	}
	if key("orders", "disk is full") == key("orders", "disk is slow") {
		t.Error("different errors have one key")
	}
}

func TestTimes(t *testing.T) {
	at := func(s string) int64 { return layout.ParseStamp(s).Nanos }
	for name, c := range map[string]struct{ log, want string }{
		"the year of a later line":       {"I0704 09:00:00.000000 1 a.go:1] m\n2019-07-04T09:00:01Z INFO m\nI0704 09:00:02.000000 1 a.go:1] m", "2019-07-04T09:00:02Z"},
		"a year that is not the future":  {"I1228 09:00:00.000000 1 a.go:1] m", "2025-12-28T09:00:00Z"},
		"today":                          {"I0302 08:59:00.000000 1 a.go:1] m", "2026-03-02T08:59:00Z"},
		"across New Year":                {"2019-12-31T23:59:59Z INFO m\nI0101 00:00:01.000000 1 a.go:1] m", "2020-01-01T00:00:01Z"},
		"the envelope's year":            {"2021-07-04T09:00:00.100000000Z stderr F I0704 09:00:00.000000 1 a.go:1] m", "2021-07-04T09:00:00Z"},
		"the envelope's zone":            {"2026-03-01T09:00:00.100000000Z stderr F 2026-03-01 14:30:00 INFO m", "2026-03-01T09:00:00Z"},
		"no zone from a late envelope":   {"2026-03-01T09:07:00.100000000Z stderr F 2026-03-01 08:00:00 INFO m", "2026-03-01T08:00:00Z"},
		"the envelope's, for the future": {"2026-03-01T09:00:00.000000000Z stderr F 2031-01-01T00:00:00Z INFO m", "2026-03-01T09:00:00Z"},
		"the last, for the future":       {"2026-03-01T09:00:00Z INFO m\n2031-01-01T00:00:00Z INFO m", "2026-03-01T09:00:00Z"},
		"the last, for none":             {"2026-03-01T09:00:00Z INFO m\npanic: m", "2026-03-01T09:00:00Z"},
	} {
		if events := read(newReader(t), c.log); events[len(events)-1].Time != at(c.want) {
			t.Errorf("%s: got %s, want %s", name, time.Unix(0, events[len(events)-1].Time).UTC(), c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range cases() {
		f.Add(c[0])
	}
	warm := newReader(f)
	f.Fuzz(func(t *testing.T, log string) {
		first, second := read(warm, log), read(warm, log)
		for i := range first {
			if first[i].Layout == layout.Unreadable {
				t.Fatal("the reader panicked")
			}
			if a, b := gist(&first[i]), gist(&second[i]); a != b || first[i].Signature != second[i].Signature {
				t.Fatalf("the caches changed a result: %s, then %s", a, b)
			}
		}
	})
}
