package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/testing/audittest"
)

type (
	requests = audittest.Log
	request  = audittest.Request
)

var (
	queueOperator = audittest.Account("ops/queue-operator")
	gitOps        = audittest.Account("argocd/argocd-application-controller")
	other         = audittest.Account("platform/injector")
	autoscaler    = kubernetes("horizontal-pod-autoscaler")
)

func kubernetes(controller string) string { return audittest.Account("kube-system/" + controller) }

const (
	web    = "apps/deployments:shop/web"
	orders = "example.com/queues:shop/orders"
)

// auditStory is a cluster's audit log, and the verdicts that it must give.
type auditStory struct {
	name string
	log  requests
	// want are the verdicts with bodies, and without, where that differs, those at Metadata level.
	want, without string
	// says are texts that the alerts must hold when there are bodies.
	says []string
}

const nothing = "(nothing)"

func (s auditStory) at(bodies bool) (requests, string) {
	switch {
	case bodies:
		return s.log, s.want
	case s.without == nothing:
		return s.log.WithoutBodies(), ""
	case s.without != "":
		return s.log.WithoutBodies(), s.without
	}
	return s.log.WithoutBodies(), s.want
}

func write(at time.Duration, user, verb, object string, version int, members string) request {
	r := request{At: at, User: user, Verb: verb, Object: object, Reply: audittest.Object("Thing", version, members)}
	if verb == "update" {
		r.Sent = version - 1
	}
	return r
}

func withReplicas(n int) string { return fmt.Sprintf(`"spec":{"replicas":%d}`, n) }

func scaleReplicaSet(at time.Duration) request {
	return request{At: at, User: kubernetes("deployment-controller"), Verb: "update", Object: "apps/replicasets:shop/web-5d9f8c7b6"}
}

func fightOverReplicas(period time.Duration, rounds int) requests {
	return audittest.Repeat(0, period, rounds, func(i int) requests {
		sync := write(0, gitOps, "patch", web, 2*i+2, withReplicas(2))
		sync.Query = "fieldManager=argocd-controller&force=true"
		return requests{sync, scaleReplicaSet(50 * ms), write(12*second, autoscaler, "update", web+"/scale", 2*i+3, withReplicas(5)), scaleReplicaSet(12*second + 50*ms)}
	})
}

func statusLoop(object string, from, period time.Duration, count int) requests {
	return audittest.Repeat(from, period, count, func(i int) requests {
		r := write(0, queueOperator, "update", object+"/status", i+2, fmt.Sprintf(`"status":{"phase":"Ready","syncedAt":"2026-03-02T09:%02d:%02dZ"}`, i/60%60, i%60))
		r.Pod = "queue-operator-7c9d5b8f64-x2lqp"
		return requests{r}
	})
}

func podName(i int) string { return fmt.Sprintf("web-5d9f8c7b6-x%04d", i) }

func podStarts(at time.Duration, name string) request {
	return request{At: at, User: "system:node:a", Verb: "patch", Object: "pods:shop/" + name + "/status"}
}

func evictions(period time.Duration, count int, ofReplacements bool) requests {
	return audittest.Repeat(0, period, count, func(i int) requests {
		victim := 1000 + i
		if ofReplacements {
			victim = i
		}
		return requests{
			{User: other, Verb: "create", Object: "pods:shop/" + podName(victim) + "/eviction"},
			{At: second, User: kubernetes("replicaset-controller"), Verb: "update", Object: "apps/replicasets:shop/web-5d9f8c7b6/status"},
			podStarts(4*second, podName(i+1)),
		}
	})
}

func rollouts(user string, times ...time.Duration) (log requests) {
	for i, at := range times {
		log = append(log,
			write(at, user, "patch", web, i+2, fmt.Sprintf(`"spec":{"template":{"checksum":"c%x"}}`, 7919*(i+1)*(i+3))),
			request{At: at + 30*ms, User: kubernetes("deployment-controller"), Verb: "create", Object: fmt.Sprintf("apps/replicasets:shop/web-5d9f8c%03d", i)})
	}
	return log
}

func everyNth(period time.Duration, count int) (times []time.Duration) {
	for i := range count {
		times = append(times, time.Duration(i)*period)
	}
	return times
}

// deployments are the times of a busy day's.
func deployments() (times []time.Duration) {
	for _, at := range []int{0, 3, 14, 16, 31, 37, 39, 58, 63, 80, 82, 95} {
		times = append(times, time.Duration(at)*minute)
	}
	return times
}

func backingOff(count int, r request) (log requests) {
	for pause := 5 * ms; count > 0; count-- {
		log = append(log, r)
		r.At, pause = r.At+pause, min(2*pause, 1000*second)
	}
	return log
}

// manyObjects has each of count objects written once a period, one after the other.
func manyObjects(count int, period, length time.Duration) (log requests) {
	for i := range count {
		log = append(log, statusLoop(fmt.Sprint(orders, i), period*time.Duration(i)/time.Duration(count), period, int(length/period))...)
	}
	return log
}

func sickClusters() []auditStory {
	forbidden := `configmaps is forbidden: User "` + queueOperator + `" cannot create resource "configmaps" in API group "" in the namespace "shop"`
	edit := request{At: 59 * second, User: "jo", Agent: "kubectl", Verb: "patch", Object: orders, Body: `{"spec":{"size":3}}`, Reply: audittest.Object("Queue", 1, `"spec":{"size":3,"mode":"a long enough value"}`)}
	return []auditStory{
		{name: "a status loop", log: append(statusLoop(orders, minute, 500*ms, 400), edit), want: "write-loop orders",
			says: []string{"status.syncedAt holds a time", `"operator":"ops/queue-operator"`, `"actor":"jo"`, `"paths":["spec.size"]`}},
		{name: "a slow loop", log: statusLoop(orders, 0, 3*second, 220), want: "write-loop orders"},
		{name: "a webhook that undoes each write", want: "write-loop web", says: []string{"defaults.example.com", "The writes change nothing"},
			log: audittest.Every(0, second, 180, request{User: queueOperator, Verb: "update", Object: web, Sent: 7, Reply: audittest.Object("Deployment", 7, withReplicas(1)), Webhook: "defaults.example.com"})},
		{name: "a fight with an autoscaler", log: fightOverReplicas(30*second, 12), want: "write-fight web",
			says: []string{`"path":"spec.replicas"`, "argocd/argocd-application-controller sets spec.replicas to 2", "RespectIgnoreDifferences", `"further_writes"`}},
		{name: "a fight every five minutes", log: fightOverReplicas(5*minute, 7), want: "write-fight web"},
		{name: "a hot fight is no loop besides", want: "write-fight web", says: []string{"platform/injector sets spec.pool to spot", "ops/queue-operator removes spec.pool"},
			log: audittest.Repeat(0, 600*ms, 400, func(i int) requests {
				return requests{write(0, other, "update", web, 2*i+2, `"spec":{"pool":"spot"}`), write(300*ms, queueOperator, "update", web, 2*i+3, `"spec":{}`)}
			})},
		{name: "a fight in which one side answers three times", want: "write-fight web",
			log: audittest.Repeat(0, minute, 8, func(i int) requests {
				answer := func(at time.Duration) request { return write(at, queueOperator, "patch", web, 2*i+3, withReplicas(1)) }
				return requests{write(0, other, "patch", web, 2*i+2, withReplicas(3)), answer(40 * ms), answer(90 * ms), answer(4 * second)}
			})},
		{name: "a fight under one account", want: "write-fight settings", without: nothing, says: []string{`"path":"data.region"`},
			log: audittest.Repeat(0, 30*second, 16, func(i int) requests {
				return requests{write(0, gitOps, "patch", "configmaps:shop/settings", i+2, fmt.Sprintf(`"data":{"region":"r%d"}`, i%2))}
			})},
		{name: "a storm", log: manyObjects(30, 7300*ms, 4*minute), want: "reconcile-storm", says: []string{"status.syncedAt"}},
		{name: "a storm of few objects is no loop besides", log: manyObjects(12, 1300*ms, 3*minute+10*second), want: "reconcile-storm"},
		{name: "a storm at the client's limit", log: manyObjects(180, 30*second, 4*minute), want: "reconcile-storm"},
		{name: "a few loops among slower polls are no storm", want: "write-loop orders", log: slices.Concat(statusLoop(orders, 0, 300*ms, 800), manyObjects(12, 14*second, 4*minute))},
		{name: "the garbage collector", want: "create-delete copy", says: []string{"owner references"},
			log: audittest.Every(0, 5*second, 40, request{User: queueOperator, Verb: "create", Object: "configmaps:shop/copy"},
				request{At: 30 * ms, User: kubernetes("generic-garbage-collector"), Verb: "delete", Object: "configmaps:shop/copy"})},
		{name: "a Job's TTL", want: "create-delete migrate", says: []string{"ttlSecondsAfterFinished"},
			log: audittest.Every(0, 10*minute, 9, request{User: gitOps, Verb: "patch", Object: "batch/jobs:shop/migrate", Code: 201},
				request{At: 40 * second, User: kubernetes("ttl-after-finished-controller"), Verb: "delete", Object: "batch/jobs:shop/migrate"})},
		{name: "each replacement is evicted", log: evictions(minute, 12, true), want: "create-delete web", says: []string{"platform/injector removed"}},
		{name: "nothing lives under fresh names", want: "create-delete pull",
			log: audittest.Repeat(0, 2*second, 90, func(i int) requests {
				name := fmt.Sprintf("secrets:shop/pull-x%04d", i)
				return requests{{User: other, Verb: "create", Object: name}, {At: 500 * ms, User: other, Verb: "delete", Object: name}}
			})},
		{name: "an endless rollout", log: rollouts(queueOperator, everyNth(4*minute, 10)...), want: "create-delete web", says: []string{"spec.template.checksum", "ops/queue-operator keeps writing"}},
		{name: "conflicts", want: "conflict-storm orders", says: []string{"platform/injector changes the object"},
			log: audittest.Every(0, 5*second, 40, request{User: other, Verb: "patch", Object: orders},
				request{At: second, User: queueOperator, Verb: "update", Object: orders + "/status", Code: 409, Reason: "Conflict", Message: "the object has been modified"})},
		{name: "a nameless create", want: "stuck-error", says: []string{"kubectl auth can-i create configmaps"},
			log: backingOff(19, request{User: queueOperator, Verb: "create", Object: "configmaps:shop/", Code: 403, Reason: "Forbidden", Message: forbidden})},
		{name: "a dry run", want: "stuck-error web", says: []string{"in a dry run", "spec.selector"},
			log: audittest.Every(0, minute, 8, request{User: gitOps, Verb: "patch", Object: web, Query: "dryRun=All", Code: 422, Reason: "Invalid",
				Message: `Deployment.apps "web" is invalid: spec.selector: Invalid value: {"a":"b"}: field is immutable`})},
		{name: "pods that are refused under ever new names", want: "stuck-error", says: []string{`"name":"catalog"`},
			log: audittest.Repeat(0, 30*second, 14, func(i int) requests {
				return requests{{User: other, Verb: "create", Object: "pods:shop/", Code: 403, Message: fmt.Sprintf(`pods "catalog-x%04d" is forbidden: violates PodSecurity`, i)}}
			})},
		{name: "needless requests", want: "needless-writes collector; needless-writes old; needless-writes same",
			log: audittest.Every(0, 30*second, 25, request{User: other, Verb: "create", Object: "serviceaccounts:shop/collector", Code: 409, Reason: "AlreadyExists"},
				request{User: other, Verb: "delete", Object: "services:shop/old", Code: 404}, request{User: other, Verb: "update", Object: "configmaps:shop/same", Sent: 4})},
	}
}

func healthyClusters() []auditStory {
	var hooks, ciResets requests
	for i, at := range deployments() {
		hooks = append(hooks, request{At: at, User: gitOps, Verb: "delete", Object: "batch/jobs:shop/hook"}, request{At: at + second, User: gitOps, Verb: "create", Object: "batch/jobs:shop/hook"})
		ciResets = append(ciResets, request{At: at, User: gitOps, Verb: "patch", Object: web}, request{At: at + 50*ms, User: other, Verb: "patch", Object: web, Sent: i})
	}
	scaling := audittest.Repeat(0, 23*second, 18, func(i int) requests {
		n := 2 + i%3
		return requests{write(0, queueOperator, "patch", web, i+2, withReplicas(2+(i+2)%3)), write(9*second, autoscaler, "update", web+"/scale", i+3, withReplicas(n)), scaleReplicaSet(9*second + 50*ms)}
	})
	return []auditStory{
		{name: "leases", log: audittest.Every(0, 500*ms, 600, request{User: queueOperator, Verb: "update", Object: "coordination.k8s.io/leases:ops/queue"})},
		{name: "a ConfigMap lock", log: audittest.Repeat(0, 2*second, 360, func(i int) requests {
			return requests{{User: queueOperator, Verb: "update", Object: "configmaps:ops/queue", Sent: i + 1}}
		})},
		{name: "dry runs", log: audittest.Every(0, 500*ms, 400, request{User: gitOps, Verb: "patch", Object: web, Query: "dryRun=All"})},
		{name: "a quota's two writers", log: audittest.Every(0, 4*second, 100, request{User: "system:apiserver", Verb: "update", Object: "resourcequotas:shop/all/status"},
			request{At: second, User: kubernetes("resourcequota-controller"), Verb: "update", Object: "resourcequotas:shop/all/status"})},
		{name: "a long rollout by an operator", log: slices.Concat(statusLoop("example.com/rollouts:shop/web", 0, second, 300),
			audittest.Repeat(0, 4*second, 75, func(i int) requests { return requests{podStarts(0, podName(i))} }))},
		{name: "a dozen patches on each poll", log: audittest.Repeat(0, 10*second, 60, func(int) requests {
			return audittest.Every(0, 20*ms, 12, request{User: gitOps, Verb: "patch", Object: orders + "/status"})
		})},
		{name: "many objects polled", log: audittest.Repeat(0, 0, 60, func(i int) requests {
			return statusLoop(fmt.Sprint(orders, i), time.Duration(i*i*7919%10_000)*ms, 10*second+60*ms, 24)
		})},
		{name: "a mass rollout", log: audittest.Repeat(0, 2*second, 120, func(i int) requests { return statusLoop(fmt.Sprint(orders, i), 0, 900*ms, 8) })},
		{name: "an owner in strict turns with an autoscaler", log: scaling},
		{name: "an operator passes on an autoscaler's replicas", log: audittest.Repeat(0, time.Minute, 14, func(i int) requests {
			return requests{write(0, queueOperator, "update", "apps/replicasets:shop/web-5d9f8c7b6", i+2, withReplicas(2+i%2))}
		})},
		{name: "two timers", log: audittest.Repeat(0, minute, 12, func(i int) requests {
			fields := `"spec":{"a":%d,"b":%d}`
			return requests{write(0, other, "patch", orders, 2*i+2, fmt.Sprintf(fields, i, i-1)), write(17*second, queueOperator, "patch", orders, 2*i+3, fmt.Sprintf(fields, i, i))}
		})},
		{name: "an owner and its status writer", log: audittest.Every(0, 30*second, 15, request{User: gitOps, Verb: "patch", Object: orders}, request{At: 50 * ms, User: queueOperator, Verb: "patch", Object: orders + "/status"})},
		{name: "a person's edits are reverted", log: slices.Concat(audittest.Repeat(0, 0, 7, func(i int) requests {
			at := time.Duration(i*i) * 5 * second
			edit := write(at, "jo", "patch", web, 2*i+2, withReplicas(9))
			edit.Agent = "kubectl"
			return requests{edit, write(at+second, gitOps, "patch", web, 2*i+3, withReplicas(2))}
		}))},
		{name: "a busy day's rollouts", log: rollouts(gitOps, deployments()...)},
		{name: "a busy day's hooks", log: hooks},
		{name: "a busy day's deployments, each annotated", log: ciResets},
		{name: "a drain", log: evictions(20*second, 30, false)},
		{name: "CI pods", log: audittest.Repeat(0, 10*second, 60, func(i int) requests {
			pod := fmt.Sprintf("pods:ci/runner-x%04d", i)
			return requests{{User: other, Verb: "create", Object: pod}, {At: 35 * second, User: other, Verb: "delete", Object: pod}}
		})},
		{name: "a Job that waits for quota", log: audittest.Repeat(0, 20*second, 30, func(i int) requests {
			refused := request{User: kubernetes("job-controller"), Verb: "create", Object: "pods:shop/", Code: 403, Message: `pods "web-x0001" is forbidden: exceeded quota`}
			return append(audittest.Every(0, second, 5, refused), request{At: 9 * second, User: refused.User, Verb: "create", Object: "pods:shop/"}, podStarts(12*second, fmt.Sprintf("web-x%04d", i)))
		})},
		{name: "conflicts that one retry mends", log: audittest.Every(0, 8*second, 60,
			request{User: queueOperator, Verb: "update", Object: orders + "/status", Code: 409, Reason: "Conflict"}, request{At: 20 * ms, User: queueOperator, Verb: "update", Object: orders + "/status"})},
		{name: "refusals that clear", log: audittest.Every(0, minute, 15,
			request{User: queueOperator, Verb: "update", Object: web, Code: 500, Message: "failed calling webhook"}, request{At: second, User: queueOperator, Verb: "update", Object: web})},
	}
}
