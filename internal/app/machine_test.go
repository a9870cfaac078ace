package app

import (
	"bytes"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
)

func newMachine(t *testing.T) bus.Detectors {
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

// tick ticks a partition and then the correlator, as the bus does.
func tick(t *testing.T, m bus.Detectors, c *correlator.Correlator, at time.Time, elapsed time.Duration) []model.Notification {
	t.Helper()
	updates, err := m.Tick(at, elapsed)
	for _, update := range updates {
		err = errors.Join(err, c.Receive(0, update, at))
	}
	if err != nil {
		t.Fatal(err)
	}
	return c.Tick(at, correlator.NoLookup)
}

func TestARestoredMachineSendsItsAlertsAgainOnlyWhereStateMayBeDiscarded(t *testing.T) {
	at := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	original := newMachine(t)
	original.Ingest(model.Batch{Source: demo.Source(), Records: demo.New(1, at).Until(at)}, at)
	told := len(tick(t, original, correlator.New(notify.Config{}), at, time.Second))
	if told != len(demo.Stories()) {
		t.Fatalf("%d notifications, want %d", told, len(demo.Stories()))
	}
	for discard, want := range map[bool]int{false: 0, true: told} {
		restored := newMachine(t)
		restored.(*machine).cfg.NATS.DiscardDamagedState = discard
		if err := restored.Restore(bytes.NewReader(snapshot(t, original))); err != nil {
			t.Fatal(err)
		}
		if got := len(tick(t, restored, correlator.New(notify.Config{}), at.Add(time.Second), time.Second)); got != want {
			t.Errorf("with discarding %t, a new correlator learns of %d incidents, want %d", discard, got, want)
		}
	}
}

func TestNewerStateIsNotTakenForDamage(t *testing.T) {
	state := snapshot(t, newMachine(t))
	newer := bytes.Replace(state, []byte(`"version":2`), []byte(`"version":99`), 1)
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
		m, c, operator := newMachine(t), correlator.New(notify.DefaultConfig()), demo.New(seed, present)
		told := map[string][]model.Reason{}
		const step = 5 * time.Second
		for at := present; at.Before(present.Add(10 * time.Minute)); at = at.Add(step) {
			m.Ingest(model.Batch{Source: demo.Source(), Records: operator.Until(at)}, at)
			for _, n := range tick(t, m, c, at, step) {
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
