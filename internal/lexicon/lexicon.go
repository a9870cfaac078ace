// Package lexicon looks things up in a vocabulary: a word's classes, a key's
// role, a kind's proper spelling, and the line rules that a text matches. It
// decides nothing about a line; package meaning does that.
package lexicon

import (
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// Verbs are the classes of the words that report a write.
const Verbs = ruleset.WordCreate | ruleset.WordDelete | ruleset.WordUpdate | ruleset.WordEvict | ruleset.WordRoll

// Lexicon is one vocabulary, arranged for look-up. It never changes.
type Lexicon struct {
	terms map[string]Term
	// MessageRules are the line rules for messages, and ErrorRules those for errors' texts.
	MessageRules, ErrorRules LineRules
}

// Term is all that a vocabulary says of one word.
type Term struct {
	Class ruleset.Classes
	Role  ruleset.Role
	// Kind is the known kind that the word spells. opensKind is set for the first word of one, as "replica" is.
	Kind      string
	opensKind bool
}

// Is reports whether the word has any of the classes.
func (t Term) Is(classes ruleset.Classes) bool { return t.Class&classes != 0 }

// New arranges a vocabulary.
func New(v *ruleset.Vocabulary) *Lexicon {
	x := &Lexicon{terms: map[string]Term{}}
	define := func(word string, change func(*Term)) {
		t := x.terms[word]
		change(&t)
		x.terms[word] = t
	}
	for word := range v.Words {
		define(word, func(t *Term) { t.Class = v.Classes(word) })
	}
	for word, role := range v.Keys {
		define(word, func(t *Term) { t.Role = role })
	}
	for spelling, kind := range v.Kinds {
		define(spelling, func(t *Term) { t.Kind = kind })
		define(model.Plural(kind), func(t *Term) { t.Kind = kind })
		if words := splitWords(kind); len(words) > 1 {
			define(words[0], func(t *Term) { t.opensKind = true })
		}
	}
	for _, rule := range v.Lines {
		forErrors := rule.Means == ruleset.MeansWait || rule.Means == ruleset.MeansRefusal
		if !forErrors {
			x.MessageRules.add(rule)
		}
		// A conflict's expression is written for a message's wording, which an error may share by chance.
		if forErrors || rule.Means == ruleset.MeansConflict && rule.Match == nil {
			x.ErrorRules.add(rule)
		}
	}
	return x
}

// Term looks up a word in any case.
func (x *Lexicon) Term(word string) Term {
	var buffer [40]byte // spares an allocation; no word of a vocabulary is longer
	return x.terms[string(appendLower(buffer[:0], word))]
}

// IsKnownKind reports whether a kind is one that operators commonly own, rather than serve.
func (x *Lexicon) IsKnownKind(kind string) bool { return kind != "" && x.Term(kind).Kind != "" }
