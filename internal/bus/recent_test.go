package bus

import (
	"bytes"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestAMessageFromMemoryIsTheOneThatAReplayReads(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	p := r.partitions[0]
	for i := range maxRecent + 1 {
		r.send("operator", noise(uint64(i), minSyncBytes*i))
	}
	read := startOf(p.stream.CachedInfo())
	if r.recent.takeAfter(read) != nil || r.recent.takeAfter(bookmark{Stream: "another", Sequence: 1}) != nil {
		t.Error("a message was kept beyond the limit, or given to the reader of another stream")
	}
	for read.Sequence = 1; read.Sequence <= maxRecent; read.Sequence++ {
		raw, err := p.stream.GetMsg(t.Context(), read.Sequence+1)
		must(t, err)
		kept, stored := r.recent.takeAfter(read), messageFrom(raw)
		body, err := unseal(nil, stored.sealed)
		must(t, err)
		if kept == nil || kept.at != stored.at || kept.storedBytes != stored.storedBytes || !bytes.Equal(*kept.body, body) {
			t.Fatalf("message %d differs in memory", stored.sequence)
		}
	}
}

// replaceServerLosingLines replaces the embedded server as after a fault, and empties the first log stream meanwhile.
func (r *replica) replaceServerLosingLines(t *testing.T) {
	t.Helper()
	r.server.stopWatching()
	r.server.watching.Wait()
	r.server.broken.Store(&errCannotStore)
	r.server.shutdown()
	logs := r.partitions[0].stream.name
	for _, file := range messageFiles(t, r.folder.path, logs) {
		must(t, os.Truncate(file, 10))
	}
	must(t, dropIndexes(r.folder.path, logs))
	eventually(t, func() error { return r.replaceServer(t.Context()) })
	r.server.broken.Store(nil)
	r.expectLoss(logs, "has lost its newest messages")
}

func TestMessagesInMemoryAreNotTakenForThoseThatReuseTheirSequences(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	for range 3 {
		r.send("lost", "line")
	}
	r.replaceServerLosingLines(t)
	for range 2 {
		r.send("stored", "line")
	}
	r.run(tallies("v1")).awaitLines(map[string]int64{"stored": 2})
}

func TestARunningOwnerReadsEachMessageOnceAfterSequencesAreReused(t *testing.T) {
	t.Parallel()
	dir, cfg := t.TempDir(), smallConfig(1)
	r := open(t, cfg, dir)
	q := r.queue("hook")
	r.run(tallies("v1"))
	for _, line := range []string{"line", "line", "fire a"} {
		r.send("before", line)
	}
	// The notification shows that a checkpoint covers those lines.
	awaitPending(t, q, 1)
	r.replaceServerLosingLines(t)
	// The stream grows past the owner's bookmark, and the alert brings a checkpoint and a purge.
	for range 20 {
		r.send("after", "line")
	}
	r.send("after", "fire b")
	want := map[string]int64{"before": 3, "after": 21}
	r.awaitLines(want)
	r.stop()
	open(t, cfg, dir).run(tallies("v1")).awaitLines(want)
}

func TestNoPurgeGoesBySequencesThatHaveBeenReused(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	p := r.partitions[0]
	for range 3 {
		r.send("lost", "line")
	}
	o := &owner{bus: r.Bus, job: &p.streamJob, saved: head{bookmark: p.stream.watermark.get(), State: &blob{}}}
	r.replaceServerLosingLines(t)
	r.send("unread", "line")
	must(t, o.finishCommit(t.Context(), time.Now()))
	if left := stateOf(t, p.stream).Msgs; left != 1 {
		t.Errorf("%d messages are left, want the unread one", left)
	}
}

func TestAFastSenderWaitsForTheOwnerButNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r recentMessages
		waited := func() time.Duration {
			began := time.Now()
			r.awaitRoom()
			return time.Since(began)
		}
		for i := range maxRecent {
			if got := waited(); got != 0 {
				t.Errorf("with room, it waited %s", got)
			}
			r.add(bookmark{}, &message{sequence: uint64(i + 1), body: emptyBuffer()})
		}
		if got := waited(); got != maxRecentWait {
			t.Errorf("for an owner that takes nothing, it waited %s", got)
		}
		time.AfterFunc(time.Millisecond, func() { r.takeAfter(bookmark{}) })
		if got := waited(); got != time.Millisecond {
			t.Errorf("for an owner that took a message after 1ms, it waited %s", got)
		}
	})
}
