package notify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// A twin that is restored from its snapshot before every step, and is given the
// alerts in another order, must say exactly the same.
func TestRandomHistoriesAreToldOnceInOrderAndReplayAlike(t *testing.T) {
	rules := []string{"reconcile-loop", "conflict-storm", "stuck-error:x", "stuck-error:y"}
	gaps := []time.Duration{time.Second, time.Second, time.Second, 10 * time.Minute, 13 * time.Hour}
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		w, twin := newWorld(t), NewGrouper(DefaultConfig())
		for step := range 80 {
			for i := range w.alerts {
				w.alerts[i].Count++
			}
			switch pick := random.IntN(len(w.alerts) + 1); {
			case random.IntN(2) == 0:
				a := alert(rules[random.IntN(len(rules))], fmt.Sprint(random.IntN(6)))
				a.ID, a.Operator, a.FiredAt, a.Historic = fmt.Sprint(step), fmt.Sprint(random.IntN(2)), w.now, random.IntN(5) == 0
				w.fire(a)
			case pick == len(w.alerts):
			case w.alerts[pick].Status == model.Resolved || random.IntN(10) == 0:
				w.alerts = slices.Delete(w.alerts, pick, pick+1)
			default:
				w.resolve(w.alerts[pick])
			}
			twin = restored(t, twin)
			shuffled := slices.Clone(w.alerts)
			random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
			said := w.Step(w.now, w.alerts)
			if got, want := encode(t, twin.Step(w.now, shuffled)), encode(t, said); got != want {
				t.Fatalf("seed %d, step %d: the twin says\n%s\nand not\n%s", seed, step, got, want)
			}
			w.sent, w.now = append(w.sent, said...), w.now.Add(gaps[random.IntN(len(gaps))])
		}
		w.resolve(w.alerts...)
		w.pass(time.Minute)
		checkOrder(t, w)
	}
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

func restored(t *testing.T, g *Grouper) *Grouper {
	t.Helper()
	var snapshot bytes.Buffer
	fresh := NewGrouper(g.cfg)
	if err := errors.Join(g.Snapshot(&snapshot), fresh.Restore(&snapshot)); err != nil {
		t.Fatal(err)
	}
	return fresh
}

func encode(t *testing.T, v any) string {
	t.Helper()
	encoded, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func TestRestoreRefusesWhatItCannotTrust(t *testing.T) {
	for state, newer := range map[string]bool{
		`{"version":2,"desks":[]}`: true, ``: false, `{}`: false, `{"version":1,"desks":{`: false,
		`{"version":1,"desks":{"a":null},"done":{}}`:                                    false,
		`{"version":1,"desks":{"a":{"arrived":{},"ended":{},"open":[null]}},"done":{}}`: false,
	} {
		err := NewGrouper(DefaultConfig()).Restore(strings.NewReader(state))
		if err == nil || errors.Is(err, model.ErrNewerFormat) != newer || strings.Contains(err.Error(), "damaged") == newer {
			t.Errorf("%s gives %v", state, err)
		}
	}
}
