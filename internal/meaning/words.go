package meaning

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// mostWords bounds how much of a message is read word by word.
const mostWords = 40

// word is one word of a message, without the quotes and punctuation around it.
type word struct {
	text, lower string
	class       ruleset.Class
	quoted      bool
	// ends is the punctuation that closes a clause after the word, or 0.
	ends byte
}

// split returns the first words of a message, given also in lower case. They are valid until the next call.
func (d *dialect) split(message, lower string) []word {
	words := d.words[:0]
	for at := 0; at < len(message) && len(words) < mostWords; at++ {
		start := at
		for at < len(message) && message[at] > ' ' {
			at++
		}
		var w word
		end := at
		for ; start < end && strings.IndexByte("\"'`([<\\", message[start]) >= 0; start++ {
			w.quoted = w.quoted || message[start] != '(' && message[start] != '<'
		}
		for ; end > start && strings.IndexByte("\"'`)]\\:;,.!?", message[end-1]) >= 0; end-- {
			if strings.IndexByte(":;,.!?", message[end-1]) >= 0 {
				w.ends = message[end-1]
			}
		}
		if start < end {
			w.text, w.lower = message[start:end], lower[start:end]
			w.class = d.Words[w.lower]
			words = append(words, w)
		}
	}
	d.words = words
	return words
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(s string) string {
	lower := []byte(s)
	for i, c := range lower {
		if c-'A' < 26 {
			lower[i] = c | 0x20
		}
	}
	return string(lower)
}

func (w *word) isWord() bool { return w.lower[0]-'a' < 26 }

// isName reports whether the word could be an object's name, and is no number, duration or version.
func (w *word) isName() bool {
	return layout.IsName(w.text) && !isVersion(w.text) && (w.isWord() || strings.Contains(w.text, "-") && strings.Trim(w.text, "0123456789-.") != "")
}

// looksNamed reports whether a name is unlike a word of prose.
func (w *word) looksNamed() bool { return strings.ContainsAny(w.text, "-0123456789") }

func (w *word) reference() (model.Object, bool) {
	if strings.IndexByte(w.text, '/') <= 0 {
		return model.Object{}, false
	}
	return splitReference(w.text)
}
