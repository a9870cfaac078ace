// Package scantest runs scans for tests.
package scantest

import (
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/archive"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/report"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/rules"
)

// NewScanner returns a scanner with the built-in rules. A warning fails the test.
func NewScanner(t testing.TB) *scan.Scanner {
	t.Helper()
	set, err := rules.Load()
	if err != nil {
		t.Fatal(err)
	}
	return &scan.Scanner{Rules: set, Config: engine.DefaultConfig(), Now: func() time.Time { return logtest.Start().Add(time.Hour) }, Warn: func(err error) { t.Error(err) }}
}

// HotLoop is a log in which Queue shop/orders is reconciled 900 times in 90 s.
func HotLoop() logtest.Log { return logtest.Passes("orders", 0, 100*time.Millisecond, 900) }

// ScanText scans a log as that of the operator ops/queues.
func ScanText(t testing.TB, log string) scan.Result {
	t.Helper()
	r, err := NewScanner(t).Scan(t.Context(), Contents(bundle.FromReader("log", strings.NewReader(log), "ops/queues")))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Contents returns contents that hold only those logs.
func Contents(all ...bundle.Log) *bundle.Contents { return &bundle.Contents{Logs: all} }

// ScanPath scans a file or folder as the command does.
func ScanPath(t testing.TB, s *scan.Scanner, path string) scan.Result {
	t.Helper()
	found, err := bundle.Open(t.Context(), []string{path}, bundle.Options{Limits: archive.DefaultLimits()})
	if err != nil {
		t.Fatal(err)
	}
	defer found.Close()
	r, err := s.Scan(t.Context(), found)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Report returns the text report of a result.
func Report(r *scan.Result) string {
	var out strings.Builder
	(&report.Printer{Printer: terminal.Printer{Out: &out, Style: terminal.Style{Width: 100}}}).Report(r)
	return out.String()
}
