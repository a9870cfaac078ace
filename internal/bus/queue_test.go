package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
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

func TestAFullQueueSaysSoWhileItsSinkIsDown(t *testing.T) {
	t.Parallel()
	dir, cfg, in := t.TempDir(), Config{Partitions: 1, StorageBytes: 8 << 20}, make(inbox)
	r := open(t, cfg, dir)
	q := r.queue("hook")
	r.run(tallies("v1"), q.Job(in.handle))
	for i := range 5 { // the stream has room for two
		r.notify(model.Notification{ID: strconv.Itoa(i), Operator: noise(uint64(i), 800_000)})
	}
	eventually(t, func() error {
		if got := testutil.ToFloat64(r.metrics.expired); got != 3 {
			return fmt.Errorf("%v counted as expired, want 3", got)
		}
		return nil
	})
	r.expectLoss(notificationStream, "went before sink hook took them")
	awaitPending(t, q, 2)
	r.crash()

	r = open(t, cfg, dir)
	r.run(tallies("v1"), r.queue("hook").Job(in.handle))
	in.expect(t, "3", "4")
	if got := testutil.ToFloat64(r.metrics.expired); got != 0 {
		t.Errorf("%v were counted again after a restart", got)
	}
}

func TestOnlyUndeliveredNotificationsCountAsLost(t *testing.T) {
	mark := queueMark{bookmark: bookmark{Sequence: 2}, Ahead: []uint64{9, 4, 7, 6}}
	if lost := mark.skipTo(5); lost != 2 || mark.Sequence != 7 || !slices.Equal(mark.Ahead, []uint64{9}) {
		t.Errorf("%d were lost, and the mark is %+v", lost, mark)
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

func TestCriticalIncidentsOvertakeAQueueOnceAndInTheirOwnOrder(t *testing.T) {
	t.Parallel()
	dir, in := t.TempDir(), make(inbox)
	r := open(t, smallConfig(1), dir)
	q, critical := r.queue("hook"), []model.Alert{{Severity: model.Critical}}
	r.notify(
		model.Notification{ID: "warning", Incident: "a", Reason: model.ReasonOpened},
		model.Notification{ID: "mild at first", Incident: "b", Reason: model.ReasonOpened},
		model.Notification{ID: "critical", Incident: "c", Reason: model.ReasonOpened, Alerts: critical},
		model.Notification{ID: "its end", Incident: "c", Reason: model.ReasonResolved, Alerts: critical},
		model.Notification{ID: "escalated", Incident: "b", Reason: model.ReasonUpdated, Alerts: critical},
		model.Notification{ID: "reminder", Incident: "b", Reason: model.ReasonReminder, Alerts: critical},
	)
	r.run(tallies("v1"), q.Job(in.handle))
	in.expect(t, "mild at first", "critical", "escalated")
	awaitPending(t, q, 3)
	r.crash()

	r = open(t, smallConfig(1), dir)
	q = r.queue("hook")
	r.run(tallies("v1"), q.Job(in.handle))
	in.expect(t, "warning", "its end", "reminder")
	awaitPending(t, q, 0)
}

func TestACriticalIncidentDoesNotWaitForANotificationThatIsBeingRetried(t *testing.T) {
	t.Parallel()
	r, tried := open(t, smallConfig(1), t.TempDir()), make(inbox, 3)
	r.run(tallies("v1"), r.queue("hook").Job(func(ctx context.Context, n model.Notification) error {
		if tried <- n; n.ID == "refused" {
			<-ctx.Done()
		}
		return ctx.Err()
	}))
	r.notify(model.Notification{ID: "refused", Incident: "a"})
	tried.expect(t, "refused")
	r.notify(model.Notification{ID: "critical", Incident: "b", Reason: model.ReasonOpened, Alerts: []model.Alert{{Severity: model.Critical}}})
	tried.expect(t, "critical", "refused")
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
