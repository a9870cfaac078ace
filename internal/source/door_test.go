package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

type registry map[string]bool

func (r registry) Has(_ context.Context, operator string) (bool, error) { return r[operator], nil }

func (r registry) Add(_ context.Context, operator string) error {
	r[operator] = true
	return nil
}

// send passes a workload's lines through a door in chunks, and returns those that were stored, sorted.
func send(t *testing.T, d *Door, workload string, lines []string, size int, failure error) (stored []string) {
	t.Helper()
	admission := Admission{
		Rules: &ruleset.Admission{Names: []string{"operator"}, Phrases: [][]string{{"reconcileID"}}}, Include: []string{"odd"}, Exclude: []string{"noisy-operator"},
	}
	for chunk := range slices.Chunk(lines, size) {
		b := model.Batch{Source: model.Source{Pod: workload + "-0"}}
		for _, line := range chunk {
			b.Records = append(b.Records, model.Record{Line: line})
		}
		_, err := d.Pass(t.Context(), []model.Batch{b}, admission, time.Unix(1e9, 0), func(batches []model.Batch) error {
			for _, b := range batches {
				for _, record := range b.Records {
					stored = append(stored, record.Line)
				}
			}
			return failure
		})
		if !errors.Is(err, failure) {
			t.Fatal(err)
		}
	}
	return slices.Sorted(slices.Values(stored))
}

func numbered(count int) (lines []string) {
	for i := range count {
		lines = append(lines, fmt.Sprintf(`{"msg":"line %04d"}`, i))
	}
	return lines
}

func TestOnlyOperatorsLinesAreStored(t *testing.T) {
	d := NewDoor(nil)
	for workload, want := range map[string]int{"db-operator": 500, "odd": 500, "web": 0, "noisy-operator": 0} {
		if got := len(send(t, d, workload, numbered(500), 100, nil)); got != want {
			t.Errorf("%s: %d lines were stored, want %d", workload, got, want)
		}
	}
	if got := fmt.Sprint(d.Skipped()); !strings.Contains(got, "noisy-operator true 500") || !strings.Contains(got, "web false 500") || len(d.Skipped()) != 2 {
		t.Errorf("skipped: %s", got)
	}
}

func TestChunkingDoesNotDecideWhichEarlyLinesCount(t *testing.T) {
	lines := numbered(600)
	lines[450] = `{"msg":"line 0450","reconcileID":"a"}`
	for _, size := range []int{1, 7, 450, 451, 600} {
		if got := send(t, NewDoor(nil), "queues", lines, size, nil); !slices.Equal(got, lines[450-maxHeldLines:]) {
			t.Errorf("chunks of %d: %d lines were stored", size, len(got))
		}
	}
}

func TestHeldLinesOutlastAFailureToStore(t *testing.T) {
	d, known := NewDoor(nil), []string{`{"reconcileID":"a"}`}
	send(t, d, "queues", numbered(5), 5, nil)
	send(t, d, "queues", known, 1, errors.New("full"))
	if got := send(t, d, "queues", known, 1, nil); len(got) != 6 {
		t.Errorf("got %q", got)
	}
	if got := send(t, d, "queues", known, 1, nil); len(got) != 1 {
		t.Errorf("they were stored again: %q", got)
	}
}

func TestAnOperatorIsKnownAfterARestart(t *testing.T) {
	shared := registry{}
	send(t, NewDoor(shared), "queues", []string{`{"reconcileID":"a"}`}, 1, nil)
	if got := send(t, NewDoor(shared), "queues", numbered(500), 100, nil); len(got) != 500 {
		t.Errorf("%d lines were stored", len(got))
	}
}

func TestWhatIsHeldIsBounded(t *testing.T) {
	d := NewDoor(nil)
	for i := range 400 {
		send(t, d, fmt.Sprint("web", i), slices.Repeat([]string{strings.Repeat("x", 1000)}, 100), 50, nil)
	}
	if d.heldBytes > maxHeldBytes || d.heldBytes < maxHeldBytes/2 {
		t.Errorf("%d bytes are held", d.heldBytes)
	}
}

func TestAServerIsNoOperatorUnlessItIsIncluded(t *testing.T) {
	rules := &ruleset.Admission{Phrases: [][]string{{"reconcileID"}}, Servers: []string{"kube-apiserver"}}
	for include, want := range map[string]string{"": "[cert-syncer]", "api": "[kube-apiserver cert-syncer kube-apiserver]"} {
		d := NewDoor(nil)
		var stored []string
		for _, container := range []string{"kube-apiserver", "cert-syncer", "kube-apiserver"} {
			b := model.Batch{Source: model.Source{Pod: "api-0", Container: container}, Records: []model.Record{{Line: "reconcileID"}}}
			_, err := d.Pass(t.Context(), []model.Batch{b}, Admission{Rules: rules, Include: []string{include}}, time.Unix(1e9, 0), func(batches []model.Batch) error {
				for _, b := range batches {
					stored = append(stored, b.Source.Container)
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if got := fmt.Sprint(stored); got != want {
			t.Errorf("with include %q, stored %s, want %s", include, got, want)
		}
	}
}
