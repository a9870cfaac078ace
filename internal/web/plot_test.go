package web

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func history(seconds float64, counts ...int64) []model.Span {
	var spans []model.Span
	for i, count := range counts {
		spans = append(spans, model.Span{Start: testNow().Add(time.Duration(i) * fromSeconds(seconds)), Seconds: seconds, Count: count})
	}
	return spans
}

func plotOf(e model.Evidence, now time.Time) *plot {
	return newPlot(&model.Alert{Status: model.Firing, Evidence: e}, now)
}

func TestPlotReachesBeforeAndAfterAndMarksTheUpgrade(t *testing.T) {
	spans := history(60, 2, 2, 100, 100, 1)
	spans[0].Seconds = 120
	p := newPlot(&model.Alert{
		Status: model.Resolved, Version: &model.Version{Previous: "v1", Since: testNow().Add(90 * time.Second)},
		Evidence: model.Evidence{Before: spans[:1], History: spans[2:4], After: spans[4:]},
	}, testNow().Add(time.Hour))
	var got []string
	for _, b := range p.Bars {
		got = append(got, fmt.Sprint(b.X, " ", b.Width, " ", b.Outside))
	}
	want := []string{"3.20% 33.60% true", "41.60% 16.80% false", "61.60% 16.80% false", "81.60% 16.80% true"}
	if !reflect.DeepEqual(got, want) || p.Change != 30 || p.End != "10:35:00" {
		t.Errorf("bars %q, change at %v, end %s", got, p.Change, p.End)
	}
}

func TestPlotDrawsRatesAndThresholdToOneScale(t *testing.T) {
	p := plotOf(model.Evidence{History: history(30, 10, 0, 100, 175), ThresholdPerMinute: 40}, testNow().Add(2*time.Minute))
	if p.Per != "minute" || p.Levels[0].Label != "400" || p.Peak != "350" || *p.Threshold != (mark{90, "40"}) {
		t.Errorf("plot = %+v, threshold %+v", p, p.Threshold)
	}
	want := []bar{
		{X: 2, Y: 95, Width: 21, Height: 5, Label: "10:30:00 UTC: 20 per minute"},
		{X: 52, Y: 50, Width: 21, Height: 50, Label: "10:31:00 UTC: 200 per minute"},
		{X: 77, Y: 12.5, Width: 21, Height: 87.5, Unfinished: true, Label: "10:31:30 UTC: 350 per minute"},
	}
	if !reflect.DeepEqual(p.Bars, want) {
		t.Errorf("bars = %+v", p.Bars)
	}
}

func TestPlotKeepsAHighThresholdInView(t *testing.T) {
	if p := plotOf(model.Evidence{History: history(60, 1), ThresholdPerMinute: 30}, testNow()); p.Threshold.Y != 0 {
		t.Errorf("the threshold is at %v, want the top", p.Threshold.Y)
	}
}

func TestPlotOfRareEventsCountsByTheDay(t *testing.T) {
	p := plotOf(model.Evidence{History: history(8*3600, 1, 1, 1)}, testNow().Add(25*time.Hour))
	if p.Per != "day" || p.Peak != "3" || p.Threshold != nil || p.End != "5 Mar 11:30" || p.Bars[2].Unfinished {
		t.Errorf("plot = %+v", p)
	}
}

func TestNoPlotWithoutData(t *testing.T) {
	for _, spans := range [][]model.Span{nil, history(10, 0, 0), history(0, 5)} {
		if p := plotOf(model.Evidence{History: spans, ThresholdPerMinute: 1}, testNow()); p != nil {
			t.Errorf("plot of %v = %+v", spans, p)
		}
	}
}

func TestRateWording(t *testing.T) {
	for perMinute, want := range map[float64]string{1875.4: "1,875 per minute", 9.96: "10 per minute", 1.26: "1.3 per minute", 0.1: "6 per hour", 0.002: "2.9 per day"} {
		if got := rate(perMinute); got != want {
			t.Errorf("rate(%v) = %q, want %q", perMinute, got, want)
		}
	}
}
