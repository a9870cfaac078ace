package objdiff

import (
	"cmp"
	"slices"
)

const (
	// maxSamples is how many of a field's latest values a History keeps.
	maxSamples = 24
	// maxSeries is how many fields a History follows.
	maxSeries = 256
)

// Series is the values that one field took.
type Series struct {
	Path string
	// Changes counts every change, though Samples may hold only the latest.
	Changes int
	// Samples are the oldest first.
	Samples []Sample
}

// Managers returns all who set a value, in order of their names.
func (s Series) Managers() []string {
	var managers []string
	for _, sample := range s.Samples {
		managers = appendNew(managers, sample.Managers...)
	}
	slices.Sort(managers)
	return managers
}

// History gathers the changes to one object, by field. The zero value is empty and ready.
type History struct {
	// Dropped counts the fields that were forgotten to make room for others.
	Dropped int

	fields, parents map[string]*record
}

type record struct {
	Series
	// parent is the path of the map or list that the field came to or went from, if it did.
	parent string
}

// Add records the changes from one version to the next.
func (h *History) Add(changes []Change) {
	if h.fields == nil {
		h.fields, h.parents = map[string]*record{}, map[string]*record{}
	}
	h.Dropped += makeRoom(h.fields)
	makeRoom(h.parents)
	seen := map[*Change]bool{}
	for _, change := range changes {
		field := add(h.fields, change)
		if field == nil {
			h.Dropped++
		}
		if parent := change.Parent; parent != nil {
			if field != nil {
				field.parent = parent.Path
			}
			if !seen[parent] {
				seen[parent] = true
				add(h.parents, *parent)
			}
		}
	}
}

// makeRoom forgets, once records is full, the fields that did no more than come and go.
func makeRoom(records map[string]*record) (dropped int) {
	if len(records) < maxSeries {
		return 0
	}
	for path, r := range records {
		if r.Changes <= 2 && len(records) > maxSeries/2 {
			delete(records, path)
			dropped++
		}
	}
	return dropped
}

// add returns the record that the change was added to, or nil if there is no room for it.
func add(records map[string]*record, change Change) *record {
	r := records[change.Path]
	if r == nil {
		if len(records) >= maxSeries {
			return nil
		}
		r = &record{Series: Series{Path: change.Path, Samples: []Sample{change.Before}}}
		records[change.Path] = r
	}
	r.Changes++
	if len(r.Samples) == maxSamples {
		r.Samples = slices.Delete(r.Samples, 0, 1)
	}
	r.Samples = append(r.Samples, change.After)
	return r
}

// Repeating returns the fields that changed at least minChanges times, the busiest first.
//
// Where keys or items come and go under ever new names, none of them repeats.
// Their map or list is then returned, if it changed twice as often.
func (h *History) Repeating(minChanges int) []Series {
	var repeating []Series
	explained := map[string]bool{}
	for path, field := range h.fields {
		if field.Changes >= minChanges {
			repeating = append(repeating, field.Series)
			explained[path], explained[field.parent] = true, true
		}
	}
	for path, parent := range h.parents {
		if parent.Changes >= 2*minChanges && !explained[path] {
			repeating = append(repeating, parent.Series)
		}
	}
	slices.SortFunc(repeating, func(a, b Series) int { return cmp.Or(b.Changes-a.Changes, cmp.Compare(a.Path, b.Path)) })
	return repeating
}
