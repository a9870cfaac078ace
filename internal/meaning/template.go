package meaning

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/model"
)

// template masks what changes from one reconcile to the next: numbers, durations,
// times and ids. Names stay, because they tell the steps of a reconcile apart.
func template(message string) string {
	return maskTokens(message, func(token string) bool { return token[0]-'0' < 10 || isGenerated(token) })
}

// ErrorKey is equal for errors that differ only in numbers, ids, generated
// names and the failing object's own name.
func ErrorKey(err string, object model.Object) uint64 {
	const maxLength = 1024
	return hash(maskTokens(err[:min(len(err), maxLength)], func(token string) bool {
		return strings.ContainsAny(token, "0123456789") || isGenerated(token) || model.WorkloadOf(token) != token ||
			token == object.Namespace || object.Name != "" && strings.Contains("-"+token+"-", "-"+object.Name+"-")
	}))
}

// isGenerated reports whether a token is an id: a long run of hexadecimal digits, or of mixed letters and digits.
func isGenerated(token string) bool {
	const minHex, minMixed = 8, 16
	if len(token) < minHex {
		return false
	}
	hex, digits, capitals := true, 0, 0
	for i := range len(token) {
		switch c := token[i]; {
		case c-'0' < 10:
			digits++
		case c-'A' < 26:
			capitals++
			hex = hex && c <= 'F'
		default:
			hex = hex && (c-'a' < 6 || c == '-')
		}
	}
	if hex && digits > 0 {
		return true
	}
	mixesDigits := digits >= 2 && capitals >= 3
	mixesCases := capitals*3 > len(token) && capitals < len(token)-4
	return len(token) >= minMixed && (mixesDigits || mixesCases)
}

// maskTokens replaces by # each token that varies. Masks with only punctuation
// between them become one, so that an address or a time is a single mask.
func maskTokens(s string, varies func(token string) bool) string {
	var masked []byte
	copied, lastMask := 0, -1
	for at := 0; at < len(s); at++ {
		start := at
		for at < len(s) && (isTokenByte(s[at]) || (at > start && joinsToken(s[at:]))) {
			at++
		}
		if start == at || !varies(s[start:at]) {
			continue
		}
		if lastMask < 0 || start-lastMask > 2 || strings.Trim(s[lastMask:start], ".:/+=,") != "" {
			masked = append(append(masked, s[copied:start]...), '#')
		}
		copied, lastMask = at, at
	}
	if masked == nil {
		return s
	}
	return string(append(masked, s[copied:]...))
}

// isTokenByte reports whether c is a letter, a digit or part of a character beyond ASCII.
func isTokenByte(c byte) bool { return (c|0x20)-'a' < 26 || c-'0' < 10 || c >= 0x80 }

// joinsToken reports whether s starts with an underscore, or with a hyphen that is not part of an arrow.
func joinsToken(s string) bool { return s[0] == '_' || (s[0] == '-' && !strings.HasPrefix(s, "->")) }

func hash(s string) uint64 { return xxhash.Sum64String(s) }

// mix combines two hashes; the order matters.
func mix(a, b uint64) uint64 { return (a<<29|a>>35)*0x9E3779B97F4A7C15 + b }
