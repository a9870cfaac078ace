package rules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/text"
)

// node is a YAML value that knows its place. Its readers record a mistake and
// return a zero value, so that one run finds every mistake. Rules are not
// decoded into structs, because those forget where a value stood.
type node struct {
	*yaml.Node
	key, file string
	errs      *[]error
}

// fields maps the keys that a mapping may have to what reads each.
type fields map[string]func(node)

func (n node) origin() string { return fmt.Sprintf("%s:%d", n.file, n.Line) }

func (n node) fail(format string, args ...any) {
	*n.errs = append(*n.errs, fmt.Errorf("%s:%d: %s", n.origin(), n.Column, fmt.Sprintf(format, args...)))
}

func (n node) child(key string, value *yaml.Node) node {
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	return node{value, key, n.file, n.errs}
}

func (n node) empty() bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// pairs calls read for each key of a mapping.
func (n node) pairs(read func(key, value node)) {
	if n.Kind != yaml.MappingNode {
		if !n.empty() {
			n.fail("%s must be a mapping of keys to values", n.key)
		}
		return
	}
	seen := map[string]bool{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.child(n.key, n.Content[i])
		if seen[key.Value] {
			key.fail("%q is given twice; keep one", key.Value)
		}
		seen[key.Value] = true
		read(key, n.child(key.Value, n.Content[i+1]))
	}
}

// read hands each key of a mapping to its reader, and reports unknown and missing keys.
func (n node) read(known fields, required ...string) {
	missing := slices.Clone(required)
	n.pairs(func(key, value node) {
		name := strings.ToLower(key.Value)
		if read, ok := known[name]; ok {
			missing = slices.DeleteFunc(missing, func(k string) bool { return k == name && !value.empty() })
			read(value)
		} else {
			key.fail("unknown key %q in %s; %s", key.Value, n.key, suggest(name, slices.Sorted(maps.Keys(known))))
		}
	})
	if n.Kind == yaml.MappingNode || n.empty() {
		for _, key := range missing {
			n.fail("this entry of %s needs %q", n.key, key)
		}
	}
}

// each calls read for each item of a list. A single item needs no list around it.
func (n node) each(read func(node)) {
	switch {
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			read(n.child(n.key, item))
		}
	case !n.empty():
		read(n)
	}
}

func (n node) text() string {
	if n.Kind != yaml.ScalarNode {
		n.fail("%s must be a single value; put quotes around one that starts with [ or {", n.key)
	}
	if n.empty() {
		return ""
	}
	return n.Value
}

func (n node) texts() (list []string) {
	n.each(func(item node) {
		if value := item.text(); value != "" {
			list = append(list, value)
		}
	})
	return list
}

func (n node) oneOf(choices ...string) string {
	value := strings.ToLower(n.text())
	if !slices.Contains(choices, value) {
		n.fail("unknown %s %q; %s", n.key, n.Value, suggest(value, choices))
		return ""
	}
	return value
}

func (n node) count(most int) int {
	value, err := strconv.Atoi(n.text())
	if err != nil || value < 1 || value > most {
		n.fail("%s %q must be a whole number from 1 to %d", n.key, n.Value, most)
		return 0
	}
	return value
}

func (n node) duration() time.Duration {
	const longest = 30 * 24 * time.Hour
	value, err := text.ParseDuration(n.text())
	switch {
	case err != nil:
		n.fail("%s %v", n.key, err)
	case value <= 0 || value > longest:
		n.fail("%s %q must be above zero and at most 30d", n.key, n.Value)
	default:
		return value
	}
	return 0
}

func (n node) instant() time.Time {
	for _, form := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.Parse(form, n.text()); err == nil {
			return at
		}
	}
	n.fail("%s %q is not a date; write it like 2027-01-31 or 2027-01-31T18:00:00Z", n.key, n.Value)
	return time.Time{}
}

func (n node) pattern() *regexp.Regexp {
	pattern, err := regexp.Compile(n.text())
	if err != nil {
		n.fail("%s: %v", n.key, err)
	}
	return pattern
}

func into(target *string) func(node) {
	return func(n node) { *target = n.text() }
}

func suggest(word string, choices []string) string {
	if closest := text.Closest(word, choices); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "use one of: " + strings.Join(choices, ", ")
}
