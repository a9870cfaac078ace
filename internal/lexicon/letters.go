package lexicon

import (
	"strings"
	"unicode"
)

func isLower(c byte) bool { return c >= 'a' && c <= 'z' }

func isUpper(c byte) bool { return c >= 'A' && c <= 'Z' }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// IsNumber reports whether s is digits, perhaps with dots among them.
func IsNumber(s string) bool {
	for i := range len(s) {
		if !isDigit(s[i]) && (s[i] != '.' || i == 0) {
			return false
		}
	}
	return s != ""
}

// IsCapitalised reports whether s is spelt like a kind: a capital, then letters and digits.
func IsCapitalised(s string) bool { return len(s) > 1 && isUpper(s[0]) && isAlphanumeric(s) }

// HasHump reports whether s is in camel case.
func HasHump(s string) bool {
	for i := 1; i < len(s); i++ {
		if isUpper(s[i]) && isLower(s[i-1]) {
			return isAlphanumeric(s)
		}
	}
	return false
}

func isAlphanumeric(s string) bool {
	for i := range len(s) {
		if !isLower(s[i]) && !isUpper(s[i]) && !isDigit(s[i]) {
			return false
		}
	}
	return true
}

// toLower keeps every byte in its place, which strings.ToLower does not.
func toLower(s string) string {
	var buffer [256]byte
	return string(appendLower(buffer[:0], s))
}

func appendLower(lower []byte, s string) []byte {
	lower = append(lower, s...)
	for i, c := range lower {
		if isUpper(c) {
			lower[i] = c | 0x20
		}
	}
	return lower
}

// splitWords splits a key at separators and humps, into lower-case words.
func splitWords(s string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range s {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
