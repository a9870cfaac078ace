package bus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
)

// runOnly runs some jobs as Run would, and leaves the others without an owner.
func (r *replica) runOnly(jobs ...Job) {
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(context.Background())
	for _, job := range jobs {
		r.runs.Go(func() { r.supervise(ctx, job) })
	}
}

func (r *replica) firstPartition(machines Machines) Job {
	job := &r.partitions[0].streamJob
	return Job{Name: job.name, Run: func(ctx context.Context, position *Position) error {
		return r.own(ctx, job, position, machines.partitionProcessor(0))
	}}
}

func (r *replica) awaitAlerts(want int) {
	r.t.Helper()
	eventually(r.t, func() error {
		if got := len(r.View(r.t.Context()).Alerts); got != want {
			return fmt.Errorf("%d alerts, want %d", got, want)
		}
		return nil
	})
}

func TestWhileTheCorrelatorIsDownAFullStreamHoldsOutboxesBack(t *testing.T) {
	t.Parallel()
	dir, cfg, in := t.TempDir(), Config{Partitions: 1, StorageBytes: 8 << 20}, make(inbox)
	r := open(t, cfg, dir)
	r.queue("hook")
	r.runOnly(r.firstPartition(tallies("v1")))
	var ids []string
	for i := range 12 { // the stream has room for about five
		r.send("operator", fmt.Sprintf("fire %d %s", i, noise(uint64(i), 200_000)))
		r.awaitAlerts(i + 1)
		ids = append(ids, "v1-"+strconv.Itoa(i))
	}
	r.output.await(t, "the correlator's stream is full")
	if view := r.View(t.Context()); !view.CorrelatorMissing || len(view.Missing) > 0 {
		t.Errorf("the correlator is missing: %t; partitions %v are", view.CorrelatorMissing, view.Missing)
	}
	r.stop()

	r = open(t, cfg, dir)
	r.run(tallies("v2"), r.queue("hook").Job(in.handle))
	in.expect(t, ids...)
	r.send("operator", "fire last")
	in.expect(t, "v2-last")
	if view := r.View(t.Context()); view.CorrelatorMissing || view.Placements["v2-last"].Incident != "from-0" {
		t.Errorf("the correlator is missing: %t; it has placed %v", view.CorrelatorMissing, view.Placements)
	}
}

func TestAnOwnerStopsReadingOnlyOnceItsOutboxIsFullToo(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	o := &owner{bus: r.Bus, job: &r.partitions[0].streamJob}
	o.schedule.heldBack = true
	if o.outbox.add(outgoing{Data: make([]byte, maxOutboxBytes)}); o.checkStalled() {
		t.Error("it stalled with room left")
	}
	if o.outbox.add(outgoing{Data: []byte{0}}); !o.checkStalled() {
		t.Error("it reads on with a full outbox")
	}
	mustContain(t, r.output.String(), "outbox is full")
}

func TestTheCorrelatorDropsRepeatsAcrossItsRestarts(t *testing.T) {
	t.Parallel()
	dir, in := t.TempDir(), make(inbox)
	publish := func(r *replica, sender string, number uint64, id string) {
		body := encodeUpdate(update{sender: sender, number: number, content: fmt.Appendf(nil, `{"id":%q}`, id)})
		must(t, r.publish(t.Context(), outgoing{Subject: updatesSubject, Data: seal(body)}, time.Now()))
	}
	r := open(t, smallConfig(1), dir)
	q := r.queue("hook")
	r.run(tallies("v1"), q.Job(in.handle))
	publish(r, "a", 1, "one")
	publish(r, "a", 2, "two")
	publish(r, "a", 1, "one again")
	in.expect(t, "one", "two")
	awaitPending(t, q, 0)
	r.crash()

	r = open(t, smallConfig(1), dir)
	r.run(tallies("v1"), r.queue("hook").Job(in.handle))
	publish(r, "a", 2, "two again")
	publish(r, "b", 1, "numbered anew")
	publish(r, "a", 3, "three")
	in.expect(t, "numbered anew", "three")
}

// Each case sends one line that is checkpointed, one that is not, the cause of a panic, and one more.
func TestAMachineThatPanickedIsNeverCheckpointed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		checkpointed, cause string
		lines               int64
	}{
		"a line costs only its own message":               {"fine", "panic", 3},
		"a tick costs the lines since the checkpoint":     {"fine", "poison", 2},
		"a tick that goes on failing costs all its state": {"dormant", "fine", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, cfg := t.TempDir(), smallConfig(1)
			r := open(t, cfg, dir).run(tallies("v1"))
			r.send("operator", c.checkpointed)
			r.awaitLines(map[string]int64{"operator": 1})
			r.stop()

			cfg.DiscardDamagedState = true
			r = open(t, cfg, dir)
			r.send("operator", "before")
			r.send("operator", c.cause)
			r.run(tallies("v2"))
			r.output.await(t, "going back to the last checkpoint")
			for c.checkpointed == "dormant" && testutil.ToFloat64(r.metrics.discarded) < 2 {
				r.send("operator", "prompts a tick")
				r.output.await(t, "checkpoint_too=true")
			}
			r.send("operator", "fire after")
			r.awaitAlerts(1)
			r.stop()

			cfg.DiscardDamagedState = false
			r = open(t, cfg, dir).run(tallies("v2"))
			r.awaitLines(map[string]int64{"operator": c.lines})
			if kept := r.View(t.Context()).Operators[0].Objects; kept != 0 {
				t.Errorf("%d half-made changes were checkpointed", kept)
			}
		})
	}
}

func TestAnUpdateThatCannotBeReadStopsOnlyTheCorrelator(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir()).run(tallies("v1"))
	body := encodeUpdate(update{sender: "a", number: 1, content: []byte("{")})
	must(t, r.publish(t.Context(), outgoing{Subject: updatesSubject, Data: seal(body)}, time.Now()))
	r.output.await(t, "a job has stopped")
	mustContain(t, errors.Join(r.Ready(t.Context())).Error(), "correlator has stopped", updatesSubject)
	r.send("operator", "fire a")
	r.awaitAlerts(1)
}
