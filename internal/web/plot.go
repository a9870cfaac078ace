package web

import (
	"math"
	"strconv"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// plot is a bar chart of an episode's rate. Its coordinates are percentages,
// so that it fills any width while its labels keep their size.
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
}

type bar struct {
	X, Y, Width, Height percentage
	// Unfinished marks a span that is still being counted, whose low bar does not mean that the rate has fallen.
	Unfinished bool
	Label      string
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
func newPlot(e model.Evidence, now time.Time) *plot {
	spans := filter(e.History, func(s model.Span) bool { return s.Seconds > 0 })
	perMinute := func(s model.Span) float64 { return float64(s.Count) * 60 / s.Seconds }
	peak := 0.0
	for _, span := range spans {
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
	layout := timeLayout(end.Sub(start))
	p := &plot{
		Per: per, Peak: amount(peak * minutes),
		Levels: []mark{{0, amount(top)}, {50, amount(top / 2)}, {100, "0"}},
		Start:  start.Format(layout), Middle: start.Add(end.Sub(start) / 2).Format(layout), End: end.Format(layout),
	}
	if e.ThresholdPerMinute > 0 {
		p.Threshold = &mark{100 - height(e.ThresholdPerMinute), amount(e.ThresholdPerMinute * minutes)}
	}
	const gap, leastHeight = 0.16, 1.5
	slot := 100 / percentage(len(spans))
	for i, span := range spans {
		if span.Count == 0 {
			continue
		}
		h := max(height(perMinute(span)), leastHeight)
		p.Bars = append(p.Bars, bar{
			X: slot * (percentage(i) + gap/2), Y: 100 - h, Width: slot * (1 - gap), Height: h,
			Unfinished: i == len(spans)-1 && now.Sub(end) < countDelay,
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
