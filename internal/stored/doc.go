// Package stored holds the forms in which alerts and notifications are kept in
// NATS. They are separate from the types in package model, so that renaming a
// field there cannot change what a data folder means.
//
// The types without a suffix are those of the current format. A field may be
// added to them; renaming or removing one needs a new format. The types that
// end in V1 are frozen copies of format 1, and are only read.
package stored

// Each converts every item of a list. An empty list becomes nil.
func Each[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Optional converts a value that may be nil.
func Optional[From, To any](value *From, convert func(From) To) *To {
	if value == nil {
		return nil
	}
	return new(convert(*value))
}
