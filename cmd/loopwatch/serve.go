package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/app"
	"github.com/loopwatch/loopwatch/internal/config"
)

func newServeCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Take logs from Fluent Bit or Loki, and send alerts",
		Long: `Take operators' logs as they are written, find faults in them, and send alerts.
It needs nothing else installed. With no sink set, alerts are printed.

Every setting is a key of the YAML file and a LOOPWATCH_* variable; the common
ones are flags. A flag wins over a variable, and a variable over the file.

SIGHUP reloads the rules. SIGTERM or Ctrl-C saves the state and stops.`,
		Example: `  loopwatch serve
  loopwatch serve --forward-addr 0.0.0.0:24224 --slack-url "$SLACK_WEBHOOK"
  loopwatch serve --config loopwatch.yaml --check`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("serve takes no arguments; to read settings from a file, use --config %q", args[0])
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			opts := app.Options{Stdout: cmd.OutOrStdout(), Logger: cfg.Logger(cmd.ErrOrStderr()), Version: buildVersion()}
			if !check {
				// A closed stdout or stderr must be an error of that write, and not end the process.
				signal.Ignore(syscall.SIGPIPE)
				return serve(cmd.Context(), cfg, opts)
			}
			if err := app.Check(cfg, opts); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "The settings, the rules and the files that they name are in order.")
			return nil
		},
	}
	addConfigFlags(cmd)
	cmd.Flags().BoolVar(&check, "check", false, "check the settings, the rules and the files that they name, then exit")
	return cmd
}

func serve(ctx context.Context, cfg config.Config, opts app.Options) error {
	// Until it is caught, a SIGHUP ends the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer close(hangups)
	defer signal.Stop(hangups)

	if os.Getenv("GOGC") == "" {
		tuning, stop := context.WithCancel(ctx)
		defer stop()
		go tuneGC(tuning)
	}

	server, err := app.New(cfg, opts)
	if err != nil {
		return err
	}
	go func() {
		for range hangups {
			server.ReloadRules()
		}
	}()
	return server.Run(ctx)
}
