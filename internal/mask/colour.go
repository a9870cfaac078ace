package mask

import "strings"

// Errors often quote the coloured output of a tool such as Terraform or Helm. A colour code
// between a name and its value would keep the value from being recognised as a secret.

// withoutColours removes a terminal's colour codes from s.
func withoutColours(s string) string {
	before, after, found := strings.Cut(s, "\x1b")
	if !found {
		return s
	}
	var plain strings.Builder
	for found {
		plain.WriteString(before)
		before, after, found = strings.Cut(after[colourParameters(after):], "\x1b")
	}
	plain.WriteString(before)
	return plain.String()
}

// escapedColourCode returns the length of the colour code that s starts with,
// where its escape character is spelt as in a quoted string. It returns 0 if there is none.
func escapedColourCode(s string) int {
	if s[0] != '\\' {
		return 0
	}
	unquoted := strings.TrimLeft(s, `\`)
	for _, escape := range [...]string{"u001b", "u001B", "x1b", "x1B", "033"} {
		if rest, ok := strings.CutPrefix(unquoted, escape); ok && colourParameters(rest) > 0 {
			return len(s) - len(rest) + colourParameters(rest)
		}
	}
	return 0
}

// colourParameters returns the length of what follows a colour code's escape
// character, such as "[1;31m", if s starts with that. Otherwise it returns 0.
func colourParameters(s string) int {
	rest, ok := strings.CutPrefix(s, "[")
	rest = strings.TrimLeft(rest, "0123456789;")
	if !ok || !strings.HasPrefix(rest, "m") {
		return 0
	}
	return len(s) - len(rest) + len("m")
}
