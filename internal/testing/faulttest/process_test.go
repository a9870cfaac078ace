//go:build unix

package faulttest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// process is a program that can be killed, paused and started again.
type process struct {
	t    *testing.T
	name string
	args []string
	env  []string
	// logPath collects the output of all its runs.
	logPath string

	cmd *exec.Cmd
	// logStart is where the latest run's output begins.
	logStart int

	mu sync.Mutex
	// awake ends when the process is killed or paused.
	awake context.Context
	sleep context.CancelFunc
}

func newProcess(t *testing.T, name string, args []string, env ...string) *process {
	p := &process{t: t, name: name, args: args, env: env, logPath: filepath.Join(t.TempDir(), "log")}
	p.wake()
	p.sleep()
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			lines := strings.Split(p.log(), "\n")
			t.Logf("the log of %s ends:\n%s", name, strings.Join(lines[max(len(lines)-40, 0):], "\n"))
		}
	})
	return p
}

func (p *process) launch() {
	p.t.Helper()
	output, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(p.t, err)
	defer output.Close()
	p.logStart = len(p.log())
	p.cmd = exec.Command(p.args[0], p.args[1:]...)
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append([]string{}, p.env...), output, output
	must(p.t, p.cmd.Start())
}

func (p *process) wake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awake, p.sleep = context.WithCancel(context.Background())
}

// end sends a signal, and returns how the process exited.
func (p *process) end(signal syscall.Signal) error {
	if p.cmd == nil {
		return nil
	}
	_ = p.cmd.Process.Signal(signal) // it may have exited already, which Wait reports
	err := p.cmd.Wait()
	p.cmd = nil
	p.sleep()
	return err
}

func (p *process) kill() { _ = p.end(syscall.SIGKILL) }

func (p *process) pause() {
	must(p.t, p.cmd.Process.Signal(syscall.SIGSTOP))
	p.sleep()
}

func (p *process) resume() {
	must(p.t, p.cmd.Process.Signal(syscall.SIGCONT))
	p.wake()
}

func (p *process) log() string {
	content, _ := os.ReadFile(p.logPath) // absent before the first run
	return string(content)
}

func (p *process) awaitLog(part string) {
	p.t.Helper()
	eventually(p.t, func() error {
		if !strings.Contains(p.log()[p.logStart:], part) {
			return fmt.Errorf("%s has not logged %q", p.name, part)
		}
		return nil
	})
}

// eventually polls real processes until check passes.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(90 * time.Second)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
