package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/loopwatch/loopwatch/internal/report"
	"github.com/loopwatch/loopwatch/internal/terminal"
)

// newPrinter returns a printer that writes to out, styled for the terminal behind it, if any.
func newPrinter(out, behind io.Writer) *report.Printer {
	const usualWidth = 100
	style := terminal.StyleOf(behind)
	style.Width = cmp.Or(style.Width, usualWidth)
	return &report.Printer{Printer: terminal.Printer{Out: out, Style: style}}
}

// showProgress keeps status on one line of a terminal, from when the work has
// taken long enough to need it. The function that it returns clears the line.
func showProgress(w io.Writer, status func() string) (stop func()) {
	if terminal.Width(w) == 0 || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	const clearLine = "\r\x1b[K"
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(400 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				_, _ = fmt.Fprint(w, clearLine, status())
			case <-stopping:
				_, _ = fmt.Fprint(w, clearLine)
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
