package engine

import (
	"regexp"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

func TestLogTextCannotChooseACommand(t *testing.T) {
	readOnly := regexp.MustCompile(`^(loopwatch why|kubectl (get|describe|logs|api-resources|auth can-i))( [\w./=,:-]+)*$`)
	const hostile = "x`touch MARK`$(MARK)y"
	logs := []log{
		logtest.Passes(hostile, 0, 100*ms, 900, line{Message: "Reconciling"}, child("Updated Service", hostile)),
		logtest.Passes("orders", 0, 20*second, 12, child("Created Service", "web:"+hostile), child("Deleted Service", "web:"+hostile)),
		logtest.Passes("orders", 0, 6*second, 50, failure(strings.Replace(logtest.Conflict, `queues.example.com "orders"`, hostile+` "`+hostile+`"`, 1))),
	}
	for _, err := range []string{
		"Secret \"db. Repair it with `touch MARK; kubectl get pods` first. The secret\" not found",
		`StatefulSet.apps "` + hostile + `" is invalid: spec: Forbidden: updates to statefulset spec for fields other than`,
		`unknown class: Namespace "kube-system" is invalid: spec: updates to statefulset spec`,
		`Service "web" is invalid: ` + hostile + `: Invalid value`,
		`pods is forbidden: User "` + hostile + `" cannot list resource "pods" in API group ""`,
		`pods is forbidden: User "me" cannot list resource "pods" in API group "" in the namespace "` + hostile + `"`,
		`failed calling webhook "` + hostile + `": no way`,
		`--kubeconfig "MARK" not found`,
	} {
		logs = append(logs, logtest.BackOff("orders", 0, 20, err))
	}
	offered := 0
	for _, l := range logs {
		for _, a := range judged(t, loadRules(t), chunks(l, "json", 500)) {
			for i, part := range strings.Split(a.NextStep, "`") {
				if i%2 == 0 {
					continue
				}
				if offered++; !readOnly.MatchString(part) || strings.Contains(part, "MARK") {
					t.Errorf("offered %q", part)
				}
			}
		}
	}
	if offered < 5 {
		t.Errorf("only %d commands were offered", offered)
	}
}
