package delivery

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/match"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Match chooses the alerts that a sink gets: those that pass every list which
// is set. A list holds patterns with * and ?; a value passes if it fits one of
// them, and none that begins with an exclamation mark.
type Match struct {
	Operator []string `mapstructure:"operator"`
	// Namespace is the object's or, for an alert with no object, the operator's.
	Namespace []string `mapstructure:"namespace"`
	// Detector also fits the name of a user's own rule.
	Detector []string `mapstructure:"detector"`
	Severity []string `mapstructure:"severity"`
}

func (m Match) isSet() bool {
	return len(m.Operator)+len(m.Namespace)+len(m.Detector)+len(m.Severity) > 0
}

func (m Match) takes(a model.Alert) bool {
	local := strings.TrimPrefix(a.Operator, a.Cluster+"/")
	namespace := a.Object.Namespace
	if own, _, found := strings.Cut(local, "/"); found && a.Object.Name == "" {
		namespace = own
	}
	return passes(m.Operator, a.Operator, local) && passes(m.Namespace, namespace) &&
		passes(m.Detector, a.Detector, a.Rule) && passes(m.Severity, string(a.Severity))
}

// passes judges one value, which may have several spellings.
func passes(patterns []string, spellings ...string) bool {
	choosy, chosen := false, false
	for _, pattern := range patterns {
		pattern, excludes := strings.CutPrefix(strings.TrimSpace(pattern), "!")
		fits := slices.ContainsFunc(spellings, func(s string) bool { return match.Match(strings.ToLower(s), strings.ToLower(pattern)) })
		if excludes && fits {
			return false
		}
		choosy, chosen = choosy || !excludes, chosen || fits
	}
	return chosen || !choosy
}

func (m Match) validate() error {
	var errs []error
	for _, list := range []struct {
		key      string
		patterns []string
	}{{"operator", m.Operator}, {"namespace", m.Namespace}, {"detector", m.Detector}, {"severity", m.Severity}} {
		for _, pattern := range list.patterns {
			bare := strings.TrimPrefix(strings.TrimSpace(pattern), "!")
			switch {
			case bare == "":
				errs = append(errs, fmt.Errorf("%s: a pattern is empty; remove it, or quote it if it begins with an exclamation mark", list.key))
			case strings.ContainsAny(bare, `|^$()[]{}+\`):
				errs = append(errs, fmt.Errorf("%s: %q looks like a regular expression; use a list of patterns with * and ?", list.key, pattern))
			case list.key == "severity" && !passes([]string{bare}, string(model.Info), string(model.Warning), string(model.Critical)):
				errs = append(errs, fmt.Errorf("severity: %q is no severity; use info, warning or critical", pattern))
			}
		}
	}
	return errors.Join(errs...)
}
