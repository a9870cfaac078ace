package correlator

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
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

func alike(rule string, from, to int) (alerts []model.Alert) {
	for i := from; i < to; i++ {
		alerts = append(alerts, alert(rule, fmt.Sprint("w", i)))
	}
	return alerts
}

// world stands in for one partition's engine, and ticks its Tracker and the Correlator as their owners do.
type world struct {
	*Correlator
	t         testing.TB
	now       time.Time
	alerts    []model.Alert
	operators []model.Heartbeat
	tracker   *Tracker
	partition int
	// away keeps the partition from ticking, and from answering a lookup.
	away bool

	updates int
	sent    []model.Notification
	history []model.HistoryRecord
	heard   int
}

func newWorld(t *testing.T) *world {
	return &world{Correlator: New(notify.DefaultConfig()), tracker: NewTracker(), t: t, now: epoch()}
}

// Changes repeats itself, as an engine's may.
func (w *world) Changes() []model.Alert        { return w.Alerts() }
func (w *world) Alerts() []model.Alert         { return slices.Clone(w.alerts) }
func (w *world) Heartbeats() []model.Heartbeat { return w.operators }

func (w *world) lookup() map[string]*model.Alert {
	byID := map[string]*model.Alert{}
	for _, a := range pointers(w.Alerts()) {
		if !w.away {
			byID[a.ID] = a
		}
	}
	return byID
}

func (w *world) step() []model.Notification {
	w.t.Helper()
	if !w.away {
		updates, err := w.tracker.Updates(w.now, w)
		for _, update := range updates {
			if w.updates++; len(update) > MaxUpdateBytes {
				w.t.Errorf("an update has %d bytes", len(update))
			}
			err = errors.Join(err, w.Receive(w.partition, update, w.now))
		}
		if err != nil {
			w.t.Fatal(err)
		}
	}
	made := w.Tick(w.now, w.lookup)
	w.sent = append(w.sent, made...)
	w.history = append(w.history, w.History()...)
	return made
}

// restart replaces the Tracker and the Correlator by what their snapshots restore.
func (w *world) restart() {
	w.t.Helper()
	var ofTracker, ofCorrelator bytes.Buffer
	err := errors.Join(w.tracker.Snapshot(&ofTracker), w.Snapshot(&ofCorrelator))
	w.tracker, w.Correlator = NewTracker(), New(w.cfg)
	if err := errors.Join(err, w.tracker.Restore(bufio.NewReader(&ofTracker)), w.Restore(&ofCorrelator)); err != nil {
		w.t.Fatal(err)
	}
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
		w.step()
		step := time.Second
		if w.NextTick() != time.Second {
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
