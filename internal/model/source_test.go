package model

import (
	"strings"
	"testing"
)

func TestWorkloadOf(t *testing.T) {
	long := strings.Repeat("long-name-", 5) + "op"
	for pod, want := range map[string]string{
		"queues-7c9d5b8f64-x2lqp": "queues", "agent-x2lqp": "agent", "queues-0": "queues", "queue-operator": "queue-operator",
		"queue-proxy": "queue-proxy", "api-v2-x2lqp": "api-v2", "solo": "solo", "": "", long + "-7c9d5x2lqp": long,
	} {
		if got := WorkloadOf(pod); got != want {
			t.Errorf("%q: got %q, want %q", pod, got, want)
		}
	}
}

func TestSourceFromPath(t *testing.T) {
	id := strings.Repeat("ab", 32)
	for _, path := range []string{
		"/var/log/containers/queues-0_shop_manager-" + id + ".log",
		"kube.var.log.containers.queues-0_shop_manager-" + id + ".log",
		"/var/log/pods/shop_queues-0_0b6f2c1e-5d0a-4f7b-9a53-2f1c7e9d4a10/manager/0.log",
	} {
		if s, ok := SourceFromPath(path); !ok || s.Operator() != "shop/queues" || s.Container != "manager" {
			t.Errorf("%s: got %+v", path, s)
		}
	}
	if s, ok := SourceFromPath("my_operator_log.log"); ok {
		t.Errorf("an ordinary name gave %+v", s)
	}
}
