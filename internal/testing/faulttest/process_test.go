//go:build unix

package faulttest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// process is a program that can be killed, paused and started again.
type process struct {
	program *programtest.Process
	t       *testing.T
	name    string
	// logStart is where the latest run's output begins.
	logStart int

	mu sync.Mutex
	// awake ends when the process is killed or paused.
	awake context.Context
	sleep context.CancelFunc
}

func newProcess(t *testing.T, name string, args []string, env ...string) *process {
	p := &process{program: programtest.New(t, args...), t: t, name: name}
	p.program.Env = env
	p.wake()
	p.sleep()
	t.Cleanup(p.kill)
	return p
}

func (p *process) launch() {
	p.t.Helper()
	p.logStart = len(p.log())
	p.program.Start()
}

func (p *process) wake() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awake, p.sleep = context.WithCancel(context.Background())
}

// end sends a signal, and returns how the process exited.
func (p *process) end(signal syscall.Signal) error {
	err := p.program.End(signal)
	p.sleep()
	return err
}

func (p *process) kill() { _ = p.end(syscall.SIGKILL) }

func (p *process) pause() {
	p.program.Signal(syscall.SIGSTOP)
	p.sleep()
}

func (p *process) resume() {
	p.program.Signal(syscall.SIGCONT)
	p.wake()
}

func (p *process) log() string { return p.program.Log() }

func (p *process) awaitLog(part string) {
	p.t.Helper()
	eventually(p.t, func() error {
		if !strings.Contains(p.log()[p.logStart:], part) {
			return fmt.Errorf("%s has not logged %q", p.name, part)
		}
		return nil
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	programtest.Eventually(t, check)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
