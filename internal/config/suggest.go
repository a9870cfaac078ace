package config

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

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
		if match := closest(name, known); match != "" {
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
	if match := closest(name, neighbours); match != "" {
		return fmt.Sprintf("did you mean %q?", match)
	}
	elsewhere := slices.DeleteFunc(allKeys(), func(key string) bool {
		return key != name && !strings.HasSuffix(key, "."+name) && closest(joinKey(section, name), []string{key}) == ""
	})
	if len(elsewhere) > 0 && len(elsewhere) <= 2 && !strings.Contains(section, "[") {
		return fmt.Sprintf(`did you mean "%s"? A dot stands for one level of indentation`, strings.Join(elsewhere, `" or "`))
	}
	return "the keys here are " + strings.Join(neighbours, ", ")
}

// closest returns the candidate that word most likely misspells, or "".
func closest(word string, candidates []string) string {
	bare := strings.NewReplacer("_", "", "-", "", ".", "")
	word = strings.ToLower(bare.Replace(word))
	best, least := "", min(len(word)/3, 2)+1
	for _, candidate := range candidates {
		if d := editDistance(word, strings.ToLower(bare.Replace(candidate))); d < least {
			best, least = candidate, d
		}
	}
	return best
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				cost[i][j] = 1 + min(cost[i-1][j], cost[i][j-1], cost[i-2][j-2])
			default:
				cost[i][j] = 1 + min(cost[i-1][j], cost[i][j-1], cost[i-1][j-1])
			}
		}
	}
	return cost[len(a)][len(b)]
}
