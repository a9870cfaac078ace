package main

import (
	"bufio"
	"cmp"
	"sync"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/report"
)

func newParseCommand() *cobra.Command {
	var f logFlags
	var explain bool
	cmd := &cobra.Command{
		Use:   "parse [FILE|-]",
		Short: "Show how each line of a log is understood",
		Long: `parse shows what the detectors see in each record: its time, its object, its pass,
and what failed or was done. Use it when something did not fire, and to try a profile.`,
		Example: `  kubectl logs deploy/my-operator --tail=20 | loopwatch parse
  loopwatch parse --explain --rules my-rules.yaml --output json operator.log`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			scanner, cfg, err := newScanner(cmd)
			if err != nil {
				return err
			}
			masker, err := mask.New(cfg.Engine.Evidence.Mask)
			if err != nil {
				return err
			}
			inputs, err := f.open(cmd, paths, bundle.Options{Live: true, WholeFiles: true})
			if err != nil {
				return err
			}
			defer inputs.Close()
			out := bufio.NewWriter(cmd.OutOrStdout())
			printer, encoder := newPrinter(cmd, out), newEncoder(out)
			var first sync.Once
			show := func(record report.Record) error {
				if f.output == "text" {
					printer.Record(&record)
					return printer.Err
				}
				return encoder.Encode(&record)
			}
			return scanner.Observations(cmd.Context(), inputs, func(observations []model.Observation) error {
				first.Do(func() { f.warnOfName(cmd, scanner.Rules, observations[0].Source.Operator()) })
				for i := range observations {
					record := report.NewRecord(&observations[i], masker)
					if explain {
						record.Explain = report.Explain(&observations[i], masker)
					}
					if err := show(record); err != nil {
						return err
					}
				}
				return out.Flush()
			}, func(write *audit.Event) error { return cmp.Or(show(report.NewAuditRecord(write, masker)), out.Flush()) })
		},
	}
	f.add(cmd)
	cmd.Flags().BoolVar(&explain, "explain", false, "also show which rule chose each object, verb and failure")
	return cmd
}
