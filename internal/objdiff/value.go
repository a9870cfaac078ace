package objdiff

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/text"
)

// maxText is how many bytes of a value are kept as text.
const maxText = 4096

// Value is what a field holds. The zero Value is that of an absent field.
type Value struct {
	// Hash tells values apart. It is the same in every process, and is not cryptographic.
	Hash uint64
	// Unordered is set for a list, and is equal for lists that differ only in their order.
	Unordered uint64
	// Len is the number of a list's items or of a map's keys.
	Len int
	// Text is not masked: see Redactor. It is empty where the value is withheld.
	Text string
}

// Absent reports whether the field is not there.
func (v Value) Absent() bool { return v.Hash == 0 }

// reorders reports whether v and other are one list in two orders.
func (v Value) reorders(other Value) bool {
	return v.Unordered != 0 && v.Unordered == other.Unordered && v.Hash != other.Hash
}

// Scalar returns the Value of a JSON string, number, boolean or null.
func Scalar(value any) Value {
	var literal string
	switch v := value.(type) {
	case string:
		if v == "" {
			return Value{Hash: hash("string"), Text: `""`}
		}
		return Value{Hash: hash("string", v), Text: text.Cut(v, maxText)}
	case nil:
		literal = "null"
	case float64:
		literal = strconv.FormatFloat(v, 'f', -1, 64)
	default:
		literal = fmt.Sprint(v)
	}
	return Value{Hash: hash("literal", literal), Text: literal}
}

// hash returns a hash of a sort of value and its parts. It is never zero.
func hash(sort string, parts ...string) uint64 {
	sum := xxhash.Sum64String(sort)
	for _, part := range parts {
		sum = chain(sum, xxhash.Sum64String(part))
	}
	return sum
}

// chain returns a hash of two hashes in their order. It is never zero.
func chain(first, second uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:8], first)
	binary.LittleEndian.PutUint64(both[8:], second)
	return max(xxhash.Sum64(both[:]), 1)
}

// join parts words with spaces, so that a command's arguments read as they do in a log, and are masked alike.
func join(open string, words []string, end string) string {
	return text.Cut(open+strings.Join(words, " ")+end, maxText)
}
