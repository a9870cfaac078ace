package bus

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/text"
)

// TestMain runs more tests at once than there may be cores, since they mostly wait for the disk or a timer.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	m.Run()
}

// tally is a machine that counts each operator's lines. The line "fire NAME"
// raises an alert whose id depends on the machine's rules, "keep TEXT" grows
// the state, and "panic" does that and then panics. "poison" makes its ticks panic,
// and so does "dormant" once the rules are not the first.
type tally struct {
	rules string
	// pace is how soon it wants to judge new lines.
	pace  time.Duration
	state struct {
		Lines    map[string]int64
		Firing   []model.Alert
		Notified int
		Kept     []string
		Unjudged bool
		Poison   string
	}
}

func newTally(rules string) *tally {
	m := &tally{rules: rules, pace: 50 * time.Millisecond}
	m.state.Lines = map[string]int64{}
	return m
}

func (m *tally) Ingest(b model.Batch, _ time.Time) {
	operator := strings.Clone(b.Source.Operator())
	for _, record := range b.Records {
		switch verb, rest, _ := strings.Cut(record.Line, " "); verb {
		case "fire":
			name, summary, _ := strings.Cut(strings.Clone(rest), " ")
			m.state.Firing = append(m.state.Firing, model.Alert{ID: m.rules + "-" + name, Operator: operator, Status: model.Firing, Summary: summary})
		case "keep":
			m.state.Kept = append(m.state.Kept, strings.Clone(rest))
		case "panic":
			m.state.Kept = append(m.state.Kept, "half made")
			panic("asked to")
		case "poison", "dormant":
			m.state.Poison = strings.Clone(verb)
		}
	}
	m.state.Lines[operator] += int64(len(b.Records))
	m.state.Unjudged = true
}

func (m *tally) Tick(time.Time, time.Duration) (updates [][]byte, err error) {
	if m.state.Poison == "poison" || m.state.Poison == "dormant" && m.rules != "v1" {
		m.state.Kept = append(m.state.Kept, "half made")
		panic("poisoned")
	}
	for _, alert := range m.state.Firing[m.state.Notified:] {
		alert.Summary = text.Cut(alert.Summary, 250<<10)
		update, err := json.Marshal(alert)
		if err != nil {
			return nil, err
		}
		updates = append(updates, update)
	}
	m.state.Notified, m.state.Unjudged = len(m.state.Firing), false
	return updates, nil
}

func (m *tally) Resend() { m.state.Notified, m.state.Unjudged = 0, true }

func (m *tally) NextTick() time.Duration {
	if m.state.Unjudged {
		return m.pace
	}
	return 0
}

func (m *tally) Alerts() []model.Alert { return slices.Clone(m.state.Firing[:m.state.Notified]) }

func (m *tally) Operators() (operators []model.Operator) {
	for name, lines := range m.state.Lines {
		operators = append(operators, model.Operator{Name: name, Lines: lines, Objects: len(m.state.Kept)})
	}
	return operators
}

func (m *tally) Snapshot(w io.Writer) error { return json.NewEncoder(w).Encode(m.state) }
func (m *tally) Restore(r io.Reader) error  { return json.NewDecoder(r).Decode(&m.state) }
func (*tally) Close()                       {}

// relay is a correlator that makes a notification of each update.
type relay struct {
	Waiting []model.Alert
	Placed  map[string]model.Placement
}

func (m *relay) Receive(partition int, update []byte, _ time.Time) error {
	var alert model.Alert
	if err := json.Unmarshal(update, &alert); err != nil {
		return err
	}
	m.Waiting, m.Placed[alert.ID] = append(m.Waiting, alert), model.Placement{Incident: fmt.Sprint("from-", partition)}
	return nil
}

func (m *relay) Tick(at time.Time) (made []model.Notification) {
	for _, alert := range m.Waiting {
		made = append(made, model.Notification{ID: alert.ID, At: at})
	}
	m.Waiting = nil
	return made
}

func (m *relay) NextTick() time.Duration {
	return time.Duration(min(len(m.Waiting), 1)) * 10 * time.Millisecond
}

func (m *relay) Placements() map[string]model.Placement { return maps.Clone(m.Placed) }
func (m *relay) Snapshot(w io.Writer) error             { return json.NewEncoder(w).Encode(m) }
func (m *relay) Restore(r io.Reader) error              { return json.NewDecoder(r).Decode(m) }
func (*relay) Overview() model.Overview                 { return model.Overview{} }
func (*relay) History() []model.HistoryRecord           { return nil }
func (*relay) Close()                                   {}

func withRelay(newDetectors func() Detectors) Machines {
	return Machines{
		Detectors:  func(int) (Detectors, error) { return newDetectors(), nil },
		Correlator: func() Correlator { return &relay{Placed: map[string]model.Placement{}} },
	}
}

func tallies(rules string) Machines { return withRelay(func() Detectors { return newTally(rules) }) }

// replica is a Bus under test.
type replica struct {
	*Bus
	t      testing.TB
	output *transcript
	cancel context.CancelFunc
	runs   sync.WaitGroup
	closed sync.Once
}

func smallConfig(partitions int) Config {
	return Config{Partitions: partitions, StorageBytes: int64(partitions) * 64 << 20}
}

func open(t testing.TB, cfg Config, dir string) *replica {
	t.Helper()
	r := &replica{t: t, output: &transcript{}, cancel: func() {}}
	var err error
	if r.Bus, err = Open(t.Context(), cfg, dir, prometheus.NewRegistry(), slog.New(slog.NewTextHandler(r.output, nil))); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		r.stop()
		if t.Failed() {
			t.Logf("log of %s:\n%s", r.folder.member, r.output)
		}
	})
	return r
}

func openError(t *testing.T, cfg Config, dir string) string {
	t.Helper()
	b, err := Open(t.Context(), cfg, dir, nil, slog.New(slog.DiscardHandler))
	if err == nil {
		b.Close()
		t.Fatal("Open succeeded")
	}
	return err.Error()
}

func (r *replica) run(machines Machines, jobs ...Job) *replica {
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(context.Background())
	r.runs.Go(func() { r.Run(ctx, machines, jobs...) })
	return r
}

func (r *replica) stop() {
	r.cancel()
	r.runs.Wait()
	r.closed.Do(func() {
		if err := r.Close(); err != nil {
			r.t.Error(err)
		}
	})
}

// crash stops the replica with no chance to checkpoint or to take its leave.
func (r *replica) crash() {
	r.conn.Close()
	r.stop()
}

func batchOf(operator string, lines ...string) model.Batch {
	batch := model.Batch{Source: model.Source{Workload: operator}}
	for _, line := range lines {
		batch.Records = append(batch.Records, model.Record{Line: line})
	}
	return batch
}

func (r *replica) send(operator string, lines ...string) {
	r.t.Helper()
	if err := r.Append(r.t.Context(), []model.Batch{batchOf(operator, lines...)}); err != nil {
		r.t.Fatal(err)
	}
}

// awaitLines waits until the view is whole, and counts exactly these lines.
func (r *replica) awaitLines(want map[string]int64) {
	r.t.Helper()
	eventually(r.t, func() error {
		view, got := r.View(r.t.Context()), map[string]int64{}
		for _, operator := range view.Operators {
			got[operator.Name] = operator.Lines
		}
		if len(view.Missing) > 0 || !maps.Equal(got, want) {
			return fmt.Errorf("lines = %v with partitions %v missing, want %v", got, view.Missing, want)
		}
		return nil
	})
}

func (r *replica) awaitReady() {
	r.t.Helper()
	eventually(r.t, func() error { return r.Ready(r.t.Context()) })
}

// inbox is a sink that takes everything.
type inbox chan model.Notification

func (r *replica) queue(sink string) *Queue {
	r.t.Helper()
	q, err := r.Queue(r.t.Context(), sink)
	if err != nil {
		r.t.Fatal(err)
	}
	return q
}

func (in inbox) handle(ctx context.Context, n model.Notification) error {
	select {
	case in <- n:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (in inbox) expect(t *testing.T, ids ...string) {
	t.Helper()
	for _, id := range ids {
		if got := receive(t, in).ID; got != id {
			t.Fatalf("got notification %s, want %s", got, id)
		}
	}
}

func awaitPending(t *testing.T, q *Queue, want int64) {
	t.Helper()
	eventually(t, func() error {
		if got, err := q.Pending(t.Context()); err != nil || got != want {
			return fmt.Errorf("pending = %d (%w), want %d", got, err, want)
		}
		return nil
	})
}

const testTimeout = time.Minute

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(testTimeout):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

// eventually polls a real server until check passes.
func eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(testTimeout)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustContain(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

// noise returns text that S2 cannot compress.
func noise(seed uint64, size int) string {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	random, text := rand.New(rand.NewPCG(seed, 0)), make([]byte, size)
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
	}
	return string(text)
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *transcript) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

func (w *transcript) await(t *testing.T, part string) {
	t.Helper()
	eventually(t, func() error {
		if !strings.Contains(w.String(), part) {
			return fmt.Errorf("the log lacks %q", part)
		}
		return nil
	})
}

// startNATS runs a server on a loopback port, and returns settings for it.
func startNATS(t *testing.T, partitions int, opts *server.Options) (*server.Server, Config) {
	t.Helper()
	opts.Host, opts.JetStream, opts.NoSigs, opts.StoreDir = "127.0.0.1", true, true, cmp.Or(opts.StoreDir, t.TempDir())
	if opts.Port == 0 {
		opts.Port = server.RANDOM_PORT
	}
	s, err := server.NewServer(opts)
	must(t, err)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(testTimeout) {
		t.Fatal("NATS did not start")
	}
	cfg := smallConfig(partitions)
	cfg.URL = secret.Value(s.ClientURL())
	return s, cfg
}
