package layout

import (
	"math/bits"

	"github.com/tidwall/gjson"
)

// NextMember reads the next member of a JSON object, given from its opening
// brace or from where the last call ended. It passes over nulls, and ends quietly
// where the text is cut short. It does the work of gjson's ForEach in half the
// time (BenchmarkMembers), since it converts no numbers.
func NextMember(s string) (f Field, rest string, ok bool) {
	for {
		at := 0
		for at < len(s) && (s[at] <= ' ' || s[at] == ',' || s[at] == '{' && at == 0) {
			at++
		}
		if f.Key, s, ok = cutJSONString(s[at:]); !ok {
			return f, "", false
		}
		for at = 0; at < len(s) && (s[at] <= ' ' || s[at] == ':'); {
			at++
		}
		if s = s[at:]; s == "" {
			return f, "", false
		}
		end := 0
		switch s[0] {
		case '"':
			f.Value, rest, ok = cutJSONString(s)
			return f, rest, ok
		case '{', '[':
			end, f.Nested = closing(s), true
		default:
			for end < len(s) && s[end] > ' ' && s[end] != ',' && s[end] != '}' {
				end++
			}
		}
		if end <= 0 {
			return f, "", false
		}
		if f.Value, s = s[:end], s[end:]; f.Value != "null" {
			return f, s, true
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
	if end = quoteEnd(s); end < 0 {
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
