package ruleset

import (
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// LogsStopped is the one detector that the correlator runs. It counts nothing, so its rule is not among a Set's Rules.
const LogsStopped = "logs-stopped"

// LogsStoppedRule returns the rule for an operator as the overrides leave it, or nil if it
// is ignored at that time. Its Quiet is the shortest silence that fires it.
func LogsStoppedRule(s *Set, operator string, at time.Time) *Rule {
	rule := NewRule(LogsStopped, "operators")
	rule.Severity, rule.Quiet = model.Warning, 5*time.Minute
	switch {
	case s == nil:
		return rule
	case s.hasRule(LogsStopped), s.Ignored(LogsStopped, operator, model.Object{}, at):
		return nil
	}
	return s.RuleFor(rule, operator, model.Object{})
}

func (s *Set) hasRule(name string) bool {
	return slices.ContainsFunc(s.Rules, func(r *Rule) bool { return r.Name == name })
}
