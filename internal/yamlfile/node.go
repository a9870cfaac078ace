package yamlfile

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/loopwatch/loopwatch/internal/text"
)

// Origin is where a value was given: a file with a position, a variable or a flag.
type Origin struct {
	Name         string
	Line, Column int
}

// At returns the place of a node in a file.
func At(file string, node *yaml.Node) Origin { return Origin{file, node.Line, node.Column} }

func (o Origin) String() string {
	switch {
	case o.Line == 0:
		return o.Name
	case o.Column == 0:
		return fmt.Sprintf("%s:%d", o.Name, o.Line)
	}
	return fmt.Sprintf("%s:%d:%d", o.Name, o.Line, o.Column)
}

// Problem is one mistake, with its place if that is known.
type Problem struct {
	At  Origin
	Err error
}

func (p Problem) Error() string {
	if p.At.Name == "" {
		return text.Printable(p.Err.Error())
	}
	return text.Printable(p.At.String() + ": " + p.Err.Error())
}

func (p Problem) Unwrap() error { return p.Err }

// IsNull reports whether a node has no value.
func IsNull(node *yaml.Node) bool { return resolve(node).Tag == "!!null" }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// Items returns the items of a list that have a value, with aliases followed. A single item needs no list around it.
func Items(node *yaml.Node) []*yaml.Node {
	all := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		all = node.Content
	}
	var items []*yaml.Node
	for _, item := range all {
		if !IsNull(item) {
			items = append(items, resolve(item))
		}
	}
	return items
}

// Entry is one key of a mapping, and its value.
type Entry struct {
	Key, Value *yaml.Node
	// Err is set if the entry cannot be used. It reads on from the key's name.
	Err error
	// Overridden says that the entry was merged in with "<<", and that a later one has its key.
	Overridden bool
}

// Entries lists a mapping with aliases followed, and with what it merges in first. sameKey tells which keys repeat.
func Entries(node *yaml.Node, sameKey func(a, b string) bool) []Entry {
	const maxMergeDepth = 8 // ends a merge that includes itself
	return entries(node, sameKey, maxMergeDepth)
}

func entries(node *yaml.Node, sameKey func(a, b string) bool, depth int) []Entry {
	var merged, own []Entry
	find := func(key *yaml.Node) int {
		return slices.IndexFunc(own, func(e Entry) bool { return sameKey(e.Key.Value, key.Value) })
	}
	for pair := range slices.Chunk(node.Content, 2) {
		e := Entry{Key: resolve(pair[0]), Value: resolve(pair[1])}
		switch earlier := find(e.Key); {
		case e.Key.Tag == "!!merge" && e.Value.Kind == yaml.MappingNode && depth > 0:
			merged = append(merged, entries(e.Value, sameKey, depth-1)...)
			continue
		case e.Key.Tag == "!!merge":
			e.Err = fmt.Errorf("expected the alias of one other mapping, as in %q", "<<: *common")
		case earlier >= 0:
			e.Err = fmt.Errorf("is also set on line %d; keep one", own[earlier].Key.Line)
		}
		own = append(own, e)
	}
	for i := range merged {
		merged[i].Overridden = merged[i].Overridden || find(merged[i].Key) >= 0
	}
	return append(merged, own...)
}
