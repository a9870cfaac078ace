// Package ruleset is the compiled form of the rules: what lines mean, and when
// to alert. Package rules builds it from YAML. Nothing here changes once built.
package ruleset

import (
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pattern"
)

// Set is all rules, built-in and the user's.
type Set struct {
	// Rules has the built-in detectors first, then the users' own alerts.
	Rules     []*Rule
	Overrides []Override
	Ignores   []Ignore
	Profiles  []*Profile
	Admission Admission
	Tests     []Test
	// Warnings has a line, with its place, for each part that loaded but is probably a mistake.
	Warnings []string
}

// Admission tells operators from the other workloads of a cluster.
type Admission struct {
	// Names are words in an operator's name.
	Names []string
	// Phrases each list texts that, together in one line, only a controller logs.
	Phrases [][]string
	// Sidecars are containers whose starts and deaths are not the operator's.
	Sidecars []string
	// Servers are containers that speak of controllers and conflicts, but are no operators.
	Servers []string
}

// RuleNames lists the names of the rules, built-in and the user's.
func (s *Set) RuleNames() []string {
	names := make([]string, len(s.Rules))
	for i, rule := range s.Rules {
		names[i] = rule.Name
	}
	if !s.hasRule(LogsStopped) {
		names = append(names, LogsStopped)
	}
	return names
}

// Scope selects objects by patterns, as package pattern reads them. An empty pattern selects all.
type Scope struct {
	Operator, Kind, Namespace, Name string
	// User selects by the API server's name for a writer, which only the audit log has.
	User string
}

// Covers reports whether the scope selects that object of that operator.
func (s *Scope) Covers(operator string, object model.Object) bool {
	if s.User != "" {
		return false // an operator's log names no user; see coversCaller
	}
	return MatchOperator(s.Operator, operator) &&
		selects(s.Namespace, object.Namespace) && selects(s.Name, object.Name) && s.coversKind(object)
}

// coversKind also goes by the resource, which is all that an audit log without bodies has of a custom kind.
func (s *Scope) coversKind(object model.Object) bool {
	if selects(s.Kind, object.Kind) {
		return true
	}
	return object.Resource != "" && (selects(s.Kind, object.Resource) || selects(model.Plural(s.Kind), object.Resource))
}

// MatchOperator matches a scope's pattern against an operator's name, with or without its cluster and namespace.
func MatchOperator(selector, operator string) bool {
	return selector == "" || pattern.MatchOperator(selector, operator)
}

func selects(selector, name string) bool { return selector == "" || pattern.Match(selector, name) }

// namesRule reports whether the Rule of an override or an ignore, which is empty for all rules, applies to a rule.
func namesRule(named, rule string) bool { return named == "" || named == rule }

// Override changes a rule for the objects in its scope. Zero values change nothing.
type Override struct {
	Scope
	// Rule is empty for all rules.
	Rule     string
	Severity model.Severity
	When     []Condition
	Quiet    time.Duration
	Origin   string
}

// Ignore silences a rule for the objects in its scope.
type Ignore struct {
	Scope
	// Rule is empty for all rules.
	Rule string
	// Until is zero for ever.
	Until          time.Time
	Reason, Origin string
}

// Expired reports whether the ignore no longer holds at that time.
func (i *Ignore) Expired(at time.Time) bool { return !i.Until.IsZero() && !at.Before(i.Until) }

// RuleFor returns rule as the overrides leave it for one object. Later overrides win.
func (s *Set) RuleFor(rule *Rule, operator string, object model.Object) *Rule {
	for i := range s.Overrides {
		if o := &s.Overrides[i]; namesRule(o.Rule, rule.Name) && o.Covers(operator, object) {
			rule = rule.With(o)
		}
	}
	return rule
}

// Ignored reports whether a rule is silenced for one object at that event time.
func (s *Set) Ignored(rule, operator string, object model.Object, at time.Time) bool {
	return slices.ContainsFunc(s.Ignores, func(i Ignore) bool {
		return namesRule(i.Rule, rule) && !i.Expired(at) && i.Covers(operator, object)
	})
}

// Elsewhere helps to warn of an operator pattern that matches nothing. If some rules name
// an operator and none of them matches this one, it returns the place and the pattern of the first.
func (s *Set) Elsewhere(operator string) (origin, pattern string) {
	type use struct{ origin, pattern string }
	var uses []use
	for _, p := range s.Profiles {
		uses = append(uses, use{p.Origin, p.Operator})
	}
	for _, o := range s.Overrides {
		uses = append(uses, use{o.Origin, o.Operator})
	}
	for _, i := range s.Ignores {
		uses = append(uses, use{i.Origin, i.Operator})
	}
	for _, r := range s.Rules {
		uses = append(uses, use{r.Origin, r.Operator})
	}
	uses = slices.DeleteFunc(uses, func(u use) bool { return u.pattern == "" })
	if len(uses) == 0 || slices.ContainsFunc(uses, func(u use) bool { return MatchOperator(u.pattern, operator) }) {
		return "", ""
	}
	return uses[0].origin, uses[0].pattern
}

// Test is a log and the alerts that it must raise, no more and no fewer.
type Test struct {
	Name, Origin, Operator string
	// File is the log's path, unless Log holds its text.
	File, Log string
	// The log is played Times times, each one Every later than the one before.
	Times  int
	Every  time.Duration
	Expect []Expectation
}

// Expectation describes one alert. Empty parts match anything.
type Expectation struct {
	Scope
	Rule     string
	Severity model.Severity
	Status   model.Status
}
