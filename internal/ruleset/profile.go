package ruleset

import (
	"maps"
	"regexp"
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
)

// RoleNames returns the roles by their names in a profile.
func RoleNames() map[string]Role {
	return map[string]Role{
		"namespace": RoleNamespace, "name": RoleName, "object": RoleObject, "owner": RoleOwner, "owner_kind": RoleOwnerKind,
		"kind": RoleKind, "controller": RoleController, "pass_id": RolePass, "error": RoleError, "child": RoleChild,
		"outcome": RoleOutcome, "requeue": RoleRequeue, "watch": RoleWatch, "ignore": RoleIgnore,
		"time": RoleTime, "level": RoleLevel, "message": RoleMessage,
	}
}

// Class is a set of the parts that a word can play, in a message or a key.
type Class uint32

// The classes. ClassNames gives their names in a profile.
const (
	WordPass Class = 1 << iota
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
)

// ClassNames returns the classes by their names in a profile.
func ClassNames() map[string]Class {
	return map[string]Class{
		"pass": WordPass, "pass_done": WordPassDone, "operative": WordOperative, "begin": WordBegin, "finish": WordFinish,
		"create": WordCreate, "delete": WordDelete, "update": WordUpdate, "fail": WordFail, "doubt": WordDoubt,
		"harmless": WordHarmless, "unchanged": WordUnchanged, "wait": WordWait, "requeue": WordRequeue, "filler": WordFiller,
		"link": WordLink, "thing": WordThing, "subject": WordSubject, "internal": WordInternal, "volatile": WordVolatile,
		"foreign": WordForeign, "state": WordState, "progress": WordProgress, "new": WordNew, "old": WordOld,
		"library": WordLibrary, "place": WordPlace,
	}
}

// What a LineRule can say that a line means.
const (
	MeansPassStart  = "pass-start"
	MeansPassEnd    = "pass-end"
	MeansCreate     = "create"
	MeansDelete     = "delete"
	MeansUpdate     = "update"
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
)

// LineRule gives a meaning to the messages that it matches.
type LineRule struct {
	// Contains lists lower-case texts, one of which the message must hold. It is
	// tested first, because it is far cheaper than Match.
	Contains []string
	// Match, if set, must match too. Its named groups fill in the line's meaning.
	Match *regexp.Regexp
	Means string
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
	Keys  map[string]Role
	Words map[string]Class
	// Kinds spells the kinds that operators commonly own.
	Kinds map[string]string
	Lines []LineRule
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
	v := &Vocabulary{Keys: map[string]Role{}, Words: map[string]Class{}, Kinds: map[string]string{}}
	for _, p := range s.Profiles {
		if MatchOperator(p.Operator, operator) {
			maps.Copy(v.Keys, p.Keys)
			maps.Copy(v.Words, p.Words)
			maps.Copy(v.Kinds, p.Kinds)
			v.Lines = append(p.Lines[:len(p.Lines):len(p.Lines)], v.Lines...)
		}
	}
	return v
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
