package ruleset

import (
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Caller is a client that writes an object, as the audit log shows it.
type Caller struct {
	// Operator is its workload, or else its user, and User the API server's name for it.
	Operator, User string
}

func (s *Scope) coversCaller(c Caller, object model.Object) bool {
	anyUser := *s
	anyUser.User = ""
	return (selects(s.User, c.User) || selects(s.User, model.ShortUser(c.User))) && anyUser.Covers(c.Operator, object)
}

// RuleForCallers is Set.RuleFor for an object in the audit log. An override applies if it selects any of the callers.
func RuleForCallers(s *Set, rule *Rule, callers []Caller, object model.Object) *Rule {
	for i := range s.Overrides {
		o := &s.Overrides[i]
		if namesRule(o.Rule, rule.Name) && slices.ContainsFunc(callers, func(c Caller) bool { return o.coversCaller(c, object) }) {
			rule = rule.With(o)
		}
	}
	return rule
}

// IgnoresCaller is Set.Ignored for an object in the audit log.
func IgnoresCaller(s *Set, rule string, c Caller, object model.Object, at time.Time) bool {
	return slices.ContainsFunc(s.Ignores, func(i Ignore) bool {
		return namesRule(i.Rule, rule) && !i.Expired(at) && i.coversCaller(c, object)
	})
}
