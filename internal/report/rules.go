package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/terminal"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Rules writes the rules in force at a time.
func (p *Printer) Rules(set *ruleset.Set, now time.Time) {
	for _, rule := range set.Rules {
		p.Line("%s %s", p.Paint(terminal.Bold, rule.Name), p.Paint(terminal.Faint, fmt.Sprintf("· %s · %s", rule.Severity, cmp.Or(rule.Origin, "built in"))))
		p.threshold(rule.When, rule.Unit(), rule.Quiet)
		for _, o := range set.Overrides {
			if o.Rule == "" || o.Rule == rule.Name {
				p.Line("  for %s %s", scope(o.Scope), p.Paint(terminal.Faint, fmt.Sprintf("· %s · %s", cmp.Or(o.Severity, rule.Severity), o.Origin)))
				p.threshold(o.When, rule.Unit(), o.Quiet)
			}
		}
		p.Line("")
	}
	if len(set.Ignores) > 0 {
		p.Line("%s", p.Paint(terminal.Bold, "Ignored"))
		for _, i := range set.Ignores {
			var until string
			if i.Expired(now) {
				until = ", expired " + i.Until.UTC().Format(timeFormat)
			} else if !i.Until.IsZero() {
				until = ", until " + i.Until.UTC().Format(timeFormat)
			}
			p.Line("  %s for %s%s %s", cmp.Or(i.Rule, "every rule"), scope(i.Scope), until, p.Paint(terminal.Faint, "· "+i.Origin))
			p.ProseRow("Reason", text.Printable(i.Reason))
		}
		p.Line("")
	}
	p.Line("%s", p.Paint(terminal.Bold, "Profiles"))
	for _, profile := range set.Profiles {
		p.Line("  %s for %s %s", profile.Name, scope(ruleset.Scope{Operator: profile.Operator}), p.Paint(terminal.Faint, "· "+profile.Origin))
	}
}

func (p *Printer) threshold(when []ruleset.Condition, unit string, quiet time.Duration) {
	caption := "Fires at"
	for _, condition := range when {
		p.Row(caption, condition.Describe(unit))
		caption = "or"
	}
	if quiet > 0 {
		p.Row("Resolves", "after "+text.Duration(quiet)+" of quiet at most")
	}
}

func scope(s ruleset.Scope) string {
	var parts []string
	for _, part := range [...][2]string{{"operator", s.Operator}, {"user", s.User}, {"kind", s.Kind}, {"namespace", s.Namespace}, {"name", s.Name}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return text.Printable(cmp.Or(strings.Join(parts, ", "), "all"))
}
