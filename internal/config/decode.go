package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/secret"
	"github.com/loopwatch/loopwatch/internal/yamlfile"
)

var (
	reference = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`)
	// keyText is the part of an unknown key that is safe to repeat: with a space
	// missing after its colon, a key swallows the credential that follows.
	keyText = regexp.MustCompile(`^[\w. -]{0,60}`)
)

// decoder stores YAML nodes in settings, and collects every mistake with its place.
type decoder struct {
	// file is the settings file, if there is one.
	file string
	// source is what is being read: the file, a variable or a flag.
	source   string
	origins  origins
	problems []yamlfile.Problem
	// unread holds the keys whose values could not be read.
	unread []string
}

func (d *decoder) place(node *yaml.Node) yamlfile.Origin {
	if d.source != d.file {
		return yamlfile.Origin{Name: d.source}
	}
	return yamlfile.At(d.source, node)
}

func (d *decoder) fail(node *yaml.Node, key, format string, args ...any) {
	d.unread = append(d.unread, key)
	d.problems = append(d.problems, yamlfile.Problem{At: d.place(node), Err: fmt.Errorf("%s: %w", key, fmt.Errorf(format, args...))})
}

// decode stores node in out, which keeps its default if the node is empty or wrong.
func (d *decoder) decode(key string, node *yaml.Node, out reflect.Value) {
	if yamlfile.IsNull(node) {
		return
	}
	d.origins[key] = d.place(node)
	switch out.Kind() {
	case reflect.Struct:
		d.section(key, node, out, d.decode)
	case reflect.Slice:
		d.list(key, node, out)
	case reflect.Map:
		d.table(key, node, out)
	default:
		d.scalar(key, node, out)
	}
}

// section calls visit for each entry of a mapping that is a field of out, and reports the others.
func (d *decoder) section(key string, node *yaml.Node, out reflect.Value, visit func(string, *yaml.Node, reflect.Value)) {
	fields := fieldsOf(out)
	if node.Kind != yaml.MappingNode {
		d.fail(node, key, "expected settings, each written as \"key: value\"; its keys are %s", strings.Join(keysOf(fields), ", "))
		return
	}
	for _, e := range d.entries(key, node) {
		name, value := strings.ToLower(e.Key.Value), e.Value
		if head, rest, dotted := strings.Cut(name, "."); dotted && slices.Contains(keysOf(fields), head) {
			inner := *e.Key
			inner.Value = rest
			name, value = head, &yaml.Node{Kind: yaml.MappingNode, Line: inner.Line, Column: inner.Column, Content: []*yaml.Node{&inner, value}}
		}
		if i := slices.Index(keysOf(fields), name); i >= 0 {
			visit(joinKey(key, name), value, fields[i].value)
		} else {
			name = keyText.FindString(e.Key.Value)
			d.fail(e.Key, joinKey(key, name), "unknown setting; %s", adviseOnKey(key, name, keysOf(fields)))
		}
	}
}

// entries lists a mapping, and reports the entries that cannot be used.
func (d *decoder) entries(key string, node *yaml.Node) []yamlfile.Entry {
	return slices.DeleteFunc(yamlfile.Entries(node, strings.EqualFold), func(e yamlfile.Entry) bool {
		if e.Err != nil {
			d.fail(e.Key, joinKey(key, cmp.Or(keyText.FindString(e.Key.Value), "<<")), "%w", e.Err)
		}
		return e.Err != nil
	})
}

func (d *decoder) list(key string, node *yaml.Node, out reflect.Value) {
	items := yamlfile.Items(node)
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(fmt.Sprintf("%s[%d]", key, i), item, out.Index(i))
	}
}

// table reads a map whose keys are the user's own, and keep their case.
func (d *decoder) table(key string, node *yaml.Node, out reflect.Value) {
	if node.Kind != yaml.MappingNode {
		d.fail(node, key, "expected pairs, each written as \"name: value\"")
		return
	}
	out.Set(reflect.MakeMap(out.Type()))
	for _, e := range d.entries(key, node) {
		entryKey := joinKey(key, keyText.FindString(e.Key.Value))
		if yamlfile.IsNull(e.Value) {
			d.fail(e.Key, entryKey, "it has no value; write \"name: value\", with a space after the colon")
			continue
		}
		value := reflect.New(out.Type().Elem()).Elem()
		d.decode(entryKey, e.Value, value)
		out.SetMapIndex(reflect.ValueOf(e.Key.Value), value)
	}
}

func (d *decoder) scalar(key string, node *yaml.Node, out reflect.Value) {
	value, inFile := node.Value, d.source == d.file
	switch {
	case node.Kind != yaml.ScalarNode:
		d.fail(node, key, "expected a single value; put it in single quotes if it starts with { or [")
		return
	case inFile && out.Type() == reflect.TypeFor[secret.Value]():
		value = d.expand(key, node)
	case inFile && isPath(key) && value != "" && !filepath.IsAbs(value):
		value = filepath.Join(filepath.Dir(d.file), value)
	}
	if err := setScalar(key, value, out); err != nil {
		d.fail(node, key, "%w", err)
	}
}

// expand replaces each ${NAME} in a credential by that environment variable.
func (d *decoder) expand(key string, node *yaml.Node) string {
	return reference.ReplaceAllStringFunc(node.Value, func(match string) string {
		name := strings.Trim(match, "${}")
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			d.fail(node, key, "the variable %s is not set; set it, or write the value here", name)
		}
		return value
	})
}
