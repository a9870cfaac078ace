package app

import (
	"bytes"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
)

func newMachine(t *testing.T) bus.Machine {
	t.Helper()
	a, err := prepare(config.Default(), new(running).options())
	if err != nil {
		t.Fatal(err)
	}
	m, err := a.machines.open(0)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func snapshot(t *testing.T, m bus.Machine) []byte {
	t.Helper()
	var state bytes.Buffer
	if err := m.Snapshot(&state); err != nil {
		t.Fatal(err)
	}
	return state.Bytes()
}

func TestRestoredMachineTellsWhatWasBeingGathered(t *testing.T) {
	at := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	original, restored := newMachine(t), newMachine(t)
	original.Ingest(model.Batch{Source: demo.Source(), Records: demo.New(1, at).Until(at)}, at)
	if early := original.Tick(at, time.Second); len(early) != 0 || original.NextTick() != time.Second {
		t.Fatalf("told %d at once and wants a tick in %v; want it to gather, second by second", len(early), original.NextTick())
	}
	if err := restored.Restore(bytes.NewReader(snapshot(t, original))); err != nil {
		t.Fatal(err)
	}

	at = at.Add(5 * time.Second)
	want, got := original.Tick(at, 5*time.Second), restored.Tick(at, 5*time.Second)
	if len(want) != len(demo.Stories()) || !reflect.DeepEqual(got, want) {
		t.Errorf("the restored machine tells\n%+v\nand the original\n%+v", got, want)
	}
}

func TestNewerStateIsNotTakenForDamage(t *testing.T) {
	state := snapshot(t, newMachine(t))
	newer := bytes.Replace(state, []byte(`"version":1`), []byte(`"version":99`), 1)
	if err := newMachine(t).Restore(bytes.NewReader(newer)); !errors.Is(err, model.ErrNewerFormat) {
		t.Errorf("a newer state: %v", err)
	}
	for _, length := range []int{0, 10, bytes.IndexByte(state, '\n') + 1} {
		if err := newMachine(t).Restore(bytes.NewReader(state[:length])); err == nil || errors.Is(err, model.ErrNewerFormat) {
			t.Errorf("a state cut to %d bytes: %v, want damage", length, err)
		}
	}
}

// The demo promises alerts on its sick objects only, and an end for some, whatever the seed.
func TestDemoKeepsItsPromises(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		present := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
		m, operator := newMachine(t), demo.New(seed, present)
		told := map[string][]model.Reason{}
		const step = 5 * time.Second
		for at := present; at.Before(present.Add(10 * time.Minute)); at = at.Add(step) {
			m.Ingest(model.Batch{Source: demo.Source(), Records: operator.Until(at)}, at)
			for _, n := range m.Tick(at, step) {
				if object := n.Alerts[0].Object.Path(); n.Reason != model.ReasonUpdated {
					told[object] = append(told[object], n.Reason)
				}
			}
		}
		goesOn, ends := []model.Reason{model.ReasonOpened}, []model.Reason{model.ReasonOpened, model.ReasonResolved}
		want := map[string][]model.Reason{"shop/orders": goesOn, "billing/invoices": goesOn, "analytics/warehouse": goesOn, "media/uploads": ends, "search/catalog": ends}
		if !reflect.DeepEqual(told, want) {
			t.Errorf("seed %d: told %v, want %v", seed, told, want)
		}
	}
}
