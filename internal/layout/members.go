package layout

import (
	"math/bits"

	"github.com/tidwall/gjson"
)

// Members walks the members of a JSON object. It passes over nulls, and ends
// quietly where the text is cut short. It is quicker than gjson's ForEach
// (BenchmarkMembers), since it converts no numbers and copies no results.
type Members struct {
	// Rest is the object from its opening brace, and then what Next has left of it.
	Rest string
	// Field is the member that Next has read.
	Field
}

// Next reads the next member, and reports false if there is none.
func (m *Members) Next() (ok bool) {
	s := m.Rest
	// Most members are "key":"value" with no space and no escape.
	m.Nested = false
	if len(s) > 1 && s[1] == '"' && (s[0] == ',' || s[0] == '{') {
		colon := 2 + plainEnd(s[1:])
		if colon+1 < len(s) && s[colon-1] == '"' && s[colon] == ':' && s[colon+1] == '"' {
			if end := colon + 1 + plainEnd(s[colon+1:]); end < len(s) && s[end] == '"' {
				m.Key, m.Value, m.Rest = s[2:colon-1], s[colon+2:end], s[end+1:]
				return true
			}
		}
	}
	for {
		at := 0
		for at < len(s) && (s[at] <= ' ' || s[at] == ',' || s[at] == '{' && at == 0) {
			at++
		}
		if m.Key, s, ok = cutJSONString(s[at:]); !ok {
			return false
		}
		for at = 0; at < len(s) && (s[at] <= ' ' || s[at] == ':'); {
			at++
		}
		s = s[at:]
		if s == "" {
			return false
		}
		end := 0
		switch s[0] {
		case '"':
			m.Value, m.Rest, ok = cutJSONString(s)
			return ok
		case '{', '[':
			end, m.Nested = closing(s), true
		default:
			for end < len(s) && s[end] > ' ' && s[end] != ',' && s[end] != '}' {
				end++
			}
		}
		if end <= 0 {
			return false
		}
		m.Value, s = s[:end], s[end:]
		if m.Value != "null" {
			m.Rest = s
			return true
		}
	}
}

func cutJSONString(s string) (value, rest string, ok bool) {
	if s == "" || s[0] != '"' {
		return "", "", false
	}
	end := plainEnd(s)
	if end < len(s) && s[end] == '"' {
		return s[1:end], s[end+1:], true
	}
	end = quoteEnd(s)
	if end < 0 {
		return "", "", false
	}
	return gjson.Parse(s[:end]).Str, s[end:], true
}

// plainEnd returns the index of the first quote or backslash after s[0], or
// len(s). It tests eight bytes at a time.
func plainEnd(s string) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	at := 1
	for ; at+8 <= len(s); at += 8 {
		b := s[at : at+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 | uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		quotes, slashes := word^ones*'"', word^ones*'\\'
		if found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(s) && s[at] != '"' && s[at] != '\\' {
		at++
	}
	return at
}
