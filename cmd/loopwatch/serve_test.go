package main

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/demo"
)

// background is a command that runs in this process until it is stopped.
type background struct {
	t *testing.T
	// stop acts as Ctrl-C, and returns the command's error.
	stop func() error

	mu     sync.Mutex
	output bytes.Buffer
}

func runInBackground(t *testing.T, args ...string) *background {
	b := &background{t: t}
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(b)
	root.SetErr(b)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- root.ExecuteContext(ctx) }()
	b.stop = sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	t.Cleanup(func() {
		if err := b.stop(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func (b *background) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.Write(p)
}

func (b *background) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.String()
}

func (b *background) until(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s; the output is:\n%s", what, b)
		}
	}
}

// await returns the last group of pattern, once the output matches it.
func (b *background) await(pattern string) string {
	b.t.Helper()
	var match []string
	expression := regexp.MustCompile(pattern)
	b.until(pattern, func() bool {
		match = expression.FindStringSubmatch(b.String())
		return match != nil
	})
	return match[len(match)-1]
}

// runToEnd returns what a command writes to stdout and stderr together.
func runToEnd(t *testing.T, args ...string) (string, error) {
	var output bytes.Buffer
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(&output)
	root.SetErr(&output)
	err := root.ExecuteContext(t.Context())
	return output.String(), err
}

func TestServeReloadsAndAnswersHealthcheck(t *testing.T) {
	t.Setenv("LOOPWATCH_DATA_DIR", t.TempDir())
	t.Setenv("LOOPWATCH_LOG_LVL", "debug")
	server := runInBackground(t, "serve", "--http-addr", "127.0.0.1:0", "--forward-addr", "127.0.0.1:0")
	server.await(`did you mean LOOPWATCH_LOG_LEVEL\?`)
	addr := server.await(`url=http://(\S+)`)
	server.until("readiness", func() bool {
		output, err := runToEnd(t, "healthcheck", "--http-addr", addr)
		return err == nil && output == "ready\n"
	})

	if err := syscall.Kill(os.Getpid(), syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	server.await("the rules have been reloaded")

	if err := server.stop(); err != nil {
		t.Fatal(err)
	}
	if output, err := runToEnd(t, "healthcheck", "--http-addr", addr); !errors.Is(err, errFindings) || !strings.HasPrefix(output, "not ready: ") {
		t.Errorf("healthcheck of a stopped server: %q, %v", output, err)
	}
}

func TestServeCheck(t *testing.T) {
	if output, err := runToEnd(t, "serve", "--check", "--config", "../../configs/loopwatch.yaml"); err != nil || !strings.Contains(output, "in order") {
		t.Errorf("the shipped file: %q, %v", output, err)
	}
	t.Setenv("LOOPWATCH_FORWARD_SHARED_KEY_FILE", filepath.Join(t.TempDir(), "missing"))
	if _, err := runToEnd(t, "serve", "--check"); err == nil || !strings.HasPrefix(err.Error(), "LOOPWATCH_FORWARD_SHARED_KEY_FILE: ") {
		t.Errorf("a missing file: %v", err)
	}
}

func TestDemoPrintsAlertsAndLeavesNothing(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	t.Setenv("LOOPWATCH_NATS_URL", "not an address, which the demo must not read")
	run := runInBackground(t, "demo", "--http-addr", "127.0.0.1:0", "--forward-addr", "127.0.0.1:0")
	run.await(`http://127\.0\.0\.1:[1-9]`)
	for _, story := range demo.Stories() {
		run.await(story.Detector + " .*" + story.Object)
	}
	run.await("Operator +" + demo.CanaryCluster + "/")
	run.await("argocd/argocd-application-controller sets spec.replicas to 2")
	if err := run.stop(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestDemoAvoidsABusyPort(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	if got := freeAddr(busy.Addr().String()); got == busy.Addr().String() || !regexp.MustCompile(`^127\.0\.0\.1:[1-9]`).MatchString(got) {
		t.Errorf("with %s busy, chose %s", busy.Addr(), got)
	}
}

func TestDemoWritesItsLog(t *testing.T) {
	printed, err := runToEnd(t, "demo", "--write-log", "-")
	if lines := strings.Count(printed, "\n"); err != nil || lines < 1000 || !strings.HasPrefix(printed, `{"level":"info"`) {
		t.Errorf("printed %d lines that start %.40q; %v", lines, printed, err)
	}

	run := runInBackground(t, "demo", "--write-log", t.TempDir())
	path := run.await(`log to (.+\.log) until`)
	run.until("the log", func() bool {
		content, _ := os.ReadFile(path)
		return bytes.Count(content, []byte(" stderr F {")) > strings.Count(printed, "\n")
	})
}

func TestVersion(t *testing.T) {
	for _, arg := range []string{"version", "--version"} {
		if output, err := runToEnd(t, arg); err != nil || !strings.HasPrefix(output, "loopwatch "+buildVersion()+" ("+runtime.Version()) {
			t.Errorf("%s: got %q, %v", arg, output, err)
		}
	}
}

func TestServeWithAFileSuggestsTheFlag(t *testing.T) {
	if _, err := runToEnd(t, "serve", "--check", "loopwatch.yaml"); err == nil || !strings.Contains(err.Error(), `--config "loopwatch.yaml"`) {
		t.Errorf("got %v", err)
	}
}

func TestFlagValuesComplete(t *testing.T) {
	for flag, want := range map[string]string{"--log-level": "debug\ninfo\n", "--config": "yaml\nyml\n", "--forward-addr": "127.0.0.1:24224\n0.0.0.0:24224\n"} {
		if output, err := runToEnd(t, "__complete", "serve", flag, ""); err != nil || !strings.HasPrefix(output, want) {
			t.Errorf("%s completes to %q, %v; want %q", flag, output, err, want)
		}
	}
}
