package correlator

import (
	"slices"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// index numbers the records from 1.
func (w *world) index() *HistoryIndex {
	x := NewHistoryIndex()
	for i, record := range w.history {
		x.Add(uint64(i+1), record)
	}
	return x
}

func lasting(from, to time.Duration) func(*model.Alert) {
	return func(a *model.Alert) { a.StartedAt, a.LastSeenAt = epoch().Add(from), epoch().Add(to) }
}

func TestAnIncidentEntersTheHistoryAsItsAlertsEnd(t *testing.T) {
	w := newWorld(t)
	w.fire(edited("reconcile-loop", "a", lasting(-time.Hour, -10*time.Minute)), edited("reconcile-loop", "b", lasting(-20*time.Minute, 0)))
	w.fire(edited("reconcile-loop", "a", in("eu"), lasting(-time.Minute, 0)))
	w.pass(wait)
	w.resolve(w.alerts[0])
	w.pass(time.Minute)
	if h := w.index().History(); len(h.Incidents) != 0 || len(h.Troubles) != 1 {
		t.Fatalf("while it goes on, the history is %+v", h)
	}
	w.resolve(w.alerts[1:]...)
	w.pass(time.Minute)

	x := w.index()
	h := x.History()
	want := []model.Trouble{
		{Cluster: "eu", Operator: "eu/ops/widget", From: epoch().Add(-time.Minute), To: epoch()},
		{Operator: "ops/widget", From: epoch().Add(-time.Hour), To: epoch()},
	}
	if len(h.Incidents) != 1 || !slices.Equal(h.Troubles, want) {
		t.Fatalf("the history is %+v", h)
	}
	in := h.Incidents[0]
	if in.ID != w.sent[0].Incident || in.Title != w.sent[0].Title || !in.StartedAt.Equal(want[1].From) || !in.ResolvedAt.Equal(w.alerts[1].ResolvedAt) {
		t.Errorf("the incident is %+v", in)
	}
	if byIncident, byAlert := x.Records(in.ID), x.Records(w.alerts[2].ID); len(byIncident) != 2 || !slices.Equal(byIncident, byAlert) {
		t.Errorf("its records are %v, and by an alert %v", byIncident, byAlert)
	}
	x.DropBefore(3)
	if h := x.History(); len(h.Incidents)+len(h.Troubles)+len(x.byID) > 0 {
		t.Errorf("once its records are gone, the history is %+v", h)
	}
}

func TestAFloodTakesABoundedPartOfTheHistory(t *testing.T) {
	w := newWorld(t)
	for i, a := range alike("reconcile-loop", 0, 600) {
		in("c" + a.Object.Name)(&a)
		a.Evidence.Lines, a.Count = []string{"line"}, int64(i)
		w.fire(a)
	}
	w.pass(wait)
	w.resolve(w.alerts[:60]...)
	w.pass(time.Minute)
	w.resolve(w.alerts[60:]...)
	w.pass(time.Minute)
	kept, full := 0, 0
	for _, record := range w.history {
		for _, a := range record.Alerts {
			kept, full = kept+1, full+len(a.Evidence.Lines)
		}
	}
	in := w.index().History().Incidents[0]
	if kept != maxRecordedAlerts || full != maxFullAlerts || in.AlertsLeftOut != 500 || in.Objects != 600 || len(in.Troubles) != 600 {
		t.Errorf("%d alerts are kept, %d in full, and %d left out; it has %d objects and %d troubles", kept, full, in.AlertsLeftOut, in.Objects, len(in.Troubles))
	}
}

func TestAWithdrawnAlertLeavesNoHistory(t *testing.T) {
	w := newWorld(t)
	w.fire(alert("reconcile-loop", "a"))
	w.pass(wait)
	w.alerts[0] = endedAs(w.alerts[0], model.Withdrawn, w.now)
	w.pass(wait)
	if len(w.history) > 0 {
		t.Errorf("stored %+v", w.history)
	}
}
