package bus

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/loopwatch/loopwatch/internal/model"
)

func stateOf(t *testing.T, stream jetstream.Stream) jetstream.StreamState {
	t.Helper()
	info, err := stream.Info(t.Context())
	must(t, err)
	return info.State
}

func TestADrainLeavesNothingToReplay(t *testing.T) {
	t.Parallel()
	dir, want := t.TempDir(), map[string]int64{}
	r := open(t, smallConfig(4), dir).run(tallies("v1"))
	for i := range 20 {
		operator := "operator-" + strconv.Itoa(i)
		r.send(operator, "one", "two")
		want[operator] = 2
	}
	r.awaitLines(want)
	if got := testutil.ToFloat64(r.metrics.processed); got != 40 {
		t.Errorf("%v records processed, want 40", got)
	}
	r.stop()

	r = open(t, smallConfig(4), dir).run(tallies("v1"))
	r.awaitReady()
	if view := r.View(t.Context()); len(view.Operators) != len(want) {
		t.Errorf("ready with %d operators, want %d", len(view.Operators), len(want))
	}
	r.awaitLines(want)
	if got := testutil.ToFloat64(r.metrics.processed); got != 0 {
		t.Errorf("%v records were replayed", got)
	}
}

func TestAReplayByOtherRulesRaisesNothingAgain(t *testing.T) {
	t.Parallel()
	dir, in := t.TempDir(), make(inbox)
	r := open(t, smallConfig(1), dir)
	q := r.queue("hook")
	r.run(tallies("v1"), q.Job(in.handle))
	r.send("operator", "fire a")
	in.expect(t, "v1-a")
	awaitPending(t, q, 0)
	r.send("operator", "after the checkpoint")
	r.crash()

	r = open(t, smallConfig(1), dir)
	r.run(tallies("v2"), r.queue("hook").Job(in.handle))
	r.send("operator", "fire b")
	in.expect(t, "v2-b")
	r.awaitLines(map[string]int64{"operator": 3})
}

func TestASuccessorPublishesWhatWasCommittedOnce(t *testing.T) {
	t.Parallel()
	r, in := open(t, smallConfig(1), t.TempDir()), make(inbox)
	q := r.queue("hook")
	// An owner that committed two notifications, and died after publishing the first.
	position, err := r.readPosition(t.Context(), r.correlator.name)
	must(t, err)
	dead := &owner{bus: r.Bus, job: r.correlator, position: position}
	for _, id := range []string{"first", "second"} {
		message, err := packNotification(model.Notification{ID: id})
		must(t, err)
		dead.outbox.add(message)
	}
	state, err := r.writeBlob(t.Context(), dead.stateSubjects()+"last", func(w io.Writer) error {
		return errors.Join(json.NewEncoder(w).Encode(dead.outbox.messages), new(tally).Snapshot(w))
	})
	must(t, err)
	dead.saved = head{State: state, Unpublished: true}
	must(t, dead.saveHead(t.Context()))
	r.notify(model.Notification{ID: "first"})

	r.run(tallies("v1"), q.Job(in.handle))
	r.send("operator", "fire third")
	in.expect(t, "first", "second", "v1-third")
}

func TestALargeStateIsKeptOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for round := range 3 {
		r := open(t, smallConfig(1), dir)
		// As a crash in mid-checkpoint leaves.
		_, err := r.js.Publish(t.Context(), checkpointSubjects+"0.unfinished", []byte("part"))
		must(t, err)
		r.run(tallies("v1"))
		r.send("operator", "keep "+noise(uint64(round), 700_000), "keep "+noise(uint64(round+10), 700_000))
		r.awaitLines(map[string]int64{"operator": int64(2 * (round + 1))})
		r.stop()
	}
	r := open(t, smallConfig(1), dir)
	if state := stateOf(t, r.checkpoints); state.NumSubjects != 1 || state.Msgs < 4 {
		t.Errorf("%d checkpoints in %d messages, want one in several", state.NumSubjects, state.Msgs)
	}
	if state := stateOf(t, r.partitions[0].stream); state.Msgs > 1 {
		t.Errorf("%d messages were not purged", state.Msgs)
	}
	r.run(tallies("v1")).awaitReady()
	if got := r.View(t.Context()).Operators[0].Objects; got != 6 {
		t.Errorf("%d texts were kept, want 6", got)
	}
}

func TestAnIdlePartitionStoresNothing(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(2), t.TempDir()).run(tallies("v1"))
	r.awaitReady()
	r.send("operator", "fire a")
	r.awaitAlerts(1)
	r.stop()
	if got := testutil.ToFloat64(r.metrics.messagesStored); got != 2 {
		t.Errorf("%v messages were stored, want the line and one tick", got)
	}
}
