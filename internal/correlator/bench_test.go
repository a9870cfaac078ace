package correlator

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
)

// outage is 20,400 alerts with one error: twelve operators that each fail on 1,700 objects.
func outage() (alerts []model.Alert) {
	for i := range 12 * 1700 {
		a := edited("stuck-error:x", fmt.Sprintf("widget-%05d", i%1700), of(fmt.Sprint("ops/operator-", i/1700)), saying(strings.Repeat("e", 110)))
		a.Summary, a.NextStep = strings.Repeat("s", 90), strings.Repeat("n", 250)
		a.Evidence.Lines, a.Evidence.History = []string{strings.Repeat("l", 450)}, make([]model.Span, 50)
		alerts = append(alerts, a)
	}
	return alerts
}

// One operation takes an outage from the partition to its notifications, with a checkpoint before and after.
func BenchmarkAnOutage(b *testing.B) {
	alerts := outage()
	b.ReportAllocs()
	for b.Loop() {
		w := &world{Correlator: New(notify.DefaultConfig()), tracker: NewTracker(), t: b, now: epoch(), alerts: alerts}
		for range 2 {
			w.step()
			w.Placements()
			if err := w.Snapshot(io.Discard); err != nil {
				b.Fatal(err)
			}
			w.now = w.now.Add(wait)
		}
	}
}

func BenchmarkOneArrivalInAnOutage(b *testing.B) {
	c := New(notify.Config{FollowUpInterval: time.Hour})
	c.Apply(epoch(), outage()...)
	c.Tick(epoch(), NoLookup)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		c.Apply(epoch(), alike("stuck-error:x", i, i+1)...)
		c.Tick(epoch(), NoLookup)
	}
}

func BenchmarkCorrelateAnOutage(b *testing.B) {
	alerts := outage()
	b.ReportAllocs()
	for b.Loop() {
		Correlate(alerts)
	}
}
