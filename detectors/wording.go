package detectors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
)

// kubectlRef refers to the object of a case, for kubectl.
func kubectlRef(c *detect.Case) kubectl.Ref {
	return kubectl.Object(c.Object.Object, c.Object.ClusterScoped)
}

// proseName returns an object's name for a next step, without the backticks that mark a command there.
func proseName(o model.Object) string { return kubectl.Prose(o.String()) }

// watchWriters offers the loopwatch why command for an object.
func watchWriters(object kubectl.Ref) string {
	return object.Why().Offer("See which field changes, and who writes it, with %s.")
}

// listTargets words one or more targets, as in "3 Secrets (a, b, c)".
func listTargets(targets []model.Object) string {
	const maxNamed = 4
	if len(targets) == 1 {
		if targets[0].Name == "" {
			return "a " + cmp.Or(targets[0].Kind, "child")
		}
		return targets[0].String()
	}
	kind, names := targets[0].Kind+"s", []string{}
	for _, t := range targets {
		if t.Kind != targets[0].Kind || !strings.EqualFold(model.Plural(t.Kind), kind) {
			kind = "children"
		}
		names = append(names, cmp.Or(t.Name, t.Kind))
	}
	if len(names) > maxNamed {
		names = append(names[:maxNamed], "…")
	}
	return fmt.Sprintf("%d %s (%s)", len(targets), kind, strings.Join(names, ", "))
}

// statedCause quotes the difference, or else the reason, that a cycle's lines give. It is empty if they give none.
func statedCause(cycle []history.Step) string {
	if i := slices.IndexFunc(cycle, func(s history.Step) bool { return s.Diff != "" }); i >= 0 {
		return "The log gives the difference: " + strings.TrimSuffix(kubectl.Prose(cycle[i].Diff), ".") + "."
	}
	if i := slices.IndexFunc(cycle, func(s history.Step) bool { return s.Reason != "" }); i >= 0 {
		return "The log gives the reason: " + strings.TrimSuffix(kubectl.Prose(cycle[i].Reason), ".") + "."
	}
	return ""
}
