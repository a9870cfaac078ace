// Package objdiff compares versions of a Kubernetes object. It says which
// fields changed and who changed them, and names the pattern in a field that
// keeps changing, with its cure.
//
// A path is dotted, with a list's item by its key, as in
// status.conditions[type=Ready].reason, or by its index where it has no key.
// The resource version, the generation and the managed fields have no path:
// they change with every write, and so are never its reason.
package objdiff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxDepth is how deep paths go. What lies deeper is one value.
const maxDepth = 32

// Object is one version of an object, ready to be compared.
type Object struct {
	root    *node
	entries map[entryKey]entry
}

type shape uint8

const (
	// leaf is a scalar, or a list of scalars.
	leaf shape = iota
	mapping
	keyedList
	indexedList
)

type node struct {
	Value
	shape shape
	// children are found by their step in a path: ".spec", "[name=web]" or "[0]".
	children map[string]*node
	// content is a hash of all that the node holds, whatever the order of its lists.
	content uint64
	owners  owners
}

// Parse reads an object, or a merge patch, as encoding/json decodes it. Numbers
// may be of any type. It keeps no text of a Secret, even of one that another object embeds.
func Parse(object map[string]any) *Object {
	metadata, _ := object["metadata"].(map[string]any)
	claims, entries := parseManagedFields(metadata["managedFields"])
	if metadata != nil {
		object, metadata = maps.Clone(object), maps.Clone(metadata)
		delete(metadata, "resourceVersion")
		delete(metadata, "generation")
		delete(metadata, "managedFields")
		object["metadata"] = metadata
	}
	return &Object{root: parse(object, position{claims: claims}), entries: entries}
}

// position is what a value takes from those that hold it.
type position struct {
	depth  int
	secret bool
	claims claims
}

func (p position) below(claims claims) position {
	return position{depth: p.depth + 1, secret: p.secret, claims: claims}
}

func parse(value any, at position) *node {
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	var n *node
	switch {
	case isMap && at.depth < maxDepth:
		n = parseMap(fields, at)
	case isList && at.depth < maxDepth:
		n = parseList(items, at)
	case isMap || isList:
		n = &node{Value: Value{Hash: hash("deep", fmt.Sprint(value)), Text: "…"}}
		n.content = n.Hash
	default:
		n = &node{Value: Scalar(value)}
		n.content = n.Hash
	}
	if at.secret {
		n.Text = ""
	}
	n.owners = at.claims.owners()
	return n
}

func parseMap(fields map[string]any, at position) *node {
	at.secret = at.secret || fields["kind"] == "Secret" && (fields["data"] != nil || fields["stringData"] != nil)
	n := &node{shape: mapping, children: make(map[string]*node, len(fields))}
	names := slices.Sorted(maps.Keys(fields))
	n.Value = Value{Hash: hash("map", names...), Len: len(names), Text: join("{", names, "}")}
	n.content = hash("map")
	for _, name := range names {
		child := parse(fields[name], at.below(at.claims.field(name)))
		n.children["."+name] = child
		n.content += chain(hash("field", name), child.content)
	}
	return n
}

func parseList(items []any, at position) *node {
	n := &node{Value: Value{Hash: hash("list"), Unordered: hash("list"), Len: len(items)}, content: hash("list")}
	keys, keyed := itemKeys(items)
	steps, repeated := itemSteps(keys, len(items))
	children, texts := make(map[string]*node, len(items)), make([]string, len(items))
	nested := false
	for i, item := range items {
		child := parse(item, at.below(at.claims.item(item)))
		children[steps[i]], texts[i] = child, child.Text
		nested = nested || isContainer(item)
		// An item with a key of its own stays the same item when its other fields change.
		identity := child.content
		if keyed {
			texts[i] = keys[i]
			if !repeated[keys[i]] {
				identity = hash("key", keys[i])
			}
		}
		n.Hash = chain(n.Hash, identity)
		n.Unordered += chain(0, identity)
		n.content += chain(0, child.content)
	}
	switch {
	case keyed:
		n.shape, n.children, n.Text = keyedList, children, join("[", texts, "]")
	case nested:
		n.shape, n.children, n.Text = indexedList, children, "(a list of "+strconv.Itoa(len(items))+")"
	default:
		n.Text = join("[", texts, "]")
	}
	return n
}

func isContainer(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// Field is a path and its value.
type Field struct {
	Path string
	Value
}

// Flatten returns the object's scalars, its empty maps and its lists, in the order
// of their paths. A list's own value shows which items it has, and in what order.
func (o *Object) Flatten() []Field {
	var fields []Field
	var visit func(path string, n *node)
	visit = func(path string, n *node) {
		if path != "" && (n.shape != mapping || n.Len == 0) {
			fields = append(fields, Field{Path: path, Value: n.Value})
		}
		for _, step := range slices.Sorted(maps.Keys(n.children)) {
			visit(extend(path, step), n.children[step])
		}
	}
	visit("", o.root)
	return fields
}

func extend(path, step string) string {
	if path == "" {
		return strings.TrimPrefix(step, ".")
	}
	return path + step
}

// InStatus reports whether path is the object's status, or a part of it.
func InStatus(path string) bool {
	return path == "status" || strings.HasPrefix(path, "status.")
}
