package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/gate"
	"github.com/loopwatch/loopwatch/internal/report"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/text"
)

// gateFlags are the flags that make scan a check in CI.
type gateFlags struct {
	preset, failOn, baseline, writeBaseline string
}

func (f *gateFlags) addGateFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.preset, "preset", "", "add the thresholds of the preset `NAME`: ci suits a test that runs a minute or two")
	flags.StringVar(&f.failOn, "fail-on", "info", "exit 1 from this `LEVEL` up: info, warning or critical; blind also fails if the log does not show reconciles")
	flags.StringVar(&f.baseline, "baseline", "", "let the findings in this `FILE` pass, and say which no longer occur")
	flags.StringVar(&f.writeBaseline, "write-baseline", "", "save the findings to this `FILE`, and exit 0")
	_ = cmd.RegisterFlagCompletionFunc("preset", cobra.FixedCompletions([]string{"ci"}, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(gate.Levels(), cobra.ShellCompDirectiveNoFileComp))
}

// gate applies the preset to a scanner, and returns what judges its result.
func (f *gateFlags) gate(scanner *scan.Scanner) (g gate.Gate, err error) {
	switch f.preset {
	case "":
	case "ci":
		gate.ApplyCI(scanner)
	default:
		return g, fmt.Errorf("--preset %q is not known; the one preset is ci", f.preset)
	}
	if err := gate.CheckLevel(f.failOn); err != nil {
		return g, fmt.Errorf("--fail-on %w", err)
	}
	if g.FailOn = f.failOn; f.baseline != "" {
		g.Baseline, err = gate.ReadBaseline(f.baseline)
	}
	return g, err
}

func (f *gateFlags) saveBaseline(cmd *cobra.Command, r report.Report) error {
	if cmd.Context().Err() != nil {
		return errors.New("the scan was interrupted, so no baseline was written")
	}
	entries, err := r.Accepted.Write(f.writeBaseline)
	if err == nil {
		cmd.PrintErrf("loopwatch: wrote %s to %s\n", text.Count(int64(entries), "findings"), f.writeBaseline)
	}
	return err
}

// warnOfOutcome says on standard error what the text report says, and the forms for programs have no place for.
func warnOfOutcome(cmd *cobra.Command, r report.Report) {
	if passedOver := report.PassedOver(r.Result); passedOver != "" {
		cmd.PrintErrln("loopwatch:", passedOver)
	}
	for _, entry := range r.Stale {
		warn(cmd, "in the baseline, but no longer occurs: "+entry.String())
	}
	for _, op := range r.Blind {
		warn(cmd, "the reconciles of "+op.Name+" cannot be seen. "+op.BlindSpot)
	}
}
