package ruleset

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Role is what a field holds.
type Role uint8

// The roles. RoleNames gives their names in a profile.
const (
	RoleNone Role = iota
	RoleNamespace
	RoleName
	RoleObject
	RoleOwner
	RoleOwnerKind
	RoleKind
	RoleController
	RolePass
	RoleError
	RoleChild
	RoleOutcome
	RoleRequeue
	RoleWatch
	RoleIgnore
	RoleTime
	RoleLevel
	RoleMessage
	RoleOwnerGroup
	RoleGroup
	RoleReason
	RoleDiff
	RoleCaller
	RoleVersion

	// Roles is the number of roles.
	Roles = iota
)

// RoleNames returns the roles by their names in a profile.
func RoleNames() map[string]Role {
	return map[string]Role{
		"namespace": RoleNamespace, "name": RoleName, "object": RoleObject, "owner": RoleOwner, "owner_kind": RoleOwnerKind,
		"kind": RoleKind, "controller": RoleController, "pass_id": RolePass, "error": RoleError, "child": RoleChild,
		"outcome": RoleOutcome, "requeue": RoleRequeue, "watch": RoleWatch, "ignore": RoleIgnore,
		"time": RoleTime, "level": RoleLevel, "message": RoleMessage, "owner_group": RoleOwnerGroup, "group": RoleGroup,
		"reason": RoleReason, "diff": RoleDiff, "caller": RoleCaller, "version": RoleVersion,
	}
}

// Classes is a set of the parts that a word can play, in a message or a key.
type Classes uint64

// Class is one half of a word's Classes, as a Vocabulary keeps them.
type Class uint32

// The classes. ClassNames gives their names in a profile.
const (
	WordPass = 1 << iota
	WordPassDone
	WordOperative
	WordBegin
	WordFinish
	WordCreate
	WordDelete
	WordUpdate
	WordFail
	WordDoubt
	WordHarmless
	WordUnchanged
	WordWait
	WordRequeue
	WordFiller
	WordLink
	WordThing
	WordSubject
	WordInternal
	WordVolatile
	WordForeign
	WordState
	WordProgress
	WordNew
	WordOld
	WordLibrary
	WordPlace
	WordEvict
	WordRoll
	WordChanged
	WordWeak
	WordRevoke
	WordStatus
	WordPart
	WordBecause
	WordDenial
	WordDistress
	WordCompletion
	WordTransient
	WordExtension
	WordSecret
	WordDiffers
)

// ClassNames returns the classes by their names in a profile.
func ClassNames() map[string]Classes {
	return map[string]Classes{
		"pass": WordPass, "pass_done": WordPassDone, "operative": WordOperative, "begin": WordBegin, "finish": WordFinish,
		"create": WordCreate, "delete": WordDelete, "update": WordUpdate, "fail": WordFail, "doubt": WordDoubt,
		"harmless": WordHarmless, "unchanged": WordUnchanged, "wait": WordWait, "requeue": WordRequeue, "filler": WordFiller,
		"link": WordLink, "thing": WordThing, "subject": WordSubject, "internal": WordInternal, "volatile": WordVolatile,
		"foreign": WordForeign, "state": WordState, "progress": WordProgress, "new": WordNew, "old": WordOld,
		"library": WordLibrary, "place": WordPlace, "evict": WordEvict, "roll": WordRoll, "changed": WordChanged,
		"weak": WordWeak, "revoke": WordRevoke, "status": WordStatus, "part": WordPart, "because": WordBecause, "denial": WordDenial,
		"distress": WordDistress, "completion": WordCompletion, "transient": WordTransient, "extension": WordExtension,
		"secret": WordSecret, "differs": WordDiffers,
	}
}

// What a LineRule can say that a line means.
const (
	MeansPassStart  = "pass-start"
	MeansPassEnd    = "pass-end"
	MeansCreate     = "create"
	MeansDelete     = "delete"
	MeansUpdate     = "update"
	MeansChange     = "change"
	MeansDifference = "difference"
	MeansNoChange   = "no-change"
	MeansError      = "error"
	MeansConflict   = "conflict"
	MeansWatchError = "watch-error"
	MeansStart      = "start"
	MeansStop       = "stop"
	MeansDeath      = "death"
	MeansDeposed    = "deposed"
	MeansTrouble    = "trouble"
	MeansBackground = "background"
	MeansEvent      = "event"
	MeansNothing    = "nothing"
	MeansExpected   = "expected"
	MeansVersion    = "version"
	// MeansWait and MeansRefusal are said of an error's text, not of a message.
	MeansWait    = "wait"
	MeansRefusal = "refusal"
)

// LineRule gives a meaning to the messages that it matches.
type LineRule struct {
	// Contains lists lower-case texts, one of which the message must hold. It is
	// tested first, because it is far cheaper than Match.
	Contains []string
	// Match, if set, must match too. Its named groups fill in the line's meaning.
	Match *regexp.Regexp
	Means string
	// Origin is the file and line that the rule is written at.
	Origin string
}

// Profile says how to read the lines of the operators that it matches.
type Profile struct {
	Name, Origin string
	// Operator is a pattern, or empty for all.
	Operator string
	Vocabulary
}

// Vocabulary is what keys, words and messages mean. Its map keys are Normal.
type Vocabulary struct {
	Keys map[string]Role
	// Words has every word, with the lower half of its Classes, and MoreWords the
	// upper half. Words is part of the released API, so its type cannot be widened.
	Words, MoreWords map[string]Class
	// Kinds spells the kinds that operators commonly own.
	Kinds map[string]string
	Lines []LineRule
}

// NewVocabulary returns an empty Vocabulary.
func NewVocabulary() Vocabulary {
	return Vocabulary{Keys: map[string]Role{}, Words: map[string]Class{}, MoreWords: map[string]Class{}, Kinds: map[string]string{}}
}

// AddWord adds classes to those that a word has.
func (v *Vocabulary) AddWord(word string, classes Classes) {
	v.Words[word] |= Class(classes)
	v.MoreWords[word] |= Class(classes >> 32)
}

// Classes returns the classes of a word in lower case.
func (v *Vocabulary) Classes(word string) Classes {
	return Classes(v.Words[word]) | Classes(v.MoreWords[word])<<32
}

// ProfileKey is equal for operators that are read alike.
func (s *Set) ProfileKey(operator string) string {
	var key []byte
	for i, p := range s.Profiles {
		if p.Operator != "" && MatchOperator(p.Operator, operator) {
			key = append(key, byte(i), byte(i>>8))
		}
	}
	return string(key)
}

// Vocabulary merges the profiles that match an operator. A later profile's keys
// and words replace an earlier one's, and its line rules are tried first.
func (s *Set) Vocabulary(operator string) *Vocabulary {
	v := NewVocabulary()
	for _, p := range s.Profiles {
		if MatchOperator(p.Operator, operator) {
			maps.Copy(v.Keys, p.Keys)
			maps.Copy(v.Words, p.Words)
			maps.Copy(v.MoreWords, p.MoreWords)
			maps.Copy(v.Kinds, p.Kinds)
			v.Lines = slices.Concat(p.Lines, v.Lines)
		}
	}
	return &v
}

// Normal is s in lower case with letters and digits only, so that
// Request.Namespace and request_namespace are one key.
func Normal(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= 'a' && r <= 'z', r >= '0' && r <= '9':
			return r
		case r >= 'A' && r <= 'Z':
			return r + 'a' - 'A'
		}
		return -1
	}, s)
}
