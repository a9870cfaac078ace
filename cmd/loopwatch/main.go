// Command loopwatch finds Kubernetes operators that fail quietly, from their logs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// errFindings ends a command that ran well and found something: alerts, or a
// failed test. The command has already said what, so nothing more is printed.
var errFindings = errors.New("findings were reported")

func main() {
	os.Exit(run())
}

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean end; a second one ends the process.
	context.AfterFunc(ctx, stop)

	switch err := nameAsInstalled(newRootCommand(), os.Args[0]).ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return 1
	default:
		fmt.Fprintln(os.Stderr, "loopwatch:", err)
		return 2
	}
}
