package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/text"
)

const healthcheckTimeout = 4 * time.Second

func newHealthcheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "healthcheck",
		Short: "Ask the local server whether it is ready",
		Long: `Ask /readyz of the server that runs on this machine with the same settings.
It is for a container that has no shell or curl.

The exit status is 0 if the server is ready, and 1 if it is not.`,
		Example: `  loopwatch healthcheck
  loopwatch healthcheck --http-addr 127.0.0.1:9000`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(cmd.Flags())
			if err != nil {
				return err
			}
			if err := askReadiness(cmd.Context(), cfg.HTTP.LocalURL()); err != nil {
				fmt.Fprintln(cmd.OutOrStdout(), "not ready:", err)
				return errFindings
			}
			fmt.Fprintln(cmd.OutOrStdout(), "ready")
			return nil
		},
	}
	addConfigFlags(cmd, config.FileFlag, "http.addr")
	cmd.Flags().Lookup("http-addr").Usage = localServerUsage
	return cmd
}

func askReadiness(ctx context.Context, base string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/readyz", nil)
	if err != nil {
		return err
	}
	// The certificate names the server's public address, not this one, and nothing secret is sent.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport, Timeout: healthcheckTimeout}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // the status alone is an answer
	return fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(text.Printable(string(reason))))
}
