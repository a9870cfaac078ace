//go:build unix

package faulttest

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

func TestKills(t *testing.T) {
	t.Parallel()
	const maxLife = 1500 * time.Millisecond
	hook, logs, random := newWebhook(t), newLoad(t, 3*(1+*kills/10)), rand.New(rand.NewPCG(*seed, 0))
	r := newReplica(t, "loopwatch", t.TempDir(), hook)
	logs.ship(time.Duration(*kills)*maxLife, r) // slowly enough that the last kill still meets input
	for kill := range *kills {
		hook.down.Store(kill%6 >= 4)
		if kill%5 == 4 {
			// While it recovers from the last kill.
			r.launch()
			time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
		} else {
			r.start()
			time.Sleep(time.Duration(random.Int64N(int64(maxLife))))
		}
		r.kill()
	}
	t.Logf("%d kills, during which %d of %d chunks were acknowledged", *kills, logs.sent.Load(), logs.total)
	hook.down.Store(false)
	logs.verify(hook, r.start())
}

func TestADrainAndASecondProcess(t *testing.T) {
	t.Parallel()
	hook, logs, dir := newWebhook(t), newLoad(t, 3), t.TempDir()
	r := newReplica(t, "first", dir, hook).start()
	logs.ship(5*time.Second, r)
	logs.awaitProgress()

	second := newReplica(t, "second", dir, hook)
	second.launch()
	second.awaitLog("in use by another loopwatch")
	if err := second.end(0); err == nil {
		t.Error("a second process on the folder exited with success")
	}

	if err := r.end(syscall.SIGTERM); err != nil {
		t.Errorf("the drain ended with %v", err)
	}
	logs.verify(hook, r.start())
}

func TestAFullDisk(t *testing.T) {
	programtest.Slow(t)
	t.Parallel()
	disk := t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small disk: %v: %s", err, output)
	}
	t.Cleanup(func() { must(t, exec.Command("umount", disk).Run()) })

	hook, logs := newWebhook(t), newLoad(t, 3)
	r := newReplica(t, "loopwatch", filepath.Join(disk, "data"), hook).start()
	logs.ship(10*time.Second, r)
	logs.awaitSent(logs.total / 4)

	// A purge may free some room, so the disk is filled until loopwatch has met its end.
	filler, err := os.Create(filepath.Join(disk, "filler"))
	must(t, err)
	eventually(t, func() error {
		if _, err := filler.Write(make([]byte, 64<<20)); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk gave %v", err)
		}
		if status, body, _ := r.get("/healthz"); status != http.StatusServiceUnavailable || !strings.Contains(body, "disk") {
			return errors.New("/healthz does not report the disk: " + body)
		}
		return nil
	})
	// An orchestrator restarts it at once, while the disk is still full.
	r.kill()
	r.launch()
	time.Sleep(time.Second)
	r.kill()

	must(t, errors.Join(filler.Close(), os.Remove(filler.Name())))
	logs.verify(hook, r.start())
}

func TestAClosedStdoutIsASinkThatFails(t *testing.T) {
	t.Parallel()
	// The shell gives loopwatch a pipe whose reader has gone, and then becomes loopwatch.
	r := &replica{process: newProcess(t, "loopwatch", []string{
		"/bin/sh", "-c", `mkfifo "$0/out" && { : <"$0/out" & exec "$@" >"$0/out"; }`, t.TempDir(),
		programtest.Loopwatch(t), "serve", "--data-dir", t.TempDir(), "--http-addr", "127.0.0.1:0", "--forward-addr", "127.0.0.1:0",
	}, "PATH="+os.Getenv("PATH"), "LOOPWATCH_NOTIFY_GROUP_WAIT=0s")}
	newLoad(t, 1).ship(0, r.start())
	r.awaitLog("broken pipe")
	r.awaitStatus("/readyz", http.StatusOK)
	if err := r.end(syscall.SIGTERM); err != nil {
		t.Errorf("it ended with %v", err)
	}
}
