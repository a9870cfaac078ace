package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/loopwatch/loopwatch/internal/config"
)

// addConfigFlags is config.AddFlags, with completion of the flags' values.
func addConfigFlags(cmd *cobra.Command, keys ...string) {
	added := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	config.AddFlags(added, keys...)
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(added)
	added.VisitAll(func(flag *pflag.Flag) {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, settingCompletion(flag)))
	})
}

func settingCompletion(flag *pflag.Flag) cobra.CompletionFunc {
	switch {
	case flag.Name == config.FileFlag, flag.Name == "rules":
		return cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
	case flag.Name == "kubeconfig":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case flag.Name == "data-dir":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case flag.Name == "log-level":
		return cobra.FixedCompletions(config.LogLevels(), cobra.ShellCompDirectiveNoFileComp)
	case strings.HasSuffix(flag.Name, "-addr"):
		everywhere := strings.Replace(flag.DefValue, "127.0.0.1", "0.0.0.0", 1)
		return cobra.FixedCompletions([]string{flag.DefValue, everywhere}, cobra.ShellCompDirectiveNoFileComp)
	}
	return cobra.NoFileCompletions
}

// loadConfig loads the settings, and warns of variables that look like settings and are not.
func loadConfig(cmd *cobra.Command) (config.Config, error) {
	for _, warning := range config.Warnings() {
		warn(cmd, warning)
	}
	return config.Load(cmd.Flags())
}
