package engine

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/rules"
)

type (
	log  = logtest.Log
	line = logtest.Line
)

const (
	ms     = time.Millisecond
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
)

type failer interface {
	Helper()
	Fatal(...any)
}

func loadRules(t testing.TB, files ...string) *ruleset.Set {
	t.Helper()
	var paths []string
	for _, content := range files {
		paths = append(paths, filepath.Join(t.TempDir(), "rules.yaml"))
		if err := os.WriteFile(paths[len(paths)-1], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	set, err := rules.Load(paths...)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// rig drives a live engine as a partition's owner does.
type rig struct {
	*Engine
	t   failer
	now time.Time
}

// newRig returns a rig whose present is that long after the start of every log.
func newRig(t failer, set *ruleset.Set, cfg Config, present time.Duration) *rig {
	t.Helper()
	e, err := New(set, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return &rig{e, t, logtest.Start().Add(present)}
}

func operatorPod() model.Source {
	return model.Source{Namespace: "ops", Pod: "queue-operator-7c9d5b8f64-x2lqp", Container: "manager"}
}

// chunks cuts a log into batches as a shipper would. As from a container runtime, no two lines have one envelope.
func chunks(l log, layout string, size int) (batches []model.Batch) {
	var envelope time.Time
	for lines := range slices.Chunk(l.Sorted(), size) {
		b := model.Batch{Source: operatorPod()}
		for _, line := range lines {
			if envelope = envelope.Add(time.Microsecond); envelope.Before(logtest.Start().Add(line.At)) {
				envelope = logtest.Start().Add(line.At)
			}
			b.Records = append(b.Records, model.Record{Time: envelope, Line: line.Write(layout)})
		}
		batches = append(batches, b)
	}
	return batches
}

func batchOf(from model.Source, lines ...string) model.Batch {
	b := model.Batch{Source: from}
	for _, line := range lines {
		b.Records = append(b.Records, model.Record{Line: line})
	}
	return b
}

func (r *rig) send(batches ...model.Batch) {
	for _, b := range batches {
		for _, routed := range source.Route(b) {
			r.lend(routed)
		}
	}
	r.wait(100 * ms)
}

// lend ingests a batch from memory that is then overwritten, as the bus's is.
func (r *rig) lend(b model.Batch) {
	var lent [][]byte
	b.Records = slices.Clone(b.Records)
	texts := []*string{&b.Source.Cluster, &b.Source.Namespace, &b.Source.Workload, &b.Source.Pod, &b.Source.Container, &b.Source.ContainerID, &b.Source.Image}
	for i := range b.Records {
		texts = append(texts, &b.Records[i].Line)
	}
	for _, s := range texts {
		lent = append(lent, []byte(*s))
		*s = text.Borrow(lent[len(lent)-1])
	}
	r.Ingest(b, r.now)
	for _, memory := range lent {
		clear(memory)
	}
}

// wait lets time pass, in ticks.
func (r *rig) wait(d time.Duration) {
	for ; d > 0; d -= 10 * second {
		r.now = r.now.Add(min(d, 10*second))
		r.Tick(r.now, min(d, 10*second))
	}
}

// play sends each line at its own time, and returns every change of an alert's status.
func (r *rig) play(l log, until time.Duration) (changes []string) {
	told := map[string]model.Status{}
	for l = l.Sorted(); r.now.Before(logtest.Start().Add(until)); r.wait(10*second - 100*ms) {
		due := 0
		for due < len(l) && !logtest.Start().Add(l[due].At).After(r.now) {
			due++
		}
		r.send(chunks(l[:due], "json", 1000)...)
		l = l[due:]
		for _, a := range r.Alerts() {
			if told[a.ID] != a.Status {
				told[a.ID], changes = a.Status, append(changes, strings.TrimSpace(fmt.Sprint(a.Rule, " ", a.Status, " ", a.Resolution)))
			}
		}
	}
	return changes
}

// restart replaces the engine by one restored from its snapshot.
func (r *rig) restart() { r.restartWith(r.cfg) }

func (r *rig) restartWith(cfg Config) {
	var state bytes.Buffer
	if err := r.Snapshot(&state); err != nil {
		r.t.Fatal(err)
	}
	r.Engine = newRig(r.t, r.rules, cfg, 0).Engine
	if err := r.Restore(&state); err != nil {
		r.t.Fatal(err)
	}
}

// verdicts lists alerts as "rule name", with their counts if asked.
func verdicts(alerts []model.Alert, counted bool) string {
	var all []string
	for _, a := range alerts {
		verdict := strings.TrimSpace(a.Rule + " " + a.Object.Name)
		if counted {
			verdict += fmt.Sprint(" ", a.Count)
		}
		all = append(all, verdict)
	}
	slices.Sort(all)
	return strings.Join(all, "; ")
}

// judged sends a whole log as a backlog, and returns the alerts once late chunks have had their time.
func judged(t failer, set *ruleset.Set, batches []model.Batch) []model.Alert {
	r := newRig(t, set, DefaultConfig(), 100*24*hour)
	for _, b := range batches {
		r.send(b)
	}
	r.wait(6 * minute)
	if kept := fmt.Sprint(r.Alerts(), r.Operators()); strings.Contains(kept, "\x00") {
		t.Fatal("a part of the input was kept without a copy:", kept)
	}
	return r.Alerts()
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
