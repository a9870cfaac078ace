package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/user"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

func newSilenceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "silence",
		Short: "Keep alerts from the sinks for a while",
		Long: `Add, list and expire the silences of a running loopwatch.

It finds the server and its credential in the settings that serve reads. From
another machine, give --url, and the credential in LOOPWATCH_HTTP_UI_AUTH_TOKEN.`,
		Example: `  loopwatch silence add --cluster staging --for 4h --comment "upgrade window"
  loopwatch silence list`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newSilenceAddCommand(), newSilenceListCommand(), newSilenceExpireCommand())
	return cmd
}

func newSilenceAddCommand() *cobra.Command {
	var request model.SilenceRequest
	var server serverFlags
	var output string
	cmd := &cobra.Command{
		Use:   "add",
		Short: "Silence an incident, or the alerts that match",
		Long: `Silence the alerts that fit every matcher that is given. All matchers but
--incident are patterns with * and ?. The new silence's id is printed.`,
		Example: `  loopwatch silence add --incident 3f9a1c27d0b45e68 --for 7d --comment "fixed in v1.5.1"
  loopwatch silence add --operator widget-operator -n shop --name orders --for 4h`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if request.Match == (model.SilenceMatch{}) {
				return errors.New("say what to silence, with --incident, --cluster, --operator, --rule, --kind, --namespace or --name")
			}
			if _, err := text.ParseDuration(request.Duration); err != nil {
				return fmt.Errorf("--for: %w", err)
			}
			if me, err := user.Current(); err == nil && request.Author == "" {
				request.Author = me.Username
			}
			var silence model.Silence
			if err := server.call(cmd, http.MethodPost, "/api/v1/silences", request, &silence); err != nil {
				return err
			}
			if output == "json" {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(silence)
			}
			fmt.Fprintln(cmd.OutOrStdout(), text.Printable(silence.ID))
			fmt.Fprintf(cmd.ErrOrStderr(), "Silenced until %s UTC. It covers %s now.\n",
				silence.ExpiresAt.UTC().Format(time.DateTime), text.Count(int64(silence.Alerts), "firing alerts"))
			return nil
		},
	}
	flags, m := cmd.Flags(), &request.Match
	flags.StringVar(&m.Incident, "incident", "", "silence the incident with this `ID`, or with this alert, and its objects' other symptoms")
	flags.StringVar(&m.Cluster, "cluster", "", "match the cluster's `NAME`")
	flags.StringVar(&m.Operator, "operator", "", "match the operator, as `[NAMESPACE/]WORKLOAD`")
	flags.StringVar(&m.Rule, "rule", "", "match the rule's or the detector's `NAME`")
	flags.StringVar(&m.Kind, "kind", "", "match the object's `KIND`")
	flags.StringVarP(&m.Namespace, "namespace", "n", "", "match the object's `NAMESPACE`")
	flags.StringVar(&m.Name, "name", "", "match the object's `NAME`")
	flags.StringVar(&request.Duration, "for", "2h", "let it expire after this `DURATION`, such as 30m or 7d")
	flags.StringVar(&request.Comment, "comment", "", "say why, in `TEXT` that is shown with the silence")
	flags.StringVar(&request.Author, "author", "", "sign it with this `NAME` (default: your login name)")
	addOutputFlag(cmd, &output)
	server.add(cmd)
	return cmd
}

func newSilenceListCommand() *cobra.Command {
	var server serverFlags
	var output string
	var all bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the active silences",
		Example: `  loopwatch silence list
  loopwatch silence list --all --url https://loopwatch.example.com`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var silences []model.Silence
			if err := server.call(cmd, http.MethodGet, "/api/v1/silences", nil, &silences); err != nil {
				return err
			}
			silences = slices.DeleteFunc(silences, func(s model.Silence) bool { return !all && s.Status != model.SilenceActive })
			if output == "json" {
				return printSilencesAsJSON(cmd.OutOrStdout(), silences)
			}
			if len(silences) == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "No silence is active.")
				return nil
			}
			return printSilences(cmd.OutOrStdout(), silences, time.Now())
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "also list those that expired in the last week")
	addOutputFlag(cmd, &output)
	server.add(cmd)
	return cmd
}

func newSilenceExpireCommand() *cobra.Command {
	var server serverFlags
	cmd := &cobra.Command{
		Use:     "expire ID...",
		Short:   "Expire silences, so that what still fires is sent",
		Example: "  loopwatch silence expire k3mzq7a2bd5x",
		Args: func(_ *cobra.Command, ids []string) error {
			if len(ids) == 0 {
				return errors.New("give the id of a silence; 'loopwatch silence list' shows them")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, ids []string) error {
			var errs []error
			for _, id := range ids {
				if err := server.call(cmd, http.MethodDelete, "/api/v1/silences/"+url.PathEscape(strings.TrimSpace(id)), nil, nil); err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", text.Printable(id), err))
				}
			}
			return errors.Join(errs...)
		},
	}
	server.add(cmd)
	return cmd
}

func printSilencesAsJSON(w io.Writer, silences []model.Silence) error {
	for _, s := range silences {
		if err := json.NewEncoder(w).Encode(s); err != nil {
			return err
		}
	}
	return nil
}

func printSilences(w io.Writer, silences []model.Silence, now time.Time) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tEXPIRES\tALERTS\tAUTHOR\tCOVERS\tCOMMENT")
	for _, s := range silences {
		expires := "in " + text.Duration(s.ExpiresAt.Sub(now).Round(time.Second))
		if s.Status != model.SilenceActive {
			expires = text.Duration(now.Sub(s.ExpiresAt).Round(time.Second)) + " ago"
		}
		covers := s.Match.String()
		if s.Title != "" {
			covers += " (" + s.Title + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\n",
			text.Printable(s.ID), expires, s.Alerts, text.Printable(s.Author), text.Printable(covers), text.Printable(s.Comment))
	}
	return table.Flush()
}
