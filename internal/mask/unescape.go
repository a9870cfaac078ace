package mask

import (
	"strconv"
	"strings"
)

// unescaped is a text with its backslash, percent and HTML escapes undone, to any depth, and without colour codes.
type unescaped struct {
	text     string
	original string
	// offsets holds the place in original of each byte of text, and of its end. It is nil if the two are equal.
	offsets []int32
	// scanned counts the bytes that searches for the end of a value have passed over.
	scanned int
}

func unescape(s string) *unescaped {
	u := &unescaped{text: s, original: s}
	if !strings.ContainsAny(s, `\%&`) {
		return u
	}
	plain := make([]byte, 0, len(s))
	u.offsets = make([]int32, 0, len(s)+1)
	for i := 0; i < len(s); {
		if size := escapedColourCode(s[i:]); size > 0 {
			i += size
			continue
		}
		c, size := firstByte(s[i:])
		plain, u.offsets = append(plain, c), append(u.offsets, int32(i))
		i += size
	}
	u.text, u.offsets = string(plain), append(u.offsets, int32(len(s)))
	return u
}

// firstByte returns the byte that s begins with, and how many bytes spell it.
func firstByte(s string) (c byte, size int) {
	switch s[0] {
	case '\\':
		rest := strings.TrimLeft(s, `\`)
		size = len(s) - len(rest)
		if rest == "" {
			return '\\', size
		}
		if at := strings.IndexByte(`"'/ntr`, rest[0]); at >= 0 {
			return "\"'/\n  "[at], size + 1
		}
		if after, ok := strings.CutPrefix(rest, "u0026"); ok {
			c, n := entity(after)
			return c, size + len("u0026") + n
		}
		for _, prefix := range [...]string{"u00", "x"} {
			if c, ok := punctuationCode(rest, prefix); ok {
				return c, size + len(prefix) + 2
			}
		}
		return '\\', size
	case '%':
		for _, prefix := range [...]string{"%25", "%"} {
			if c, ok := punctuationCode(s, prefix); ok {
				return c, len(prefix) + 2
			}
		}
	case '&':
		c, n := entity(s[1:])
		return c, n + 1
	}
	return s[0], 1
}

// entity reads what follows an ampersand: the name of an HTML entity, or else nothing.
func entity(s string) (c byte, size int) {
	for i, name := range [...]string{"quot;", "#34;", "#39;", "apos;", "amp;", "lt;", "gt;"} {
		if strings.HasPrefix(s, name) {
			return `""''&<>`[i], len(name)
		}
	}
	return '&', 0
}

// punctuationCode reads prefix and then two hexadecimal digits that stand for ASCII punctuation or a space.
func punctuationCode(s, prefix string) (byte, bool) {
	if !strings.HasPrefix(s, prefix) || len(s) < len(prefix)+2 {
		return 0, false
	}
	code, err := strconv.ParseUint(s[len(prefix):len(prefix)+2], 16, 7)
	c := byte(code)
	return c, err == nil && c >= ' ' && !isLetter(c) && !isDigit(c)
}

// offset returns the place in the original of the byte text[i].
func (u *unescaped) offset(i int) int {
	if u.offsets == nil {
		return i
	}
	return int(u.offsets[i])
}

// at returns text[i], or 0 outside the text.
func (u *unescaped) at(i int) byte {
	if i < 0 || i >= len(u.text) {
		return 0
	}
	return u.text[i]
}

// backslashes counts the backslashes that escaped text[i].
func (u *unescaped) backslashes(i int) int {
	spelling := u.original[u.offset(i):u.offset(i+1)]
	return len(spelling) - len(strings.TrimLeft(spelling, `\`))
}

// percentEncoded reports whether text[i] was written as %XX.
func (u *unescaped) percentEncoded(i int) bool {
	return u.original[u.offset(i)] == '%' && u.offset(i+1)-u.offset(i) > 1
}
