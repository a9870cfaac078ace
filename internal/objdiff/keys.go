package objdiff

import "strconv"

// maxKey is the length of the longest name in Kubernetes. A longer text is no key.
const maxKey = 253

// itemKeys returns each item's key, as "name=web", if every item has one.
//
// A key depends on its item alone, and not on the object's schema or managed
// fields, so that a patch and the whole object give an item the same path.
func itemKeys(items []any) (keys []string, ok bool) {
	for _, item := range items {
		key := itemKey(item)
		if key == "" {
			return nil, false
		}
		keys = append(keys, key)
	}
	return keys, len(keys) > 0
}

func itemKey(item any) string {
	fields, _ := item.(map[string]any)
	// One volume can be mounted twice, so a mount's path comes before its name.
	for _, name := range [...]string{"mountPath", "name", "type", "containerPort", "port", "ip", "id"} {
		if value := fields[name]; value != nil && !isContainer(value) {
			if key := Scalar(value).Text; len(key) <= maxKey {
				return name + "=" + key
			}
		}
	}
	return ""
}

// itemSteps returns each item's step in a path: its key, or its index if there are
// no keys. Where a key is repeated, its later items are numbered: [name=web#2].
func itemSteps(keys []string, items int) (steps []string, repeated map[string]bool) {
	steps, repeated = make([]string, items), map[string]bool{}
	seen := make(map[string]int, len(keys))
	for i := range steps {
		if keys == nil {
			steps[i] = "[" + strconv.Itoa(i) + "]"
			continue
		}
		key := keys[i]
		// This is a loop because a numbered key can itself be another item's key.
		for seen[key]++; seen[key] > 1; seen[key]++ {
			repeated[keys[i]] = true
			key += "#" + strconv.Itoa(seen[key])
		}
		steps[i] = "[" + key + "]"
	}
	return steps, repeated
}
