package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pause"
)

// Queue is one sink's way through the notifications. It is no more than a
// position in their stream, so a sink that is slow, down or removed costs the
// others nothing.
type Queue struct {
	bus       *Bus
	sink, job string
}

// Queue returns a sink's queue. A new sink's starts empty, so call this before
// Run if the sink is to get every notification from this start on.
func (b *Bus) Queue(ctx context.Context, sink string) (*Queue, error) {
	q := &Queue{bus: b, sink: sink, job: sinkJob(sink)}
	b.metrics.expired.WithLabelValues(sink).Add(0)
	err := q.create(ctx)
	for b.server == nil && err != nil && pause.For(ctx, time.Second) {
		b.log.Warn("waiting for NATS", "error", explain(err))
		err = q.create(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("set up the queue of sink %s: %w", sink, explain(err))
	}
	return q, nil
}

func sinkJob(sink string) string { return "sink-" + sink }

func (q *Queue) create(ctx context.Context) error {
	position, err := q.bus.readPosition(ctx, q.job)
	if err != nil || position.revision > 0 {
		return err
	}
	info, err := q.bus.notifications.Info(ctx)
	if err != nil {
		return err
	}
	err = saveBookmark(ctx, position, bookmark{Stream: identityOf(info), Sequence: info.State.LastSeq})
	if errors.Is(err, errTakenOver) {
		return nil // another replica has just done the same
	}
	return err
}

// Pending counts the notifications that wait for the sink, the one being handled included.
func (q *Queue) Pending(ctx context.Context) (int64, error) {
	position, err := q.bus.readPosition(ctx, q.job)
	if err != nil {
		return 0, explain(err)
	}
	var mark bookmark
	if err := unpack(position.stored, &mark); err != nil {
		return 0, err
	}
	info, err := q.bus.notifications.Info(ctx)
	if err != nil {
		return 0, explain(err)
	}
	return int64(min(info.State.LastSeq-mark.Sequence, info.State.Msgs)), nil
}

// Job returns the job that hands the notifications to handle, one at a time, in
// order and at least once. Handle may block for as long as its context lasts.
// Until it returns nil, it gets the same notification again.
func (q *Queue) Job(handle func(context.Context, model.Notification) error) Job {
	return Job{Name: q.job, Run: func(ctx context.Context, position *Position) error {
		notifications, err := q.bus.follow(q.bus.notifications, notificationsSubject)
		if err != nil {
			return err
		}
		defer notifications.close()
		c := &courier{Queue: q, position: position, notifications: notifications, handle: handle}
		for {
			if err := c.round(ctx); err != nil {
				return err
			}
		}
	}}
}

// courier is one run of a queue's job.
type courier struct {
	*Queue
	position      *Position
	notifications *follower
	handle        func(context.Context, model.Notification) error

	mark bookmark
	// mourned is the last notification that has been reported as lost.
	mourned uint64
}

// round checks the bookmark, and delivers until the stream has been quiet for a while.
func (c *courier) round(ctx context.Context) error {
	info, err := c.bus.notifications.Info(ctx)
	if err != nil {
		return err
	}
	if err := c.resume(ctx, info); err != nil {
		return err
	}
	for {
		msg, err := c.notifications.after(ctx, c.mark.Sequence)
		if msg != nil {
			err = c.deliver(ctx, msg)
		} else if err == nil {
			c.mourn(info.State.LastSeq)
			if c.notifications.wait(ctx, patrolInterval) {
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
}

// resume finds where the sink left off. Where that is not known it starts from
// the oldest notification, since a repeat is better than a loss.
func (c *courier) resume(ctx context.Context, info *jetstream.StreamInfo) error {
	value, err := c.position.Load(ctx)
	if err != nil {
		return err
	}
	if value != nil {
		if err = parseJSON(value, &c.mark); err == nil {
			err = c.mark.check(info)
		}
		if err == nil {
			return nil
		}
		if err := c.position.tolerate(ctx, err); err != nil {
			return err
		}
	}
	if c.mourned = 0; c.mark.Stream == identityOf(info) {
		c.mark.Sequence = min(c.mark.Sequence, info.State.LastSeq)
	} else {
		c.mark = startOf(info)
	}
	return saveBookmark(ctx, c.position, c.mark)
}

func (c *courier) deliver(ctx context.Context, msg *jetstream.RawStreamMsg) error {
	// A former owner must not repeat what its successor has long since followed up.
	if err := c.position.verify(ctx); err != nil {
		return err
	}
	c.mourn(msg.Sequence - 1)
	var n model.Notification
	err := unpack(msg.Data, &n)
	if err == nil {
		err = c.handle(ctx, n)
	} else {
		err = c.position.tolerate(ctx, fmt.Errorf("notification %d: %w", msg.Sequence, err))
	}
	if err != nil {
		return err
	}
	c.mark.Sequence = msg.Sequence
	return saveBookmark(ctx, c.position, c.mark)
}

// mourn reports that the undelivered notifications up to last are gone.
func (c *courier) mourn(last uint64) {
	if accounted := max(c.mark.Sequence, c.mourned); last > accounted {
		c.mourned = last
		c.bus.metrics.expired.WithLabelValues(c.sink).Add(float64(last - accounted))
		c.bus.log.Error("notifications are gone before a sink took them: they outgrew their stream, or are damaged", "sink", c.sink, "count", last-accounted)
	}
}

func saveBookmark(ctx context.Context, position *Position, mark bookmark) error {
	value, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	return position.Save(ctx, value)
}
