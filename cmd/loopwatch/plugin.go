package main

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// nameAsInstalled makes the help read "kubectl loopwatch" if the program is installed as a plugin of kubectl.
func nameAsInstalled(root *cobra.Command, executable string) *cobra.Command {
	if !strings.HasPrefix(filepath.Base(executable), "kubectl-") {
		return root
	}
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl loopwatch"}
	invocation := regexp.MustCompile(`(?m)(^\s*|[|;&] )loopwatch\b`)
	var rename func(*cobra.Command)
	rename = func(cmd *cobra.Command) {
		cmd.Example = invocation.ReplaceAllString(cmd.Example, "${1}kubectl loopwatch")
		for _, sub := range cmd.Commands() {
			rename(sub)
		}
	}
	rename(root)
	return root
}
