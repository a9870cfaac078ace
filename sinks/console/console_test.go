package console

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/testing/sinktest"
	"github.com/loopwatch/loopwatch/sinks"
)

func TestPrintsAStartAndAnEnd(t *testing.T) {
	var out strings.Builder
	opened := sinktest.Opened(sinktest.Alert("a"))
	opened.At = opened.Since.Add(5 * time.Minute)
	sinktest.Send(t, New(&out, sinks.Links{}), opened, sinktest.Resolved(opened))
	want := `2026-01-15T10:05:00Z FIRING (warning)  Reconcile loop on Widget shop/a
  Operator          widget-system/widget-operator
  Since             2026-01-15 10:00:00 UTC
  reconcile-loop    Widget shop/a was reconciled 1,500 times in 5m.
  What repeats      reconciling
                    updating Deployment <name>
  Next step         Run ` + "`kubectl get widget a -n shop`" + `.

2026-01-15T10:05:00Z RESOLVED  Reconcile loop on Widget shop/a
  Operator          widget-system/widget-operator
  Since             2026-01-15 10:00:00 UTC
  Ending            It lasted 5m. The operator kept logging and the symptom stopped.

`
	if out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}

func TestAnIgnoredFaultIsNotCalledResolved(t *testing.T) {
	got := render(sinktest.Ended(model.Ignored, model.Ignored), sinks.Links{}, terminal.Style{})
	if !strings.Contains(got, "Z IGNORED  Reconcile loop") || !strings.Contains(got, "The fault may go on.") {
		t.Errorf("got:\n%s", got)
	}
}

func TestFitsATerminal(t *testing.T) {
	n := sinktest.Opened(sinktest.Alert("a"))
	plain := render(n, sinks.Links{}, terminal.Style{Width: 52})
	for line := range strings.Lines(plain) {
		if len(line) > 52+len("\n") {
			t.Errorf("too wide: %s", line)
		}
	}
	coloured := render(n, sinks.Links{}, terminal.Style{Width: 52, Colour: true})
	if coloured == plain || regexp.MustCompile(`\x1b\[[\d;]+m`).ReplaceAllString(coloured, "") != plain {
		t.Errorf("with colour it is %q", coloured)
	}
}

func TestLogTextCannotSteerTheTerminal(t *testing.T) {
	var out strings.Builder
	sinktest.Send(t, New(&out, sinktest.Links()), sinktest.Hostile())
	if strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) }) {
		t.Errorf("printed %.300q", out.String())
	}
}

func TestAFailedWriteIsWorthARetry(t *testing.T) {
	closed, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	closed.Close()
	if err := New(closed, sinks.Links{}).Send(t.Context(), sinktest.Opened(sinktest.Alert("a"))); err == nil || sinks.IsPermanent(err) {
		t.Errorf("got %v", err)
	}
}

func TestAPipeThatNobodyReadsDoesNotBlockAShutdown(t *testing.T) {
	reader, writer := io.Pipe()
	defer reader.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := New(writer, sinks.Links{}).Send(ctx, sinktest.Opened(sinktest.Alert("a"))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
