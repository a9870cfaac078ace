package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxAhead bounds the notifications that have overtaken others. Further urgent ones wait for their turn.
const maxAhead = 1000

// errInterrupted ends the handling of a notification that is no longer the next to deliver.
var errInterrupted = errors.New("another notification goes first")

// consumer is one run of a queue's job.
type consumer struct {
	*Queue
	position *Position
	input    *follower
	handle   func(context.Context, model.Notification) error

	mark queueMark
	// backlog lists the undelivered notifications in their order, up to the sequence scanned.
	backlog []backlogEntry
	scanned uint64
}

type backlogEntry struct {
	sequence uint64
	incident string
	urgent   bool
}

// isUrgent reports whether a notification tells people of a critical incident that goes on.
func isUrgent(n model.Notification) bool {
	news := n.Reason == model.ReasonOpened || n.Reason == model.ReasonUpdated
	return news && !n.Quiet && model.WorstSeverity(n.Alerts) == model.Critical
}

func (c *consumer) run(ctx context.Context) error {
	if err := c.loadMark(ctx); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if err := c.step(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// loadMark finds where the sink left off. Where that is not known it starts from
// the oldest notification, since a repeat is better than a loss.
func (c *consumer) loadMark(ctx context.Context) error {
	value, err := c.position.Load(ctx)
	if err != nil || value == nil {
		return err
	}
	if err := parseJSON(value, &c.mark); err != nil {
		c.mark = queueMark{}
		return c.position.tolerate(ctx, err)
	}
	return nil
}

// step delivers one notification, or waits for one.
func (c *consumer) step(ctx context.Context) error {
	info, err := c.locate(ctx)
	if err != nil {
		return err
	}
	if err := c.skipLost(ctx, info); err != nil {
		return err
	}
	if err := c.scan(ctx); err != nil {
		return err
	}
	if len(c.backlog) == 0 {
		c.input.wait(ctx, checkInterval)
		return nil
	}
	// A former owner must not repeat what its successor has long since followed up.
	if err := c.position.verify(ctx); err != nil {
		return err
	}
	next := c.next()
	switch err := c.deliver(ctx, next); {
	case errors.Is(err, errInterrupted):
		return nil
	case err != nil:
		return err
	}
	c.backlog = slices.DeleteFunc(c.backlog, func(e backlogEntry) bool { return e.sequence == next })
	c.mark.noteDelivered(next)
	return saveJSON(ctx, c.position, c.mark)
}

// locate returns the stream's state, and moves the mark if the stream is now numbered otherwise.
func (c *consumer) locate(ctx context.Context) (*jetstream.StreamInfo, error) {
	info, place, err := c.bus.locate(ctx, c.bus.notifications, c.mark.bookmark)
	if err != nil || place == c.mark.bookmark {
		return info, err
	}
	c.mark, c.backlog, c.scanned = queueMark{bookmark: place}, nil, 0
	return info, saveJSON(ctx, c.position, c.mark)
}

// skipLost moves the bookmark past notifications that have left the stream, and reports those that were not delivered.
func (c *consumer) skipLost(ctx context.Context, info *jetstream.StreamInfo) error {
	oldest, err := c.input.after(ctx, c.mark.Sequence)
	if err != nil {
		return err
	}
	lastLost := startOf(info).Sequence
	if oldest != nil {
		lastLost = oldest.Sequence - 1
	} else if !c.bus.notifications.replicated {
		// On a cluster, a former leader may not have the newest messages. Here they must be unreadable.
		lastLost = info.State.LastSeq
	}
	if lastLost <= c.mark.Sequence {
		return nil
	}
	lost := c.mark.skipTo(lastLost)
	c.backlog = slices.DeleteFunc(c.backlog, func(e backlogEntry) bool { return e.sequence <= lastLost })
	if err := saveJSON(ctx, c.position, c.mark); err != nil || lost == 0 {
		return err
	}
	c.bus.metrics.expired.WithLabelValues(c.sink).Add(float64(lost))
	c.bus.reportLoss(ctx, notificationStream, fmt.Sprintf("%s, up to number %d, went before sink %s took them: their queue was full, they waited for 7 days, or they are damaged",
		text.Count(int64(lost), "notifications"), lastLost, c.sink))
	return nil
}

// scan adds the new notifications to the backlog. An urgent one makes the
// earlier ones of its incident urgent too, so that it overtakes none of them.
func (c *consumer) scan(ctx context.Context) error {
	for {
		msg, err := c.input.after(ctx, max(c.scanned, c.mark.Sequence))
		if msg == nil {
			return err
		}
		c.scanned = msg.Sequence
		if slices.Contains(c.mark.Ahead, msg.Sequence) {
			continue
		}
		n, _ := unpackNotification(msg.Data) // one that cannot be read is reported in its turn
		c.backlog = append(c.backlog, backlogEntry{sequence: msg.Sequence, incident: n.Incident})
		if isUrgent(n) {
			for i := range c.backlog {
				c.backlog[i].urgent = c.backlog[i].urgent || c.backlog[i].incident == n.Incident
			}
		}
	}
}

// next returns the sequence of the first urgent notification, or else of the oldest.
func (c *consumer) next() uint64 {
	urgent := slices.IndexFunc(c.backlog, func(e backlogEntry) bool { return e.urgent })
	if urgent < 0 || len(c.mark.Ahead) >= maxAhead {
		return c.backlog[0].sequence
	}
	return c.backlog[urgent].sequence
}

// deliver hands one notification over, and watches the stream for as long as that takes.
func (c *consumer) deliver(ctx context.Context, sequence uint64) error {
	msg, err := c.input.after(ctx, sequence-1)
	if err != nil {
		return err
	}
	if msg == nil || msg.Sequence != sequence {
		c.backlog, c.scanned = nil, 0 // it has gone since it was scanned
		return errInterrupted
	}
	n, err := unpackNotification(msg.Data)
	if err != nil {
		return c.position.tolerate(ctx, fmt.Errorf("notification %d: %w", sequence, err))
	}

	handling, stop := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		stop(c.watch(handling, sequence))
	}()
	err = c.handle(handling, n)
	stop(err)
	<-watched
	if err != nil {
		return context.Cause(handling)
	}
	return nil
}

// watch returns errInterrupted once the stream has dropped an undelivered notification,
// or has an urgent one to go before the current. Neither should wait for a sink that is down.
func (c *consumer) watch(ctx context.Context, current uint64) error {
	for c.input.wait(ctx, checkInterval); ctx.Err() == nil; c.input.wait(ctx, checkInterval) {
		info, err := c.bus.notifications.Info(ctx)
		if err != nil {
			return err
		}
		if err := c.scan(ctx); err != nil {
			return err
		}
		if start := startOf(info); !start.sameNumbering(c.mark.bookmark) || start.Sequence > c.mark.Sequence || c.next() != current {
			return errInterrupted
		}
	}
	return ctx.Err()
}
