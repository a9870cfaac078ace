//go:build unix

package faulttest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

func TestANATSOutage(t *testing.T) {
	programtest.Slow(t)
	t.Parallel()
	hook, logs, external := newWebhook(t), newLoad(t, 3), newCluster(t, 1)
	r := newReplica(t, "loopwatch", t.TempDir(), hook, external.setting())
	r.launch()
	r.awaitLog("waiting for NATS")
	external.start()
	r.awaitReady()
	logs.ship(5*time.Second, r)
	logs.awaitSent(logs.total / 3)

	external.nodes[0].kill()
	r.awaitStatus("/readyz", http.StatusServiceUnavailable)
	r.awaitStatus("/healthz", http.StatusOK)
	if r.send(simulate(0)[0]) == nil {
		t.Error("a chunk was acknowledged while NATS was down")
	}
	r.awaitRunning(0)
	external.start()
	logs.verify(hook, r)
}

// A stream fills only while nobody reads it, so its owner is paused, and kept from being replaced.
func TestAFullStream(t *testing.T) {
	programtest.Slow(t)
	t.Parallel()
	hook, logs, external := newWebhook(t), newLoad(t, 3), newCluster(t, 1).start()
	settings := []string{external.setting(), "LOOPWATCH_NATS_PARTITIONS=1", "LOOPWATCH_NATS_STORAGE_BYTES=8MiB"}
	owner := newReplica(t, "a", t.TempDir(), hook, settings...).start()
	other := newReplica(t, "b", t.TempDir(), hook, settings...).start()
	eventually(t, func() error {
		if other.running() > 0 {
			owner, other = other, owner
		}
		// The partition and the correlator fall to different replicas.
		if owner.running() != 1 || other.running() != 0 || other.jobs("correlator") != 1 {
			return errors.New("the replicas have not settled on an owner")
		}
		return nil
	})
	giveUp := external.repeatHeartbeatOf("partition-0")
	owner.pause()
	logs.ship(5*time.Second, other)

	for accepted, batch := 0, noise(200<<10); other.send(batch) == nil; accepted, batch = accepted+1, noise(200<<10) {
		logs.lines[batch.Source.Operator()] += int64(len(batch.Records))
		if accepted > 100 {
			t.Fatal("a stream of 3 MiB has taken 20 MiB")
		}
	}
	if refused, _ := other.metric(`loopwatch_appends_failed_total{reason="full"}`); refused == 0 {
		t.Error("the refusal was not counted as one for a full stream")
	}
	giveUp()
	logs.verify(hook, other)
}

const noiseLineBytes = 8 << 10

// noise returns lines that take about size bytes, and do not compress. They are an operator's, since no others are stored.
func noise(size int) model.Batch {
	batch := model.Batch{Source: model.Source{Namespace: "shop", Pod: "noisy-operator-0", Container: "manager"}}
	for range size / noiseLineBytes {
		var line strings.Builder
		for line.Len() < noiseLineBytes {
			line.WriteString(rand.Text())
		}
		batch.Records = append(batch.Records, model.Record{Time: time.Now(), Line: line.String()})
	}
	return batch
}

func TestAClusterWithTooFewNodes(t *testing.T) {
	programtest.Slow(t)
	t.Parallel()
	r := newReplica(t, "loopwatch", t.TempDir(), newWebhook(t), newCluster(t, 2).start().setting())
	r.launch()
	r.awaitLog("which needs 3 JetStream nodes")
	r.kill()
	r.program.Env = append(r.program.Env, "LOOPWATCH_NATS_REPLICAS=2")
	r.start()
}

func TestACluster(t *testing.T) {
	programtest.Slow(t)
	t.Parallel()
	hook, logs, external := newWebhook(t), newLoad(t, 6**rounds), newCluster(t, 3).start()
	partitions := bus.DefaultConfig().Partitions
	var replicas []*replica
	for _, name := range []string{"a", "b"} {
		replicas = append(replicas, newReplica(t, name, t.TempDir(), hook, external.setting()).start())
	}
	// Messages of the largest size, which must pass between the nodes on their way back too.
	large := noise(2 << 20)
	logs.lines[large.Source.Operator()] = int64(len(large.Records))
	eventually(t, func() error { return replicas[0].send(large) })
	eventually(t, func() error {
		a, _ := replicas[0].metric("loopwatch_records_processed_total")
		if b, _ := replicas[1].metric("loopwatch_records_processed_total"); a+b < float64(2<<20/noiseLineBytes) {
			return fmt.Errorf("%v large lines have been read back", a+b)
		}
		return nil
	})
	logs.ship(time.Duration(*rounds)*25*time.Second, replicas...)

	// Each fault strikes a replica and a leader of NATS at the same moment.
	for fault := range 2 * *rounds {
		for _, r := range replicas {
			r.awaitRunning(partitions / 2)
		}
		logs.awaitProgress()
		stream := "LOOPWATCH_CONTROL"
		if fault%3 != 0 {
			stream = fmt.Sprint("LOOPWATCH_LOGS_", fault%partitions)
		}
		leader, victim, survivor := external.leader(stream), replicas[fault%2], replicas[1-fault%2]
		verb, strike, mend := "killed", (*process).kill, func() { leader.launch(); victim.start() }
		if (fault+fault/2)%2 == 1 {
			verb, strike, mend = "paused", (*process).pause, func() { leader.resume(); victim.resume() }
		}

		struck := time.Now()
		strike(victim.process)
		strike(leader)
		survivor.awaitAllJobs(partitions)
		took := time.Since(struck)
		t.Logf("%s replica %s and the leader of %s: taken over in %.1f s", verb, victim.name, stream, took.Seconds())
		if *maxTakeover > 0 && took > *maxTakeover {
			t.Errorf("that is longer than %s", *maxTakeover)
		}
		logs.awaitProgress()
		mend()
	}
	logs.verify(hook, replicas...)
	for _, r := range replicas {
		if takeovers := strings.Count(r.log(), "a replica has fallen silent"); takeovers != *rounds {
			t.Errorf("%s gave the other replica up %d times in %d faults of that one", r.name, takeovers, *rounds)
		}
		if strings.Contains(r.log(), "stored data is lost") || strings.Contains(r.log(), "a job has stopped") {
			t.Errorf("%s took a fault of the cluster for damage", r.name)
		}
	}
}
