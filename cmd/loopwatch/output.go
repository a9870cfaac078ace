package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/report"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// addOutputFlag adds --output, and checks its value before the command runs. The formats are text, JSON and those given.
func addOutputFlag(cmd *cobra.Command, output *string, moreFormats ...string) {
	formats := append([]string{"text", "json"}, moreFormats...)
	choices := strings.Join(formats[:len(formats)-1], ", ") + " or " + formats[len(formats)-1]
	cmd.Flags().StringVarP(output, "output", "o", "text", "write in this `FORMAT`: "+choices)
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !slices.Contains(formats, *output) {
			return fmt.Errorf("--output %q is not a format; use %s", *output, choices)
		}
		return nil
	}
}

// newPrinter returns a printer that writes to out, which is the command's standard output or a buffer in front of it.
func newPrinter(cmd *cobra.Command, out io.Writer) *report.Printer {
	const defaultWidth = 100
	style := terminal.StyleOf(cmd.OutOrStdout())
	style.Width = cmp.Or(style.Width, defaultWidth)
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

func warn(cmd *cobra.Command, message string) {
	cmd.PrintErrln("loopwatch: warning:", text.Printable(message))
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
