package source

import (
	"encoding/binary"
	"slices"
	"strings"
)

const (
	// gramLength is the number of bytes that a phraseFinder hashes at a time.
	gramLength = 4
	// minIndexed is the length from which a text holds a whole gram of the line, wherever it starts.
	minIndexed = 2*gramLength - 1
)

// phraseFinder tells whether a line holds any of some phrases, each of which lists texts
// that must all be there. It is asked about every line of every workload that is no
// operator, so it makes one pass where a search for each phrase would make many.
type phraseFinder struct {
	// indexed are the phrases whose first text is long enough for grams, and short are the others.
	indexed, short [][]string
	// grams is set at the hashes of the first gramLength grams of those texts.
	grams [1 << 12]bool
}

func newPhraseFinder(phrases [][]string) (f phraseFinder) {
	for _, phrase := range phrases {
		if len(phrase[0]) < minIndexed {
			f.short = append(f.short, phrase)
			continue
		}
		f.indexed = append(f.indexed, phrase)
		for offset := range gramLength {
			f.grams[hashGram(phrase[0][offset:])] = true
		}
	}
	return f
}

// hashGram hashes the first gramLength bytes of s to 12 bits.
func hashGram(s string) uint32 {
	return binary.LittleEndian.Uint32([]byte(s[:gramLength])) * 0x9E3779B1 >> 20
}

func (f *phraseFinder) isIn(line string) bool {
	for rest := line; len(rest) >= gramLength; rest = rest[gramLength:] {
		if f.grams[hashGram(rest)] && f.startsBefore(line, len(line)-len(rest)) {
			return true
		}
	}
	return slices.ContainsFunc(f.short, func(phrase []string) bool { return containsAll(line, phrase) })
}

// startsBefore reports whether the line holds an indexed phrase that has the gram at that index near its start.
func (f *phraseFinder) startsBefore(line string, at int) bool {
	for start := max(at-gramLength+1, 0); start <= at; start++ {
		for _, phrase := range f.indexed {
			if phrase[0][0] == line[start] && strings.HasPrefix(line[start:], phrase[0]) && containsAll(line, phrase[1:]) {
				return true
			}
		}
	}
	return false
}

func containsAll(line string, texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) })
}
