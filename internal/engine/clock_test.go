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

func siblingPod() model.Source {
	return model.Source{Namespace: "ops", Pod: "queue-operator-7c9d5b8f64-bbbbb", Container: "manager"}
}

func from(pod model.Source, batches []model.Batch) []model.Batch {
	for i := range batches {
		batches[i].Source = pod
	}
	return batches
}

func TestALiveLoopOnANodeThatIsBehindIsNotHistoric(t *testing.T) {
	for _, behind := range []time.Duration{8 * minute, 3 * hour} {
		r := newRig(t, loadRules(t), DefaultConfig(), behind)
		for at := time.Duration(0); at < 6*minute; at += 2 * second {
			r.send(chunks(logtest.Passes("orders", at, 200*ms, 10), "json", 100)...)
			r.send(from(siblingPod(), chunks(log{{At: at + behind, Message: "validated"}}, "json", 1))...)
			r.wait(2*second - 200*ms)
		}
		alerts := r.Alerts()
		expect(t, fmt.Sprint(behind, " behind"), fmt.Sprintln(verdicts(alerts, true), alerts[0].Status, alerts[0].Historic), "reconcile-loop orders 1800 firing false\n")
	}
}

func TestAPodThatIsAheadResolvesNothing(t *testing.T) {
	stuck := logtest.BackOff("orders", 0, 20, "no disk")
	r := newRig(t, loadRules(t), DefaultConfig(), stuck[19].At)
	r.send(chunks(stuck, "json", 100)...)
	for i := range 20 {
		r.send(from(siblingPod(), chunks(log{{At: stuck[19].At + 3*hour + time.Duration(i)*30*second, Message: "validated"}}, "json", 1))...)
		r.wait(30 * second)
	}
	expect(t, "status", r.Alerts()[0].Status, model.Firing)
}

func TestThePodThatTakesOverShowsALoopToHaveSettled(t *testing.T) {
	batches := slices.Concat(chunks(hotLoop(), "json", 500), from(siblingPod(), chunks(logtest.Passes("mail", 100*second, 20*second, 30), "json", 500)))
	expect(t, "resolution", judged(t, loadRules(t), batches)[0].Resolution, model.Settled)
}

func TestAGapInTheLogIsNotSettled(t *testing.T) {
	for _, gap := range []time.Duration{3 * minute, hour} {
		alerts := judged(t, loadRules(t), chunks(slices.Concat(hotLoop(), logtest.Passes("orders", 90*second+gap, 100*ms, 900)), "json", 500))
		expect(t, fmt.Sprint("after ", gap), alerts[0].Resolution, model.Silent)
	}
}

func TestAnEpisodeKeepsItsIDWhenTheShipperReturnsWithItsBacklog(t *testing.T) {
	batches := chunks(logtest.Passes("orders", 0, second, 3600), "json", 300)
	r := newRig(t, loadRules(t), DefaultConfig(), 5*minute)
	r.send(batches[0])
	id := r.Alerts()[0].ID
	r.wait(55 * minute)
	expect(t, "while the shipper is away", r.Alerts()[0].Resolution, model.Silent)
	r.Changes()
	for _, b := range batches[1:] {
		r.send(b)
	}
	alerts, changes := r.Alerts(), r.Changes()
	expect(t, "alerts", fmt.Sprintln(verdicts(alerts, true), alerts[0].ID, alerts[0].Status), "reconcile-loop orders 3600 "+id+" firing\n")
	expect(t, "changes", len(changes) == 1 && changes[0].Status == model.Firing, true)
}

func TestAnAlertThatLateLinesRefuteIsWithdrawn(t *testing.T) {
	r := newRig(t, loadRules(t), DefaultConfig(), 4*minute)
	r.send(chunks(logtest.Passes("orders", 0, 20*second, 10, child("Creating a new Service", "web")), "json", 1)...)
	expect(t, "before the failures", verdicts(r.Changes(), false), "create-delete orders")
	r.send(chunks(logtest.Passes("orders", ms, 20*second, 10, failure("no quota")), "json", 1)...)
	expect(t, "after them", verdicts(r.Alerts(), false), "")
	expect(t, "resolution", r.Changes()[0].Resolution, model.Withdrawn)
}

func TestTheAutumnClockChangeMakesNoLoop(t *testing.T) {
	var lines []string
	for at := time.Date(2025, 10, 26, 0, 30, 0, 0, time.UTC); at.Hour() < 3; at = at.Add(6 * second) {
		local := at.Add(hour)
		if at.Hour() < 1 {
			local = local.Add(hour)
		}
		lines = append(lines, local.Format(time.DateTime)+" INFO [shop/orders] Reconciling, check "+strings.Repeat("x", len(lines)%7))
	}
	r := newRig(t, loadRules(t), DefaultConfig(), 0)
	r.send(batchOf(operatorPod(), lines...))
	expect(t, "alerts", verdicts(r.Alerts(), true), "")
	expect(t, "lines", r.Stats().Lines, int64(len(lines)))
}
