package objdiff

import (
	"cmp"
	"maps"
	"slices"
)

// Sample is a value, and the managers that set it. They are empty where that is not known.
type Sample struct {
	Value
	Managers []string
}

// Change is a difference between two versions of an object.
type Change struct {
	Path          string
	Before, After Sample
	// Parent is set where a map's key or a list's item came or went. It is the change to that map or list.
	Parent *Change
}

// Reordered reports whether the change is only to the order of a list.
func (c Change) Reordered() bool { return c.Before.reorders(c.After.Value) }

// Diff returns the changes from one version of an object to the next, in the
// order of their paths. An item that came or went is one change, not one for
// each of its fields; so is a list without keys that was reordered or resized.
// Managers are taken from the versions' managed fields.
func Diff(before, after *Object) []Change {
	d := differ{writers: writers(before, after)}
	d.compareChildren("", before.root, after.root)
	return d.changes
}

type differ struct {
	writers []string
	changes []Change
}

// compare adds the changes at and below path. One of the nodes may be nil, for an absent field.
func (d *differ) compare(path string, before, after *node, parent *Change) {
	switch {
	case before == nil || after == nil:
		if present := cmp.Or(before, after); present.hasNamedChildren() && !isItem(path) {
			d.compareChildren(path, before, after)
			return
		}
		change := d.change(path, before, after)
		change.Parent = parent
		d.changes = append(d.changes, change)
	case before.reorders(after.Value):
		d.changes = append(d.changes, d.change(path, before, after))
		if before.content != after.content {
			d.compareChildren(path, before, after)
		}
	case childrenMatch(before, after):
		d.compareChildren(path, before, after)
	case before.Hash != after.Hash:
		d.changes = append(d.changes, d.change(path, before, after))
	}
}

func (d *differ) compareChildren(path string, before, after *node) {
	old, current := cmp.Or(before, &node{}).children, cmp.Or(after, &node{}).children
	steps := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(current))
	slices.Sort(steps)
	var parent *Change
	for _, step := range slices.Compact(steps) {
		if parent == nil && path != "" && (old[step] == nil || current[step] == nil) {
			parent = new(d.change(path, before, after))
		}
		d.compare(extend(path, step), old[step], current[step], parent)
	}
}

// childrenMatch reports whether the same step leads to the same child in both nodes.
func childrenMatch(before, after *node) bool {
	switch {
	case before.shape == keyedList && after.isEmptyList(), after.shape == keyedList && before.isEmptyList():
		return true
	case before.shape != after.shape, before.shape == leaf:
		return false
	}
	return before.shape != indexedList || before.Len == after.Len
}

func (d *differ) change(path string, before, after *node) Change {
	change := Change{Path: path, After: Sample{Managers: d.writers}}
	if before != nil {
		change.Before.Value = before.Value
		if before.owners.whole {
			change.Before.Managers = before.owners.managers
		}
	}
	if after != nil {
		change.After.Value = after.Value
		// A map or list that was emptied is left to its old owner as a whole, whoever emptied it.
		tookOver := after.owners.whole && (before == nil || before.owners.whole || after.Len > 0)
		if tookOver || before == nil && len(after.owners.managers) > 0 || change.Reordered() && len(d.writers) == 0 {
			change.After.Managers = after.owners.managers
		}
	}
	return change
}

func (n *node) hasNamedChildren() bool {
	return n.Len > 0 && (n.shape == mapping || n.shape == keyedList)
}

func (n *node) isEmptyList() bool { return n.Unordered != 0 && n.Len == 0 }

func isItem(path string) bool { return path != "" && path[len(path)-1] == ']' }
