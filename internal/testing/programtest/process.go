package programtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
)

// Process is a program that can be ended and started again. It is killed when
// its test ends, and the end of its log is shown if the test failed.
type Process struct {
	// Args are the program and its arguments.
	Args []string
	// Env is all of its environment, so that no setting of the caller's can send a test's alert to a real sink.
	Env []string
	// Dir is the folder that it runs in.
	Dir string

	t       testing.TB
	logPath string
	cmd     *exec.Cmd
}

// New prepares a program, and does not start it.
func New(t testing.TB, args ...string) *Process {
	dir := t.TempDir()
	p := &Process{Args: args, t: t, logPath: filepath.Join(dir, "log")}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			lines := strings.Split(p.Log(), "\n")
			t.Logf("the log of %s ends:\n%s", strings.Join(p.Args, " "), strings.Join(lines[max(len(lines)-40, 0):], "\n"))
		}
	})
	return p
}

// Start runs the program, and does not wait for it.
func (p *Process) Start() {
	p.t.Helper()
	output, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(p.t, err)
	defer output.Close()
	cmd := exec.Command(p.Args[0], p.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.Dir, append([]string{}, p.Env...), output, output
	must(p.t, cmd.Start())
	p.cmd = cmd
}

// PID returns the id of the running process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal to the running process.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(signal))
}

// End sends a signal, and returns how the process exited. It returns nil if none is running.
func (p *Process) End(signal os.Signal) error {
	if p.cmd == nil {
		return nil
	}
	_ = p.cmd.Process.Signal(signal) // it may have exited already, which Wait reports
	err := p.cmd.Wait()
	p.cmd = nil
	return err
}

// Kill ends the process at once.
func (p *Process) Kill() { _ = p.End(os.Kill) }

// Log returns the output of all its runs.
func (p *Process) Log() string {
	content, _ := os.ReadFile(p.logPath) // absent before the first run
	return string(content)
}

// Await waits until the process answers 200 at url.
func (p *Process) Await(url string) {
	p.t.Helper()
	Eventually(p.t, func() error {
		_, err := Get(url)
		return err
	})
}

// Server is a `loopwatch serve` on loopback. It keeps its ports and its data when it is started again.
type Server struct {
	*Process
	HTTPAddr, ForwardAddr, DataDir string
}

// NewServer prepares `loopwatch serve` with more flags, and does not start it.
func NewServer(t testing.TB, flags ...string) *Server {
	t.Helper()
	binary := Loopwatch(t)
	s := &Server{HTTPAddr: accesstest.FreeAddr(t), ForwardAddr: accesstest.FreeAddr(t), DataDir: t.TempDir()}
	s.Process = New(t, append([]string{binary, "serve", "--data-dir", s.DataDir, "--http-addr", s.HTTPAddr, "--forward-addr", s.ForwardAddr}, flags...)...)
	return s
}

// Start runs the server, and waits until it is ready.
func (s *Server) Start() *Server {
	s.t.Helper()
	s.Process.Start()
	s.Await(s.URL("/readyz"))
	return s
}

// URL returns the address of one of its routes.
func (s *Server) URL(path string) string { return "http://" + s.HTTPAddr + path }

// Metric returns the sum of a metric's series, or 0 if the server does not answer.
func (s *Server) Metric(name string) (sum float64) {
	body, _ := Get(s.URL("/metrics")) // callers poll
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum += value
		}
	}
	return sum
}
