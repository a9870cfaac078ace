package lexicon

import (
	"cmp"
	"strings"

	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// Key is what a field's key says about its value.
type Key struct {
	Raw  string
	Role ruleset.Role
	// Part is RoleName, RoleNamespace or RoleKind for a key such as Request.Name,
	// and Stem is then the rest of it. Otherwise Stem is the whole key. It is Normal.
	Part ruleset.Role
	Stem string
	// Kind is the known kind that the stem ends in. Spelt is the stem if it is written as kinds are: Queue, or queue.name.
	Kind, Spelt string
	// Last and Any are the classes of the stem's last word, and of all its words.
	Last, Any Term
	// Side is WordNew or WordOld for a key such as newReplicas, and Base is the rest of it.
	Side ruleset.Classes
	Base string

	// Generic is set for a stem that means "the object", such as request, and Foreign for one that means another.
	Generic, Foreign bool
	// MayName is set if the value may name an object, and MayFlap if it may be worth following.
	MayName, MayFlap bool
}

// ReadKey reads a field's key.
func (x *Lexicon) ReadKey(raw string) *Key {
	raw = strings.Clone(raw) // a Key outlives its line
	k := &Key{Raw: raw, Stem: ruleset.Normal(raw), Role: x.terms[ruleset.Normal(raw)].Role}
	words := splitWords(raw)
	if k.Stem == "" {
		k.Role = ruleset.RoleIgnore
		return k
	}
	end := words[len(words)-1]
	if role := x.terms[end].Role; len(words) > 1 && k.Role == ruleset.RoleNone && (role == ruleset.RoleName || role == ruleset.RoleNamespace || end == "kind") {
		words = words[:len(words)-1]
		k.Part, k.Stem = role, strings.Join(words, "")
	}
	if before, _, dotted := strings.Cut(raw, "."); strings.EqualFold(before, k.Stem) && (dotted || IsCapitalised(raw)) {
		k.Spelt = before
	}
	for at := len(words) - 1; at >= 0; at-- {
		k.Any.Class |= x.terms[words[at]].Class
		if at == 0 || !isUpper(raw[0]) { // headlessService is a Service, but InferenceService is a kind of its own
			k.Kind = cmp.Or(x.terms[strings.Join(words[at:], "")].Kind, k.Kind)
		}
	}
	const sides = ruleset.WordNew | ruleset.WordOld
	first, stem := x.terms[words[0]], x.terms[k.Stem]
	k.Last.Class = x.terms[words[len(words)-1]].Class | stem.Class
	k.Side = first.Class & sides
	if k.Side != 0 {
		k.Base = strings.Join(words[1:], "")
	} else if k.Side = k.Last.Class & sides; k.Side != 0 {
		k.Base = strings.Join(words[:len(words)-1], "")
	}
	k.Generic = stem.Role == ruleset.RoleObject || stem.Is(ruleset.WordThing)
	switch k.Role {
	case ruleset.RoleName, ruleset.RoleObject, ruleset.RoleOwner, ruleset.RoleChild:
		k.MayName = true
	case ruleset.RoleWatch, ruleset.RoleVersion:
		k.MayFlap = true
	case ruleset.RoleNone:
		isPlain := k.Part == ruleset.RoleNone
		k.Foreign = first.Is(ruleset.WordForeign) || k.Side != 0
		isOneThing := isPlain && !isPlural(k.Stem) && !k.Last.Is(ruleset.WordSecret)
		k.MayName = (k.Part == ruleset.RoleName || isOneThing) && !k.Last.Is(ruleset.WordVolatile|ruleset.WordState)
		k.MayFlap = isPlain && k.Side != ruleset.WordOld && !k.Last.Is(ruleset.WordVolatile)
	default:
	}
	return k
}

// isPlural reports whether a word ends in s, unlike ingress, status, redis and alias.
func isPlural(s string) bool {
	return len(s) > 3 && s[len(s)-1] == 's' && strings.IndexByte("suia", s[len(s)-2]) < 0
}
