package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/pattern"
	"github.com/loopwatch/loopwatch/internal/text"
)

// injected matches the variables that Kubernetes sets for each Service whose name starts with "loopwatch".
var injected = regexp.MustCompile(`^\w+_(SERVICE_HOST=|SERVICE_PORT\w*=|PORT=(tcp|udp|sctp)://|PORT_\d+_(TCP|UDP|SCTP)\w*=)`)

// Warnings has a line for each LOOPWATCH_* variable that is not a setting.
func Warnings() []string {
	known := []string{variableOf(FileFlag)}
	for _, key := range allKeys() {
		known = append(known, variableOf(key))
	}
	var warnings []string
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(strings.ToUpper(name), envPrefix) || value == "" || slices.Contains(known, name) || injected.MatchString(variable) {
			continue
		}
		advice := "see docs/configuration.md for the variables"
		if match := text.Closest(name, known); match != "" {
			advice = "did you mean " + match + "?"
		}
		warnings = append(warnings, fmt.Sprintf("%s is not a setting; %s", text.Printable(name), advice))
	}
	slices.Sort(warnings)
	return warnings
}

func allKeys() []string { return keysOf(settingsOf("", reflect.ValueOf(Config{}))) }

// adviseOnKey says what an unknown name in a section may have meant: a
// neighbour, or a setting that belongs in another section.
func adviseOnKey(section, name string, neighbours []string) string {
	if match := text.Closest(name, neighbours); match != "" {
		return fmt.Sprintf("did you mean %q?", match)
	}
	elsewhere := slices.DeleteFunc(allKeys(), func(key string) bool {
		return key != name && !strings.HasSuffix(key, "."+name) && text.Closest(joinKey(section, name), []string{key}) == ""
	})
	if len(elsewhere) > 0 && len(elsewhere) <= 2 && !strings.Contains(section, "[") {
		return fmt.Sprintf(`did you mean "%s"? A dot stands for one level of indentation`, strings.Join(elsewhere, `" or "`))
	}
	return "the keys here are " + strings.Join(neighbours, ", ")
}

// PatternWarnings has a line, with its place, for each pattern in the settings
// that is unlikely to match anything. ruleNames are those of the rules in force.
func (c Config) PatternWarnings(ruleNames []string) []string {
	doubts := c.Sinks.Doubts(ruleNames)
	check := func(key string, patterns []string) {
		for i, each := range patterns {
			if doubt := pattern.Doubt("operator", each); doubt != "" {
				doubts = append(doubts, fmt.Errorf("%s[%d]: %s", key, i, doubt))
			}
		}
	}
	check("operators.include", c.Engine.Operators.Include)
	check("operators.exclude", c.Engine.Operators.Exclude)
	var warnings []string
	for _, located := range c.origins.locate(errors.Join(doubts...)) {
		warnings = append(warnings, located.Error())
	}
	return warnings
}
