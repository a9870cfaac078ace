package engine

import (
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// clock is one container's time. Nodes' clocks differ, so each container has its own.
type clock struct {
	// first and newest are the times of its earliest and its newest line, and previous that of the line before this one.
	first, newest, previous int64
	silence                 silence
	// behind is how far the clock is known to be behind the time of arrival.
	behind int64
	// lag is how long after their time lines have been arriving, since the line at lagSince.
	lag, lagSince int64
}

// silence measures the engine's uptime since the last line.
type silence struct {
	length int64
	// broken is set if a line came after the last tick.
	broken bool
}

// tick lets time pass. Lines came at some moment since the last tick, so that time is no silence.
func (s *silence) tick(elapsed int64) {
	if s.broken {
		*s = silence{}
	} else {
		s.length += elapsed
	}
}

func (s *silence) store(f *snapshot.Fields) {
	snapshot.Int(f, "silence", &s.length)
	snapshot.Bool(f, "spoke", &s.broken)
}

// advance moves the clock to a line's time. A jump of over a minute is accepted only once a second
// line or the shipper's timestamp confirms it, so that one wrong timestamp does not move the clock.
func (c *clock) advance(line *model.Observation, arrival int64) {
	const maxLeap, maxSkew, justNow = 60_000, 5 * 60_000, 10_000
	at := line.Millis()
	// A time that is borrowed from the line before confirms nothing, but the time of arrival does.
	if line.Stamp.Nanos == 0 && line.Envelope == 0 && distance(at, arrival) >= justNow {
		return
	}
	if at-c.newest <= maxLeap || distance(at, line.Envelope/1e6) <= maxSkew {
		c.newest = max(c.newest, at)
	} else {
		c.newest = max(c.newest, min(at, c.previous))
	}
	c.previous = at
}

// compare measures the lag between the newest line's time and its arrival. The lag of a backlog
// shrinks as the shipper catches up, so one that stays the same means that the clock is wrong.
func (c *clock) compare(arrival int64) {
	const jitter, steady = 20_000, 45_000
	lag := arrival - c.newest
	switch {
	case c.lagSince == 0 || distance(lag, c.lag) > jitter:
		c.lag, c.lagSince = lag, c.newest
	case c.newest-c.lagSince >= steady:
		c.behind = lag
	}
	c.behind = max(min(c.behind, lag), 0)
}

func distance(a, b int64) int64 { return max(a-b, b-a) }

func (c *clock) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "first", &c.first)
	snapshot.Int(f, "newest", &c.newest)
	snapshot.Int(f, "previous", &c.previous)
	c.silence.store(f)
	snapshot.Int(f, "behind", &c.behind)
	snapshot.Int(f, "lag", &c.lag)
	snapshot.Int(f, "lag_since", &c.lagSince)
}

// clockOf returns the clock of the container that last logged about an object. Where
// that container is forgotten, it returns one that stopped at the object's last line.
func clockOf(o *object) *clock {
	if s := o.operator.streams[o.stream]; s != nil {
		return &s.clock
	}
	return &clock{newest: o.last, silence: o.operator.silence}
}

// now is the present by the clock of an object's container. Once that container is
// silent, its time passes with the engine's, and with the time that the operator's
// other containers are seen to log for. Where their clocks stand does not matter.
func (e *Engine) now(o *object) int64 {
	own := clockOf(o)
	var others int64
	for _, s := range o.operator.streams {
		others = max(others, s.clock.newest-max(s.clock.first, own.newest))
	}
	// The containers may have replaced each other, each with a part of the time since.
	others = max(others, o.operator.activity.Length(own.newest))
	if e.arrival != 0 {
		others = min(others, e.arrival-own.behind-own.newest)
	}
	return own.newest + max(own.silence.length, others)
}
