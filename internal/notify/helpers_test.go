package notify

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

func epoch() time.Time { return time.Date(2026, 1, 15, 10, 0, 0, 0, time.UTC) }

// alert makes a firing alert on a Widget. A rule may end in ":" and an error's key.
func alert(rule, name string) model.Alert {
	detector, key, _ := strings.Cut(rule, ":")
	return model.Alert{
		ID: rule + "/" + name, Rule: detector, Detector: detector, Severity: model.Warning, Status: model.Firing,
		Operator: "ops/widget", Controller: "widget", Object: model.Object{Kind: "Widget", Namespace: "shop", Name: name},
		StartedAt: epoch(), FiredAt: epoch(), LastSeenAt: epoch(), Evidence: model.Evidence{ErrorKey: key},
	}
}

func crowd(rule string, from, to int) (alerts []model.Alert) {
	for i := from; i < to; i++ {
		alerts = append(alerts, alert(rule, fmt.Sprint("w", i)))
	}
	return alerts
}

// world stands in for an engine, and ticks as a partition's owner does.
type world struct {
	*Grouper
	t      *testing.T
	now    time.Time
	alerts []model.Alert
	sent   []model.Notification
	heard  int
}

func newWorld(t *testing.T) *world {
	return &world{Grouper: NewGrouper(DefaultConfig()), t: t, now: epoch()}
}

func (w *world) fire(alerts ...model.Alert) { w.alerts = append(w.alerts, alerts...) }

func (w *world) resolve(alerts ...model.Alert) {
	ids := map[string]bool{}
	for _, a := range alerts {
		ids[a.ID] = true
	}
	for i := range w.alerts {
		if a := &w.alerts[i]; ids[a.ID] {
			a.Status, a.Resolution, a.ResolvedAt = model.Resolved, model.Settled, w.now
		}
	}
}

func (w *world) pass(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.sent = append(w.sent, w.Step(w.now, slices.Clone(w.alerts))...)
		step := time.Second
		if !w.Pending() {
			step = min(time.Minute, end.Sub(w.now))
		}
		w.now = w.now.Add(step)
	}
}

// hear checks what people have been told since the last call.
func (w *world) hear(want ...string) {
	w.t.Helper()
	var got []string
	for _, n := range w.sent[w.heard:] {
		if !n.Quiet {
			got = append(got, string(n.Reason)+": "+n.Title)
		}
	}
	w.heard = len(w.sent)
	if !slices.Equal(got, want) {
		w.t.Fatalf("after %s people heard %q, want %q", w.now.Sub(epoch()), got, want)
	}
}

// changes returns what machines have been told of each alert.
func (w *world) changes() map[string][]model.Status {
	told := map[string][]model.Status{}
	for _, n := range w.sent {
		for _, a := range n.Changes() {
			told[a.ID] = append(told[a.ID], a.Status)
		}
	}
	return told
}

func (w *world) everyAlertFiredAndResolved() {
	w.t.Helper()
	told := w.changes()
	for _, a := range w.alerts {
		if !slices.Equal(told[a.ID], []model.Status{model.Firing, model.Resolved}) {
			w.t.Fatalf("%s was told as %v", a.ID, told[a.ID])
		}
	}
}
