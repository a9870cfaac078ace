package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/model"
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
	q := &Queue{bus: b, sink: sink, job: "sink-" + sink}
	b.metrics.expired.WithLabelValues(sink).Add(0)
	err := q.create(ctx)
	for b.server == nil && err != nil && pause(ctx, time.Second) {
		b.log.Warn("waiting for NATS", "error", explain(err))
		err = q.create(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("set up the queue of sink %s: %w", sink, explain(err))
	}
	return q, nil
}

func (q *Queue) create(ctx context.Context) error {
	position, err := q.bus.readPosition(ctx, q.job)
	if err != nil || len(position.stored) > 0 {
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
		mark, err := q.resume(ctx, position)
		for err == nil {
			var msg *jetstream.RawStreamMsg
			switch msg, err = notifications.after(ctx, mark.Sequence); {
			case err != nil:
			case msg == nil:
				if notifications.wait(ctx, patrolInterval) {
					mark, err = q.resume(ctx, position)
				}
			default:
				if err = q.deliver(ctx, position, mark, msg, handle); err == nil {
					mark.Sequence = msg.Sequence
					err = saveBookmark(ctx, position, mark)
				}
			}
		}
		return err
	}}
}

// resume returns where the sink left off, checked against the stream. Where that
// is not known it starts from the oldest notification, since a repeat is better than a loss.
func (q *Queue) resume(ctx context.Context, position *Position) (bookmark, error) {
	var mark bookmark
	value, err := position.Load(ctx)
	if err != nil {
		return mark, err
	}
	info, err := q.bus.notifications.Info(ctx)
	if err != nil {
		return mark, err
	}
	if value != nil {
		if err = parseJSON(value, &mark); err == nil {
			err = mark.check(info)
		}
		if err == nil {
			return mark, nil
		}
		if err := position.tolerate(ctx, err); err != nil {
			return mark, err
		}
	}
	mark = startOf(info)
	return mark, saveBookmark(ctx, position, mark)
}

// deliver hands over the message that follows mark.
func (q *Queue) deliver(ctx context.Context, position *Position, mark bookmark, msg *jetstream.RawStreamMsg, handle func(context.Context, model.Notification) error) error {
	// A former owner must not repeat what its successor has long since followed up.
	if err := position.verify(ctx); err != nil {
		return err
	}
	if lost := msg.Sequence - mark.Sequence - 1; lost > 0 {
		q.bus.metrics.expired.WithLabelValues(q.sink).Add(float64(lost))
		q.bus.log.Error("notifications left the stream before a sink took them", "sink", q.sink, "count", lost)
		mark.Sequence += lost
		if err := saveBookmark(ctx, position, mark); err != nil {
			return err
		}
	}
	var n model.Notification
	if err := unpack(msg.Data, &n); err != nil {
		return position.tolerate(ctx, fmt.Errorf("notification %d: %w", msg.Sequence, err))
	}
	return handle(ctx, n)
}

func saveBookmark(ctx context.Context, position *Position, mark bookmark) error {
	value, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	return position.Save(ctx, value)
}
