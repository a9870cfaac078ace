package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/text"
)

type scanFlags struct {
	logFlags
	strict, follow, advice     bool
	loki, query, tenant, since string
}

func newScanCommand() *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan [FILE|DIR|-]...",
		Short: "Find loops, storms and stuck objects in a log",
		Long: `scan reads operator logs and audit logs from files, folders, standard input or Loki,
and reports each episode once, with its evidence and a next step. It needs no server.

It exits 0 if it found nothing, 1 if it raised an alert, and 2 on an error.`,
		Example: `  kubectl logs deploy/my-operator --since=1h | loopwatch scan
  kubectl logs deploy/my-operator -f | loopwatch scan --follow
  kubectl get events -A -o json | loopwatch scan
  loopwatch scan /var/log/kubernetes/audit/
  loopwatch scan --operator shop/queue-operator previous.log current.log.gz
  loopwatch scan --from-loki http://localhost:3100 --query '{namespace="operators"}' --since 7d`,
		RunE: f.run,
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.strict, "strict", false, "exit 2 if nothing in the input was understood")
	flags.BoolVar(&f.advice, "advice", false, "also list advice, and what looks suspicious in a short log, in JSON and with --follow")
	flags.BoolVarP(&f.follow, "follow", "f", false, "report alerts as they fire, while a pipe is still being written")
	flags.StringVar(&f.loki, "from-loki", "", "read from the Loki at this `URL`, with the credentials under loki_pull in the settings")
	flags.StringVar(&f.query, "query", "", "with --from-loki: the LogQL `selector`")
	flags.StringVar(&f.tenant, "tenant", "", "with --from-loki: the tenant")
	flags.StringVar(&f.since, "since", "24h", "with --from-loki: how far back to read, as a `duration`")
	cmd.MarkFlagsMutuallyExclusive("from-loki", "follow")
	cmd.MarkFlagsMutuallyExclusive("from-loki", "operator")
	return cmd
}

func (f *scanFlags) run(cmd *cobra.Command, paths []string) error {
	scanner, cfg, err := newScanner(cmd)
	if err != nil {
		return err
	}
	var result scan.Result
	switch {
	case f.loki != "" && len(paths) > 0:
		err = errors.New("--from-loki reads no files; give one or the other")
	case f.loki != "":
		result, err = f.fromLoki(cmd, scanner, cfg)
	case cmd.Flags().Changed("query") || cmd.Flags().Changed("since") || cmd.Flags().Changed("tenant"):
		err = errors.New("--query, --since and --tenant need --from-loki")
	default:
		result, err = f.fromFiles(cmd, scanner, paths)
	}
	if err == nil {
		err = f.print(cmd, &result)
	}
	if err != nil {
		return err
	}
	if len(result.Operators) == 1 {
		f.warnOfName(cmd, scanner.Rules, result.Operators[0].Name)
	}
	if !result.Understood() {
		problem := "nothing in the input was understood, so this says nothing of the operator's health; 'loopwatch parse' shows how lines are read"
		if result.Stats.Lines+result.Stats.SkippedLines == 0 {
			problem = "the input holds no lines, so this says nothing of the operator's health"
		}
		if f.strict {
			return errors.New(problem)
		}
		warn(cmd, problem)
	}
	if len(result.Alerts) > 0 {
		return errFindings
	}
	return nil
}

func (f *scanFlags) fromFiles(cmd *cobra.Command, scanner *scan.Scanner, paths []string) (scan.Result, error) {
	inputs, err := f.inputs(cmd, paths)
	if err != nil {
		return scan.Result{}, err
	}
	if f.follow {
		out := cmd.OutOrStdout()
		printer, encoder, ticker := newPrinter(out, out), newEncoder(out), time.NewTicker(time.Second)
		defer ticker.Stop()
		return scanner.Follow(cmd.Context(), inputs, ticker.C, func(a model.Alert) error {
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
	var size int64
	for _, input := range inputs {
		size += input.Size
	}
	defer showProgress(cmd.ErrOrStderr(), func() string {
		read := scanner.Read.Load()
		if read > size || size == 0 {
			return fmt.Sprintf("Read %.1f MiB; to see alerts before the input ends, use --follow", float64(read)/(1<<20))
		}
		return fmt.Sprintf("Read %d%% of %s MiB", 100*read/size, text.Number(size>>20))
	})()
	return scanner.Scan(cmd.Context(), inputs)
}

func (f *scanFlags) fromLoki(cmd *cobra.Command, scanner *scan.Scanner, cfg config.Config) (scan.Result, error) {
	since, err := text.ParseDuration(f.since)
	if err != nil {
		return scan.Result{}, fmt.Errorf("--since %w", err)
	}
	pull := cfg.LokiPullFrom(f.loki, cmp.Or(f.query, cfg.LokiPull.Query), cmp.Or(f.tenant, cfg.LokiPull.Tenant))
	switch {
	case since <= 0:
		return scan.Result{}, errors.New("--since must be above zero")
	case pull.Query == "":
		return scan.Result{}, errors.New(`--from-loki needs --query, such as '{namespace="operators"}'`)
	}
	if err := pull.Validate(); err != nil {
		return scan.Result{}, err
	}
	to := time.Now()
	from := to.Add(-since)
	var done atomic.Int64
	defer showProgress(cmd.ErrOrStderr(), func() string {
		return fmt.Sprintf("Read %s of %s", text.Duration(time.Duration(done.Load())), text.Duration(since))
	})()
	return scanner.Loki(cmd.Context(), pull, from, to, cfg.Logger(cmd.ErrOrStderr()), func(reached time.Time) { done.Store(int64(reached.Sub(from))) })
}

func (f *scanFlags) print(cmd *cobra.Command, result *scan.Result) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	printer := newPrinter(out, cmd.OutOrStdout())
	switch {
	case f.output == "text" && f.follow:
		printer.Coverage(result)
	case f.output == "text":
		printer.Report(result)
	case !f.follow:
		encoder := newEncoder(out)
		for finding := range result.Findings(f.advice) {
			if err := encoder.Encode(finding); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}
