// Package text makes log text safe to show, and words numbers and times for people.
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"
)

// Printable replaces white space by a plain space, and drops or replaces what
// could steer a terminal or reorder a line: control characters, direction
// marks and invalid UTF-8.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, s)
}

// Borrow returns b as a string with no copy, for input that is read and then
// overwritten. The string is valid only while b is left alone.
func Borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Cut shortens s to at most limit bytes, between runes, and marks the cut with an ellipsis.
func Cut(s string, limit int) string {
	const ellipsis = "…"
	if len(s) <= limit {
		return s
	}
	if limit < len(ellipsis) {
		return ""
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}
