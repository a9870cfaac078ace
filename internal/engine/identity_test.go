package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// ofKind rewrites a Queue's lines as those of another kind.
func ofKind(kind string, l log) []string {
	return strings.Split(strings.NewReplacer("Queue", kind, `"queue"`, `"`+strings.ToLower(kind)+`"`).Replace(l.Text("json")), "\n")
}

func interleave(a, b []string) (all []string) {
	for i := range a {
		all = append(all, a[i], b[i])
	}
	return all
}

func TestTwoKindsWithOneNameAreTwoObjects(t *testing.T) {
	phase := func(value string) log {
		return logtest.Passes("prod", 0, 6*second, 100, line{Message: "probed", Fields: []string{"phase", value}})
	}
	healthy := batchOf(operatorPod(), interleave(ofKind("Cluster", phase("Provisioned")), ofKind("MachinePool", phase("Running")))...)
	expect(t, "healthy", verdicts(judged(t, loadRules(t), []model.Batch{healthy}), true), "")

	loop := logtest.Passes("prod", 0, 100*ms, 900)
	both := []model.Batch{batchOf(operatorPod(), interleave(ofKind("Cluster", loop), ofKind("MachinePool", loop))...)}
	alerts := judged(t, loadRules(t), both)
	expect(t, "both loop", verdicts(alerts, true), "reconcile-loop prod 900; reconcile-loop prod 900")
	expect(t, "ids differ", alerts[0].ID != alerts[1].ID, true)
	alerts = judged(t, loadRules(t, "ignore: [{kind: Cluster}]"), both)
	expect(t, "one is ignored", fmt.Sprint(len(alerts), " ", alerts[0].Object.Kind), "1 MachinePool")
}

func TestALineThatSaysLessIsMatchedToWhatIsKnown(t *testing.T) {
	full := logtest.Passes("orders", 0, 0, 1).Lines("json")
	less := log{{At: 20 * second, Message: "Reconciling", Fields: []string{"request", "shop/orders"}}}.Lines("json")
	for _, lines := range [][]string{slices.Concat(full, less), slices.Concat(less, full)} {
		r := newRig(t, loadRules(t), DefaultConfig(), hour)
		r.send(batchOf(operatorPod(), lines...))
		op := r.Operators()[0]
		expect(t, "objects", fmt.Sprint(op.Objects, " ", op.Busiest[0].Object), "1 Queue shop/orders")
	}
}
