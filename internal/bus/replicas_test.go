package bus

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/prometheus/client_golang/prometheus/testutil"
)

func TestRoster(t *testing.T) {
	self := heartbeat{Member: "a", Process: "1", Round: true}
	other := heartbeat{Member: "b", Process: "2", Jobs: []string{"shared"}, Format: formatVersion, Round: true}
	r := &roster{self: self, others: map[string]*peer{}}
	if !r.hear(other) || r.hear(other) {
		t.Error("a newcomer must be discovered, once")
	}
	if !r.owns("shared", 0) || r.owns("shared", 1) || !r.owns("only mine", 1) {
		t.Error("jobs must be shared among those who can run them")
	}
	for range maxMissedRounds {
		r.endRound(0)
	}
	if r.owns("shared", 1) {
		t.Error("a member was given up too soon")
	}
	if silent := r.endRound(0); len(silent) != 1 || !r.owns("shared", 1) {
		t.Error("a silent member was not given up")
	}
	r.hear(other)
	other.Leaving = true
	if r.hear(other); !r.owns("shared", 1) {
		t.Error("a member that left was not given up at once")
	}
}

func TestOnlyAShortMoveToAnotherServerCountsAsOthersSilence(t *testing.T) {
	for name, c := range map[string]struct {
		unanswered int
		reconnects uint64
		want       int
	}{
		"a move from a server that hung": {6, 1, maxMissedRounds + 1 - roundsPerMove},
		"a move from one that died":      {1, 1, maxMissedRounds + 1},
		"an outage":                      {100, 1, maxMissedRounds + 1},
		"a slow server":                  {6, 0, maxMissedRounds + 1},
	} {
		r := &roster{self: heartbeat{Member: "a"}, others: map[string]*peer{}, unanswered: c.unanswered}
		r.hear(heartbeat{Member: "b", Format: formatVersion})
		for len(r.others) > 0 {
			r.endRound(c.reconnects)
		}
		if r.rounds != c.want {
			t.Errorf("after %s, a silent member was given up in %d rounds, want %d", name, r.rounds, c.want)
		}
	}
}

func (r *replica) awaitOwning(want int) {
	r.t.Helper()
	eventually(r.t, func() error {
		got := 0
		for _, p := range r.partitions {
			if p.live.Load() != nil {
				got++
			}
		}
		if got != want {
			return fmt.Errorf("owns %d partitions, want %d", got, want)
		}
		return nil
	})
}

func TestReplicasShareAndTakeOver(t *testing.T) {
	t.Parallel()
	_, cfg := startNATS(t, 4, &server.Options{})
	start := func(dir string) *replica {
		r := open(t, cfg, dir)
		r.heartbeatInterval = 100 * time.Millisecond
		return r.run(tallies("v1"))
	}
	a, b, want := start(t.TempDir()), start(t.TempDir()), map[string]int64{}
	sendToAll := func(r *replica) {
		for i := range 16 {
			operator := "operator-" + strconv.Itoa(i)
			r.send(operator, "line")
			want[operator]++
		}
	}
	a.awaitOwning(2)
	b.awaitOwning(2)
	sendToAll(a)
	sendToAll(b)
	a.awaitLines(want)
	b.awaitLines(want)

	b.crash()
	sendToAll(a)
	a.awaitOwning(4)
	a.awaitLines(want)

	b = start(b.folder.path)
	a.awaitOwning(2)
	sendToAll(b)
	a.stop()
	b.awaitLines(want)
}

func TestAJobMovesOnlyOnceItsOwnerHasStopped(t *testing.T) {
	t.Parallel()
	_, cfg := startNATS(t, 1, &server.Options{})
	events, finish := make(chan string, 10), make(chan struct{})
	start := func(name string) *replica {
		r := open(t, cfg, t.TempDir())
		r.heartbeatInterval = 50 * time.Millisecond
		return r.run(tallies("v1"), Job{Name: "slow", Run: func(ctx context.Context, _ *Position) error {
			events <- name + " starts"
			<-ctx.Done()
			<-finish
			events <- name + " stops"
			return nil
		}})
	}
	expect := func(want string) {
		t.Helper()
		if got := receive(t, events); got != want {
			t.Errorf("%s, want: %s", got, want)
		}
	}
	a := start("a")
	expect("a starts")
	b := start("b")
	b.awaitReady()
	a.cancel()
	b.awaitOwning(1) // the partition does not wait for the slow job

	beats, err := b.conn.SubscribeSync(membersSubject)
	must(t, err)
	for range 4 * maxMissedRounds { // of two members, so twice as long as one may be silent
		_, err := beats.NextMsg(testTimeout)
		must(t, err)
	}
	close(finish)
	expect("a stops")
	expect("b starts")
}

func TestAMissingPartitionIsNotReportedAsQuiet(t *testing.T) {
	t.Parallel()
	_, cfg := startNATS(t, 1, &server.Options{})
	holder, viewer := open(t, cfg, t.TempDir()), open(t, cfg, t.TempDir())
	if view := viewer.View(t.Context()); len(view.Missing) != 1 || view.Alerts == nil {
		t.Errorf("with no owner, got %+v", view)
	}
	holder.run(tallies("v1"))
	const alerts = 4 // more than one message holds
	for i := range alerts {
		holder.send("operator", fmt.Sprintf("fire %d %s", i, noise(uint64(i), 600_000)))
	}
	var view View
	eventually(t, func() error {
		if view = viewer.View(t.Context()); len(view.Alerts) != alerts {
			return fmt.Errorf("%d alerts, want %d", len(view.Alerts), alerts)
		}
		return nil
	})
	if view.Alerts[3].Summary != noise(3, 600_000) {
		t.Error("an alert was changed on its way")
	}
	holder.crash()
	if view = viewer.View(t.Context()); len(view.Missing) != 1 || len(view.Alerts) != alerts {
		t.Errorf("partitions %v are missing with %d alerts, want one with its last alerts", view.Missing, len(view.Alerts))
	}
}

func TestOnlyTheLatestClaimantCanSave(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	claimed, ended := make(chan *Position), make(chan error, 2)
	job := Job{Name: "pull", Run: func(ctx context.Context, position *Position) error {
		claimed <- position
		<-ctx.Done()
		return nil
	}}
	claim := func() *Position {
		go func() { ended <- r.attempt(t.Context(), job) }()
		return receive(t, claimed)
	}
	first := claim()
	if value, err := first.Load(t.Context()); value != nil || err != nil {
		t.Errorf("a new job's position is %q (%v)", value, err)
	}
	must(t, first.Save(t.Context(), []byte("one")))

	second := claim()
	if err := first.Save(t.Context(), []byte("stale")); !errors.Is(err, errTakenOver) {
		t.Errorf("the former owner's save gave %v", err)
	}
	if err := receive(t, ended); !errors.Is(err, errTakenOver) {
		t.Errorf("the former owner's run ended with %v", err)
	}
	if value, err := second.Load(t.Context()); string(value) != "one" {
		t.Errorf("the successor's position is %q (%v)", value, err)
	}
}

// Two replicas that cannot hear each other both run the partition and the correlator, by different rules.
func TestRivalOwnersRaiseAnEpisodeUnderOneID(t *testing.T) {
	t.Parallel()
	_, cfg := startNATS(t, 1, &server.Options{})
	in := make(inbox)
	var r *replica
	for _, rules := range []string{"v1", "v2"} {
		rival := open(t, cfg, t.TempDir())
		jobs := []Job{rival.firstPartition(tallies(rules)), {Name: "correlator", Run: func(ctx context.Context, position *Position) error {
			return rival.own(ctx, rival.correlator, position, tallies(rules).correlatorProcessor)
		}}}
		if r == nil {
			jobs = append(jobs, rival.queue("hook").Job(in.handle))
		}
		rival.runOnly(jobs...)
		r = rival
	}
	for i := range 10 {
		r.send("operator", "fire "+strconv.Itoa(i))
		if got := receive(t, in).ID; got[len("v1-"):] != strconv.Itoa(i) {
			t.Fatalf("got %s, want episode %d", got, i)
		}
	}
	if got := testutil.ToFloat64(r.metrics.jobDamaged.WithLabelValues("partition-0")); got != 0 {
		t.Error("a rival's tidying was taken for damage")
	}
}

func TestACopiedDataFolderGetsItsOwnMemberID(t *testing.T) {
	t.Parallel()
	_, cfg := startNATS(t, 2, &server.Options{})
	var twins []*replica
	for range 2 {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, memberFile), []byte("twin\n"), 0o600))
		twins = append(twins, open(t, cfg, dir).run(tallies("v1")))
	}
	for _, r := range twins {
		r.awaitOwning(1)
	}
}
