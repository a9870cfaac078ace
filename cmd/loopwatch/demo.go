package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/loopwatch/loopwatch/internal/app"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/demo"
)

// demoSeed makes every demo tell the same story.
const demoSeed = 1

func newDemoCommand() *cobra.Command {
	var logPath string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch loopwatch find the faults of a simulated operator",
		Long: `Run the real pipeline in a temporary folder, and feed it the log of a simulated
operator in two clusters, one of which is upgraded, and the audit events of a
fight. The log begins ten minutes ago, so alerts are printed within seconds, and
goes on until Ctrl-C.

The demo reads no settings file and no LOOPWATCH_* variable.`,
		Example: `  loopwatch demo
  loopwatch demo --slack-url "$SLACK_WEBHOOK"
  loopwatch demo --write-log - | loopwatch scan
  loopwatch demo --write-log /tmp/containers/`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			operator := demo.New(demoSeed, time.Now())
			switch logPath {
			case "":
				return runDemo(cmd, demo.Clusters(demoSeed, time.Now()))
			case "-":
				return printDemoLog(cmd.OutOrStdout(), operator)
			}
			log, err := demo.OpenLog(logPath)
			if err != nil {
				return fmt.Errorf("--write-log: %w", err)
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Writing the simulated log to %s until Ctrl-C.\n", log.Path())
			return operator.Run(cmd.Context(), log.Write)
		},
	}
	addConfigFlags(cmd, "http.addr", "forward.addr", "slack_url", "webhook_url", "loki_url", "alertmanager_url")
	cmd.Flags().Lookup("forward-addr").Usage = "take the simulated log, in Fluent Bit's Forward protocol, on `HOST:PORT`"
	cmd.Flags().StringVar(&logPath, "write-log", "",
		"only write one cluster's log, in CRI format, to the file or folder at `PATH`; - prints its first ten minutes and exits")
	return cmd
}

func printDemoLog(out io.Writer, operator *demo.Operator) error {
	w := bufio.NewWriter(out)
	for _, record := range operator.Until(time.Now()) {
		fmt.Fprintln(w, record.Line)
	}
	return w.Flush()
}

func runDemo(cmd *cobra.Command, clusters []*demo.Cluster) error {
	// A closed terminal or pipe must also remove the folder.
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	cfg, err := demoConfig(cmd)
	if err != nil {
		return err
	}
	if cfg.DataDir, err = os.MkdirTemp("", "loopwatch-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(cfg.DataDir)
	server, err := app.New(cfg, app.Options{Stdout: cmd.OutOrStdout(), Logger: cfg.Logger(cmd.ErrOrStderr()), Version: buildVersion()})
	if err != nil {
		return err
	}
	introduceDemo(cmd.ErrOrStderr(), server)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Run(ctx) })
	for _, cluster := range clusters {
		group.Go(func() error { return cluster.Ship(ctx, server.ForwardAddr()) })
	}
	group.Go(func() error { return demo.NewFight(time.Now()).Run(ctx, server.URL()) })
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Fprint(cmd.ErrOrStderr(), "\nThe demo is over, and has left nothing behind. Now try an operator of your own:\n\n"+
		"  kubectl logs -n NAMESPACE deploy/OPERATOR | loopwatch scan\n\n")
	return nil
}

func demoConfig(cmd *cobra.Command) (config.Config, error) {
	cfg, err := config.LoadFlags(cmd.Flags())
	if err != nil {
		return cfg, err
	}
	if cfg.Forward.Addr == "" {
		return cfg, errors.New("--forward-addr: the demo sends its log there, so it cannot be off")
	}
	if !cmd.Flags().Changed("http-addr") {
		cfg.HTTP.Addr = freeAddr(cfg.HTTP.Addr)
	}
	if !cmd.Flags().Changed("forward-addr") {
		cfg.Forward.Addr = freeAddr(cfg.Forward.Addr)
	}
	if !strings.HasSuffix(cfg.HTTP.Addr, ":0") {
		cfg.Notify.ExternalURL = cfg.HTTP.LocalURL()
	}
	cfg.LogLevel = "warn"
	return cfg, nil
}

// freeAddr returns preferred, or another port of loopback if that one is busy.
func freeAddr(preferred string) string {
	for _, addr := range []string{preferred, "127.0.0.1:0"} {
		if listener, err := net.Listen("tcp", addr); err == nil {
			_ = listener.Close() // nothing has used it
			return listener.Addr().String()
		}
	}
	return preferred
}

func introduceDemo(out io.Writer, server *app.App) {
	fmt.Fprintf(out, "A simulated operator, %s, runs in the clusters %s and %s.\n", demo.Source().Operator(), demo.MainCluster, demo.CanaryCluster)
	fmt.Fprintf(out, "In %s it has just been upgraded from %s to %s. A few of its Databases are sick:\n\n", demo.CanaryCluster, demo.OldVersion, demo.NewVersion)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, story := range demo.Stories() {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", strings.Join(story.Clusters, ", "), story.Object, story.Plot)
	}
	table.Flush()
	fmt.Fprintf(out, `
In %s, %s.

loopwatch knows none of this, and has no rule for this operator. It only gets the
log, on the Forward port %s, as it would from Fluent Bit,
and the audit events of the fight, as it would from the API server.

  The page:  %s

Alerts follow in a few seconds. Ctrl-C stops the demo.

`, demo.MainCluster, demo.FightPlot, server.ForwardAddr(), server.URL())
}
