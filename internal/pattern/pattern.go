// Package pattern matches names against the patterns that users write in rules,
// sinks and settings: * is any text, ? is one character, and letter case does not count.
package pattern

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/tidwall/match"
)

// Match reports whether a name fits a pattern.
func Match(pattern, name string) bool {
	return match.Match(strings.ToLower(name), strings.ToLower(pattern))
}

// MatchOperator reports whether an operator's name fits, with or without its cluster and its namespace.
func MatchOperator(pattern, operator string) bool {
	for !Match(pattern, operator) {
		_, rest, found := strings.Cut(operator, "/")
		if !found {
			return false
		}
		operator = rest
	}
	return true
}

// Doubt says why a pattern is unlikely to match what its author meant, or
// returns "". key is what it selects, such as "namespace" or "operator".
// Such patterns have always loaded, so callers warn of them and go on.
func Doubt(key, pattern string) string {
	var cause string
	key = strings.ToLower(key)
	switch {
	case strings.Contains(pattern, "${"), strings.Contains(pattern, "$("), strings.Contains(pattern, "{{"):
		cause = "variables are not filled in here"
	case strings.ContainsAny(pattern, "“”‘’«»\"'`"):
		cause = "its quotes are part of it; use one pair of straight quotes"
	case strings.ContainsFunc(pattern, func(r rune) bool { return r > unicode.MaxASCII }):
		cause = "it holds a character that no name does, such as a long dash"
	case strings.ContainsAny(pattern, ",; \t\n"):
		cause = "it is one pattern, not a list; give each an entry of its own"
	case strings.ContainsAny(pattern, `|^$()[]{}+\`), strings.Contains(pattern, ".*"):
		cause = "it is no regular expression: * alone is any text, and ? one character"
	case strings.HasPrefix(pattern, "!"):
		cause = "only a sink's match can exclude with !"
	case key == "operator" && (strings.HasPrefix(pattern, "/") || strings.HasSuffix(pattern, "/")):
		cause = `write an operator as in "workload", "namespace/workload" or "namespace/*"`
	case key == "namespace" && strings.ContainsAny(pattern, "._/:="):
		cause = "a namespace has only letters, digits and dashes"
	case key == "kind" && strings.ContainsAny(pattern, "._:="):
		cause = `write a kind alone, as in "StatefulSet"`
	default:
		return ""
	}
	return fmt.Sprintf("%q is unlikely to match anything: %s", pattern, cause)
}
