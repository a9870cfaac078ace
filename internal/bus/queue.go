package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pause"
)

// Queue holds the notifications that wait for one sink. It is no more than a
// position in their stream, so a sink that is slow, down or removed costs the
// others nothing.
type Queue struct {
	bus       *Bus
	sink, job string
	// New is set if this process has begun the queue, so that the sink has missed all earlier notifications.
	New bool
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
	start := endOf(info)
	if q.bus.hasRecentLoss(controlStream) {
		// The sink may not be new but have lost its position, and a repeat is better than a loss.
		start = startOf(info)
	}
	err = saveJSON(ctx, position, start)
	if errors.Is(err, errTakenOver) {
		return nil // another replica has just done the same
	}
	q.New = err == nil && start.Sequence > 0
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
	return max(int64(min(info.State.LastSeq-mark.in(info).Sequence, info.State.Msgs))-int64(len(mark.Ahead)), 0), nil
}

// Job returns the job that hands the notifications to handle, one at a time and at
// least once. They come in order, except that those of a critical incident go ahead
// of others that wait. Handle may block for as long as its context lasts, which also
// ends when another notification is to go first. Until it returns nil, it gets no
// later notification of the same incident.
func (q *Queue) Job(handle func(context.Context, model.Notification) error) Job {
	return Job{Name: q.job, Run: func(ctx context.Context, position *Position) error {
		input, err := q.bus.follow(q.bus.notifications, notificationsSubject)
		if err != nil {
			return err
		}
		defer input.close()
		return (&consumer{Queue: q, position: position, input: input, handle: handle}).run(ctx)
	}}
}

// queueMark is a queue's stored position.
type queueMark struct {
	bookmark
	// Ahead lists the notifications past the bookmark that have been delivered already.
	Ahead []uint64 `json:"ahead,omitempty"`
}

func (m *queueMark) noteDelivered(sequence uint64) {
	m.Ahead = append(m.Ahead, sequence)
	m.skipTo(m.Sequence)
}

// skipTo moves the bookmark to a sequence, and on past any that have been delivered.
// It returns how many of the notifications that it has passed were not.
func (m *queueMark) skipTo(sequence uint64) (undelivered uint64) {
	undelivered = sequence - m.Sequence
	slices.Sort(m.Ahead)
	for m.Sequence = sequence; len(m.Ahead) > 0 && m.Ahead[0] <= m.Sequence+1; m.Ahead = m.Ahead[1:] {
		if m.Ahead[0] <= sequence {
			undelivered--
		}
		m.Sequence = max(m.Sequence, m.Ahead[0])
	}
	return undelivered
}
