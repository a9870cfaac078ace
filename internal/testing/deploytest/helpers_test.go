package deploytest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/demo"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// root is the repository's top folder, in which every command runs.
const root = "../../.."

// need returns a program's path, and skips the test if there is none.
func need(t *testing.T, program string) string {
	t.Helper()
	programtest.Root(t)
	return programtest.Find(t, program)
}

// command prepares a program that sees none of the caller's own settings, so
// that no test alert can go to a real sink.
func command(words ...string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = root
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "LOOPWATCH_") && !strings.HasPrefix(variable, "COMPOSE_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	return cmd
}

// output returns what cmd writes to stdout. Its error holds both streams.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

func run(t *testing.T, words ...string) string {
	t.Helper()
	out, err := output(command(words...))
	must(t, err)
	return out
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, path))
	must(t, err)
	return string(data)
}

func readYAML[T any](t *testing.T, path string) T {
	t.Helper()
	var value T
	must(t, yaml.Unmarshal([]byte(read(t, path)), &value))
	return value
}

// write saves a file in a new temporary folder, and returns its path.
func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// ship sends the simulated operator's log so far to a Forward port, from the
// given namespace, and retries as a shipper would. It returns the operator's name.
func ship(t *testing.T, addr, namespace string) string {
	t.Helper()
	source, now := demo.Source(), time.Now()
	source.Namespace = namespace
	records := demo.New(1, now).Until(now)
	programtest.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		shipper, err := demo.Dial(ctx, addr, source)
		if err != nil {
			return err
		}
		defer shipper.Close()
		return shipper.Send(records)
	})
	return source.Operator()
}
