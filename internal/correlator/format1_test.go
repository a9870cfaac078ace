package correlator

import (
	"bufio"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// stateV1 has two operators' incidents with one error, which format 2 would have made one.
// The second also has an untold arrival and an untold ending.
func stateV1(t *testing.T, a, b, leaving, arriving, over model.Alert) string {
	const incident = `{"rule":"stuck-error","stories":{"reconcile-loop widget ":"2026-01-15T09:59:00Z"},"id":%q,"since":"2026-01-15T08:00:00Z",` +
		`"members":%s,"objects":%d,"peak":7,"peak_title":"At its worst","sent":3,"told_at":"2026-01-15T09:58:00Z","told_objects":6,` +
		`"symptoms":["stuck-error x"],"severity":"warning","joined":1,"joined_at":"2026-01-15T09:58:30Z","surged":true,"hold":1800000000000}`
	byID := func(alerts ...model.Alert) string {
		m := map[string]model.Alert{}
		for _, a := range alerts {
			m[a.ID] = a
		}
		return encode(t, m)
	}
	return fmt.Sprintf(`{"version":1,"desks":{%q:{"arrived":{},"ended":{},"open":[%s]},%q:{"arrived":%s,"ended":%s,"open":[%s]}},"done":{%q:true,%q:true}}`+"\n",
		a.Operator, fmt.Sprintf(incident, "first", byID(a), 1),
		b.Operator, byID(arriving), byID(endedAs(leaving, model.Settled, epoch())), fmt.Sprintf(incident, "second", byID(b, leaving), 2),
		leaving.ID, over.ID)
}

func TestIncidentsOfFormat1GoOnAsTheyWereTold(t *testing.T) {
	other := of("ops/other")
	a, b, leaving, arriving := edited("stuck-error:x", "a"), edited("stuck-error:x", "b", other), edited("stuck-error:x", "c", other), edited("stuck-error:x", "d", other)
	over := edited("value-flap", "over")
	w := newWorld(t)
	if err := w.tracker.Restore(bufio.NewReader(strings.NewReader(stateV1(t, a, b, leaving, arriving, over)))); err != nil || !w.tracker.Behind() {
		t.Fatalf("got %v, and it is behind: %t", err, w.tracker.Behind())
	}
	w.fire(a, b, leaving, arriving, over)
	w.resolve(leaving, over)
	w.restart() // a checkpoint may come before the handover
	w.pass(time.Second)

	got, at := *w.incidents["first"], func(minutes float64) time.Time { return epoch().Add(time.Duration(minutes * float64(time.Minute))) }
	got.members = nil
	want := incident{
		id: "first", since: at(-120), sent: 3,
		superseded: map[operatorSymptom]time.Time{{"", "ops/widget", "reconcile-loop widget "}: at(-1)},
		summary:    Summary{Scope{1, 1, 0}, "Stuck error on Widget shop/a", "ops/widget"},
		peak:       Summary{Scope{7, 1, 0}, "At its worst", "ops/widget"},
		notified: notifyLog{
			at: at(-2), scope: Scope{6, 1, 0}, severity: model.Warning, symptoms: []string{"stuck-error x"},
			joined: 1, joinedAt: at(-1.5), surged: true, interval: 30 * time.Minute,
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf(" got %+v\nwant %+v", got, want)
	}

	w.pass(time.Minute)
	w.hear()
	w.resolve(w.alerts...)
	w.pass(wait)
	w.hear("resolved: At its worst", "resolved: At its worst")
	changes := map[string][]string{}
	for _, n := range w.sent {
		for _, a := range n.Changes() {
			changes[n.Incident] = append(changes[n.Incident], a.Object.Name+" "+string(a.Status))
		}
	}
	if !slices.Equal(changes["first"], []string{"a resolved"}) || len(changes) != 2 ||
		!slices.Equal(changes["second"], []string{"d firing", "c resolved", "b resolved", "d resolved"}) {
		t.Errorf("the changes were %q", changes)
	}
}

func TestAnAlertOfFormat1ThatTheEngineLacksIsEnded(t *testing.T) {
	a, b := edited("stuck-error:x", "a"), edited("stuck-error:x", "b", of("ops/other"))
	w := newWorld(t)
	if err := w.tracker.Restore(bufio.NewReader(strings.NewReader(stateV1(t, a, b, b, b, b)))); err != nil {
		t.Fatal(err)
	}
	w.pass(time.Minute)
	if len(w.incidents) != 0 {
		t.Errorf("%d incidents stay open", len(w.incidents))
	}
}
