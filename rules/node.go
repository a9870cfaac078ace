package rules

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/text"
	"github.com/loopwatch/loopwatch/internal/yamlfile"
)

// node is a YAML value that knows its place. Its readers record a mistake and
// return a zero value, so that one run finds every mistake. Rules are not
// decoded into structs, because those forget where a value stood.
type node struct {
	*yaml.Node
	key, file string
	errs      *[]error
	warnings  *[]string
}

// fields maps the keys that a mapping may have to what reads each.
type fields map[string]func(node)

func (n node) origin() string { return fmt.Sprintf("%s:%d", n.file, n.Line) }

func (n node) problem(format string, args ...any) error {
	return yamlfile.Problem{At: yamlfile.At(n.file, n.Node), Err: fmt.Errorf(format, args...)}
}

func (n node) fail(format string, args ...any) { *n.errs = append(*n.errs, n.problem(format, args...)) }

// warn is for what is probably a mistake, in a file that earlier releases load.
func (n node) warn(format string, args ...any) {
	*n.warnings = append(*n.warnings, n.problem(format, args...).Error())
}

func (n node) child(key string, value *yaml.Node) node {
	n.Node, n.key = value, key
	return n
}

func (n node) empty() bool { return yamlfile.IsNull(n.Node) }

// pairs calls read for each key of a mapping.
func (n node) pairs(read func(key, value node)) {
	if n.Kind != yaml.MappingNode {
		if !n.empty() {
			n.fail("%s must be a mapping of keys to values", n.key)
		}
		return
	}
	// Keys that differ in case are not repeats: some are the names of fields in a log.
	for _, e := range yamlfile.Entries(n.Node, func(a, b string) bool { return a == b }) {
		key := n.child(n.key, e.Key)
		switch {
		case e.Err != nil:
			key.fail("%q: %w", key.Value, e.Err)
		case !e.Overridden:
			value := n.child(key.Value, e.Value)
			value.warnOfComment(key)
			read(key, value)
		}
	}
}

// warnOfComment catches a value such as "issue #12", of which YAML takes the end for a comment.
func (n node) warnOfComment(key node) {
	comment := cmp.Or(n.LineComment, key.LineComment)
	if n.Kind == yaml.ScalarNode && n.Style == 0 && len(comment) > 1 && comment[1] >= '0' && comment[1] <= '9' {
		key.warn("%s ends before %q, which YAML takes for a comment; put the value in quotes", n.key, comment)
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
			key.fail("unknown key %q in %s; %s", key.Value, n.key, text.Suggest(name, slices.Sorted(maps.Keys(known))))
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
	for _, item := range yamlfile.Items(n.Node) {
		read(n.child(n.key, item))
	}
}

// expectScalar reports whether the node is a single value, and records a mistake if it is not.
func (n node) expectScalar() bool {
	if n.Kind != yaml.ScalarNode {
		n.fail("%s must be a single value; put quotes around one that starts with [ or {", n.key)
	}
	return n.Kind == yaml.ScalarNode
}

func (n node) text() string {
	if !n.expectScalar() || n.empty() {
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
	if !n.expectScalar() {
		return ""
	}
	value := strings.ToLower(n.text())
	if !slices.Contains(choices, value) {
		n.fail("unknown %s %q; %s", n.key, n.Value, text.Suggest(value, choices))
		return ""
	}
	return value
}

func (n node) count(limit int) int {
	if !n.expectScalar() {
		return 0
	}
	value, err := strconv.Atoi(n.text())
	if err != nil || value < 1 || value > limit {
		n.fail("%s %q must be a whole number from 1 to %d", n.key, n.Value, limit)
		return 0
	}
	return value
}

func (n node) duration() time.Duration {
	const maxDuration = 30 * 24 * time.Hour
	if !n.expectScalar() {
		return 0
	}
	value, err := text.ParseDuration(n.text())
	switch {
	case err != nil:
		n.fail("%s %v", n.key, err)
	case value <= 0 || value > maxDuration:
		n.fail("%s %q must be above zero and at most 30d", n.key, n.Value)
	default:
		return value
	}
	return 0
}

func (n node) instant() time.Time {
	if !n.expectScalar() {
		return time.Time{}
	}
	value := n.text()
	for _, form := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.Parse(form, value); err == nil {
			return at
		}
	}
	n.fail("%s %q is not a date; write it like 2027-01-31 or 2027-01-31T18:00:00Z", n.key, n.Value)
	return time.Time{}
}

func (n node) pattern() *regexp.Regexp {
	if !n.expectScalar() {
		return nil
	}
	value := n.text()
	pattern, err := regexp.Compile(value)
	if err != nil {
		n.fail("%s: %v", n.key, err)
	} else if value == "" {
		n.warn("%s is empty, so it matches anything; put a value that starts with # in quotes", n.key)
	}
	return pattern
}

// into reads a single value into target.
func into(target *string) func(node) {
	return func(n node) { *target = n.text() }
}
