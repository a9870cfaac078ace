package bus

import "time"

const (
	// tickSlack is how overdue a tick must be before one is inferred.
	tickSlack = time.Second
	// busyGap is the longest gap between two messages that shows loopwatch to have been up throughout.
	busyGap = time.Second
	// maxSkew tells a difference between the servers' clocks from a reset. To wait
	// out a clock that was a day ahead would hold notifications back for a day.
	maxSkew = 5 * time.Second
)

// clock decides when a machine ticks. It reads no time but the stream's, and is
// part of the checkpoint, so a replay makes the same calls.
type clock struct {
	// Now is the time of the latest message. It stands still while a new leader's
	// clock is a little behind, and runs backwards only when a clock has been reset.
	Now time.Time `json:"now"`
	// Ticked is the time of the latest tick.
	Ticked time.Time `json:"ticked"`
	// Waiting is the time of the first other message since then, if there has been one.
	Waiting time.Time `json:"waiting"`
	// Busy is the time since then that passed in short gaps between messages.
	Busy time.Duration `json:"busy"`
}

// advance moves the clock to a message. It reports whether the machine is to tick
// before it takes the message, and for how much elapsed time. Wanted is the machine's NextTick.
func (c *clock) advance(e entry, at time.Time, wanted time.Duration) (elapsed time.Duration, tick bool) {
	switch gap := at.Sub(c.Now); {
	case gap < -maxSkew:
		*c = clock{Now: at.UTC(), Ticked: at.UTC()}
	case gap > busyGap:
		c.Now = at.UTC()
	case gap > 0:
		c.Now, c.Busy = at.UTC(), c.Busy+gap
	}
	switch {
	case e.tick:
		// Two owners may both have accounted for the same stretch of time.
		elapsed, tick = min(e.elapsed, c.Now.Sub(c.Ticked)), true
	case wanted > 0 && !c.Waiting.IsZero() && c.Now.Sub(c.Waiting) >= wanted+tickSlack:
		// Messages that were stored while the owner was away, or far behind, have no ticks among them.
		elapsed, tick = c.Busy, true
	}
	if tick {
		c.Ticked, c.Waiting, c.Busy = c.Now, time.Time{}, 0
	}
	if !e.tick && c.Waiting.IsZero() {
		c.Waiting = c.Now
	}
	return elapsed, tick
}
