package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "loopwatch",
		Short: "Find Kubernetes operators that fail quietly",
		Long: `loopwatch finds Kubernetes operators that loop, fight or keep failing. It reads their
logs and the audit log, or watches the cluster, with no rules written for them. It says
which object is affected, since when, what repeats and what to look at next.`,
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
	root.AddGroup(&cobra.Group{ID: "main", Title: "Main Commands:"})
	for _, cmd := range []*cobra.Command{newDemoCommand(), newScanCommand(), newWhyCommand(), newServeCommand()} {
		cmd.GroupID = "main"
		root.AddCommand(cmd)
	}
	root.AddCommand(newParseCommand(), newRulesCommand(), newSilenceCommand(), newTestAlertCommand(), newHealthcheckCommand(), newVersionCommand())
	return root
}
