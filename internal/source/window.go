package source

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Window is the stretch of a log that is judged. It is safe for concurrent use.
type Window struct {
	// From and Until are part of it. Each is zero for no bound.
	From, Until time.Time

	mu          sync.Mutex
	first, last time.Time
}

// Seen returns the earliest and the latest time that the window has been asked about.
func (w *Window) Seen() (first, last time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.first, w.last
}

// Holds reports whether a time is in the window. w may be nil, for all time.
func (w *Window) Holds(at time.Time) bool {
	if w == nil {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.first.IsZero() || at.Before(w.first) {
		w.first = at
	}
	if at.After(w.last) {
		w.last = at
	}
	return !at.Before(w.From) && (w.Until.IsZero() || !at.After(w.Until))
}

// keep drops the lines outside the window, in place. One with no time stays, so that coverage can tell of it.
func (w *Window) keep(lines []model.Observation) []model.Observation {
	if w == nil {
		return lines
	}
	for i := range lines {
		if lines[i].Series.Since != 0 {
			w.clip(&lines[i])
		}
	}
	return slices.DeleteFunc(lines, func(line model.Observation) bool { return line.Time > 0 && !w.Holds(time.Unix(0, line.Time).UTC()) })
}

// clip cuts an Event's series to its part within the window. Its occurrences are taken to be evenly spread.
func (w *Window) clip(event *model.Observation) {
	series := &event.Series
	first, last := time.Unix(0, series.Since), time.Unix(0, event.Time)
	whole := last.Sub(first)
	if first.Before(w.From) {
		first = w.From
	}
	if !w.Until.IsZero() && last.After(w.Until) {
		last = w.Until
	}
	if part := last.Sub(first); series.Count > 1 && part >= 0 && part < whole {
		series.Count = int64(math.Ceil(float64(series.Count) * part.Seconds() / whole.Seconds()))
		series.Since, event.Time = first.UnixNano(), last.UnixNano()
	}
}
