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
		if strings.HasSuffix(message[start:end], "'s") {
			end -= len("'s")
		}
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
			if w.class = d.Words[w.lower]; w.class == 0 && strings.IndexByte(w.lower, '(') > 0 { // as in Reconcile(enter)
				w.class = d.Words[w.lower[:strings.IndexByte(w.lower, '(')]] & (ruleset.WordPass | ruleset.WordPassDone)
			}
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

// spellsKind reports whether words[i] could be a kind. A capital, and a name to follow, outweigh a word's everyday sense.
func spellsKind(words []word, i int) bool {
	const nouns = ruleset.WordInternal | ruleset.WordSubject | ruleset.WordLibrary | ruleset.WordPlace
	w := &words[i]
	return isCapitalised(w.text) && !strings.HasSuffix(w.text, "ed") && (w.class == 0 || w.class&^nouns == 0 && !strings.HasPrefix(w.lower, "finalizer") && i+1 < len(words) && words[i+1].class == 0)
}

// labelled returns the name that follows a label, as in "namespace: shop" and "name=orders".
func labelled(words []word, label string) string {
	for i := range words {
		key, value, glued := strings.Cut(words[i].lower, "=")
		if !glued {
			key, value, glued = strings.Cut(key, ":")
		}
		if !glued && i+1 < len(words) && (words[i].ends == ':' || words[i+1].quoted || label == "namespace" && i > 0 && words[i-1].lower == "in") {
			value = words[i+1].text
		}
		if value = strings.Trim(value, `"'}`); strings.TrimPrefix(key, "{") == label && layout.IsName(value) {
			return value
		}
	}
	return ""
}
