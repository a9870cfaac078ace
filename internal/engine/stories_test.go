package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

type story struct {
	name string
	log  log
	want string
}

func failure(err string) line { return line{Message: "Reconciler error", Error: err} }

func child(message, name string) line {
	return line{Message: message, Fields: []string{"Service.Name", name}}
}

func replicas(n int) line {
	return line{Message: "Updating Deployment", Fields: []string{"Deployment.Name", "web", "replicas", fmt.Sprint(n)}}
}

// each returns one pass of its own line for each of count periods.
func each(period time.Duration, count int, step func(i int) line) (l log) {
	for i := range count {
		l = append(l, logtest.Passes("orders", time.Duration(i)*period, 0, 1, step(i))...)
	}
	return l
}

// withNeighbour follows each line of a log with lines that name no object, and then with the reconcile of another Queue.
func withNeighbour(l log, nameless ...line) (all log) {
	for _, first := range l {
		all = append(all, first)
		for i, next := range nameless {
			next.At = first.At + time.Duration(i+1)*10*ms
			all = append(all, next)
		}
		all = append(all, line{At: first.At + 500*ms, Message: "Reconciling", Name: "mail"}, line{At: first.At + 510*ms, Message: "checked the quota"})
	}
	return all.WithoutIDs()
}

// blamed is a Queue's error that is first logged with only the name of a child.
func blamed() (l log) {
	for i := range 12 {
		at := time.Duration(i) * 50 * second
		l = append(l, line{At: at, Message: "could not patch", Fields: []string{"pod", "shop/web-0"}, Error: "no way"},
			line{At: at + ms, Name: "orders", Message: "Reconciler error", Error: "patch: no way"})
	}
	return l
}

// pods is rounds in which each message is logged once. Its first argument is a pod with a new name, and its second one from before the log began.
func pods(period time.Duration, rounds int, messages ...string) (l log) {
	name := func(n int) string {
		const letters = "bcdfghjklmnpqrstvwxz"
		return "worker-q7" + string([]byte{letters[n/400%20], letters[n/20%20], letters[n%20]})
	}
	for i := range rounds {
		for j, message := range messages {
			message = strings.NewReplacer("%[1]s", name(i), "%[2]s", name(1000+i)).Replace(message)
			l = append(l, logtest.Passes("orders", time.Duration(i)*period+time.Duration(j)*4*second, 0, 1, line{Message: message})...)
		}
	}
	return l
}

// queued is a busy queue's rounds over that many objects, each of which takes a period.
func queued(objects int, period time.Duration, rounds int, steps ...line) (l log) {
	for i := range objects {
		l = append(l, logtest.Passes(fmt.Sprint("queue-", i), period*time.Duration(i)/time.Duration(objects), period, rounds, steps...)...)
	}
	return l
}

// sick and healthy are the stories that every detector is tested on. A story's want
// lists its alerts as "rule name count", sorted and separated by "; ".
func sick() []story {
	passes, conflict := logtest.Passes, failure(logtest.Conflict)
	twice := line{Message: "Failed to update status", Error: logtest.Conflict}
	return []story{
		{"a hot loop", passes("orders", 0, 100*ms, 900), "reconcile-loop orders 900"},
		{"a queue that never drains", queued(15, 5*second, 48, line{Message: "Updated status"}), "reconcile-storm 660"},
		{"a write on every poll", passes("orders", 0, 30*second, 30, child("Updating Service", "web")), "needless-writes orders 30"},
		{"a slow loop", passes("orders", 0, 3*second, 200), "reconcile-loop orders 200"},
		{"a loop with markers only", passes("orders", 0, second, 300, line{Message: "Reconciling"}, line{Message: "Reconciling secret"}, line{Message: "Reconciled"}).WithoutIDs(), "reconcile-loop orders 300"},
		{"a loop with no marker", passes("orders", 0, second, 300, line{Message: "a"}, line{Message: "b"}, line{Message: "b"}, line{Message: "c"}).WithoutIDs(), "reconcile-loop orders 300"},
		{"a loop that names no object", passes("", 0, 200*ms, 900, line{Message: "updated the service"}).WithoutIDs(), "reconcile-loop 900"},
		{"a loop faster than it announces", passes("orders", 0, second, 300, line{Message: "Reconciled, requeue after 30s"}), "reconcile-loop orders 300"},
		{"a loop for longer than is kept in buckets", passes("orders", 0, 2*second, 2400), "reconcile-loop orders 2400"},
		{"a long loop that logs one line thrice", passes("orders", 0, 3*second, 1500, line{Message: "a"}, line{Message: "a"}, line{Message: "a"}).WithoutIDs(), "reconcile-loop orders 1500"},
		{"a flap after a pass that walked", slices.Concat(passes("orders", -hour, 0, 1, replicas(2), replicas(3), replicas(2)), each(6*second, 60, func(i int) line { return replicas(2 + i%2) })), "value-flap orders 59"},
		{"two loops an hour apart", slices.Concat(passes("orders", 0, 100*ms, 600), passes("orders", hour, 100*ms, 700)), "reconcile-loop orders 600; reconcile-loop orders 700"},
		{"conflicts logged twice", passes("orders", 0, 6*second, 50, twice, conflict), "conflict-storm orders 50"},
		{"conflicts logged twice, with no id", passes("orders", 0, 6*second, 50, twice, conflict).WithoutIDs(), "conflict-storm orders 50"},
		{"a conflict on every slow poll", passes("orders", 0, minute, 25, conflict), "conflict-storm orders 25"},
		{"a child created and deleted", passes("orders", 0, 20*second, 12, child("Creating Service", "web"), child("Created Service", "web"), child("Deleting Service", "web")), "create-delete orders 12"},
		{"a child deleted again and again", passes("orders", 0, 20*second, 12, child("Deleted Service", "web")), "create-delete orders 12"},
		{"an error under back-off", logtest.BackOff("orders", 0, 24, "no disk"), "stuck-error orders 24"},
		{"an error with a changing port", each(minute, 10, func(i int) line { return failure(fmt.Sprint("dial 192.0.2.1:", 4000+i)) }), "stuck-error orders 10"},
		{"a write that fails in a log with no names", passes("", 0, minute, 10, line{Message: "error creating service", Error: "no quota"}).WithoutIDs(), "stuck-error 10"},
		{"restarts hours apart", logtest.Starts(0, 9*hour, 17*hour, 26*hour, 35*hour), "operator-restarts 4"},
		{"deaths with no banner", passes("", 0, 3*minute, 4, line{Message: "Stopping and waiting for caches"}, line{Message: "problem running manager", Error: "no cache"}).WithoutIDs(), "operator-restarts 4"},
		{"leases lost, each before a shutdown", passes("", 0, 10*minute, 4, line{Message: "leader election lost"}, line{At: ms, Message: "Shutting down"}).WithoutIDs(), "operator-restarts 4"},
		{"a flapping state", each(10*second, 60, func(i int) line {
			return line{Message: "probed", Fields: []string{"state", []string{"Up", "Down"}[i%2]}}
		}).WithoutIDs(), "value-flap orders 58"},
		{"errors forty minutes apart", passes("orders", 0, 40*minute, 6, failure("no disk")), "stuck-error orders 6"},
		{"conflicts under back-off", logtest.BackOff("orders", 0, 22, logtest.Conflict), "conflict-storm orders 22"},
		{"churn on lines that name no owner", withNeighbour(passes("orders", 0, 20*second, 12), line{Message: "Created Service web"}, line{Message: "Deleted Service web"}), "create-delete orders 12"},
		{"an error on a line that names no owner", withNeighbour(passes("orders", 0, 50*second, 12), line{Message: "could not resize", Error: "no disk"}), "stuck-error orders 12"},
		{"an error that is logged under a child first", blamed(), "stuck-error orders 12"},
		{"a child that is made anew every hour", passes("orders", 0, hour, 10, child("Created Service", "web")), "create-delete orders 10"},
		{"an unnamed child that is made anew every hour", passes("orders", 0, hour, 10, line{Message: "Created broker pod"}), "create-delete orders 10"},
		{"something outside Kubernetes that is torn down and rebuilt", passes("orders", 0, 30*second, 12,
			line{Message: "Deleting RemotePool: /lb/shop_web"}, line{At: second, Message: "Creating LocalPool: /lb/shop_web"}), "create-delete orders 12"},
		{"fresh names that are outdated at once", pods(20*second, 40, "Created pod %[1]s", "Deleted outdated pod %[1]s"), "create-delete orders 40"},
		{"one pod rolled on every timer", passes("orders", 0, 2*minute, 12, line{Message: "Rolling pod broker-0"}), "create-delete orders 12"},
		{"a child deleted for the same reason each time", passes("orders", 0, 20*minute, 10, line{Message: "Deleting stale Service web"}), "create-delete orders 10"},
		{"a record outside Kubernetes that is made again and again", passes("", 0, minute, 12, line{Message: "Created record web.shop.example.com"}).WithoutIDs(), "create-delete 12"},
		{"an unnamed child of the one name in a line", each(20*second, 12, func(i int) line {
			return line{Message: fmt.Sprintf("Created route for node worker after %dms", 400+i)}
		}), "create-delete orders 12"},
		{"the same difference found on every poll", passes("orders", 0, 30*second, 30, line{Message: "the configurations are different"}), "value-flap orders 30"},
		{"the same patch on every poll", passes("orders", 0, 30*second, 30, line{Message: "Merging", Fields: []string{"diff", `{"replicas":0}`}}), "value-flap orders 30"},
		{"a task that is retried in a log with no names", passes("", 0, minute, 10, line{Message: "Hook failed, will retry", Error: "exit status 1"}).WithoutIDs(), "stuck-error 10"},
		{"a child that the log knows only by a noun", passes("orders", 0, 75*second, 12,
			line{Message: "Deleted old agent"}, line{At: second, Message: "Deployed new agent"}), "create-delete orders 12"},
		{"each replacement evicted", pods(minute, 15, "Evicted pod %[1]s"), "create-delete orders 15"},
		{"the same change every two minutes", passes("orders", 0, 2*minute, 10, line{Message: "Scaled Deployment web from 5 to 2"}), "value-flap orders 10"},
		{"a child that every sync changes", passes("orders", 0, minute, 15, line{Message: "Deployment/shop/web configured"}), "value-flap orders 15"},
		{"a loop whose object is named only in prose", passes("", 0, 2*second, 200,
			line{Message: "looked at broker-7 while reconciling"}, line{At: ms, Message: "updated the routes of broker-7 via edge-1"}).WithoutIDs(), "reconcile-loop broker-7 200"},
		{"a wait that outlasts a start-up", slices.Concat(logtest.Starts(0), passes("orders", minute, minute, 35, failure(`secrets "db" not found`))), "stuck-error orders 35"},
		{"a refusal during start-up", slices.Concat(logtest.Starts(0), passes("orders", minute, minute, 8, failure("spec.size: field is immutable"))), "stuck-error orders 8"},
		{"one error on both sides of a pause in the log", slices.Concat(passes("orders", 0, 2*minute, 6, failure("no disk")), passes("orders", 5*hour, 2*minute, 6, failure("no disk"))), "stuck-error orders 12"},
		{"a flapping value", each(6*second, 60, func(i int) line { return replicas(2 + i%2) }), "value-flap orders 58"},
	}
}

func healthy() []story {
	passes := logtest.Passes
	member := func(n int) line {
		return line{At: time.Duration(n) * 1500 * ms, Message: "checked", Fields: []string{"ordinal", fmt.Sprint(n)}}
	}
	stop := func(at time.Duration) log { return log{{At: at, Message: "Stopping and waiting for caches"}} }
	return []story{
		{"many objects polled, each with two writes", queued(30, 10*second, 24, line{Message: "Updated status"}, line{At: 900 * ms, Message: "Updated the Service"}), ""},
		{"many objects polled fast, as they announce", queued(15, 5*second, 48, line{Message: "Updated status"}, line{Message: "Reconciled, requeue after 5s"}), ""},
		{"another patch on every poll", each(30*second, 30, func(i int) line {
			return line{Message: "Merging", Fields: []string{"diff", fmt.Sprintf(`{"replicas":%d}`, i)}}
		}), ""},
		{"an empty patch, and no difference", passes("orders", 0, 30*second, 30, line{Message: "Merging", Fields: []string{"diff", "{}"}}, line{Message: "No changes detected"}, line{Message: "no drift found"}), ""},
		{"a clean-up of a different number each time", each(20*second, 30, func(i int) line { return line{Message: fmt.Sprintf("Deleted %d pods", 2+i%5)} }), ""},
		{"many objects polled fast, with no write", queued(15, 5*second, 48), ""},
		{name: "a poll of ten seconds", log: passes("orders", 0, 10*second, 400)},
		{name: "a burst, then a poll", log: slices.Concat(passes("orders", 0, 700*ms, 60), passes("orders", minute, 10*second, 60))},
		{name: "a poll that logs one line many times", log: passes("orders", 0, 10*second, 100, slices.Repeat([]line{{Message: "checked a member"}}, 20)...).WithoutIDs()},
		{name: "an announced fast poll", log: passes("orders", 0, 3*second, 300, line{Message: "Reconciled, requeue after 3s"})},
		{name: "a long wait", log: passes("orders", 0, 2*second, 300, line{Message: "Waiting for the volume"})},
		{name: "a few conflicts", log: passes("orders", 0, second, 7, failure(logtest.Conflict))},
		{name: "the odd conflict", log: slices.Concat(passes("orders", 0, 10*second, 300), passes("orders", second, minute, 50, failure(logtest.Conflict)))},
		{name: "one replacement", log: passes("orders", 0, 0, 1, child("Deleted Service", "web"), child("Created Service", "web"))},
		{name: "children with new names", log: each(minute, 50, func(i int) line { return child([]string{"Created Job", "Deleted Job"}[i%2], fmt.Sprint("job-", i/2)) })},
		{name: "ensure lines", log: passes("orders", 0, 30*second, 50, child("Creating Service", "web"), child("Deleting Service", "old")), want: "needless-writes orders 50"},
		{name: "a deletion that is waited for", log: passes("orders", 0, 2*second, 20, child("Deleted Service", "web"))},
		{name: "a create that fails for a while", log: passes("orders", 0, 20*second, 10, child("Creating a new Service", "web"), failure("no quota"))},
		{name: "an error that clears, twice", log: slices.Concat(logtest.BackOff("orders", 0, 13, "no disk"), logtest.BackOff("orders", 20*minute, 13, "no disk"))},
		{name: "the odd error", log: slices.Concat(passes("orders", 0, 30*second, 200), passes("orders", second, 5*minute, 20, failure("timeout")))},
		{name: "an error about no object", log: passes("", 0, minute, 30, line{Message: "could not send telemetry", Error: "timeout"}).WithoutIDs()},
		{name: "one restart", log: logtest.Starts(0, hour)},
		{name: "deployments", log: slices.Concat(logtest.Starts(0, hour, 2*hour, 3*hour, 4*hour), stop(hour-minute), stop(2*hour-minute), stop(3*hour-minute), stop(4*hour-minute))},
		{name: "members checked in turn", log: passes("orders", 0, 10*second, 100, member(0), member(1), member(2), member(3), member(4)).WithoutIDs()},
		{name: "a phase that each poll goes through", log: passes("orders", 0, 10*second, 100, line{Message: "Phase changed from Ready to Busy"}, line{At: 200 * ms, Message: "Phase changed from Busy to Ready"}).WithoutIDs()},
		{name: "a noun with one side only", log: passes("orders", 0, 75*second, 30, line{Message: "Created snapshot"})},
		{name: "a noun for a different child each time", log: each(minute, 60, func(i int) line {
			return line{Message: fmt.Sprintf("%s snapshot of revision %d", []string{"Created", "Deleted"}[i%2], i/2)}
		})},
		{name: "a pod with a fresh name on a schedule", log: pods(5*minute, 20, "Created pod %[1]s", "Deleted pod %[1]s")},
		{name: "a rollout of outdated pods", log: pods(20*second, 60, "Created pod %[1]s", "Deleted outdated pod %[2]s")},
		{name: "a Job of one name that completes", log: passes("orders", 0, 15*minute, 12,
			line{Message: "Created job nightly-run"}, line{At: 20 * second, Message: "Job nightly-run completed"}, line{At: 21 * second, Message: "Deleted job nightly-run"})},
		{name: "a child that each new revision changes", log: each(minute, 30, func(i int) line {
			return line{Message: "Deployment/shop/web configured", Fields: []string{"revision", fmt.Sprint("main-", i)}}
		})},
		{name: "a wait during start-up", log: slices.Concat(logtest.Starts(0), passes("orders", minute, 20*second, 60, failure(`secrets "db" not found`)))},
		{name: "a counter", log: each(5*second, 100, replicas)},
		{name: "a list walked on each pass", log: passes("orders", 0, 10*second, 100, replicas(1), replicas(2), replicas(3))},
		{name: "phases of each poll", log: passes("orders", 0, 10*second, 100, line{Message: "Updating status", Fields: []string{"phase", "Busy"}}, line{Message: "Updating status", Fields: []string{"phase", "Ready"}}).WithoutIDs()},
	}
}

func TestStories(t *testing.T) {
	set := loadRules(t)
	for _, s := range slices.Concat(sick(), healthy()) {
		for _, layout := range logtest.Layouts() {
			expect(t, s.name+" in "+layout, verdicts(judged(t, set, chunks(s.log, layout, 500)), true), s.want)
		}
	}
}

// evictedPods is a log in which each pod is the object of the line that evicts it.
func evictedPods() (l log) {
	for i := range 15 {
		l = append(l, line{At: time.Duration(i) * minute, Message: "Evicted pod", Fields: []string{"pod", fmt.Sprint("shop/worker-", i)}})
	}
	return l.WithoutIDs()
}

func TestDiagnosis(t *testing.T) {
	const immutable = `update: StatefulSet.apps "db" is invalid: spec.serviceName: Invalid value: "x": field is immutable`
	const forbidden = `pods is forbidden: User "system:serviceaccount:ops:queues" cannot list resource "pods" in API group "" in the namespace "shop"`
	loop := logtest.Passes("orders", 0, 200*ms, 600, line{Message: "Reconciling"}, line{At: ms, Message: "read 17 keys in 3ms"}, child("Updated Service", "web"))
	for _, c := range []struct {
		log  log
		want []string
	}{
		{loop, []string{"once every 200ms", "[Reconciling Updated Service [update Service web] read # keys in #]", "`loopwatch why service/web -n shop`"}},
		{logtest.Passes("orders", 0, 200*ms, 600), []string{"does not show what starts each pass", "`loopwatch why queue.example.com/orders -n shop`"}},
		{logtest.BackOff("orders", 0, 20, immutable), []string{"changing spec.serviceName of StatefulSet db", immutable}},
		{logtest.BackOff("orders", 0, 20, forbidden), []string{"kubectl auth can-i list pods --as system:serviceaccount:ops:queues -n shop"}},
		{logtest.BackOff("orders", 0, 20, `secrets "db" not found`), []string{"It needs Secret db", "kubectl get secret -n shop"}},
		{logtest.Passes("orders", 0, 200*ms, 600, line{Message: "Updating Service web because its ports differ"}), []string{"The log gives the reason: its ports differ."}},
		{logtest.Passes("orders", 0, 200*ms, 600, line{Message: "Patching Service web", Fields: []string{"patch", `{"spec":{"type":"NodePort"}}`}}), []string{`difference: {"spec":{"type":"NodePort"}}`}},
		{logtest.Passes("orders", 0, 200*ms, 600, line{Message: "Updating status"}), []string{"Each pass writes its status"}},
		{logtest.BackOff("orders", 0, 20, `failed calling webhook "v.example.com": Post "https://hooks.guard.svc:443/v": no way`), []string{"kubectl describe service hooks -n guard"}},
		{logtest.BackOff("orders", 0, 20, `nodes is forbidden: User "me" cannot list resource "nodes" in API group "" at the cluster scope`), []string{"can-i list nodes --as me --all-namespaces"}},
		{slices.Concat(logtest.Starts(0, hour, 2*hour, 3*hour), logtest.Passes("orders", 3*hour-minute, 0, 1, failure("cannot allocate"))), []string{"the last that it logged", "cannot allocate"}},
		{each(6*second, 60, func(i int) line { return replicas(2 + i%2) }), []string{"replicas (3 → 2 → 3)", "[Deployment web]"}},
		{evictedPods(), []string{"The operator keeps deleting Pod worker-* under a new name each time"}},
	} {
		a := judged(t, loadRules(t), chunks(c.log, "json", 500))[0]
		said := fmt.Sprint(a.Summary, a.NextStep, a.Targets, a.Evidence.Cycle, a.Evidence.Error)
		var plotted int64
		for _, span := range a.Evidence.History {
			plotted += span.Count
		}
		expect(t, "the sum of the history", plotted, a.Count)
		for _, want := range c.want {
			if !strings.Contains(said, want) {
				t.Errorf("%q is not in %s", want, said)
			}
		}
	}
}

func kubeEvent(reporter, kind, name, reason, message string, count int, first, last time.Duration) string {
	at := func(d time.Duration) string { return logtest.Start().Add(d).Format(time.RFC3339) }
	return fmt.Sprintf(`{"metadata":{"uid":"u-%s"},"involvedObject":{"kind":%q,"namespace":"ops","name":%q},"reason":%q,"message":%q,"type":"Warning",`+
		`"source":{"component":%q},"count":%d,"firstTimestamp":%q,"lastTimestamp":%q}`, name, kind, name, reason, message, reporter, count, at(first), at(last))
}

func TestEvents(t *testing.T) {
	exporter := model.Source{Namespace: "logging", Pod: "exporter-0"}
	killed := func(pod string) string {
		return kubeEvent("kubelet", "Pod", pod, "Killing", "Container failed liveness probe, will be restarted", 5, 0, 8*hour)
	}
	failed := func(count int) string {
		return kubeEvent("queues", "Queue", "orders", "Failed", "no disk", count, 0, time.Duration(count)*minute)
	}
	alerts := judged(t, loadRules(t), []model.Batch{
		batchOf(exporter, failed(3), killed("shop-web-7c9d5b8f64-x2lqp"), failed(40), "exporter: up"),
		batchOf(exporter, failed(40), failed(12), killed(operatorPod().Pod)),
	})
	expect(t, "alerts", verdicts(alerts, true), "operator-restarts 5; stuck-error orders 40")
	for _, a := range alerts {
		expect(t, a.Rule+"'s operator", a.Operator, map[string]string{"operator-restarts": "ops/queue-operator", "stuck-error": "events/queues"}[a.Rule])
	}
}

func TestRestartsAreCountedPerContainer(t *testing.T) {
	starts := func(change func(i int, s *model.Source), message string) (batches []model.Batch) {
		for i := range 5 {
			b := chunks(log{{At: time.Duration(i) * hour, Message: message}}, "json", 1)[0]
			change(i, &b.Source)
			batches = append(batches, b)
		}
		return batches
	}
	for name, c := range map[string]struct {
		batches []model.Batch
		want    string
	}{
		"new pods":                {starts(func(i int, s *model.Source) { s.Pod = fmt.Sprint("queue-operator-7c9d5b8f64-x2lq", 4+i) }, "starting manager"), ""},
		"a sidecar":               {starts(func(_ int, s *model.Source) { s.Container = "kube-rbac-proxy" }, "starting manager"), ""},
		"new containers":          {starts(func(i int, s *model.Source) { s.ContainerID = fmt.Sprint(i) }, "hello"), "operator-restarts 4"},
		"new containers, banners": {starts(func(i int, s *model.Source) { s.ContainerID = fmt.Sprint(i) }, "starting manager"), "operator-restarts 4"},
	} {
		expect(t, name, verdicts(judged(t, loadRules(t), c.batches), true), c.want)
	}
	// More containers than have their context kept: the quiet one's is dropped each round.
	var crowd []model.Batch
	for round := range 5 {
		for pod := range maxStreams + 1 {
			b := chunks(log{{At: time.Duration(round) * minute, Message: "hello"}}, "json", 1)[0]
			b.Source.Pod, b.Source.ContainerID = fmt.Sprintf("queue-operator-x2l%02d", pod), fmt.Sprint(pod)
			crowd = append(crowd, b)
		}
	}
	expect(t, "a crowd of pods", verdicts(judged(t, loadRules(t), crowd), true), "")
	var times []time.Duration
	for i := range 400 {
		times = append(times, time.Duration(i)*5*minute)
	}
	expect(t, "more restarts than signs are kept", verdicts(judged(t, loadRules(t), chunks(logtest.Starts(times...), "json", 50)), true), "operator-restarts 399")
}

func TestConflictsInsideALoopAreASideEffect(t *testing.T) {
	l := slices.Concat(logtest.Passes("orders", 0, 200*ms, 900), logtest.Passes("orders", 100*ms, second, 180, failure(logtest.Conflict)))
	for _, a := range judged(t, loadRules(t), chunks(l, "json", 500)) {
		expect(t, a.Rule+" is a side effect", a.SideEffect, a.Rule == "conflict-storm")
	}
}

func TestASecondReplicaIsNamedAsTheCauseOfConflicts(t *testing.T) {
	conflicts := func(at time.Duration) []model.Batch {
		return chunks(logtest.Passes("orders", at, 12*second, 20, failure(logtest.Conflict)), "json", 1)
	}
	var batches []model.Batch
	for i, b := range from(siblingPod(), conflicts(6*second)) {
		batches = append(batches, conflicts(0)[i], b)
	}
	if advice := judged(t, loadRules(t), batches)[0].NextStep; !strings.Contains(advice, "Two replicas, queue-operator-7c9d5b8f64-bbbbb and queue-operator-7c9d5b8f64-x2lqp") {
		t.Error(advice)
	}
}

func TestASuccessfulEventThatNeverStopsIsALoop(t *testing.T) {
	var lines []string
	for i := 1; i <= 5; i++ {
		event := kubeEvent("queues", "Queue", "orders", "Synced", "Queue is in sync", 600*i, 0, time.Duration(i)*5*minute)
		lines = append(lines, strings.Replace(event, "Warning", "Normal", 1))
	}
	expect(t, "alerts", verdicts(judged(t, loadRules(t), []model.Batch{batchOf(model.Source{Pod: "exporter-0"}, lines...)}), true), "reconcile-loop orders 3000")
}
