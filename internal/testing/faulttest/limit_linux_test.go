package faulttest

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// limitFiles sets the size past which the process cannot write to a file. NATS treats
// such a failure as it does a full disk, and setting the limit needs no privilege.
func (p *process) limitFiles(bytes uint64) {
	p.t.Helper()
	var limit unix.Rlimit
	must(p.t, unix.Prlimit(p.program.PID(), unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(bytes, limit.Max)
	must(p.t, unix.Prlimit(p.program.PID(), unix.RLIMIT_FSIZE, &limit, nil))
}

func TestItRecoversByItselfOnceItCanWriteAgain(t *testing.T) {
	t.Parallel()
	hook, logs := newWebhook(t), newLoad(t, 3)
	r := newReplica(t, "loopwatch", t.TempDir(), hook).start()
	r.limitFiles(64 << 10)
	logs.ship(5*time.Second, r)
	r.awaitLog("input is refused until loopwatch can store again")
	r.awaitStatus("/healthz", http.StatusServiceUnavailable)
	r.awaitStatus("/readyz", http.StatusServiceUnavailable)
	r.awaitStatus("/", http.StatusOK)

	r.limitFiles(unix.RLIM_INFINITY)
	r.awaitStatus("/readyz", http.StatusOK)
	logs.awaitProgress()

	// An orchestrator may restart it while the disk is still full.
	r.kill()
	r.program.Args = slices.Concat([]string{"/bin/sh", "-c", `ulimit -S -f 256 && exec "$@"`, "sh"}, r.program.Args)
	r.launch()
	r.awaitLog("waiting for room")
	r.limitFiles(unix.RLIM_INFINITY)
	r.awaitReady()
	logs.verify(hook, r)
}
