package bus

import (
	"io"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Machine judges one partition's lines. It is called from one goroutine, and
// must give the same results for the same calls: after a crash, the calls since
// the last snapshot are made again.
type Machine interface {
	// Ingest takes a batch that was stored at the given time. It must keep no reference to the batch.
	Ingest(batch model.Batch, at time.Time)
	// Tick judges what has arrived. Elapsed is the time since the previous tick
	// for which loopwatch was up. The notifications are published once they and
	// the machine's state have been committed together.
	Tick(at time.Time, elapsed time.Duration) []model.Notification
	// NextTick says how soon after the last tick the next is wanted, or zero for never.
	NextTick() time.Duration
	// Alerts and Operators return values that the machine will not change. They
	// are also called straight after Restore.
	Alerts() []model.Alert
	Operators() []model.Operator
	// Snapshot writes the machine's state. It may come between any two calls.
	Snapshot(w io.Writer) error
	// Restore reads a snapshot into a new machine. An error counts as damage,
	// unless it wraps model.ErrNewerFormat.
	Restore(r io.Reader) error
	// Close says that the machine will not be used again.
	Close()
}

const (
	// tickSlack is how overdue a tick must be before one is inferred.
	tickSlack = time.Second
	// busyGap is the longest gap between two messages that shows loopwatch to have been up throughout.
	busyGap = time.Second
	// maxSkew tells a difference between the servers' clocks from a reset. To wait
	// out a clock that was a day ahead would hold notifications back for a day.
	maxSkew = 5 * time.Second
)

// clock turns a stream's messages into calls of a machine. It reads no time but
// the stream's, and is part of the checkpoint, so a replay makes the same calls.
type clock struct {
	// Now is the time of the latest message. It stands still while a new leader's
	// clock is a little behind, and runs backwards only when a clock has been reset.
	Now time.Time `json:"now"`
	// Ticked is the time of the latest tick.
	Ticked time.Time `json:"ticked"`
	// Waiting is the time of the first batch since then, if there has been one.
	Waiting time.Time `json:"waiting"`
	// Busy is the time since then that passed in short gaps between messages.
	Busy time.Duration `json:"busy"`
}

// apply gives a machine one message, and returns what it reports.
func (c *clock) apply(m Machine, e entry, at time.Time) (made []model.Notification) {
	switch gap := at.Sub(c.Now); {
	case gap < -maxSkew:
		*c = clock{Now: at.UTC(), Ticked: at.UTC()}
	case gap > busyGap:
		c.Now = at.UTC()
	case gap > 0:
		c.Now, c.Busy = at.UTC(), c.Busy+gap
	}
	if e.tick {
		// Two owners may both have accounted for the same stretch of time.
		return c.tick(m, min(e.elapsed, c.Now.Sub(c.Ticked)))
	}
	// Lines that were stored while the owner was away, or far behind, have no ticks among them.
	if wanted := m.NextTick(); wanted > 0 && !c.Waiting.IsZero() && c.Now.Sub(c.Waiting) >= wanted+tickSlack {
		made = c.tick(m, c.Busy)
	}
	if c.Waiting.IsZero() {
		c.Waiting = c.Now
	}
	for _, batch := range e.batches {
		m.Ingest(batch, c.Now)
	}
	return made
}

func (c *clock) tick(m Machine, elapsed time.Duration) []model.Notification {
	c.Ticked, c.Waiting, c.Busy = c.Now, time.Time{}, 0
	return m.Tick(c.Now, elapsed)
}
