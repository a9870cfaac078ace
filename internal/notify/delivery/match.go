package delivery

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pattern"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Match chooses the alerts that a sink gets: those that pass every list which
// is set. A list holds patterns with * and ?; a value passes if it fits one of
// them, and none that begins with an exclamation mark.
type Match struct {
	// Cluster is the empty name for an alert from no named cluster.
	Cluster  []string `mapstructure:"cluster"`
	Operator []string `mapstructure:"operator"`
	// Namespace is the object's or, for an alert with no object, the operator's.
	Namespace []string `mapstructure:"namespace"`
	// Detector also fits the name of a user's own rule.
	Detector []string `mapstructure:"detector"`
	Severity []string `mapstructure:"severity"`
}

func (m Match) isSet() bool {
	return len(m.Cluster)+len(m.Operator)+len(m.Namespace)+len(m.Detector)+len(m.Severity) > 0
}

func (m Match) matches(a model.Alert) bool {
	return passes(m.Cluster, pattern.Match, a.Cluster) &&
		passes(m.Operator, pattern.MatchOperator, model.OperatorInCluster(&a)) &&
		passes(m.Namespace, pattern.Match, correlator.NamespaceOf(&a)) &&
		passes(m.Detector, pattern.Match, a.Detector, a.Rule) &&
		passes(m.Severity, pattern.Match, string(a.Severity))
}

// passes judges one value, which may have several spellings.
func passes(patterns []string, matches func(pattern, name string) bool, spellings ...string) bool {
	selective, selected := false, false
	for _, each := range patterns {
		bare, excludes := cutExclusion(each)
		fits := slices.ContainsFunc(spellings, func(s string) bool { return matches(bare, s) })
		if excludes && fits {
			return false
		}
		selective, selected = selective || !excludes, selected || fits
	}
	return selected || !selective
}

func cutExclusion(pattern string) (bare string, excludes bool) {
	return strings.CutPrefix(strings.TrimSpace(pattern), "!")
}

// each calls visit for every pattern, less any exclamation mark.
func (m Match) each(visit func(key string, index int, bare string)) {
	for _, list := range []struct {
		key      string
		patterns []string
	}{{"cluster", m.Cluster}, {"operator", m.Operator}, {"namespace", m.Namespace}, {"detector", m.Detector}, {"severity", m.Severity}} {
		for i, each := range list.patterns {
			bare, _ := cutExclusion(each)
			visit(list.key, i, bare)
		}
	}
}

func (m Match) validate() error {
	var errs []error
	m.each(func(key string, _ int, bare string) {
		switch {
		case bare == "":
			errs = append(errs, fmt.Errorf("%s: a pattern is empty; remove it, or quote it if it begins with an exclamation mark", key))
		case strings.ContainsAny(bare, `|^$()[]{}+\`):
			errs = append(errs, fmt.Errorf("%s: %q looks like a regular expression; use a list of patterns with * and ?", key, bare))
		case key == "severity" && !passes([]string{bare}, pattern.Match, string(model.Info), string(model.Warning), string(model.Critical)):
			errs = append(errs, fmt.Errorf("severity: %q is no severity; use info, warning or critical", bare))
		}
	})
	return errors.Join(errs...)
}

// Doubts lists the patterns that are valid but unlikely to match anything, each beginning with its key.
// ruleNames are those of the rules in force.
func (c Config) Doubts(ruleNames []string) []error {
	detectors := append([]string{ruleset.Custom}, ruleNames...)
	var doubts []error
	for _, e := range c.entries() {
		e.Match.each(func(key string, index int, bare string) {
			doubt := pattern.Doubt(key, bare)
			if doubt == "" && key == "detector" && !passes([]string{bare}, pattern.Match, detectors...) {
				doubt = fmt.Sprintf("%q matches no detector or rule; %s", bare, text.Suggest(bare, detectors))
			}
			if doubt != "" {
				doubts = append(doubts, fmt.Errorf("%s.match.%s[%d]: %s", e.key, key, index, doubt))
			}
		})
	}
	return doubts
}
