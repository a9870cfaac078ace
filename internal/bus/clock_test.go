package bus

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestClock(t *testing.T) {
	type message struct{ at, tick time.Duration } // lines, unless tick is set
	const s = time.Second
	for name, c := range map[string]struct {
		stream []message
		want   []string
	}{
		"stored ticks pass through": {
			[]message{{0, 0}, {s, s}, {11 * s, 10 * s}},
			[]string{"lines 0s", "tick 1s +1s", "tick 11s +10s"},
		},
		"a backlog gets ticks": {
			[]message{{0, 0}, {s, 0}, {2 * s, 0}, {3 * s, 0}, {4 * s, 0}},
			[]string{"lines 0s", "lines 1s", "tick 2s +2s", "lines 2s", "lines 3s", "tick 4s +2s", "lines 4s"},
		},
		"downtime is not elapsed time": {
			[]message{{0, 0}, {time.Hour, 0}, {time.Hour + s, s}},
			[]string{"lines 0s", "tick 1h0m0s +0s", "lines 1h0m0s", "tick 1h0m1s +1s"},
		},
		"two owners do not count the same time twice": {
			[]message{{10 * s, 10 * s}, {11 * s, 10 * s}},
			[]string{"tick 10s +10s", "tick 11s +1s"},
		},
		"a clock that was reset is followed": {
			[]message{{time.Hour, s}, {0, 0}, {s, s}},
			[]string{"tick 1h0m0s +1s", "lines 0s", "tick 1s +1s"},
		},
		"a little skew is not": {
			[]message{{5 * s, s}, {3 * s, 0}, {4 * s, s}},
			[]string{"tick 5s +1s", "lines 5s", "tick 5s +0s"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
			var streamClock clock
			var calls []string
			for _, m := range c.stream {
				elapsed, tick := streamClock.advance(entry{tick: m.tick > 0, elapsed: m.tick}, start.Add(m.at), time.Second)
				if tick {
					calls = append(calls, fmt.Sprint("tick ", streamClock.Now.Sub(start), " +", elapsed))
				}
				if m.tick == 0 {
					calls = append(calls, fmt.Sprint("lines ", streamClock.Now.Sub(start)))
				}
			}
			if !slices.Equal(calls, c.want) {
				t.Errorf("got %q\nwant %q", calls, c.want)
			}
		})
	}
}

func TestCheckpointsAreSpacedByTheirCost(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		cost                time.Duration
		size                int
		tick, notifications bool
		want                time.Duration
	}{
		"cheap":                       {cost: time.Millisecond, want: minCheckpointPause},
		"costly":                      {cost: time.Second, want: 100 * time.Second},
		"only ticks":                  {cost: time.Millisecond, tick: true, want: maxCheckpointPause},
		"a notification waits":        {cost: time.Millisecond, notifications: true, want: 4 * time.Millisecond},
		"one waits for a large state": {cost: time.Minute, notifications: true, want: maxUrgentPause},
		"much can be purged":          {cost: time.Millisecond, size: 1 << 20, want: 30 * time.Millisecond},
		"the stream fills":            {cost: time.Second, size: 12 << 20},
	} {
		s := schedule{capacity: 24 << 20}
		s.noteCheckpoint(now.Add(-c.cost), now)
		s.noteMessage(c.size, c.tick, c.notifications)
		if got := s.checkpointDue().Sub(now); got != c.want {
			t.Errorf("%s: due in %v, want %v", name, got, c.want)
		}
	}
}

func TestASuspensionIsNotUptime(t *testing.T) {
	start := time.Now()
	var s schedule
	s.start(start)
	if s.noteAwake(start.Add(checkInterval)); !s.upSince.Equal(start) {
		t.Error("an ordinary wait was taken for a suspension")
	}
	if s.noteAwake(start.Add(time.Hour)); !s.upSince.Equal(start.Add(time.Hour)) {
		t.Error("an hour's suspension counts as uptime")
	}
}
