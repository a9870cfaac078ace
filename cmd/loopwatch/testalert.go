package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify/delivery"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/sinks"
)

func newTestAlertCommand() *cobra.Command {
	var (
		only     []string
		severity string
		resolve  bool
	)
	cmd := &cobra.Command{
		Use:   "test-alert",
		Short: "Send a sample alert to each sink, and report each answer",
		Long: `Send a sample alert to each sink that serve would use with the same settings, and
report each answer. Matchers are ignored, nothing is retried, and no server needs to run.

Exits 0 if every sink accepted the sample, 1 if one did not, and 2 on any other error.`,
		Example: `  loopwatch test-alert --slack-url "$SLACK_WEBHOOK"
  loopwatch test-alert --config loopwatch.yaml --sink on-call --severity critical --resolve`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opened, resolved, err := delivery.Sample(time.Now(), model.Severity(severity))
			if err != nil {
				return fmt.Errorf("--severity %q: %w", severity, err)
			}
			cfg, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			trials, err := chooseTrials(delivery.Trials(cfg.Sinks, cfg.Notify.Links()), only)
			if err != nil {
				return err
			}
			if resolve {
				return runTrials(cmd.Context(), cmd.OutOrStdout(), trials, opened, resolved)
			}
			return runTrials(cmd.Context(), cmd.OutOrStdout(), trials, opened)
		},
	}
	addConfigFlags(cmd, config.SinkFlags()...)
	cmd.Flags().StringSliceVar(&only, "sink", nil, "try only the sink with this `NAME` (may be repeated)")
	cmd.Flags().StringVar(&severity, "severity", string(model.Warning), "the sample's `SEVERITY`: info, warning or critical")
	cmd.Flags().BoolVar(&resolve, "resolve", false, "send the sample's resolution straight after it")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("severity", cobra.FixedCompletions(
		[]string{string(model.Info), string(model.Warning), string(model.Critical)}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func chooseTrials(trials []delivery.Trial, only []string) ([]delivery.Trial, error) {
	if len(trials) == 0 {
		return nil, errors.New("no sink is set; give --config, or one of --slack-url, --webhook-url, --loki-url and --alertmanager-url")
	}
	var names []string
	for _, trial := range trials {
		names = append(names, trial.Name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("--sink %q: no sink has that name; choose from %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(trials, func(trial delivery.Trial) bool { return len(only) > 0 && !slices.Contains(only, trial.Name) }), nil
}

// runTrials tries the sinks side by side, so that one time-out is waited for only once.
func runTrials(ctx context.Context, out io.Writer, trials []delivery.Trial, samples ...model.Notification) error {
	failures, took := make([]error, len(trials)), make([]time.Duration, len(trials))
	var wg sync.WaitGroup
	for i, trial := range trials {
		wg.Go(func() {
			start := time.Now()
			for _, n := range samples {
				if failures[i] = trial.Send(ctx, n); failures[i] != nil {
					break
				}
			}
			took[i] = time.Since(start)
		})
	}
	wg.Wait()

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SINK\tTYPE\tRESULT\tANSWER")
	for i, trial := range trials {
		result := "ok\taccepted in " + text.Duration(max(took[i], time.Millisecond))
		if err := failures[i]; sinks.IsPermanent(err) {
			result = "refused\t" + err.Error()
		} else if err != nil {
			result = "failed\t" + err.Error() + " (serve would retry)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", trial.Name, trial.Type, result)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if errors.Join(failures...) != nil {
		return errFindings
	}
	return nil
}
