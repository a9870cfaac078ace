package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/model"
)

// TestDamage breaks a folder whose checkpoint covers two lines of "old". The
// partition must stop and say so, leave its neighbours alone, and recover by
// the remedy that it names.
func TestDamage(t *testing.T) {
	t.Parallel()
	number := partitionOf("old", 2)
	position := controlSubjects + "job.partition-" + strconv.Itoa(number)
	publish := func(ctx context.Context, r *replica, subject string, data []byte) error {
		_, err := r.js.Publish(ctx, subject, data)
		return err
	}
	for name, c := range map[string]struct {
		harm     func(context.Context, *replica) error
		says     string
		survives int64
	}{
		"a checkpoint's chunk is gone": {func(ctx context.Context, r *replica) error {
			return r.checkpoints.DeleteMsg(ctx, stateOf(t, r.checkpoints).LastSeq)
		}, "the checkpoint", 0},
		"the checkpoints are gone": {func(_ context.Context, r *replica) error {
			r.stop()
			return os.RemoveAll(streamPath(r.folder.path, checkpointStream))
		}, "a part of it is missing", 0},
		"the head is garbled": {func(ctx context.Context, r *replica) error {
			return publish(ctx, r, position, seal([]byte("{")))
		}, "the checkpoint", 0},
		"the head is not sealed": {func(ctx context.Context, r *replica) error {
			return publish(ctx, r, position, []byte{formatVersion, 9, 9})
		}, "the stored position", 0},
		"a checkpoint's file is spoilt": {func(_ context.Context, r *replica) error {
			r.stop()
			return spoil(r.folder.path, checkpointStream, noise(2, 700_000)[100_000:100_020])
		}, "the checkpoint", 0},
		"the head is gone": {func(ctx context.Context, r *replica) error {
			return r.control.Purge(ctx, jetstream.WithPurgeSubject(position))
		}, "no checkpoint covers them", 0},
		"a message is garbled": {func(ctx context.Context, r *replica) error {
			return publish(ctx, r, r.partitions[number].subject, seal([]byte{frameBatch, 99}))
		}, "malformed frame", 2},
		"a line makes the detectors panic": {func(_ context.Context, r *replica) error {
			r.send("old", "panic")
			return nil
		}, "a bug in loopwatch", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, cfg := t.TempDir(), smallConfig(2)
			r := open(t, cfg, dir).run(tallies("v1"))
			r.send("old", "keep "+noise(1, 700_000), "keep "+noise(2, 700_000))
			r.awaitLines(map[string]int64{"old": 2})
			r.stop()
			r = open(t, cfg, dir)
			must(t, c.harm(t.Context(), r))
			r.stop()

			r = open(t, cfg, dir).run(tallies("v1"))
			r.output.await(t, "a job has stopped")
			mustContain(t, fmt.Sprint(r.Ready(t.Context())), c.says, "LOOPWATCH_NATS_DISCARD_DAMAGED_STATE=true")
			eventually(t, func() error {
				if missing := r.View(t.Context()).Missing; len(missing) != 1 || missing[0] != number {
					return fmt.Errorf("partitions %v are missing, want %d", missing, number)
				}
				return nil
			})
			r.send("old", "stored meanwhile")
			r.stop()

			want := map[string]int64{"old": c.survives + 1}
			for _, cfg.DiscardDamagedState = range []bool{true, false} {
				r = open(t, cfg, dir).run(tallies("v1"))
				r.awaitLines(want)
				r.awaitReady()
				r.stop()
			}
		})
	}
}

type fromTheFuture struct{ *tally }

func (fromTheFuture) Restore(io.Reader) error {
	return fmt.Errorf("snapshot: %w", model.ErrNewerFormat)
}

func TestANewerSnapshotIsNeverDiscarded(t *testing.T) {
	t.Parallel()
	dir, cfg := t.TempDir(), smallConfig(1)
	r := open(t, cfg, dir).run(tallies("v1"))
	r.send("operator", "line")
	r.awaitLines(map[string]int64{"operator": 1})
	r.stop()

	cfg.DiscardDamagedState = true
	r = open(t, cfg, dir).run(withRelay(func() Detectors { return fromTheFuture{newTally("v0")} }))
	r.output.await(t, "upgrade loopwatch")
	r.stop()
	open(t, cfg, dir).run(tallies("v1")).awaitLines(map[string]int64{"operator": 1})
}

// spoil flips a byte soon after the last occurrence of a text in a stream's files.
func spoil(dir, stream, after string) error {
	files, _ := filepath.Glob(filepath.Join(dir, "jetstream", "*", "streams", stream, "msgs", "*.blk"))
	for _, file := range files {
		content, err := os.ReadFile(file)
		if at := bytes.LastIndex(content, []byte(after)); err == nil && at >= 0 {
			content[at+len(after)+5] ^= 0xFF
			return os.WriteFile(file, content, 0o600)
		}
	}
	return fmt.Errorf("no file of %s holds %q", stream, after)
}

func TestASpoiltPositionCostsOnlyItsOwnPartition(t *testing.T) {
	t.Parallel()
	dir, cfg := t.TempDir(), smallConfig(2)
	const even, odd = "a/b", "unknown"
	r := open(t, cfg, dir).run(tallies("v1"))
	r.send(even, "line")
	r.send(odd, "line")
	r.awaitLines(map[string]int64{even: 1, odd: 1})
	r.stop()
	must(t, spoil(dir, controlStream, "job.partition-0"))

	mustContain(t, openError(t, cfg, dir), "partition-0 cannot be read", "LOOPWATCH_NATS_DISCARD_DAMAGED_STATE=true")
	for _, cfg.DiscardDamagedState = range []bool{true, false} {
		r = open(t, cfg, dir).run(tallies("v1"))
		r.awaitLines(map[string]int64{odd: 1})
		r.stop()
	}
}

func TestASpoiltLineIsReported(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := open(t, smallConfig(1), dir)
	for _, line := range []string{"kept", "spoilt", "kept"} {
		r.send("operator", line)
	}
	r.stop()
	must(t, spoil(dir, logStreams+"0", "spoilt"))

	r = open(t, smallConfig(1), dir).run(tallies("v1"))
	r.awaitLines(map[string]int64{"operator": 2})
	r.expectLoss(logStreams+"0", "messages 2 to 2")
}

func TestASpoiltNotificationIsReported(t *testing.T) {
	t.Parallel()
	dir, in := t.TempDir(), make(inbox)
	r := open(t, smallConfig(1), dir)
	r.queue("hook")
	r.notify(model.Notification{ID: "whole"}, model.Notification{ID: "spoilt"})
	r.stop()
	must(t, spoil(dir, notificationStream, "spoilt"))

	r = open(t, smallConfig(1), dir)
	r.run(tallies("v1"), r.queue("hook").Job(in.handle))
	in.expect(t, "whole")
	r.expectLoss(notificationStream, "1 notification, up to number 2")
	r.notify(model.Notification{ID: "later"})
	in.expect(t, "later")
}

func TestASinksUnreadableValueIsDiscardedOnlyIfDamagedAndAllowed(t *testing.T) {
	t.Parallel()
	dir, cfg := t.TempDir(), smallConfig(1)
	r := open(t, cfg, dir)
	for key, data := range map[string][]byte{"damaged": {formatVersion, 9, 9}, "newer": {formatVersion + 1}} {
		_, err := r.js.Publish(t.Context(), r.Store("hook").subject(key), data)
		must(t, err)
	}
	must(t, r.Store("hook").Put(t.Context(), "whole", []byte("kept")))
	if _, err := r.Store("hook").Get(t.Context(), "damaged"); !errors.Is(err, errDamaged) {
		t.Errorf("by default, damage gave %v", err)
	}
	r.stop()

	for _, cfg.DiscardDamagedState = range []bool{true, false} {
		r = open(t, cfg, dir)
		for key, want := range map[string]struct {
			value string
			err   error
		}{"damaged": {}, "newer": {err: model.ErrNewerFormat}, "whole": {value: "kept"}} {
			if value, err := r.Store("hook").Get(t.Context(), key); string(value) != want.value || !errors.Is(err, want.err) {
				t.Errorf("with discarding %t, %s gave %q and %v", cfg.DiscardDamagedState, key, value, err)
			}
		}
		r.stop()
	}
}
