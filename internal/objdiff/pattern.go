package objdiff

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
)

// Pattern is the way in which a field keeps changing.
type Pattern string

// The patterns of a field.
const (
	// Fight is two managers that undo each other.
	Fight Pattern = "fight"
	// Removed is a field that one manager sets, and someone unknown removes.
	Removed Pattern = "set-and-removed"
	// Reordered is a list of which only the order changes.
	Reordered Pattern = "reordered"
	// Flap is a field that returns to earlier values under one manager's name.
	Flap Pattern = "flap"
	// Growing is a list or map that gains an item with every write.
	Growing Pattern = "growing"
	// Timestamp is a time or a duration, alone or within a text.
	Timestamp Pattern = "timestamp"
	// Counter is a number that only rises or only falls, alone or within a text.
	Counter Pattern = "counter"
	// NewValue is any other field that has a new value each time.
	NewValue Pattern = "new-value"
)

var (
	// timeText finds a date, a time of day, a Unix time or a duration.
	timeText   = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]?|\d\d:\d\d:\d\d(\.\d+)?|\b[12]\d{9}(\d{3}){0,3}(\.\d+)?\b|\b(\d+(\.\d+)?(h|ms|m|s|µs|ns))*\d+(\.\d+)?(h|ms|s|µs|ns)\b`)
	numberText = regexp.MustCompile(`\d+(\.\d+)?`)
)

// Pattern names the way in which the field changes. Where the values' text is
// withheld, a timestamp or a counter is taken for a NewValue.
func (s Series) Pattern() Pattern {
	samples := s.Samples
	// A field that first appears during the watch was not removed by anyone.
	if len(samples) > 2 && samples[0].Absent() && !slices.ContainsFunc(samples[1:], Sample.Absent) {
		samples = samples[1:]
	}
	returns := returnsToEarlier(samples)
	switch {
	case everyStep(samples, func(a, b Sample) bool { return a.reorders(b.Value) }):
		return Reordered
	case everyStep(samples, func(a, b Sample) bool { return a.Len < b.Len }):
		return Growing
	case !returns && everyStep(samples, differInTime):
		return Timestamp
	case !returns && (everyStep(samples, counts(+1)) || everyStep(samples, counts(-1))):
		return Counter
	case takeTurns(samples):
		return Fight
	case returns && removedByUnknown(samples):
		return Removed
	case returns:
		return Flap
	}
	return NewValue
}

func everyStep(samples []Sample, holds func(a, b Sample) bool) bool {
	for i := 1; i < len(samples); i++ {
		if !holds(samples[i-1], samples[i]) {
			return false
		}
	}
	return len(samples) > 1
}

// returnsToEarlier reports whether a third of the changes bring back an earlier
// value. One side of a fight may write a new value each time, so it is not all of them.
func returnsToEarlier(samples []Sample) bool {
	seen := map[uint64]bool{}
	for _, sample := range samples {
		seen[sample.Hash] = true
	}
	return len(samples)-len(seen) >= max(1, (len(samples)-1)/3)
}

// takeTurns reports whether the field passed from one manager to another at least twice. Once is a handover.
func takeTurns(samples []Sample) bool {
	var last []string
	turns := 0
	for _, sample := range samples {
		if len(sample.Managers) == 0 {
			continue
		}
		if last != nil && !slices.ContainsFunc(sample.Managers, func(m string) bool { return slices.Contains(last, m) }) {
			turns++
		}
		last = sample.Managers
	}
	return turns >= 2
}

// removedByUnknown reports whether the field, or a part of it, was removed, and never by a known manager.
func removedByUnknown(samples []Sample) bool {
	removed := false
	for i := 1; i < len(samples); i++ {
		if samples[i].Absent() || samples[i].Len < samples[i-1].Len {
			if len(samples[i].Managers) > 0 {
				return false
			}
			removed = true
		}
	}
	return removed
}

func differInTime(a, b Sample) bool {
	return a.Text != b.Text && a.Text != "" && b.Text != "" && timeText.ReplaceAllString(a.Text, "") == timeText.ReplaceAllString(b.Text, "")
}

// counts returns a test of whether two texts differ only in their numbers, of which the first to differ moves in direction.
func counts(direction int) func(a, b Sample) bool {
	return func(a, b Sample) bool {
		return numberText.ReplaceAllString(a.Text, "0") == numberText.ReplaceAllString(b.Text, "0") &&
			slices.CompareFunc(numberText.FindAllString(b.Text, -1), numberText.FindAllString(a.Text, -1), compareNumbers) == direction
	}
}

func compareNumbers(a, b string) int {
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return cmp.Compare(x, y)
}
