package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/kube"
	"github.com/loopwatch/loopwatch/internal/mask"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/internal/why"
)

type whyFlags struct {
	cluster          kube.Config
	allNamespaces    bool
	duration, output string
}

func newWhyCommand() *cobra.Command {
	var f whyFlags
	cmd := &cobra.Command{
		Use:   "why [TYPE/NAME | TYPE NAME]",
		Short: "Watch a cluster, and name the field that keeps changing and who changes it",
		Long: `why watches an object and all that it owns, or with no object a whole namespace.
It says what kept changing, in which fields, by which managers, and what ends it.
It finds the cluster as kubectl does, and only reads. Ctrl-C gives the answer so far.

It exits 0 if nothing kept changing, 1 if something did, and 2 on an error.`,
		Example: `  loopwatch why -A
  loopwatch why deploy/web -n shop
  loopwatch why databases.example.com orders --for 2m --output json`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.cluster.Namespace, "namespace", "n", "", "look in this `NAMESPACE` (default: the context's)")
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "watch the whole cluster")
	flags.StringVar(&f.duration, "for", "30s", "watch for this `DURATION`")
	addOutputFlag(cmd, &f.output)
	flags.StringVar(&f.cluster.Kubeconfig, "kubeconfig", "", "use this kubeconfig `FILE` (default: $KUBECONFIG, ~/.kube/config or the pod's service account)")
	flags.StringVar(&f.cluster.Context, "context", "", "use the kubeconfig's context of this `NAME`")
	for _, name := range []string{"namespace", "for", "context"} {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions)
	}
	addConfigFlags(cmd, config.FileFlag)
	return cmd
}

func (f *whyFlags) run(cmd *cobra.Command, args []string) error {
	options, err := f.options(cmd, args)
	if err != nil {
		return err
	}
	report, err := f.watch(cmd, options)
	if err != nil {
		// The server or a credential plugin words these errors, some on several lines.
		return errors.New(strings.Join(strings.Fields(text.Printable(err.Error())), " "))
	}
	if err := f.print(cmd, report); err != nil {
		return err
	}
	if len(report.Findings) > 0 {
		return errFindings
	}
	return nil
}

func (f *whyFlags) options(cmd *cobra.Command, args []string) (why.Options, error) {
	object, err := parseObject(args)
	if err != nil {
		return why.Options{}, err
	}
	duration, err := text.ParseDuration(f.duration)
	switch {
	case err != nil:
		return why.Options{}, fmt.Errorf("--for %w", err)
	case duration <= 0:
		return why.Options{}, errors.New("--for must be above zero")
	case f.allNamespaces && object.Name != "":
		return why.Options{}, errors.New("--all-namespaces takes no object; give the object's namespace with -n")
	}
	cfg, err := loadConfig(cmd)
	if err != nil {
		return why.Options{}, err
	}
	masker, err := mask.New(cfg.Engine.Evidence.Mask)
	return why.Options{Object: object, For: duration, ReadSecrets: true, Redactor: objdiff.Redactor{Masker: masker, ShowConfidential: true}}, err
}

// parseObject reads TYPE/NAME, TYPE NAME, or nothing.
func parseObject(args []string) (model.Object, error) {
	if len(args) == 0 {
		return model.Object{}, nil
	}
	parts := strings.Split(strings.Join(args, "/"), "/")
	if len(parts) != 2 || parts[0] == "" || parts[1] == "" {
		return model.Object{}, fmt.Errorf("%q is not one object; write TYPE/NAME, as in deploy/web, and give its namespace with -n", strings.Join(args, " "))
	}
	return model.Object{Resource: parts[0], Name: parts[1]}, nil
}

func (f *whyFlags) watch(cmd *cobra.Command, options why.Options) (*why.Report, error) {
	f.cluster.UserAgent = "loopwatch/" + buildVersion()
	client, err := kube.NewClient(f.cluster)
	if err != nil {
		return nil, err
	}
	if !f.allNamespaces {
		options.Object.Namespace = client.Namespace
	}
	// Progress is shown only after this, since a credential plugin may need the terminal.
	watch, err := why.New(cmd.Context(), client, options)
	if err != nil {
		return nil, err
	}
	defer showProgress(cmd.ErrOrStderr(), func() string {
		progress := watch.Progress()
		if progress.End == nil {
			return "Starting to watch"
		}
		return fmt.Sprintf("%s to %s; %s left, or Ctrl-C to stop now",
			text.Count(int64(progress.Changes), "changes"), text.Count(int64(progress.Objects), "objects"),
			text.Duration(time.Until(*progress.End).Round(time.Second)))
	})()
	return watch.Run(cmd.Context())
}

func (f *whyFlags) print(cmd *cobra.Command, report *why.Report) error {
	out := cmd.OutOrStdout()
	if f.output == "text" {
		_, err := io.WriteString(out, report.Text(newPrinter(cmd, out).Style, cmd.Root().DisplayName()))
		return err
	}
	for _, spot := range report.BlindSpots {
		warn(cmd, spot)
	}
	encoder := newEncoder(out)
	for _, finding := range report.Findings {
		if err := encoder.Encode(finding); err != nil {
			return err
		}
	}
	return nil
}
