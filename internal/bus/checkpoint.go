package bus

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// head is the stored position of a streamJob. Saving it is what commits a
// checkpoint. Format 1 had the same fields, but for the numbering.
type head struct {
	bookmark
	Clock clock `json:"clock"`
	// State holds one line of JSON, the outbox, and then the machine's snapshot.
	State *blob `json:"state,omitempty"`
	// Unpublished is set until the messages in State's outbox have all been published.
	Unpublished bool `json:"unpublished,omitempty"`

	// Sent is the number of a partition's latest update. Sender names the numbering,
	// which starts anew if the partition loses its position.
	Sender string `json:"sender,omitempty"`
	Sent   uint64 `json:"sent,omitempty"`
	// Resent is the time of the latest loss of updates that a partition has made up for.
	Resent time.Time `json:"resent,omitzero"`
	// Received is the number of the latest update that the correlator has taken, by sender.
	Received map[string]uint64 `json:"received,omitempty"`
}

func (h head) clone() head {
	h.Received = maps.Clone(h.Received)
	return h
}

// commit stores the machine's state with the outbox that it led to, and only then
// publishes that. A replay starts from a commit, so whatever has been published
// stays true even if the replay judges by other rules.
func (o *owner) commit(ctx context.Context) error {
	began := time.Now()
	state, err := o.bus.writeBlob(ctx, o.stateSubjects()+newID(), func(w io.Writer) error {
		if err := json.NewEncoder(w).Encode(o.outbox.messages); err != nil {
			return err
		}
		return o.machine.Snapshot(w)
	})
	if err != nil {
		return fmt.Errorf("write a checkpoint: %w", err)
	}
	previous := o.saved.State
	o.outbox.committed = len(o.outbox.messages)
	o.head.State, o.head.Unpublished = state, o.outbox.committed > 0
	o.saved = o.head.clone()
	if err := o.saveHead(ctx); err != nil {
		return err
	}
	o.rollback.dropState = false
	o.schedule.noteCheckpoint(began, time.Now())
	o.bus.metrics.checkpoints.Inc()
	o.bus.metrics.checkpointSeconds.Observe(o.schedule.checkpointCost.Seconds())
	if o.saved.Unpublished {
		// Whoever reads the outbox may look up the alerts that it names.
		o.report()
	}
	if err := o.finishCommit(ctx, began); err != nil || previous == nil {
		return err
	}
	o.bus.deleteBlob(ctx, previous.Subject)
	return nil
}

// finishCommit publishes the outbox, and purges the messages that the checkpoint
// covers. It is safe to repeat. ClaimHeld is when the claim was last known to hold.
func (o *owner) finishCommit(ctx context.Context, claimHeld time.Time) error {
	if err := o.publishOutbox(ctx, claimHeld); err != nil || o.saved.State == nil {
		return err
	}
	o.job.gauges.set(o.job.gauges.checkpointBytes, float64(o.saved.State.Bytes))
	// In a stream that has reused sequences, the purge would take messages that have not been read.
	if o.saved.Sequence == 0 || o.job.stream.renumberedSince(o.saved.bookmark) {
		return nil
	}
	if err := o.job.stream.Purge(ctx, jetstream.WithPurgeSequence(o.saved.Sequence+1)); err != nil {
		return fmt.Errorf("purge the stream: %w", err)
	}
	return nil
}

func (o *owner) saveHead(ctx context.Context) error { return saveJSON(ctx, o.position, o.saved) }

func (o *owner) stateSubjects() string { return checkpointSubjects + o.job.label + "." }

// load takes up the committed checkpoint, and finishes whatever its writer left undone.
func (o *owner) load(ctx context.Context, newMachine newProcessor) error {
	began := time.Now()
	var err error
	if o.machine, err = newMachine(&o.head); err != nil {
		return err
	}
	damage := o.restore(ctx)
	if damage != nil {
		if err := o.tolerate(ctx, fmt.Errorf("the checkpoint: %w", damage)); err != nil {
			return err
		}
		o.head.State, o.head.Unpublished, o.outbox = nil, false, outbox{}
	}
	if damage != nil || o.rollback.dropState {
		o.machine.Close()
		if o.machine, err = newMachine(&o.head); err != nil {
			return err
		}
	}
	o.schedule.start(time.Now())
	// The stream is checked before anything is purged from it.
	if err := o.checkStream(ctx); err != nil {
		return err
	}
	o.saved = o.head.clone()
	o.report()
	if err := o.finishCommit(ctx, began); err != nil {
		return err
	}
	return o.deleteOldCheckpoints(ctx)
}

func (o *owner) restore(ctx context.Context) error {
	value, err := o.position.Load(ctx)
	if err != nil || value == nil {
		return err
	}
	if err := parseJSON(value, &o.head); err != nil {
		o.head = head{}
		return err
	}
	if o.head.State == nil {
		return nil
	}
	return o.bus.readBlob(ctx, o.head.State, func(r *bufio.Reader) error {
		line, err := r.ReadBytes('\n')
		if err == nil && o.head.Unpublished {
			o.outbox, err = readOutbox(o.head.State, line)
		}
		if err != nil {
			return err
		}
		return o.machine.Restore(r)
	})
}

// deleteOldCheckpoints deletes the job's checkpoints that were replaced, or never committed.
func (o *owner) deleteOldCheckpoints(ctx context.Context) error {
	info, err := o.bus.checkpoints.Info(ctx, jetstream.WithSubjectFilter(o.stateSubjects()+"*"))
	if err != nil {
		return fmt.Errorf("list the checkpoints: %w", err)
	}
	for subject := range info.State.Subjects {
		if o.saved.State != nil && subject == o.saved.State.Subject {
			continue
		}
		// If the claim holds after the listing, no successor wrote what is listed.
		if err := o.position.renew(ctx); err != nil {
			return err
		}
		o.bus.deleteBlob(ctx, subject)
	}
	return nil
}
