package correlator

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
)

// A twin that is restored from its snapshots before every step, and is given the
// alerts in another order, must say exactly the same.
func TestRandomHistoriesAreToldOnceInOrderAndReplayAlike(t *testing.T) {
	rules := []string{"reconcile-loop", "conflict-storm", "stuck-error:x", "stuck-error:y"}
	gaps := []time.Duration{time.Second, time.Second, time.Second, 10 * time.Minute, 13 * time.Hour}
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		w, twin := newWorld(t), newWorld(t)
		for step := range 80 {
			for i := range w.alerts {
				w.alerts[i].Count++
			}
			switch pick := random.IntN(len(w.alerts) + 1); {
			case random.IntN(2) == 0:
				a := edited(oneOf(rules...), oneOf("a", "b", "c", "a-child"), in(oneOf("eu", "us")), kind(oneOf("Widget", "Gadget", "")),
					of(oneOf("ops/widget", "ops/mesh", "events/widget")), writing("Gadget", oneOf("a", "b", "x", "y")), saying(oneOf("", "dial tcp a: b")))
				a.ID, a.StartedAt, a.FiredAt, a.Historic = fmt.Sprint(step), w.now, w.now, random.IntN(5) == 0
				w.fire(a)
			case pick == len(w.alerts):
			case w.alerts[pick].Status == model.Resolved:
				w.alerts = slices.Delete(w.alerts, pick, pick+1)
			default:
				w.resolve(w.alerts[pick])
			}
			twin.restart()
			twin.now, twin.alerts = w.now, w.Alerts()
			random.Shuffle(len(twin.alerts), func(i, j int) { twin.alerts[i], twin.alerts[j] = twin.alerts[j], twin.alerts[i] })
			if got, want := encode(t, []any{twin.step(), twin.Placements(), twin.History()}), encode(t, []any{w.step(), w.Placements(), w.History()}); got != want {
				t.Fatalf("seed %d, step %d: the twin says\n%s\nand not\n%s", seed, step, got, want)
			}
			w.now = w.now.Add(gaps[random.IntN(len(gaps))])
		}
		w.resolve(w.alerts...)
		w.pass(time.Minute)
		checkOrder(t, w)
	}
}

// Each part of the state is compared, so that one which the snapshot drops fails this even if nothing said depends on it yet.
func TestASnapshotKeepsEverything(t *testing.T) {
	w := worldWithEverything(t)
	correlator, tracker := w.Correlator, w.tracker
	correlator.cachedPlan, correlator.records, tracker.reviewed = nil, nil, time.Time{}
	w.restart()
	if !reflect.DeepEqual(w.Correlator, correlator) || !reflect.DeepEqual(w.tracker, tracker) {
		t.Error("the restored state differs")
	}
}

// The file holds a Tracker's snapshot and a Correlator's. A stored field that is renamed or dropped does not come back.
func TestAStoredSnapshotComesBackWhole(t *testing.T) {
	const path = "testdata/format2.jsonl"
	var again bytes.Buffer
	if w := worldWithEverything(t); *update {
		if err := errors.Join(w.tracker.Snapshot(&again), w.Snapshot(&again), os.WriteFile(path, again.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		return
	}
	stored, err := os.ReadFile(path)
	in, tracker, c := bufio.NewReader(bytes.NewReader(stored)), NewTracker(), New(notify.DefaultConfig())
	if err := errors.Join(err, tracker.Restore(in), c.Restore(in), tracker.Snapshot(&again), c.Snapshot(&again)); err != nil {
		t.Fatal(err)
	}
	if again.String() != string(stored) {
		t.Errorf("stored as\n%s\nit comes back as\n%s", stored, &again)
	}
}

var update = flag.Bool("update", false, "rewrite testdata/format2.jsonl, which must not be done once that format is released")

func worldWithEverything(t *testing.T) *world {
	w := newWorld(t)
	w.partition, w.operators = 3, []model.Heartbeat{{Operator: "ops/widget", Lines: 5}}
	unreachable := saying("dial tcp a: b")
	w.fire(edited("reconcile-loop", "a", in("eu"), writing("Service", "web"), unreachable), edited("reconcile-loop", "b", in("eu"), of("ops/mesh"), writing("Service", "web")))
	w.fire(endedAs(alert("value-flap", "over"), model.Settled, epoch()))
	w.pass(wait)
	w.fire(edited("value-flap", "a", in("eu")))
	w.pass(wait)
	// The literal has no keys, so that a new field must be added to it.
	w.members[w.alerts[0].ID].incident.notified = notifyLog{
		epoch(), Scope{1, 2, 3}, model.Critical, []string{"symptom"}, []string{"cause"}, true, 4, w.now, true, time.Hour, w.now,
	}
	w.silence("muted", model.SilenceMatch{Name: "muted"}, time.Hour)
	w.fire(alert("stuck-error:m", "muted"))
	w.pass(wait)
	w.command(AddSink("new"))
	w.resolve(w.alerts[1])
	w.fire(alert("stuck-error:x", "waits"))
	w.step()
	w.command(AddWatch(w.alerts[0].ID, model.Watch{At: w.now, Findings: []model.WatchFinding{{Summary: "It changes."}}}))
	w.tracker.Resend()
	return w
}

func checkOrder(t *testing.T, w *world) {
	t.Helper()
	ids, open, past := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, n := range w.sent {
		if ids[n.ID] || strings.Contains(n.ID, ".") || len(n.Alerts) == 0 || open[n.Incident] == (n.Reason == model.ReasonOpened || n.Reason == model.ReasonPast) {
			t.Fatalf("out of turn: %+v", n)
		}
		ids[n.ID], open[n.Incident] = true, n.Status() == model.Firing
		for _, a := range n.Alerts {
			past[a.ID] = n.Reason == model.ReasonPast
		}
	}
	told := w.changes()
	for id, statuses := range told {
		want := []model.Status{model.Firing, model.Resolved}
		if past[id] {
			want = want[1:]
		}
		if !slices.Equal(statuses, want) {
			t.Fatalf("%s was told as %v", id, statuses)
		}
	}
	for _, a := range w.alerts {
		if told[a.ID] == nil {
			t.Fatalf("%s was never told", a.ID)
		}
	}
	for id, still := range open {
		if still {
			t.Fatalf("the incident %s never ended", id)
		}
	}
}

func encode(t *testing.T, v any) string {
	t.Helper()
	encoded, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func TestWhatCannotBeTrustedIsRefused(t *testing.T) {
	for state, newer := range map[string]bool{
		`{"version":3,"incidents":7}`: true, ``: false, `{}`: false, `{"version":2,"sent":{`: false, `{"version":1}`: false,
	} {
		c := New(notify.DefaultConfig())
		for _, err := range []error{
			c.Restore(strings.NewReader(state)), c.Receive(0, []byte(state), epoch()),
			NewTracker().Restore(bufio.NewReader(strings.NewReader(state + "\n"))),
		} {
			if err == nil || errors.Is(err, model.ErrNewerFormat) != newer {
				t.Errorf("%s gives %v", state, err)
			}
		}
	}
	for _, state := range []string{`{"version":2,"records":1}`, `{"version":2,"records":1} {"incident":{"id":"empty"}}`, `{"version":2,"firing":{"unknown":{}}}`} {
		if New(notify.DefaultConfig()).Restore(strings.NewReader(state)) == nil {
			t.Errorf("%s was restored", state)
		}
	}
}
