package rules

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

func load(t *testing.T, content string) (*Set, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("my.yaml", []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load("my.yaml")
}

func TestAListInPlaceOfOneValueIsReportedOnce(t *testing.T) {
	for key, content := range map[string]string{
		"until":    `ignore: {name: a, until: [2027-01-31]}`,
		"rule":     `ignore: {rule: [stuck-error, value-flap]}`,
		"severity": `overrides: {severity: [info]}`,
		"quiet":    `overrides: {rule: stuck-error, quiet: [5m]}`,
		"count":    `overrides: {rule: stuck-error, when: {count: [5], within: 5m}}`,
		"message":  `alerts: {rule: mine, match: {message: [a-z]}, when: {count: 1, within: 5m}}`,
		"match":    `profiles: {name: mine, lines: {match: [a-z], means: error}}`,
	} {
		_, err := load(t, content)
		if err == nil || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), key+" must be a single value") {
			t.Errorf("%s: got %v", content, err)
		}
	}
}

func TestEveryMistakeIsReportedWithItsPlace(t *testing.T) {
	_, err := load(t, `overrides:
  - rule: reconcile-lop
    when: {count: many, within: 5}
  - rule: stuck-error
    severty: high
ignore:
  - reason: none
  - {name: a, until: 31/01/2027}
alerts:
  - rule: stuck-error
    match: {message: "("}
profiles:
  - name: odd
    lines:
      - match: (?P<nam>\w+)
      - contains: a
`)
	want := []string{
		`my.yaml:3:19: count "many" must be a whole number from 1 to 1000000`,
		`my.yaml:3:33: within "5" needs a unit; try "5m" or "5s"`,
		`my.yaml:5:5: unknown key "severty" in overrides; did you mean "severity"?`,
		`my.yaml:7:5: this would ignore every alert`,
		`my.yaml:8:22: until "31/01/2027" is not a date`,
		`my.yaml:10:11: there is a rule "stuck-error" already`,
		`my.yaml:11:22: message: error parsing regexp`,
		`my.yaml:10:5: this entry of alerts needs "when"`,
		`my.yaml:15:16: unknown group "nam" in match; did you mean "name"?`,
		`my.yaml:16:9: this entry of lines says nothing`,
		`my.yaml:2:11: unknown rule "reconcile-lop"; did you mean "reconcile-loop"?`,
	}
	if err == nil || strings.Count(err.Error(), "\n") != len(want)-1 {
		t.Fatalf("got %v", err)
	}
	for i, line := range strings.Split(err.Error(), "\n") {
		if !strings.HasPrefix(line, want[i]) {
			t.Errorf("got  %s\nwant %s", line, want[i])
		}
	}
	if _, err := load(t, "ignore:\n\t- name: a\n"); err == nil || !strings.HasPrefix(err.Error(), "my.yaml:2: ") || !strings.Contains(err.Error(), "not tabs") {
		t.Errorf("a tab gave %v", err)
	}
	if _, err := load(t, "ignore:\n  - operator:\n    name: a/b\n"); err == nil || !strings.Contains(err.Error(), "operator is empty") || !strings.Contains(err.Error(), "can match nothing") {
		t.Errorf("selectors that cannot be meant gave %v", err)
	}
}

func TestLikelyMistakesLoadWithAWarning(t *testing.T) {
	const when = "\n    when: {count: 3, within: 1h}"
	for content, want := range map[string]string{
		"ignore:\n  - namespace: shop,web":                                    `my.yaml:2:16: namespace "shop,web" is unlikely to match anything: it is one pattern`,
		"overrides:\n  - {name: dev-.*, severity: info}":                      `my.yaml:2:12: name "dev-.*" is unlikely to match anything: it is no regular expression`,
		"profiles:\n  - {name: a, operator: '${OP}'}":                         "variables are not filled in",
		"alerts:\n  - rule: a\n    match:\n      contains: #12 failed" + when: "contains is empty",
		"alerts:\n  - rule: a\n    match:\n      contains: job #12" + when:    `my.yaml:4:7: contains ends before "#12"`,
		"alerts:\n  - rule: a\n    match: {message: ''}" + when:               "message is empty",
		"alerts:\n  - rule: ''\n    match: {contains: a}" + when:              "the rule has no name",
		"alerts:\n  - {rule: a, match: {contains: a}, when: []}":              "when lists no condition",
		"ignore:\n  - namespace: dev-* # until the move":                      "",
	} {
		set, err := load(t, content)
		if err != nil {
			t.Errorf("%q: %v", content, err)
		} else if got := strings.Join(set.Warnings, "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: got %q, want %q", content, got, want)
		}
	}
}

func TestAnEntryCanMergeAnother(t *testing.T) {
	set, err := load(t, `overrides:
  - &slow {rule: stuck-error, namespace: a, when: {count: 9, within: 3h}}
  - {<<: *slow, when: {count: 2, within: 1h}}`)
	if err != nil {
		t.Fatal(err)
	}
	if o := set.Overrides[1]; o.Namespace != "a" || len(o.When) != 1 || o.When[0].Count != 2 {
		t.Errorf("got %+v", o)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "overrides:\n  - rule: stuck-error\n    quiet: 1h\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean": clean, "CRLF and a BOM": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": utf16,
		"pasted from a page": strings.ReplaceAll(clean, "  ", "\u00a0\u00a0"),
		"capitals":           strings.ToUpper(clean), "documents": "# Ours\n---\n\n---\n" + clean,
	} {
		set, err := load(t, content)
		if err != nil || len(set.Overrides) != 1 || set.Overrides[0].Quiet != time.Hour || set.Overrides[0].Rule != ruleset.StuckError {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLaterOverridesWin(t *testing.T) {
	set, err := load(t, `overrides: [{namespace: "dev-*", severity: info}, {operator: ops/queues, kind: queue, severity: critical}]`)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		operator string
		object   model.Object
		want     model.Severity
	}{
		{"ops/queues", model.Object{Kind: "Topic", Namespace: "shop"}, model.Warning},
		{"ops/queues", model.Object{Kind: "Topic", Namespace: "dev-1"}, model.Info},
		{"prod/ops/queues", model.Object{Kind: "Queue", Namespace: "dev-1"}, model.Critical},
		{"devops/queues", model.Object{Kind: "Queue"}, model.Warning},
	} {
		if got := set.RuleFor(set.Rules[0], c.operator, c.object).Severity; got != c.want {
			t.Errorf("%s %s: got %s", c.operator, c.object, got)
		}
	}
}

func TestTheDocsGiveTheRealThresholdsAndEveryList(t *testing.T) {
	set, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	page := func(name string) string {
		content, err := os.ReadFile(filepath.Join("..", "docs", name))
		if err != nil {
			t.Fatal(err)
		}
		return regexp.MustCompile(`\s+`).ReplaceAllString(string(content), " ")
	}
	for _, rule := range set.Rules {
		for _, condition := range rule.When {
			if words := condition.Describe(rule.Unit()); !strings.Contains(page("detectors.md"), "| "+words+" |") {
				t.Errorf("docs/detectors.md lacks a table row for %s, with the cell | %s |", rule.Name, words)
			}
		}
	}
	documented := func(name string) {
		if !strings.Contains(page("profiles.md"), "`"+name+"`") {
			t.Errorf("docs/profiles.md lacks %q", name)
		}
	}
	for name := range ruleset.RoleNames() {
		documented(name)
	}
	for name := range ruleset.ClassNames() {
		documented(name)
	}
}
