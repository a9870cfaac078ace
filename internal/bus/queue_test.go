package bus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
)

func (r *replica) notify(notifications ...model.Notification) {
	r.t.Helper()
	for _, n := range notifications {
		message, err := packNotification(n)
		must(r.t, err)
		must(r.t, r.publish(r.t.Context(), message, time.Now()))
	}
}

func TestAFailureIsRetriedBeforeAnythingLater(t *testing.T) {
	t.Parallel()
	r, in := open(t, smallConfig(1), t.TempDir()), make(inbox)
	attempts := 0
	r.run(tallies("v1"), r.queue("hook").Job(func(ctx context.Context, n model.Notification) error {
		err := in.handle(ctx, n)
		if attempts++; attempts <= 2 {
			return errors.New("not yet")
		}
		return err
	}))
	r.send("operator", "fire a", "fire b")
	in.expect(t, "v1-a", "v1-a", "v1-a", "v1-b")
}

func TestASinkThatIsDownLosesNothingAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	dir, up, down := t.TempDir(), make(inbox), make(inbox)
	r := open(t, smallConfig(1), dir)
	r.queue("removed")
	upQueue, downQueue := r.queue("up"), r.queue("down. *>")
	r.run(tallies("v1"), upQueue.Job(up.handle), downQueue.Job(down.handle))
	r.send("operator", "fire a", "fire b")
	up.expect(t, "v1-a", "v1-b")
	awaitPending(t, upQueue, 0)
	awaitPending(t, downQueue, 2)
	r.crash()

	r = open(t, smallConfig(1), dir)
	added := make(inbox)
	r.run(tallies("v1"), r.queue("up").Job(up.handle), r.queue("down. *>").Job(down.handle), r.queue("added").Job(added.handle))
	r.send("operator", "fire c")
	down.expect(t, "v1-a", "v1-b", "v1-c")
	up.expect(t, "v1-c")
	added.expect(t, "v1-c")
}

func TestNotificationsThatOutgrowTheStreamAreCounted(t *testing.T) {
	t.Parallel()
	r, in := open(t, Config{Partitions: 1, StorageBytes: 8 << 20}, t.TempDir()), make(inbox)
	q := r.queue("hook")
	for i := range 5 { // the stream has room for two
		r.notify(model.Notification{ID: strconv.Itoa(i), Operator: noise(uint64(i), 800_000)})
	}
	awaitPending(t, q, 2)
	r.run(tallies("v1"), q.Job(in.handle))
	in.expect(t, "3", "4")
	if got := testutil.ToFloat64(r.metrics.expired); got != 3 {
		t.Errorf("%v counted as expired, want 3", got)
	}
}

func TestTheLargestNotificationFitsAMessage(t *testing.T) {
	t.Parallel()
	if worst := 1 + s2.MaxEncodedLen(correlator.MaxNotificationBytes); worst > maxMessageBytes {
		t.Errorf("a notification can take %d bytes, and a message holds %d", worst, maxMessageBytes)
	}
	r, in := open(t, smallConfig(1), t.TempDir()), make(inbox)
	r.run(tallies("v1"), r.queue("hook").Job(in.handle))
	r.notify(model.Notification{ID: "largest", Title: noise(1, correlator.MaxNotificationBytes)})
	in.expect(t, "largest")
}

func TestAHugeNotificationIsRefusedWhole(t *testing.T) {
	_, err := packNotification(model.Notification{ID: "huge", Alerts: []model.Alert{{Summary: noise(1, 800_000)}, {Summary: noise(2, 800_000)}}})
	mustContain(t, fmt.Sprint(err), "huge is too large")
}

func TestTheStartOfACriticalIncidentOvertakesAQueueOnce(t *testing.T) {
	t.Parallel()
	dir, in := t.TempDir(), make(inbox)
	r := open(t, smallConfig(1), dir)
	q, critical := r.queue("hook"), []model.Alert{{Severity: model.Critical}}
	r.notify(
		model.Notification{ID: "warning", Reason: model.ReasonOpened},
		model.Notification{ID: "escalated", Reason: model.ReasonUpdated, Alerts: critical},
		model.Notification{ID: "reopened", Reason: model.ReasonOpened, Reopened: true, Alerts: critical},
		model.Notification{ID: "critical", Reason: model.ReasonOpened, Alerts: critical},
		model.Notification{ID: "its end", Reason: model.ReasonResolved, Alerts: critical},
		model.Notification{ID: "critical too", Reason: model.ReasonOpened, Alerts: critical},
	)
	r.run(tallies("v1"), q.Job(in.handle))
	in.expect(t, "critical", "critical too")
	awaitPending(t, q, 4)
	r.crash()

	r = open(t, smallConfig(1), dir)
	q = r.queue("hook")
	r.run(tallies("v1"), q.Job(in.handle))
	in.expect(t, "warning", "escalated", "reopened", "its end")
	awaitPending(t, q, 0)
}

func TestALongSuspendedOwnerPublishesNothing(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	err := r.publish(t.Context(), outgoing{Subject: notificationsSubject, ID: "stale"}, time.Now().Add(-duplicateWindow))
	if stored := stateOf(t, r.notifications).Msgs; !errors.Is(err, errTakenOver) || stored != 0 {
		t.Errorf("got %v and %d notifications", err, stored)
	}
}

func TestStore(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	const key = "any text. *>\n"
	expect := func(sink, want string) {
		t.Helper()
		if got, err := r.Store(sink).Get(t.Context(), key); err != nil || string(got) != want || want == "" && got != nil {
			t.Errorf("%s has %q (%v), want %q", sink, got, err, want)
		}
	}
	must(t, r.Store("a").Put(t.Context(), key, []byte("first")))
	must(t, r.Store("a").Put(t.Context(), key, []byte("second")))
	expect("b", "")
	must(t, r.Store("b").Put(t.Context(), key, []byte("other")))
	expect("a", "second")
	must(t, r.Store("a").Delete(t.Context(), key))
	must(t, r.Store("a").Delete(t.Context(), key))
	expect("a", "")
	expect("b", "other")
}
