package correlator

import (
	"fmt"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func crashing(operator string, edits ...func(*model.Alert)) model.Alert {
	nameless := func(a *model.Alert) { a.Object, a.Severity = model.Object{}, model.Critical }
	return edited("operator-restarts", "", append([]func(*model.Alert){nameless, of(operator)}, edits...)...)
}

func saying(text string) func(*model.Alert) { return func(a *model.Alert) { a.Evidence.Error = text } }

func TestOneReleaseInManyClustersIsOneMessage(t *testing.T) {
	w := newWorld(t)
	for i := range 12 {
		w.fire(edited("reconcile-loop", "a", in(fmt.Sprint("c", i))), crashing("ops/mq", in(fmt.Sprint("c", i))))
	}
	w.pass(wait)
	w.hear("opened: Operator restarts in ops/mq in 12 clusters", "opened: Reconcile loop on Widget shop/a in 12 clusters")
	if n := w.sent[1]; n.Operators != 12 || n.Clusters != 12 || n.Changed != 12 {
		t.Errorf("it counts %d operators, %d clusters and %d changes", n.Operators, n.Clusters, n.Changed)
	}
}

func TestOneOutageIsOneMessageAfterAnyCriticalOne(t *testing.T) {
	w := newWorld(t)
	for i := range 500 {
		// Each operator wraps the cause in words of its own.
		cause := saying(fmt.Sprintf("sync %d: Get \"https://10.96.0.1\": dial tcp 10.96.0.1:443: i/o timeout", i%5))
		w.fire(edited(fmt.Sprint("stuck-error:", i%5), fmt.Sprint("w", i), in(fmt.Sprint("c", i/5)), of(fmt.Sprint("ops/op", i%5)), cause))
	}
	w.fire(crashing("ops/mq"), edited("stuck-error:db", "db", of("ops/db"), saying("dial tcp 10.0.0.7:5432: i/o timeout")))
	w.alerts[501].StartedAt = epoch().Add(time.Second)
	w.pass(wait)
	w.hear("opened: Operator restarts in ops/mq", "opened: Stuck error on 500 Widget objects of 500 operators in 100 clusters", "opened: Stuck error on Widget shop/db")
}

func TestRestartsWithOneLoggedCauseAreOneMessage(t *testing.T) {
	w := newWorld(t)
	w.fire(crashing("ops/a", saying("leader election lost after 15s")), crashing("ops/b", saying("leader election lost after 107s")))
	w.pass(wait)
	w.fire(crashing("ops/c", saying("panic: nil map")))
	w.pass(wait)
	w.hear("opened: Operator restarts in 2 operators", "opened: Operator restarts in ops/c")
}

func TestAnOldErrorDoesNotHideTheSameInAnotherOperator(t *testing.T) {
	w := newWorld(t)
	w.fire(edited("stuck-error:x", "a"))
	w.pass(time.Hour)
	w.fire(edited("stuck-error:x", "b", of("ops/other"), func(a *model.Alert) { a.StartedAt = w.now }))
	w.pass(wait)
	w.hear("opened: Stuck error on Widget shop/a", "opened: Stuck error on Widget shop/b")
}

func TestASpreadToMoreClustersIsAlwaysTold(t *testing.T) {
	w := newWorld(t)
	for _, a := range alike("reconcile-loop", 0, 50) {
		in("staging")(&a)
		w.fire(a)
	}
	w.pass(wait)
	w.fire(edited("reconcile-loop", "a", in("eu")))
	w.pass(2 * time.Minute)
	w.hear("opened: Reconcile loop on 50 Widget objects", "updated: Reconcile loop on 51 Widget objects in 2 clusters")
	w.fire(edited("reconcile-loop", "a", in("us")))
	w.pass(16 * time.Minute)
	w.hear("updated: Reconcile loop on 52 Widget objects in 3 clusters")
}

func TestEachIncidentHasItsOwnGroupWait(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("stuck-error:x", "a"))
	w.pass(3 * time.Second)
	w.fire(alert("reconcile-loop", "b"))
	w.pass(3 * time.Second)
	w.fire(alert("value-flap", "b"))
	w.pass(wait)
	w.hear("opened: Stuck error on Widget shop/a", "opened: Value flap and reconcile loop on Widget shop/b")
}
