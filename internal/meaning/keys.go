package meaning

import (
	"strings"
	"unicode"

	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// key is what a field's key says about its value.
type key struct {
	raw  string
	role ruleset.Role
	// part is RoleName, RoleNamespace or RoleKind for a key such as
	// Request.Name, and stem is the rest of it. Otherwise stem is the whole key.
	part ruleset.Role
	// stem is Normal, and label is the stem as it is spelt.
	stem, label string
	// kind is the common kind that the stem ends in, if any.
	kind string
	// generic is set for a stem that means "the object", such as request.
	generic bool
	plural  bool
	// first, last and any are the classes of the stem's words.
	first, last, any ruleset.Class
	// side is WordNew or WordOld for a key such as newReplicas, and base is the rest of it.
	side ruleset.Class
	base string
}

func (d *dialect) readKey(raw string) *key {
	k := &key{raw: strings.Clone(raw), role: d.Keys[ruleset.Normal(raw)], stem: ruleset.Normal(raw), label: raw}
	words := splitWords(raw)
	if len(words) == 0 {
		k.role = ruleset.RoleIgnore
		return k
	}
	if end := words[len(words)-1]; len(words) > 1 && k.role == ruleset.RoleNone {
		if role := d.Keys[end]; role == ruleset.RoleName || role == ruleset.RoleNamespace || end == "kind" {
			words = words[:len(words)-1]
			k.part, k.stem = role, strings.Join(words, "")
			k.label = strings.TrimRight(raw[:max(0, strings.LastIndex(lowerASCII(raw), end))], "._- ")
		}
	}
	for at := len(words) - 1; at >= 0; at-- {
		k.any |= d.Words[words[at]]
		// headlessService is a Service, but InferenceService is a kind of its own.
		if kind := d.Kinds[strings.Join(words[at:], "")]; kind != "" && (at == 0 || !isCapitalised(k.label)) {
			k.kind = kind
		}
	}
	k.first, k.last = d.Words[words[0]], d.Words[words[len(words)-1]]|d.Words[k.stem]
	k.generic = d.Keys[k.stem] == ruleset.RoleObject || d.Words[k.stem]&ruleset.WordThing != 0
	k.plural = k.part == ruleset.RoleNone && len(k.stem) > 3 && strings.HasSuffix(k.stem, "s") &&
		!strings.ContainsAny(k.stem[len(k.stem)-2:len(k.stem)-1], "suia")

	const sides = ruleset.WordNew | ruleset.WordOld
	if k.side = k.first & sides; k.side != 0 {
		k.base = strings.Join(words[1:], "")
	} else if k.side = k.last & sides; k.side != 0 {
		k.base = strings.Join(words[:len(words)-1], "")
	}
	return k
}

// splitWords splits a key at separators and humps, into lower-case words.
func splitWords(s string) (words []string) {
	var current []rune
	flush := func() {
		if len(current) > 0 {
			words, current = append(words, string(current)), current[:0]
		}
	}
	previous := ' '
	for _, r := range s {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			flush()
		case unicode.IsUpper(r) && unicode.IsLower(previous):
			flush()
			fallthrough
		default:
			current = append(current, unicode.ToLower(r))
		}
		previous = r
	}
	flush()
	return words
}

// controller is what a controller's or a logger's name says.
type controller struct {
	// name is empty for a logger that is no controller's.
	name string
	// kind is set where the name spells one, as in controllers.Widget.
	kind string
	// implied is the kind that a declared controller is named for, as frameworks name them: widget, or managed/widget.example.com.
	implied string
	// normal is the whole name, Normal, and short the same of name.
	normal, short string
	hash          uint64
}

// readController takes a logger's name or, marked by a leading "=", a controller's.
func (*dialect) readController(raw string) *controller {
	raw, declared := strings.CutPrefix(raw, "=")
	c := &controller{normal: ruleset.Normal(raw), hash: hash(raw)}
	parts := strings.FieldsFunc(strings.TrimPrefix(raw, "controller-runtime"), func(r rune) bool { return r == '.' || r == '/' || r == ':' })
	for i, part := range parts {
		lower := strings.ToLower(part)
		for _, affix := range [...]string{"controllers", "controller", "reconciler"} {
			switch {
			case c.name != "":
			case i+1 < len(parts) && (lower == affix || affix == "controllers" && strings.HasSuffix(lower, affix)):
				c.name = parts[i+1]
			case lower != affix && strings.HasSuffix(lower, affix):
				c.name = strings.TrimRight(part[:len(part)-len(affix)], "-_")
			case strings.HasPrefix(lower, affix+"-"), strings.HasPrefix(lower, affix+"_"):
				c.name = part[len(affix)+1:]
			}
		}
	}
	if c.name != "" && isCapitalised(c.name) && !declared {
		c.kind = c.name
	}
	if c.short = ruleset.Normal(c.name); declared {
		if c.name = raw; c.short == "" {
			c.short = c.normal
		}
		if _, kind, ok := strings.Cut(raw, "kind="); ok {
			c.implied = kind
		} else if name, _, dotted := strings.Cut(raw[strings.LastIndexByte(raw, '/')+1:], "."); name == ruleset.Normal(name) && (name == raw || dotted && strings.Contains(raw, "/")) {
			c.implied = name
		}
	}
	return c
}

// isCapitalised reports whether s is spelt like a kind: a capital, then letters and digits.
func isCapitalised(s string) bool {
	for i := range len(s) {
		if c := s[i]; (c|0x20)-'a' >= 26 && c-'0' >= 10 {
			return false
		}
	}
	return len(s) > 1 && s[0]-'A' < 26
}
