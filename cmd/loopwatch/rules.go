package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/text"
)

func newRulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "List, check and test rules",
		Long: `Rule files ignore an alert, change a threshold, teach loopwatch an odd log, or
add an alert of your own. Each command takes files and folders of them, besides
those that the settings name.`,
		Example: "  loopwatch rules list\n  loopwatch rules check my-rules.yaml\n  loopwatch rules test my-rules.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	add := func(name, short string, run func(*cobra.Command, *scan.Scanner) error) {
		sub := &cobra.Command{
			Use: name + " [FILE|DIR]...", Short: short, Example: "  loopwatch rules " + name + " my-rules.yaml",
			RunE: func(cmd *cobra.Command, paths []string) error {
				scanner, cfg, err := newScanner(cmd, paths...)
				if err != nil {
					return err
				}
				if name != "list" && len(paths)+len(cfg.Rules) == 0 {
					return fmt.Errorf("no rule file given; name one: %s my-rules.yaml", cmd.CommandPath())
				}
				return run(cmd, scanner)
			},
		}
		addConfigFlags(sub, config.FileFlag, "rules")
		cmd.AddCommand(sub)
	}
	add("list", "Show the rules in force, with their thresholds", listRules)
	add("check", "Report every mistake in rule files, with its line", checkRules)
	add("test", "Run the tests in rule files through the real engine", testRules)
	return cmd
}

func listRules(cmd *cobra.Command, scanner *scan.Scanner) error {
	printer := newPrinter(cmd, cmd.OutOrStdout())
	printer.Rules(scanner.Rules, time.Now())
	return printer.Err
}

func checkRules(cmd *cobra.Command, scanner *scan.Scanner) error {
	for _, ignore := range scanner.Rules.Ignores {
		if ignore.Expired(time.Now()) {
			warn(cmd, ignore.Origin+": this ignore has expired")
		}
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), "The rules are valid.")
	return err
}

func testRules(cmd *cobra.Command, scanner *scan.Scanner) error {
	tests := scanner.Rules.Tests
	if len(tests) == 0 {
		return errors.New(`these rules have no tests; add some under "tests"`)
	}
	var report strings.Builder
	failed := 0
	for i := range tests {
		mismatches, err := scanner.Test(cmd.Context(), &tests[i])
		if err != nil {
			return err
		}
		if name := text.Printable(tests[i].Name); len(mismatches) == 0 {
			fmt.Fprintf(&report, "ok    %s\n", name)
		} else {
			fmt.Fprintf(&report, "FAIL  %s (%s)\n      %s\n", name, tests[i].Origin, strings.Join(mismatches, "\n      "))
			failed++
		}
	}
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%s%d passed, %d failed\n", &report, len(tests)-failed, failed); err != nil || failed == 0 {
		return err
	}
	return errFindings
}
