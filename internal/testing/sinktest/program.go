package sinktest

import (
	"errors"
	"testing"

	"github.com/loopwatch/loopwatch/internal/testing/accesstest"
	"github.com/loopwatch/loopwatch/internal/testing/programtest"
)

// Start runs the first of the named programs that is installed, on a free
// loopback address, until the test ends. It returns the program's base address
// once readyPath answers, and skips the test where none is installed.
func Start(t *testing.T, names []string, readyPath string, args func(address string) []string) string {
	t.Helper()
	address := accesstest.FreeAddr(t)
	program := programtest.New(t, append([]string{programtest.Find(t, names...)}, args(address)...)...)
	program.Start()
	program.Await("http://" + address + readyPath)
	return "http://" + address
}

// Get returns the body of a 200 answer, or nil.
func Get(url string) []byte {
	body, err := programtest.Get(url)
	if err != nil {
		return nil
	}
	return []byte(body)
}

// Eventually polls a real process until something holds.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	programtest.Eventually(t, func() error {
		if !holds() {
			return errors.New("gave up waiting for " + what)
		}
		return nil
	})
}
