package rules

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/detectors"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pattern"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/yamlfile"
)

// maxCount bounds a condition's count, and the times that a test repeats its log.
const maxCount = 1_000_000

// maxRuleName is the longest name of a user's alert, in bytes.
const maxRuleName = 63

// compiler builds a set from rule files, and collects every mistake in them.
type compiler struct {
	set  *ruleset.Set
	errs []error
	// references are uses of rule names, which may be defined in a later file.
	references []node
}

func newCompiler() *compiler {
	c := &compiler{set: &ruleset.Set{}}
	for _, d := range detect.List(detectors.Builtin()) {
		if spec := d.Spec(); len(spec.When) > 0 {
			c.set.Rules = append(c.set.Rules, spec.Rule())
		}
	}
	return c
}

func (c *compiler) compileFile(name string, content []byte) {
	documents, err := yamlfile.Parse(name, content)
	if err != nil {
		c.errs = append(c.errs, err)
	}
	for _, document := range documents {
		node{document, "a rule file", name, &c.errs, &c.set.Warnings}.read(fields{
			"overrides": func(n node) { n.each(c.override) },
			"ignore":    func(n node) { n.each(c.ignore) },
			"alerts":    func(n node) { n.each(c.alert) },
			"profiles":  func(n node) { n.each(c.profile) },
			"tests":     func(n node) { n.each(c.test) },
			"admission": c.admission,
		})
	}
}

// scoped adds the keys of a scope to known.
func scoped(scope *ruleset.Scope, known fields) fields {
	all := fields{"operator": selector(&scope.Operator), "kind": selector(&scope.Kind), "namespace": selector(&scope.Namespace), "name": selector(&scope.Name)}
	maps.Copy(all, known)
	return all
}

// selector reads a pattern of a scope, and reports one that cannot match what was meant.
func selector(target *string) func(node) {
	return func(n node) {
		*target = n.text()
		switch {
		case *target == "" && n.Kind == yaml.ScalarNode:
			n.fail(`%s is empty, which would select everything; fill it in, or write "*"`, n.key)
		case strings.Contains(*target, "/") && !strings.EqualFold(n.key, "operator") && !strings.EqualFold(n.key, "user"):
			n.fail(`%s %q can match nothing; give "namespace" and "name" apart`, n.key, *target)
		default:
			if doubt := pattern.Doubt(n.key, *target); doubt != "" {
				n.warn("%s %s", n.key, doubt)
			}
		}
	}
}

func (c *compiler) ruleName(target *string) func(node) {
	return func(n node) {
		if n.expectScalar() {
			*target = strings.ToLower(n.text())
			c.references = append(c.references, n)
		}
	}
}

func (c *compiler) checkReferences() {
	names := c.set.RuleNames()
	for _, n := range c.references {
		n.oneOf(names...)
	}
}

func severity(target *model.Severity) func(node) {
	return func(n node) {
		*target = model.Severity(n.oneOf(string(model.Info), string(model.Warning), string(model.Critical)))
	}
}

func duration(target *time.Duration) func(node) {
	return func(n node) { *target = n.duration() }
}

func conditions(target *[]ruleset.Condition) func(node) {
	return func(list node) {
		if list.Kind == yaml.SequenceNode && len(yamlfile.Items(list.Node)) == 0 {
			list.warn(`when lists no condition, so it does nothing; add one, such as {count: 3, within: 1h}`)
		}
		list.each(func(n node) {
			var c ruleset.Condition
			n.read(fields{
				"count":  func(n node) { c.Count = int64(n.count(maxCount)) },
				"within": duration(&c.Within), "for": duration(&c.For), "pause": duration(&c.Pause),
			}, "count", "within")
			if c.Within > 0 && c.For >= c.Within {
				n.fail(`"for" must be shorter than "within", or the condition is never met`)
			}
			*target = append(*target, c)
		})
	}
}

func (c *compiler) override(n node) {
	o, before := ruleset.Override{Origin: n.origin()}, len(c.errs)
	n.read(scoped(&o.Scope, fields{
		"user": selector(&o.User),
		"rule": c.ruleName(&o.Rule), "severity": severity(&o.Severity), "when": conditions(&o.When), "quiet": duration(&o.Quiet),
	}))
	switch {
	case len(c.errs) > before:
	case o.Severity == "" && o.When == nil && o.Quiet == 0:
		n.fail(`this override changes nothing; give "severity", "when" or "quiet"`)
	case o.Rule == "" && (o.When != nil || o.Quiet != 0):
		n.fail(`an override of "when" or "quiet" needs "rule"`)
	}
	if o.Rule == ruleset.LogsStopped && o.When != nil {
		n.warn(`the built-in logs-stopped counts nothing, so "when" does not change it; "quiet" sets the shortest silence that fires it`)
	}
	c.set.Overrides = append(c.set.Overrides, o)
}

func (c *compiler) ignore(n node) {
	i, before := ruleset.Ignore{Origin: n.origin()}, len(c.errs)
	n.read(scoped(&i.Scope, fields{
		"user": selector(&i.User),
		"rule": c.ruleName(&i.Rule), "reason": into(&i.Reason), "until": func(n node) { i.Until = n.instant() },
	}))
	if len(c.errs) == before && i.Rule == "" && i.Scope == (ruleset.Scope{}) {
		n.fail(`this would ignore every alert; give "rule", "operator", "kind", "namespace" or "name"`)
	}
	c.set.Ignores = append(c.set.Ignores, i)
}

// claimName checks that a user's alert may have a name. The first release refused the names
// of its own rules. A later built-in's name may be in use already, so there the user's alert wins.
func (c *compiler) claimName(n node, name string) {
	inFirstRelease := []string{ruleset.ReconcileLoop, ruleset.ConflictStorm, ruleset.CreateDelete, ruleset.StuckError, ruleset.OperatorRestarts, ruleset.ValueFlap}
	switch i := slices.IndexFunc(c.set.Rules, func(r *ruleset.Rule) bool { return r.Name == name }); {
	case i < 0:
	case c.set.Rules[i].Detector == ruleset.Custom || slices.Contains(inFirstRelease, name):
		n.fail("there is a rule %q already; choose another name, or change it under overrides", name)
	default:
		n.warn("this alert replaces the built-in rule %q; give it another name to have both", name)
		c.set.Rules = slices.Delete(c.set.Rules, i, i+1)
	}
}

func (c *compiler) alert(n node) {
	rule := detect.SpecOf(detectors.Builtin(), ruleset.Custom).Rule()
	rule.Name, rule.Origin = "", n.origin()
	n.read(scoped(&rule.Scope, fields{
		"rule": func(n node) {
			rule.Name = strings.ToLower(n.text())
			if rule.Name == "" && !n.empty() {
				n.warn("the rule has no name, so its alerts cannot be told apart, routed or ignored; give it one")
			}
			if rule.Name == ruleset.LogsStopped {
				n.warn("this alert replaces the built-in rule %q; give it another name to have both", rule.Name)
			}
			if len(rule.Name) > maxRuleName || strings.Trim(rule.Name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
				n.fail("the name %q must be at most %d letters, digits, dashes and underscores", n.Value, maxRuleName)
			}
			c.claimName(n, rule.Name)
		},
		"match":    func(n node) { rule.Match = match(n) },
		"severity": severity(&rule.Severity), "when": conditions(&rule.When), "quiet": duration(&rule.Quiet),
		"summary": into(&rule.Summary), "next_step": into(&rule.NextStep),
	}), "rule", "match", "when")
	if rule.Quiet == 0 {
		for _, condition := range rule.When {
			rule.Quiet = max(rule.Quiet, condition.Within)
		}
	}
	c.set.Rules = append(c.set.Rules, rule)
}

func match(n node) *ruleset.Match {
	m := &ruleset.Match{Fields: map[string]*regexp.Regexp{}}
	n.read(fields{
		"contains": func(n node) {
			m.Contains = strings.ToLower(n.text())
			if m.Contains == "" {
				n.warn("contains is empty, so every line has it; put a value that starts with # in quotes")
			}
		},
		"message": func(n node) { m.Message = n.pattern() },
		"fields":  func(n node) { n.pairs(func(key, value node) { m.Fields[key.Value] = value.pattern() }) },
		"level": func(n node) {
			levels := []string{"debug", "info", "warn", "error", "fatal"}
			m.Level = model.LevelDebug + model.Level(max(slices.Index(levels, n.oneOf(levels...)), 0))
		},
	})
	if n.Kind == yaml.MappingNode && len(n.Content) == 0 {
		n.fail(`match needs "contains", "message", "fields" or "level"`)
	}
	return m
}

func (c *compiler) test(n node) {
	t := ruleset.Test{Origin: n.origin(), Operator: "operator", Times: 1}
	n.read(fields{
		"name": into(&t.Name), "operator": into(&t.Operator), "log": into(&t.Log),
		"file": func(n node) {
			t.File = n.text()
			if !filepath.IsAbs(t.File) {
				t.File = filepath.Join(filepath.Dir(n.file), t.File)
			}
		},
		"repeat": func(n node) {
			n.read(fields{"times": func(n node) { t.Times = n.count(maxCount) }, "every": duration(&t.Every)}, "times", "every")
		},
		"expect": func(list node) {
			list.each(func(n node) {
				var e ruleset.Expectation
				n.read(scoped(&e.Scope, fields{
					"rule": c.ruleName(&e.Rule), "severity": severity(&e.Severity),
					"status": func(n node) { e.Status = model.Status(n.oneOf(string(model.Firing), string(model.Resolved))) },
				}), "rule")
				t.Expect = append(t.Expect, e)
			})
		},
	}, "name", "expect")
	if (t.File == "") == (t.Log == "") {
		n.fail(`a test needs either "log", the lines themselves, or "file"`)
	}
	c.set.Tests = append(c.set.Tests, t)
}

func (c *compiler) admission(n node) {
	a := &c.set.Admission
	n.read(fields{
		"names":    func(n node) { a.Names = append(a.Names, n.texts()...) },
		"sidecars": func(n node) { a.Sidecars = append(a.Sidecars, n.texts()...) },
		"servers":  func(n node) { a.Servers = append(a.Servers, n.texts()...) },
		"phrases": func(n node) {
			n.each(func(n node) {
				if phrase := n.texts(); len(phrase) > 0 {
					a.Phrases = append(a.Phrases, phrase)
				}
			})
		},
	})
}
