package text

import (
	"strconv"
	"strings"
)

// Number writes n with thousands separators.
func Number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Count writes n and its unit, which is given in the plural: "1 pass", "1,200 passes".
func Count(n int64, plural string) string {
	switch {
	case n != 1:
		return Number(n) + " " + plural
	case plural == "times":
		return "once"
	case strings.HasSuffix(plural, "sses"), strings.HasSuffix(plural, "ches"):
		return "1 " + strings.TrimSuffix(plural, "es")
	}
	return "1 " + strings.TrimSuffix(plural, "s")
}

// List joins names as "a, b and c". It has at most limit items, so the last may count the rest: "a, b and 7 more".
func List(names []string, limit int) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	shown, last := names[:len(names)-1], names[len(names)-1]
	if len(names) > limit {
		shown = names[:limit-1]
		last = Number(int64(len(names)-len(shown))) + " more"
	}
	return strings.Join(shown, ", ") + " and " + last
}
