package bus

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// head is a partition's position. Saving it is what commits a checkpoint.
type head struct {
	bookmark
	Clock clock `json:"clock"`
	// State holds one line of JSON, the outbox, and then the machine's snapshot.
	State *blob `json:"state,omitempty"`
	// Unpublished is set until the notifications in State's outbox have all been published.
	Unpublished bool `json:"unpublished,omitempty"`
}

// commit stores the machine's state with the notifications that led to it, and
// only then publishes those. A replay starts from a commit, so whatever a sink
// has seen stays true even if the replay judges by other rules.
func (o *owner) commit(ctx context.Context) error {
	began := time.Now()
	state, err := o.bus.writeBlob(ctx, o.stateSubjects()+newID(), func(w io.Writer) error {
		if err := json.NewEncoder(w).Encode(o.outbox); err != nil {
			return err
		}
		return o.machine.Snapshot(w)
	})
	if err != nil {
		return fmt.Errorf("write a checkpoint: %w", err)
	}
	previous := o.head.State
	o.head.State, o.head.Unpublished = state, len(o.outbox) > 0
	if err := o.saveHead(ctx); err != nil {
		return err
	}
	o.schedule.noteCheckpoint(began, time.Now())
	o.bus.metrics.checkpoints.Inc()
	o.bus.metrics.checkpointSeconds.Observe(o.schedule.checkpointCost.Seconds())
	if o.head.Unpublished {
		// A sink may look up the alerts that it is told of.
		o.report()
	}
	if err := o.settle(ctx, began); err != nil || previous == nil {
		return err
	}
	o.bus.deleteBlob(ctx, previous.Subject)
	return nil
}

// settle does what a commit leaves to do. It is safe to repeat. Began is
// when the claim was last known to hold.
func (o *owner) settle(ctx context.Context, began time.Time) error {
	if o.head.Unpublished {
		if err := o.bus.publish(ctx, o.head.State.Subject, o.outbox, began); err != nil {
			return fmt.Errorf("publish notifications: %w", err)
		}
		o.head.Unpublished = false
		if err := o.saveHead(ctx); err != nil {
			return err
		}
	}
	o.outbox = nil
	if o.head.State == nil {
		return nil
	}
	o.bus.metrics.checkpointBytes.WithLabelValues(o.part.label).Set(float64(o.head.State.Bytes))
	if o.head.Sequence == 0 {
		return nil
	}
	if err := o.part.stream.Purge(ctx, jetstream.WithPurgeSequence(o.head.Sequence+1)); err != nil {
		return fmt.Errorf("purge the log stream: %w", err)
	}
	return nil
}

func (o *owner) saveHead(ctx context.Context) error {
	value, err := json.Marshal(o.head)
	if err != nil {
		return err
	}
	return o.position.Save(ctx, value)
}

func (o *owner) stateSubjects() string { return checkpointSubjects + o.part.label + "." }

// load takes up the committed checkpoint, and finishes whatever its writer left undone.
func (o *owner) load(ctx context.Context, newMachine func(int) (Machine, error)) error {
	began := time.Now()
	var err error
	if o.machine, err = newMachine(o.part.number); err != nil {
		return err
	}
	if err := o.restore(ctx); err != nil {
		if err := o.tolerate(ctx, fmt.Errorf("the checkpoint: %w", err)); err != nil {
			return err
		}
		o.head.State, o.head.Unpublished, o.outbox = nil, false, nil
		o.machine.Close()
		if o.machine, err = newMachine(o.part.number); err != nil {
			return err
		}
	}
	o.schedule.start(time.Now())
	// The stream is checked before anything is purged from it.
	if err := o.patrol(ctx); err != nil {
		return err
	}
	o.report()
	if err := o.settle(ctx, began); err != nil {
		return err
	}
	return o.sweep(ctx)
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
		if err != nil {
			return err
		}
		if err := json.Unmarshal(line, &o.outbox); err != nil {
			return err
		}
		return o.machine.Restore(r)
	})
}

// sweep deletes the partition's checkpoints that were replaced, or never committed.
func (o *owner) sweep(ctx context.Context) error {
	info, err := o.bus.checkpoints.Info(ctx, jetstream.WithSubjectFilter(o.stateSubjects()+"*"))
	if err != nil {
		return fmt.Errorf("list the checkpoints: %w", err)
	}
	for subject := range info.State.Subjects {
		if o.head.State != nil && subject == o.head.State.Subject {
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
