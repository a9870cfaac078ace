package kubetest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// process is one program of the control plane.
type process struct {
	cmd     *exec.Cmd
	logFile string
	exited  chan struct{}
}

func (s *Server) run(t testing.TB, program string, args ...string) {
	t.Helper()
	p := &process{cmd: exec.Command(program, args...), logFile: filepath.Join(s.Dir, program+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.logFile)
	must(t, err)
	defer log.Close()
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = s.Dir, log, log
	p.cmd.SysProcAttr = endWithParent()
	must(t, p.cmd.Start())
	s.processes = append(s.processes, p)
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
	}()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// crashed returns the end of the program's log as an error, if the program has exited.
func (p *process) crashed() error {
	select {
	case <-p.exited:
		log, _ := os.ReadFile(p.logFile)
		return fmt.Errorf("%s has exited; its log ends:\n%s", p.cmd.Args[0], log[max(0, len(log)-2000):])
	default:
		return nil
	}
}

// Eventually waits until check returns nil. It fails the test with check's last
// error if that takes too long, and at once if the control plane has crashed.
func (s *Server) Eventually(t testing.TB, check func() error) {
	t.Helper()
	programtest.Eventually(t, func() error {
		for _, p := range s.processes {
			must(t, p.crashed())
		}
		return check()
	})
}
