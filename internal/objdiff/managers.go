package objdiff

import (
	"encoding/json"
	"slices"
	"strings"
)

// entryKey identifies an entry of metadata.managedFields.
type entryKey struct{ manager, operation, subresource string }

// entry is what a write by its manager leaves behind: a new time, though only to the second, or more fields.
type entry struct {
	time   string
	fields int
}

// claim is the part of a manager's field set that lies at one place in the object.
// An empty set claims the value there as a whole.
type claim struct {
	manager string
	fields  map[string]any
}

type claims []claim

// owners are the managers of a value, or of anything within it.
type owners struct {
	managers []string
	// whole says that they own the value as one piece. Whoever changes such a value becomes its owner.
	whole bool
}

func parseManagedFields(managedFields any) (claims, map[entryKey]entry) {
	list, _ := managedFields.([]any)
	var all claims
	entries := make(map[entryKey]entry, len(list))
	for _, item := range list {
		properties, _ := item.(map[string]any)
		property := func(name string) string {
			s, _ := properties[name].(string)
			return s
		}
		fields, _ := properties["fieldsV1"].(map[string]any)
		if manager := property("manager"); manager != "" && len(fields) > 0 {
			all = append(all, claim{manager, fields})
			entries[entryKey{manager, property("operation"), property("subresource")}] = entry{property("time"), countFields(fields)}
		}
	}
	return all, entries
}

func countFields(fields map[string]any) int {
	count := len(fields)
	for _, value := range fields {
		below, _ := value.(map[string]any)
		count += countFields(below)
	}
	return count
}

// field returns the claims on a map's field.
func (cs claims) field(name string) claims {
	return cs.descend(func(map[string]any) string { return "f:" + name })
}

// item returns the claims on a list's item. A field set names it by its keys, as k:{"name":"web"}.
func (cs claims) item(item any) claims {
	fields, _ := item.(map[string]any)
	return cs.descend(func(set map[string]any) string {
		for element := range set {
			// All items of a list have the same keys, so any of them shows which those are.
			var keys map[string]any
			if encoded, ok := strings.CutPrefix(element, "k:"); ok && json.Unmarshal([]byte(encoded), &keys) == nil {
				for name := range keys {
					keys[name] = fields[name]
				}
				own, _ := json.Marshal(keys)
				return "k:" + string(own)
			}
		}
		return ""
	})
}

// descend follows one element of each field set. If no set has it, those who own the parent as a whole own it too.
func (cs claims) descend(element func(set map[string]any) string) claims {
	var named, inherited claims
	for _, c := range cs {
		if len(c.fields) == 0 {
			inherited = append(inherited, c)
		} else if below, ok := c.fields[element(c.fields)].(map[string]any); ok {
			named = append(named, claim{c.manager, below})
		}
	}
	if len(named) > 0 {
		return named
	}
	return inherited
}

func (cs claims) owners() owners {
	o := owners{whole: len(cs) > 0}
	for _, c := range cs {
		o.managers = appendNew(o.managers, c.manager)
		o.whole = o.whole && len(c.fields) == 0
	}
	return o
}

// Managers returns everyone who manages a field of the object, in order of their names.
func (o *Object) Managers() []string {
	return slices.Sorted(slices.Values(o.root.owners.managers))
}

// writers returns the managers whose entries show a write between two versions.
// An update that only removes or reorders leaves no such trace.
func writers(before, after *Object) []string {
	var managers []string
	for key, now := range after.entries {
		if then := before.entries[key]; now.time != then.time || now.fields > then.fields {
			managers = appendNew(managers, key.manager)
		}
	}
	slices.Sort(managers)
	return managers
}

// appendNew appends those values that list does not have yet.
func appendNew(list []string, values ...string) []string {
	for _, value := range values {
		if !slices.Contains(list, value) {
			list = append(list, value)
		}
	}
	return list
}
