package lexicon

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// maxWords bounds how much of a message is read word by word.
const maxWords = 64

// Word is a word of a message, without the punctuation around it. A quoted text
// is one word and has no Term. The key of a key=value pair has a role but no class.
type Word struct {
	Term
	Text, Lower string
	Quoted      bool
	// End is the punctuation after the word that closes its clause, '=' after a key, or 0.
	End byte
}

// Words are neighbouring words of one message.
type Words []Word

// beyond stands before the first word and after the last. It is never changed.
var beyond = Word{End: '.'}

// Split returns the first words of a message, in the memory of scratch.
func (x *Lexicon) Split(scratch Words, text string) Words {
	ws, lower := scratch[:0], toLower(text)
	for at := 0; at < len(text) && len(ws) < maxWords; {
		start, end, quoted := findWord(text, at)
		w := Word{Text: text[start:end], Lower: lower[start:end], Quoted: quoted}
		for at = end; at < len(text) && isTrailing(text[at]); at++ {
			if strings.IndexByte(":;,.!?=\n", text[at]) >= 0 {
				w.End = text[at]
			}
		}
		if at > end && text[at-1] == '\'' && (text[at:] == "s" || strings.HasPrefix(text[at:], "s ")) { // the s of a possessive
			at++
		}
		switch {
		case quoted && start == 1 && at == len(text): // a whole message in quotes
			return x.Split(ws, w.Text)
		case quoted && w.Text != "":
			ws = append(ws, w)
		case isBreak(&w):
			if last := len(ws) - 1; last >= 0 && ws[last].End == 0 {
				ws[last].End = cmp.Or(w.End, ';')
			}
		case w.Text != "":
			ws = x.appendWord(ws, w)
		}
	}
	return ws
}

// isBreak reports whether a word is only punctuation that stands between two clauses, as in "drift detected - recreating".
func isBreak(w *Word) bool {
	switch w.Text {
	case "-", "--", "–", "—", "|":
		return true
	}
	return w.Text == "" && !w.Quoted && w.ClosesClause()
}

// findWord finds the next word. One that is not quoted runs to a space, or to the end of a key as in name=orders and Name:orders.
func findWord(s string, start int) (_, end int, quoted bool) {
	for ; start < len(s); start++ {
		if s[start] == 'S' && strings.HasPrefix(s[start:], `Some("`) { // Rust's Debug
			start += len("Some(")
		}
		switch c := s[start]; c {
		case '"', '\'', '`':
			for end = start + 1; end < len(s) && (s[end] != c || s[end-1] == '\\'); {
				end++
			}
			if end < len(s) {
				return start + 1, end, true
			}
		case ' ', '\t', '\n', '\r', '(', '[', '{', '<', '\\':
		default:
			for end = start + 1; end < len(s) && s[end] > ' ' && s[end] != '=' && (s[end] != ':' || !isNameKey(s[start:end])); {
				end++
			}
			for end = start + len(strings.TrimSuffix(s[start:end], "'s")); end > start && isTrailing(s[end-1]); {
				end--
			}
			return start, end, false
		}
	}
	return start, start, false
}

func isNameKey(s string) bool {
	return strings.EqualFold(s, "name") || strings.EqualFold(s, "namespace") || strings.EqualFold(s, "kind")
}

func isTrailing(c byte) bool {
	switch c {
	case '"', '\'', '`', ')', ']', '}', '\\', ':', ';', ',', '.', '!', '?', '=', '\n':
		return true
	}
	return false
}

func (x *Lexicon) appendWord(ws Words, w Word) Words {
	name, _, _ := strings.Cut(w.Lower, "(") // as in Reconcile(enter) and pod(s)
	w.Term = x.terms[name]
	if w.End == '=' {
		w.Class = 0
		return append(ws, w)
	}
	// DeleteRule is read as "delete rule", unless a colon shows it to be the name of the function that logs.
	if w.Term == (Term{}) && w.End != ':' && ws.At(len(ws)-1).ClosesClause() && HasHump(w.Text) {
		if parts := splitWords(w.Text); x.terms[parts[0]].Is(Verbs) {
			for _, part := range parts {
				ws = x.appendWord(ws, Word{Text: part, Lower: part})
			}
			ws[len(ws)-1].End = w.End
			return ws
		}
	}
	// A kind may be spelt with hyphens, or in up to three words, which become one.
	if first, _, hyphenated := strings.Cut(name, "-"); hyphenated && x.terms[first].opensKind {
		w.Kind = x.terms[strings.ReplaceAll(name, "-", "")].Kind
	}
	for first := max(0, len(ws)-2); first < len(ws); first++ {
		if !ws[first].opensKind || ws[first].End != 0 {
			continue
		}
		if joined := ws[first:].Joined() + w.Lower; x.terms[joined].Kind != "" {
			w.Term = Term{Kind: x.terms[joined].Kind, opensKind: true}
			w.Lower = joined
			return append(ws[:first], w)
		}
	}
	return append(ws, w)
}

// At returns the word in a place. Beyond either end that is an empty word, which closes its clause.
func (ws Words) At(i int) *Word {
	if i < 0 || i >= len(ws) {
		return &beyond
	}
	return &ws[i]
}

// Clause returns where the clause around a word starts and ends.
func (ws Words) Clause(i int) (start, end int) {
	for start = i; !ws.At(start - 1).ClosesClause(); {
		start--
	}
	for end = i + 1; end < len(ws) && !ws[end-1].ClosesClause(); {
		end++
	}
	return start, end
}

// Index returns the place of the first word of any of the classes, or len(ws).
func (ws Words) Index(classes ruleset.Classes) int {
	for i := range ws {
		if ws[i].Class&classes != 0 {
			return i
		}
	}
	return len(ws)
}

// Has reports whether a word has any of the classes.
func (ws Words) Has(classes ruleset.Classes) bool { return ws.Index(classes) < len(ws) }

// First returns at most the first n words.
func (ws Words) First(n int) Words { return ws[:min(n, len(ws))] }

// Joined is the words in lower case, with nothing between them.
func (ws Words) Joined() (s string) {
	for i := range ws {
		s += ws[i].Lower
	}
	return s
}

// ClosesClause reports whether punctuation follows the word.
func (w *Word) ClosesClause() bool { return w.End != 0 && w.End != '=' }

// IsPast reports whether the word is spelt like "created".
func (w *Word) IsPast() bool { return strings.HasSuffix(w.Lower, "ed") }

// IsGerund reports whether the word is spelt like "creating".
func (w *Word) IsGerund() bool { return strings.HasSuffix(w.Lower, "ing") }

// IsProse reports whether the word is not quoted and starts with a letter.
func (w *Word) IsProse() bool { return !w.Quoted && w.Lower != "" && isLower(w.Lower[0]) }
