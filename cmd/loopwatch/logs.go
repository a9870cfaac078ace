package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loopwatch/loopwatch/internal/archive"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/scan"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/rules"
)

// logFlags are the flags of the commands that read logs.
type logFlags struct {
	output, operator string
}

// add adds the flags. The formats are text, JSON and those given.
func (f *logFlags) add(cmd *cobra.Command, moreFormats ...string) {
	addOutputFlag(cmd, &f.output, moreFormats...)
	cmd.Flags().StringVar(&f.operator, "operator", "", "the operator's name, as `NAMESPACE/WORKLOAD` (default: from each line's prefix, or the file's name)")
	_ = cmd.RegisterFlagCompletionFunc("operator", cobra.NoFileCompletions)
	addConfigFlags(cmd, config.FileFlag, "rules")
}

// open finds the logs in the named paths, or else on standard input.
func (f *logFlags) open(cmd *cobra.Command, paths []string, options bundle.Options) (*bundle.Contents, error) {
	if len(paths) == 0 {
		if terminal.Width(cmd.InOrStdin()) > 0 {
			return nil, fmt.Errorf("no log given; name a file, or pipe one in: kubectl logs deploy/my-operator | %s", cmd.CommandPath())
		}
		paths = []string{"-"}
	}
	options.Stdin, options.Operator, options.Limits = cmd.InOrStdin(), f.operator, archive.DefaultLimits()
	contents, err := bundle.Open(cmd.Context(), paths, options)
	if err != nil {
		return nil, errors.New(text.Printable(err.Error()))
	}
	return contents, nil
}

// warnOfName warns where an operator is named only after its file or pipe, and rules expect another name.
func (f *logFlags) warnOfName(cmd *cobra.Command, set *rules.Set, operator string) {
	if origin, pattern := set.Elsewhere(operator); origin != "" && f.operator == "" && !strings.Contains(operator, "/") {
		warn(cmd, fmt.Sprintf("%s is for the operator %s, but this input is named %s; pass --operator if it is that one's log", origin, pattern, operator))
	}
}

// newScanner returns a scanner with the configured rules, and those of more files.
func newScanner(cmd *cobra.Command, more ...string) (*scan.Scanner, config.Config, error) {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return nil, cfg, err
	}
	set, err := rules.Load(append(cfg.Rules, more...)...)
	if err != nil {
		return nil, cfg, err
	}
	for _, warning := range slices.Concat(set.Warnings, cfg.PatternWarnings(set.RuleNames())) {
		warn(cmd, warning)
	}
	return &scan.Scanner{Rules: set, Config: cfg.Engine, Now: time.Now, Warn: func(err error) { warn(cmd, err.Error()) }}, cfg, nil
}
