package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "loopwatch",
		Short: "Find Kubernetes operators that fail quietly",
		Long: `loopwatch reads the logs of Kubernetes operators, with no rules written for them,
and says which object is stuck, since when, what repeats and what to look at next.`,
		Example: `  loopwatch demo
  kubectl logs deploy/my-operator | loopwatch scan
  loopwatch why deploy/web -n shop
  loopwatch serve --slack-url "$SLACK_WEBHOOK"`,
		Version:       versionLine(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(newScanCommand(), newWhyCommand(), newParseCommand(), newRulesCommand(), newDemoCommand(), newServeCommand(), newSilenceCommand(), newHealthcheckCommand(), newVersionCommand(), newTestAlertCommand())
	return root
}
