package sinktest

import (
	"bytes"
	"io"
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
)

// Start runs the first of the named programs that is installed, on a free
// loopback address, until the test ends. It returns the program's base address
// once readyPath answers, and skips the test where none is installed.
func Start(t *testing.T, names []string, readyPath string, args func(address string) []string) string {
	t.Helper()
	var program string
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil && program == "" {
			program = path
		}
	}
	if program == "" {
		t.Skipf("%s is not on PATH", names[0])
	}
	address := accesstest.FreeAddr(t)

	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args(address)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		if t.Failed() {
			t.Logf("%s printed:\n%s", names[0], &output)
		}
	})
	Eventually(t, names[0]+" to start", func() bool { return Get("http://"+address+readyPath) != nil })
	return "http://" + address
}

// Get returns the body of a 200 answer, or nil.
func Get(url string) []byte {
	response, err := (&http.Client{Timeout: 10 * time.Second}).Get(url)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return nil
	}
	return body
}

// Eventually polls a real process for at most 30 s.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
