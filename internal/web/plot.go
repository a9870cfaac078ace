package web

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// plot is a bar chart of the rate before, during and after an episode.
// Its coordinates are percentages, so that it fills any width while its labels keep their size.
type plot struct {
	// Per is the unit of time of every rate in the plot.
	Per    string
	Bars   []bar
	Levels []mark
	// Start, Middle and End label the time axis.
	Start, Middle, End string
	// Threshold is nil where the rule's condition is not a rate.
	Threshold *mark
	Peak      string
	// Change is where the operator changed its version, or 0.
	Change percentage
	// Margins is set if the plot reaches beyond the episode.
	Margins bool
}

type bar struct {
	X, Y, Width, Height percentage
	// Unfinished marks a span that is still being counted, whose low bar does not mean that the rate has fallen.
	Unfinished bool
	// Outside marks a span from before or after the episode.
	Outside bool
	Label   string
}

// mark is a labelled height.
type mark struct {
	Y     percentage
	Label string
}

type percentage float64

func (p percentage) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

// countDelay is how far an alert's counts may be behind the clock.
const countDelay = 15 * time.Second

// newPlot returns nil where there is nothing to draw.
func newPlot(a *model.Alert, now time.Time) *plot {
	e := &a.Evidence
	spans := slices.Concat(e.Before, e.History, e.After)
	perMinute := func(s model.Span) float64 { return float64(s.Count) * 60 / s.Seconds }
	peak := 0.0
	for _, span := range spans {
		if span.Seconds <= 0 {
			return nil
		}
		peak = max(peak, perMinute(span))
	}
	if peak == 0 {
		return nil
	}
	highest := max(peak, e.ThresholdPerMinute)
	per, minutes := timeUnit(highest)
	top := roundUp(highest * minutes)
	height := func(rate float64) percentage { return percentage(100 * rate * minutes / top) }

	last := spans[len(spans)-1]
	start, end := spans[0].Start.UTC(), last.Start.Add(fromSeconds(last.Seconds)).UTC()
	counting := live(a) && now.Sub(end) < countDelay
	// An episode that goes on reaches the present, so that a pause shows as one.
	if live(a) && now.After(end) {
		end = now.UTC()
	}
	layout := timeLayout(end.Sub(start))
	p := &plot{
		Per: per, Peak: amount(peak * minutes),
		Levels: []mark{{0, amount(top)}, {50, amount(top / 2)}, {100, "0"}},
		Start:  start.Format(layout), Middle: start.Add(end.Sub(start) / 2).Format(layout), End: end.Format(layout),
		Margins: len(spans) > len(e.History),
	}
	share := func(d time.Duration) percentage { return percentage(100 * d.Seconds() / end.Sub(start).Seconds()) }
	if v := a.Version; v != nil && v.Previous != "" && v.Since.After(start) && v.Since.Before(end) {
		p.Change = share(v.Since.Sub(start))
	}
	if e.ThresholdPerMinute > 0 {
		p.Threshold = &mark{100 - height(e.ThresholdPerMinute), amount(e.ThresholdPerMinute * minutes)}
	}
	const gap, leastHeight = 0.16, 1.5
	for i, span := range spans {
		if span.Count == 0 {
			continue
		}
		h, slot := max(height(perMinute(span)), leastHeight), share(fromSeconds(span.Seconds))
		p.Bars = append(p.Bars, bar{
			X: share(span.Start.Sub(start)) + slot*gap/2, Y: 100 - h, Width: slot * (1 - gap), Height: h,
			Unfinished: i == len(spans)-1 && counting,
			Outside:    i < len(e.Before) || i >= len(e.Before)+len(e.History),
			Label:      span.Start.UTC().Format(layout) + " UTC: " + amount(perMinute(span)*minutes) + " per " + per,
		})
	}
	return p
}

// roundUp returns the least round number that is at least v and has a round half.
func roundUp(v float64) float64 {
	magnitude := math.Pow(10, math.Floor(math.Log10(v)))
	for _, step := range []float64{1, 2, 3, 4, 6, 8} {
		if step*magnitude >= v {
			return step * magnitude
		}
	}
	return 10 * magnitude
}

func timeLayout(length time.Duration) string {
	switch {
	case length < 10*time.Minute:
		return "15:04:05"
	case length < 20*time.Hour:
		return "15:04"
	}
	return "2 Jan 15:04"
}
