package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	err = saveJSON(ctx, position, bookmark{Stream: identityOf(info), Sequence: info.State.LastSeq})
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
	var mark queueMark
	if err := unpack(position.stored, &mark); err != nil {
		return 0, err
	}
	info, err := q.bus.notifications.Info(ctx)
	if err != nil {
		return 0, explain(err)
	}
	return max(int64(min(info.State.LastSeq-mark.Sequence, info.State.Msgs))-int64(len(mark.Ahead)), 0), nil
}

// Job returns the job that hands the notifications to handle, one at a time and at
// least once. They come in order, except that the start of a critical incident goes
// ahead of others that wait. Handle may block for as long as its context lasts.
// Until it returns nil, it gets no later notification of the same incident.
func (q *Queue) Job(handle func(context.Context, model.Notification) error) Job {
	return Job{Name: q.job, Run: func(ctx context.Context, position *Position) error {
		notifications, err := q.bus.follow(q.bus.notifications, notificationsSubject)
		if err != nil {
			return err
		}
		defer notifications.close()
		c := &consumer{Queue: q, position: position, notifications: notifications, handle: handle}
		for {
			if err := c.consume(ctx); err != nil {
				return err
			}
		}
	}}
}

// maxAhead bounds the notifications that have overtaken others. Further urgent ones wait for their turn.
const maxAhead = 1000

// queueMark is a queue's stored position.
type queueMark struct {
	bookmark
	// Ahead lists the notifications past the bookmark that have been delivered already.
	Ahead []uint64 `json:"ahead,omitempty"`
}

// consumer is one run of a queue's job.
type consumer struct {
	*Queue
	position      *Position
	notifications *follower
	handle        func(context.Context, model.Notification) error

	mark queueMark
	// searched is the last notification that has been looked at for being urgent.
	searched uint64
	// reportedLost is the last notification that has been reported as lost.
	reportedLost uint64
}

// consume checks the bookmark, and delivers until the stream has been quiet for a while.
func (c *consumer) consume(ctx context.Context) error {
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
			err = c.advance(ctx, msg)
		} else if err == nil {
			c.reportLost(info.State.LastSeq)
			if c.notifications.wait(ctx, checkInterval) {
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
func (c *consumer) resume(ctx context.Context, info *jetstream.StreamInfo) error {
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
	c.searched, c.reportedLost, c.mark.Ahead = 0, 0, nil
	if c.mark.Stream == identityOf(info) {
		c.mark.Sequence = min(c.mark.Sequence, info.State.LastSeq)
	} else {
		c.mark.bookmark = startOf(info)
	}
	return saveJSON(ctx, c.position, c.mark)
}

// advance delivers the next notification, or else an urgent one that waits behind it.
func (c *consumer) advance(ctx context.Context, next *jetstream.RawStreamMsg) error {
	// A former owner must not repeat what its successor has long since followed up.
	if err := c.position.verify(ctx); err != nil {
		return err
	}
	c.reportLost(next.Sequence - 1)
	urgent, err := c.urgentBehind(ctx, next)
	switch {
	case err != nil:
	case urgent != nil:
		err = c.deliver(ctx, urgent)
		c.mark.Ahead = append(c.mark.Ahead, urgent.Sequence)
	default:
		if !slices.Contains(c.mark.Ahead, next.Sequence) {
			err = c.deliver(ctx, next)
		}
		c.mark.Sequence = next.Sequence
		c.mark.Ahead = slices.DeleteFunc(c.mark.Ahead, func(sequence uint64) bool { return sequence <= next.Sequence })
	}
	if err != nil {
		return err
	}
	return saveJSON(ctx, c.position, c.mark)
}

// urgentBehind returns the first urgent notification that should overtake next, or nil.
func (c *consumer) urgentBehind(ctx context.Context, next *jetstream.RawStreamMsg) (*jetstream.RawStreamMsg, error) {
	waitsUrgently := func(msg *jetstream.RawStreamMsg) bool {
		return msg.Header.Get(urgentHeader) != "" && !slices.Contains(c.mark.Ahead, msg.Sequence)
	}
	if waitsUrgently(next) || len(c.mark.Ahead) >= maxAhead {
		return nil, nil
	}
	for c.searched = max(c.searched, next.Sequence); ; {
		msg, err := c.notifications.after(ctx, c.searched)
		if msg == nil {
			return nil, err
		}
		c.searched = msg.Sequence
		if waitsUrgently(msg) {
			return msg, nil
		}
	}
}

func (c *consumer) deliver(ctx context.Context, msg *jetstream.RawStreamMsg) error {
	n, err := unpackNotification(msg.Data)
	if err != nil {
		return c.position.tolerate(ctx, fmt.Errorf("notification %d: %w", msg.Sequence, err))
	}
	return c.handle(ctx, n)
}

// reportLost reports that the undelivered notifications up to last are gone.
func (c *consumer) reportLost(last uint64) {
	if accounted := max(c.mark.Sequence, c.reportedLost); last > accounted {
		c.reportedLost = last
		c.bus.metrics.expired.WithLabelValues(c.sink).Add(float64(last - accounted))
		c.bus.log.Error("notifications are gone before a sink took them: they outgrew their stream, or are damaged", "sink", c.sink, "count", last-accounted)
	}
}
