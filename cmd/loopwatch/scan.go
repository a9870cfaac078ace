package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/report"
	"github.com/loopwatch/loopwatch/internal/scan"
)

type scanFlags struct {
	logFlags
	windowFlags
	gateFlags
	strict, follow, advice, all bool
	loki, query, tenant         string
}

func newScanCommand() *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan [FILE|DIR|ARCHIVE|-]...",
		Short: "Find loops, storms and stuck objects in a log or a support bundle",
		Long: `scan reads operator logs and audit logs from files, folders, support bundles, standard
input or Loki, and reports each episode once, with its evidence and a next step. It needs
no server.

It exits 0 if it found nothing, 1 if it raised an alert, and 2 on an error.`,
		Example: `  kubectl logs deploy/my-operator --since=1h | loopwatch scan
  kubectl logs deploy/my-operator -f | loopwatch scan --follow
  kubectl get events -A -o json | loopwatch scan
  loopwatch scan /var/log/kubernetes/audit/
  loopwatch scan --operator shop/queue-operator previous.log current.log.gz
  loopwatch scan --since '2026-03-02 09:00' must-gather.tar.gz
  loopwatch scan --preset ci --baseline known.yaml --output github operator.log audit.log
  loopwatch scan --from-loki http://localhost:3100 --query '{namespace="operators"}' --since 7d`,
		RunE: f.run,
	}
	f.add(cmd, "markdown", "junit", "github")
	f.addWindowFlags(cmd)
	f.addGateFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.strict, "strict", false, "exit 2 if nothing in the input was understood, or if there is no alert and some of it could not be read")
	flags.BoolVar(&f.advice, "advice", false, "also list advice, and what looks suspicious in a short log, in JSON and with --follow")
	flags.BoolVar(&f.all, "all", false, "write every incident and operator in full, and name all that was passed over")
	flags.BoolVarP(&f.follow, "follow", "f", false, "report alerts as they fire, while a pipe is still being written")
	flags.StringVar(&f.loki, "from-loki", "", "read from the Loki at this `URL`, with the credentials under loki_pull in the settings")
	flags.StringVar(&f.query, "query", "", "with --from-loki: the LogQL `SELECTOR`")
	flags.StringVar(&f.tenant, "tenant", "", "with --from-loki: the tenant's `ID`")
	cmd.MarkFlagsMutuallyExclusive("from-loki", "follow")
	cmd.MarkFlagsMutuallyExclusive("from-loki", "operator")
	cmd.MarkFlagsMutuallyExclusive("follow", "baseline")
	return cmd
}

func (f *scanFlags) run(cmd *cobra.Command, paths []string) error {
	switch {
	case f.loki != "" && len(paths) > 0:
		return errors.New("--from-loki reads no files; give one or the other")
	case f.loki == "" && (cmd.Flags().Changed("query") || cmd.Flags().Changed("tenant")):
		return errors.New("--query and --tenant need --from-loki")
	case f.follow && f.output != "text" && f.output != "json":
		return fmt.Errorf("--output %s is one report at the end, so it cannot go with --follow", f.output)
	}
	scanner, cfg, err := newScanner(cmd)
	if err != nil {
		return err
	}
	if scanner.Window, err = f.window(time.Now()); err != nil {
		return err
	}
	gate, err := f.gate(scanner)
	if err != nil {
		return err
	}
	var result scan.Result
	if f.loki != "" {
		result, err = f.fromLoki(cmd, scanner, cfg)
	} else {
		result, err = f.fromFiles(cmd, scanner, paths)
	}
	if err != nil {
		return err
	}
	judged := report.Report{Result: &result, Outcome: gate.Judge(&result)}
	if err := f.print(cmd, judged); err != nil {
		return err
	}
	return f.exitError(cmd, scanner, judged)
}

// exitError warns of what the output leaves unsaid, and returns the error that sets the exit code.
func (f *scanFlags) exitError(cmd *cobra.Command, scanner *scan.Scanner, r report.Report) error {
	if len(r.Operators) == 1 {
		f.warnOfName(cmd, scanner.Rules, r.Operators[0].Name)
	}
	if f.output != "text" {
		warnOfOutcome(cmd, r)
	}
	if !r.Understood() {
		problem := whyNothingWasJudged(r.Result, scanner)
		if f.strict || f.writeBaseline != "" {
			return errors.New(problem)
		}
		warn(cmd, problem)
	}
	switch {
	case f.writeBaseline != "":
		return f.saveBaseline(cmd, r)
	case r.Failed:
		return errFindings
	case len(r.Gaps) > 0 && (f.strict || r.Truncated || !r.Understood()):
		return errors.New("some of the input was left out, so finding no alert says too little")
	}
	return nil
}

func whyNothingWasJudged(r *scan.Result, scanner *scan.Scanner) string {
	const consequence = ", so this says nothing of the operator's health"
	if scanner.Window != nil && r.Stats.Lines == 0 {
		if first, last := scanner.Window.Seen(); !first.IsZero() {
			return fmt.Sprintf("--since and --until leave no record%s; the input spans %s to %s", consequence, first.Format(time.RFC3339), last.Format(time.RFC3339))
		}
	}
	switch {
	case r.Stats.Lines == 0 && len(r.Skipped) > 0:
		return "the input holds no operator's log" + consequence + "; --all names what was passed over, and a file that is named itself is always read"
	case r.Stats.Lines+r.Stats.SkippedLines == 0:
		return "the input holds no lines" + consequence
	}
	return "nothing in the input was understood" + consequence + "; 'loopwatch parse' shows how lines are read"
}

func (f *scanFlags) print(cmd *cobra.Command, r report.Report) (err error) {
	out := bufio.NewWriter(cmd.OutOrStdout())
	printer := newPrinter(cmd, out)
	printer.All = f.all
	switch {
	case f.output == "junit":
		err = r.JUnit(out)
	case f.output == "github":
		err = r.GitHub(out, os.DirFS(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), ".")))
	case f.output == "markdown":
		err = r.Markdown(out)
	case f.output == "text" && f.follow:
		printer.FollowSummary(r.Result)
		printer.Outcome(r)
	case f.output == "text":
		printer.Report(r.Result)
		printer.Outcome(r)
	case !f.follow:
		encoder := newEncoder(out)
		for finding := range r.Findings(f.advice) {
			err = cmp.Or(err, encoder.Encode(finding))
		}
	}
	return cmp.Or(err, out.Flush())
}
