package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/loopwatch/loopwatch/internal/scan"
)

// terminalWidth returns the width of the terminal that a stream is, or 0 if it is none.
func terminalWidth(stream any) int {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// newPrinter returns a printer that writes to out, styled for the terminal behind it, if any.
func newPrinter(out, behind io.Writer) *scan.Printer {
	const narrowest, usual, widest = 50, 100, 120
	p := &scan.Printer{Out: out, Width: usual}
	if width := terminalWidth(behind); width > 0 {
		p.Width, p.Colour = min(max(width-1, narrowest), widest), os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return p
}

// showProgress keeps status on one line of a terminal, from when the work has
// taken long enough to need it. The function that it returns clears the line.
func showProgress(w io.Writer, status func() string) (stop func()) {
	if terminalWidth(w) == 0 || os.Getenv("TERM") == "dumb" {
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
