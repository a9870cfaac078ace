// Package programtest finds, builds and runs real programs for tests, loopwatch among them.
package programtest

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// slowVariable turns the slow suites on. .ci/run sets it.
const slowVariable = "SLOW_TESTS"

// SlowEnabled reports whether the slow suites were asked for.
func SlowEnabled() bool { return os.Getenv(slowVariable) != "" }

// Slow skips the test unless the slow suites were asked for.
func Slow(t testing.TB) {
	t.Helper()
	if !SlowEnabled() || testing.Short() {
		t.Skipf("slow: set %s=1 to run it", slowVariable)
	}
}

// Find returns the path of the first of the programs that is on PATH. It skips
// the test if there is none, and under -short.
func Find(t testing.TB, names ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skipf("runs %s, which -short leaves out", names[0])
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skipf("%s is not on PATH", names[0])
	return ""
}

// Root returns the repository's top folder.
//
// go test reuses a result until a file that the test itself has looked at
// changes. It cannot see what another program reads, so Root looks at them all.
func Root(t testing.TB) string {
	t.Helper()
	root, err := findRoot()
	must(t, err)
	return root
}

var findRoot = sync.OnceValues(func() (string, error) {
	goMod, err := goOutput("env", "GOMOD")
	if err != nil {
		return "", err
	}
	root := filepath.Dir(goMod)
	return root, filepath.WalkDir(root, func(_ string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
})

// Loopwatch returns the path of the binary, built from the source as it stands. It skips the test under -short.
func Loopwatch(t testing.TB) string {
	t.Helper()
	Find(t, "go")
	Root(t)
	binary, err := build()
	must(t, err)
	return binary
}

// build relies on go.mod naming loopwatch as a tool: Go then keeps the binary in its cache, for every package's tests.
var build = sync.OnceValues(func() (string, error) { return goOutput("tool", "-n", "loopwatch") })

func goOutput(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

// Eventually polls real processes until check returns nil, and fails the test
// with its last error after two minutes. That is long because tests share their machine.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Get returns the body of an answer, and an error unless its status is 200.
func Get(url string) (string, error) {
	response, err := (&http.Client{Timeout: 10 * time.Second}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
