//go:build unix

package faulttest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

const chunkLines = 100

// load is the logs of several simulated operators.
type load struct {
	t *testing.T
	// logs holds each operator's chunks.
	logs [][]model.Batch
	// lines are counted by operator.
	lines map[string]int64

	// sent counts the chunks that have been acknowledged, of total.
	sent  atomic.Int64
	total int64
	// hurry ends the pauses between chunks.
	hurry   atomic.Bool
	senders sync.WaitGroup
}

func newLoad(t *testing.T, operators int) *load {
	l := &load{t: t, lines: map[string]int64{}}
	for i := range operators {
		chunks := simulate(i)
		l.logs, l.total = append(l.logs, chunks), l.total+int64(len(chunks))
		for _, chunk := range chunks {
			l.lines[chunk.Source.Operator()] += int64(len(chunk.Records))
		}
	}
	t.Cleanup(l.senders.Wait)
	return l
}

// simulate returns the chunks of one operator's log, which ends now. Only its times differ from call to call.
func simulate(operator int) (chunks []model.Batch) {
	source, now := demo.Source(), time.Now()
	source.Namespace = fmt.Sprint("team-", operator)
	for records := range slices.Chunk(demo.New(uint64(operator), now).Until(now), chunkLines) {
		chunks = append(chunks, model.Batch{Source: source, Records: records})
	}
	return chunks
}

// scanAll returns the counts of the episodes that scan finds in the logs, by key.
func (l *load) scanAll() map[string][]int64 {
	episodes := map[string][]int64{}
	for _, chunks := range l.logs {
		var records []model.Record
		for _, chunk := range chunks {
			records = append(records, chunk.Records...)
		}
		for _, alert := range scan(l.t, records) {
			alert.Operator = chunks[0].Source.Operator()
			addEpisode(episodes, alert)
		}
	}
	return episodes
}

func addEpisode(episodes map[string][]int64, alert model.Alert) {
	key := fmt.Sprint(alert.Operator, " ", alert.Rule, " ", alert.Object, " ", alert.Targets)
	episodes[key] = append(episodes[key], alert.Count)
	slices.Sort(episodes[key])
}

func scan(t *testing.T, records []model.Record) (alerts []model.Alert) {
	var log bytes.Buffer
	for _, record := range records {
		log.WriteString(record.Line + "\n")
	}
	cmd := exec.Command(programtest.Loopwatch(t), "scan", "--output", "json", "-")
	cmd.Stdin = &log
	output, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("scan found no alert in a sick operator's log: %v", err)
	}
	for line := range bytes.Lines(output) {
		var alert model.Alert
		must(t, json.Unmarshal(line, &alert))
		alerts = append(alerts, alert)
	}
	return alerts
}

// ship starts to send the logs, a few operators at a time, spread over about
// the given time. Like a shipper, it repeats only what was not acknowledged.
func (l *load) ship(over time.Duration, replicas ...*replica) {
	const senders = 3
	gap := over * senders / time.Duration(l.total)
	for first := range senders {
		l.senders.Go(func() {
			turn := first
			for i := first; i < len(l.logs); i += senders {
				// In a long test, a log from its start would by now be a backlog, of which sinks hear only minutes later.
				l.logs[i] = simulate(i)
				for _, chunk := range l.logs[i] {
					for turn++; replicas[turn%len(replicas)].send(chunk) != nil; turn++ {
						if l.t.Context().Err() != nil {
							return
						}
						time.Sleep(10 * time.Millisecond)
					}
					if l.sent.Add(1); !l.hurry.Load() {
						time.Sleep(gap)
					}
				}
			}
		})
	}
}

// awaitProgress waits until more chunks have been acknowledged, unless none is left.
func (l *load) awaitProgress() {
	l.t.Helper()
	l.awaitSent(min(l.sent.Load()+10, l.total))
}

// awaitSent waits for as long as chunks keep being acknowledged, since a long test can have thousands left to send.
func (l *load) awaitSent(chunks int64) {
	l.t.Helper()
	for before := l.sent.Load(); before < chunks; before = l.sent.Load() {
		eventually(l.t, func() error {
			if l.sent.Load() == before {
				return fmt.Errorf("no more than %d chunks have been acknowledged, want %d", before, chunks)
			}
			return nil
		})
	}
}

// verify checks the promise, once the rest has been sent: each replica counts
// every line once and shows exactly scan's episodes, and the webhook got each
// of those, in order, and no other.
func (l *load) verify(hook *webhook, replicas ...*replica) {
	l.t.Helper()
	l.hurry.Store(true)
	l.awaitSent(l.total)
	episodes := l.scanAll()
	var alerts []model.Alert
	for _, r := range replicas {
		eventually(l.t, func() error {
			if err := r.hasLines(l.lines); err != nil {
				return err
			}
			alerts = nil
			if err := r.getJSON("/api/v1/alerts", &alerts); err != nil {
				return err
			}
			return matchEpisodes(alerts, episodes)
		})
	}
	hook.awaitExactly(l.t, alerts)
	l.t.Logf("%d chunks of %d operators gave scan's %d alerts and counts", l.total, len(l.logs), len(alerts))
}

func matchEpisodes(alerts []model.Alert, scanned map[string][]int64) error {
	got := map[string][]int64{}
	for _, alert := range alerts {
		addEpisode(got, alert)
	}
	both := maps.Clone(got)
	maps.Copy(both, scanned)
	var errs []error
	for key := range both {
		if !slices.Equal(got[key], scanned[key]) {
			errs = append(errs, fmt.Errorf("%s: serve counts %v, and scan %v", key, got[key], scanned[key]))
		}
	}
	return errors.Join(errs...)
}

func (r *replica) hasLines(want map[string]int64) error {
	var operators []model.Operator
	if err := r.getJSON("/api/v1/operators", &operators); err != nil {
		return err
	}
	got := map[string]int64{}
	for _, operator := range operators {
		got[operator.Name] = operator.Lines
	}
	if !maps.Equal(got, want) {
		return fmt.Errorf("%s counts lines %v, want %v", r.name, got, want)
	}
	return nil
}

// webhook is a sink that can be down.
type webhook struct {
	*httptest.Server
	down    atomic.Bool
	refused atomic.Int64

	mu     sync.Mutex
	alerts []model.Alert
}

func newWebhook(t *testing.T) *webhook {
	h := &webhook{}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var payload struct {
			Alerts []struct{ Detail model.Alert }
		}
		if json.NewDecoder(r.Body).Decode(&payload) != nil || h.down.Load() {
			h.refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, alert := range payload.Alerts {
			h.alerts = append(h.alerts, alert.Detail)
		}
	}))
	t.Cleanup(h.Close)
	return h
}

// awaitExactly waits until the webhook has got these episodes.
func (h *webhook) awaitExactly(t *testing.T, want []model.Alert) {
	t.Helper()
	var got []model.Alert
	eventually(t, func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		got = slices.Clone(h.alerts)
		for _, alert := range want {
			if !slices.ContainsFunc(got, sameID(alert)) {
				return fmt.Errorf("the webhook has not got %s of %s: %s", alert.ID, alert.Operator, alert.Summary)
			}
		}
		return nil
	})
	resolved := map[string]bool{}
	for _, alert := range got {
		if !slices.ContainsFunc(want, sameID(alert)) {
			t.Errorf("the webhook got %s, which is not the id of any episode: %s", alert.ID, alert.Summary)
		}
		if resolved[alert.ID] && alert.Status == model.Firing {
			t.Errorf("the webhook got %s as firing after it was resolved", alert.ID)
		}
		resolved[alert.ID] = alert.Status == model.Resolved
	}
}

func sameID(alert model.Alert) func(model.Alert) bool {
	return func(other model.Alert) bool { return other.ID == alert.ID }
}
