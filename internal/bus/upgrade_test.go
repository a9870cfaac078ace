package bus

import (
	"encoding/json"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus/testutil"
)

// storeV1 writes a message as the release of format 1 did.
func (r *replica) storeV1(subject, body string, options ...jetstream.PublishOpt) {
	r.t.Helper()
	_, err := r.js.Publish(r.t.Context(), subject, sealAs(1, nil, []byte(body)), options...)
	must(r.t, err)
}

func lastFormat(t *testing.T, stream jetstream.Stream, subject string) byte {
	t.Helper()
	msg, err := stream.GetLastMsgForSubject(t.Context(), subject)
	must(t, err)
	return formatOf(msg.Data)
}

func TestAnOutboxOfFormat1IsPublishedOnce(t *testing.T) {
	t.Parallel()
	dir, in := t.TempDir(), make(inbox)
	r := open(t, smallConfig(1), dir)
	r.queue("hook")
	// An owner that committed two notifications, and died after publishing the first.
	state, err := r.writeBlob(t.Context(), checkpointSubjects+"0.last", func(w io.Writer) error {
		_, err := io.WriteString(w, `[{"id":"first"},{"id":"second"}]`+"\n{}")
		return err
	})
	must(t, err)
	state.Format = 0
	position, err := json.Marshal(head{State: state, Unpublished: true})
	must(t, err)
	r.storeV1(controlSubjects+"job.partition-0", string(position))
	r.storeV1(notificationsSubject, `{"id":"first"}`, jetstream.WithMsgID(state.Subject+".1"))
	r.storeV1(layoutSubject, `{"partitions":1}`)
	r.stop()

	r = open(t, smallConfig(1), dir)
	if got := lastFormat(t, r.control, layoutSubject); got != formatVersion {
		t.Errorf("the layout of an embedded server has format %d", got)
	}
	r.run(tallies("v1"), r.queue("hook").Job(in.handle))
	r.send("operator", "fire third")
	in.expect(t, "first", "second", "v1-third")
}

func TestANewReplicaWaitsForTheOldOnesAndThenRaisesTheLayout(t *testing.T) {
	t.Parallel()
	_, cfg := startNATS(t, 1, &server.Options{})
	old := open(t, cfg, t.TempDir())
	old.storeV1(layoutSubject, `{"partitions":1}`)
	// The old replica answers each regular heartbeat with its own, which has no format.
	beats := make(chan heartbeat, 1000)
	answering, err := old.conn.Subscribe(membersSubject, func(msg *nats.Msg) {
		var beat heartbeat
		if json.Unmarshal(msg.Data, &beat) == nil && beat.Round {
			_ = old.conn.Publish(membersSubject, []byte(`{"member":"old","process":"1","jobs":["partition-0"]}`))
			beats <- beat
		}
	})
	must(t, err)
	must(t, old.conn.Flush())

	r := open(t, cfg, t.TempDir())
	r.heartbeatInterval = 100 * time.Millisecond
	r.run(tallies("v1"), r.queue("added").Job(make(inbox).handle)).awaitReady()
	r.send("operator", "during the upgrade")
	for range 2 * upgradeRounds {
		if beat := receive(t, beats); len(beat.Jobs) > 0 {
			t.Fatalf("the new replica offers to run %v", beat.Jobs)
		}
	}
	for stream, subjects := range map[jetstream.Stream][]string{
		r.control: {layoutSubject, controlSubjects + "job.sink-added"}, r.partitions[0].stream: {r.partitions[0].subject},
	} {
		for _, subject := range subjects {
			if got := lastFormat(t, stream, subject); got != 1 {
				t.Errorf("%s has format %d while an old replica runs", subject, got)
			}
		}
	}
	if owned := testutil.ToFloat64(r.metrics.jobOwned.WithLabelValues("correlator")); owned != 0 || !r.View(t.Context()).Upgrading {
		t.Error("the new replica runs the correlator, or does not say that it is upgrading")
	}

	must(t, errors.Join(answering.Unsubscribe(), old.conn.Publish(membersSubject, []byte(`{"member":"old","process":"1","leaving":true}`))))
	r.awaitLines(map[string]int64{"operator": 1})
	if got := lastFormat(t, r.control, layoutSubject); got != formatVersion || r.View(t.Context()).Upgrading {
		t.Errorf("the layout has format %d after the upgrade", got)
	}
}

func TestAnOldReplicaThatWakesAfterTheUpgradeGetsNoJob(t *testing.T) {
	r := &roster{self: heartbeat{Member: "a", Format: formatVersion}, others: map[string]*peer{}}
	r.hear(heartbeat{Member: "b", Process: "2", Jobs: []string{"shared"}})
	if !r.hearsOlderFormat() || !r.owns("shared", 0) || !r.owns("shared", 1) {
		t.Error("a job was left to a replica that cannot read it")
	}
}
