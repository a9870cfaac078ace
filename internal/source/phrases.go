package source

import (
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
	// grams is 1 at the hashes of the first gramLength grams of those texts.
	grams [1 << 12]uint8
}

func newPhraseFinder(phrases [][]string) (f phraseFinder) {
	for _, phrase := range phrases {
		if len(phrase[0]) < minIndexed {
			f.short = append(f.short, phrase)
			continue
		}
		f.indexed = append(f.indexed, phrase)
		for offset := range gramLength {
			f.grams[hashGram(phrase[0][offset:])] = 1
		}
	}
	return f
}

// hashGram hashes the first gramLength bytes of s to 12 bits.
func hashGram(s string) uint32 {
	s = s[:gramLength]
	return (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) * 0x9E3779B1 >> 20
}

func (f *phraseFinder) isIn(line string) bool {
	for rest := f.skip(line); len(rest) >= gramLength; rest = f.skip(rest[gramLength:]) {
		if f.grams[hashGram(rest)] != 0 && f.startsBefore(line, len(line)-len(rest)) {
			return true
		}
	}
	return slices.ContainsFunc(f.short, func(phrase []string) bool { return containsAll(line, phrase) })
}

// skip passes over the leading grams of s that are no phrase's, four at a time.
func (f *phraseFinder) skip(s string) string {
	for len(s) >= 4*gramLength {
		four := s[:4*gramLength]
		if f.grams[hashGram(four)]|f.grams[hashGram(four[4:])]|f.grams[hashGram(four[8:])]|f.grams[hashGram(four[12:])] != 0 {
			break
		}
		s = s[4*gramLength:]
	}
	return s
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
