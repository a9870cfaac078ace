// Package ingesttest holds what the inputs' tests share: a store that
// remembers, a gate with its metrics, and the captures in ingest/testdata.
package ingesttest

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Line is a record with its source.
type Line struct {
	model.Source
	model.Record
}

// Rig is a gate and a store.
type Rig struct {
	Gate     *ingest.Gate
	Registry *prometheus.Registry
	Log      *slog.Logger
	// Before, if set, runs at the start of each Append, and can fail it.
	Before func(ctx context.Context) error

	mu      sync.Mutex
	batches []model.Batch
	appends int
	changed chan struct{}
}

// New returns a rig with the default limits, after the changes.
func New(changes ...func(*ingest.Limits)) *Rig {
	limits := ingest.DefaultLimits()
	for _, change := range changes {
		change(&limits)
	}
	r := &Rig{Registry: prometheus.NewRegistry(), Log: slog.New(slog.DiscardHandler), changed: make(chan struct{}, 1)}
	r.Gate = ingest.NewGate(limits, r.Registry, r.Log)
	return r
}

// Tight is limits small enough for a fuzzer to reach.
func Tight(l *ingest.Limits) {
	l.MaxBodyBytes, l.MaxDecodedBytes, l.MaxLineBytes, l.MaxDepth = 64<<10, 128<<10, 256, 24
}

// Append keeps a copy of the batches.
func (r *Rig) Append(ctx context.Context, batches []model.Batch) error {
	if r.Before != nil {
		if err := r.Before(ctx); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, batch := range batches {
		batch.Records = slices.Clone(batch.Records)
		for i := range batch.Records {
			batch.Records[i].Line = strings.Clone(batch.Records[i].Line)
		}
		r.batches = append(r.batches, batch)
	}
	r.appends++
	select {
	case r.changed <- struct{}{}:
	default:
	}
	return nil
}

// Batches returns what has been stored, and in how many calls.
func (r *Rig) Batches() (batches []model.Batch, appends int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.batches), r.appends
}

// Lines returns what has been stored.
func (r *Rig) Lines() (lines []Line) {
	batches, _ := r.Batches()
	for _, batch := range batches {
		for _, record := range batch.Records {
			lines = append(lines, Line{batch.Source, record})
		}
	}
	return lines
}

// Texts returns the text of the lines stored.
func (r *Rig) Texts() (texts []string) {
	for _, line := range r.Lines() {
		texts = append(texts, line.Line)
	}
	return texts
}

// Await returns the lines stored once there are at least count.
func (r *Rig) Await(t testing.TB, count int) []Line {
	t.Helper()
	for timeout := time.After(30 * time.Second); len(r.Lines()) < count; {
		select {
		case <-r.changed:
		case <-timeout:
			t.Fatalf("%d lines were stored, want %d", len(r.Lines()), count)
		}
	}
	return r.Lines()
}

// Metric sums the series of a metric that have a label with the given value, or all of them for "".
func (r *Rig) Metric(t testing.TB, name, label string) (sum int) {
	t.Helper()
	families, err := r.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			matches := label == ""
			for _, pair := range series.GetLabel() {
				matches = matches || pair.GetValue() == label
			}
			if matches && family.GetName() == "loopwatch_"+name {
				sum += int(series.GetCounter().GetValue() + series.GetGauge().GetValue())
			}
		}
	}
	return sum
}

// Refused returns the number of refusals for a reason.
func (r *Rig) Refused(t testing.TB, reason string) int {
	t.Helper()
	return r.Metric(t, "ingest_refused_total", reason)
}

// CheckBounds fails the test unless a Tight rig at rest has kept the promises that hold for any input.
func (r *Rig) CheckBounds(t testing.TB) {
	t.Helper()
	lines := r.Lines()
	for _, line := range lines {
		if len(line.Line) > 256 || len(line.Operator()) > 1024 || !line.Time.IsZero() && line.Time.UnixNano() <= 0 {
			t.Fatalf("out of bounds: %+v", line)
		}
	}
	if held, counted := r.Metric(t, "ingest_in_flight_bytes", ""), r.Metric(t, "records_received_total", ""); held != 0 || counted != len(lines) {
		t.Fatalf("%d bytes are still held; %d lines were counted and %d stored", held, counted, len(lines))
	}
}

// Discard is a store that keeps nothing.
type Discard struct{}

// Append does nothing.
func (Discard) Append(context.Context, []model.Batch) error { return nil }
