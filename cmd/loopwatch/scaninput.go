package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/text"
)

func (f *scanFlags) fromFiles(cmd *cobra.Command, scanner *scan.Scanner, paths []string) (scan.Result, error) {
	var files atomic.Int64
	stopProgress := func() {}
	if !f.follow {
		stopProgress = showProgress(cmd.ErrOrStderr(), func() string { return progress(scanner, files.Load()) })
	}
	defer stopProgress()
	contents, err := f.open(cmd, paths, bundle.Options{Live: f.follow, Files: &files})
	if err != nil {
		return scan.Result{}, err
	}
	defer contents.Close()
	if f.follow && !slices.ContainsFunc(contents.Logs, func(log bundle.Log) bool { return log.Pipe }) {
		warn(cmd, "--follow waits only on a pipe, so files are read as they are now; to watch one, use: tail -n +1 -F FILE | loopwatch scan --follow")
		f.follow = false
	}
	if !f.follow {
		return scanner.Scan(cmd.Context(), contents)
	}
	out := cmd.OutOrStdout()
	printer, encoder, ticker := newPrinter(cmd, out), newEncoder(out), time.NewTicker(time.Second)
	defer ticker.Stop()
	return scanner.Follow(cmd.Context(), contents, ticker.C, func(a model.Alert) error {
		switch {
		case a.Advice && !f.advice:
			return nil
		case f.output == "json":
			return encoder.Encode(a)
		}
		printer.Alert(&a)
		return printer.Err
	})
}

func progress(scanner *scan.Scanner, files int64) string {
	switch read, size := scanner.Read.Load(), scanner.Size.Load(); {
	case read == 0 && files > 0:
		return "Looked at " + text.Count(files, "files")
	case read <= size && size > 0:
		return fmt.Sprintf("Read %d%% of %s MiB", 100*read/size, text.Number(size>>20))
	case read == 0:
		return "Waiting for input; to see alerts before it ends, use --follow"
	default:
		return fmt.Sprintf("Read %.1f MiB; to see alerts before the input ends, use --follow", float64(read)/(1<<20))
	}
}

func (f *scanFlags) fromLoki(cmd *cobra.Command, scanner *scan.Scanner, cfg config.Config) (scan.Result, error) {
	const defaultSpan = 24 * time.Hour
	pull := cfg.LokiPullFrom(f.loki, cmp.Or(f.query, cfg.LokiPull.Query), cmp.Or(f.tenant, cfg.LokiPull.Tenant))
	if pull.Query == "" {
		return scan.Result{}, errors.New(`--from-loki needs --query, such as '{namespace="operators"}'`)
	}
	if err := pull.Validate(); err != nil {
		return scan.Result{}, err
	}
	var from, to time.Time
	if w := scanner.Window; w != nil {
		from, to = w.From, w.Until
	}
	to = cmp.Or(to, time.Now())
	from = cmp.Or(from, to.Add(-defaultSpan))
	var done atomic.Int64
	defer showProgress(cmd.ErrOrStderr(), func() string {
		return fmt.Sprintf("Read %s of %s", text.Duration(time.Duration(done.Load())), text.Duration(to.Sub(from)))
	})()
	return scanner.Loki(cmd.Context(), pull, from, to, cfg.Logger(cmd.ErrOrStderr()), func(reached time.Time) { done.Store(int64(reached.Sub(from))) })
}
