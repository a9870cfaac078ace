package lexicon

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// IsName reports whether s could be an object's name, and is no number, version, boolean or file.
func (x *Lexicon) IsName(s string) bool {
	// The names of roles may hold colons, and those in a pasted log letters beyond ASCII.
	plain := func(r rune) rune {
		if r == ':' && !isDigit(s[len(s)-1]) || r > 0x7f {
			return 'x'
		}
		return r
	}
	if !layout.IsName(s) && !layout.IsName(strings.Map(plain, s)) || isVersion(s) || s == "true" || s == "false" {
		return false
	}
	if dot := strings.LastIndexByte(s, '.'); dot > 0 && x.terms[s[dot+1:]].Is(ruleset.WordExtension) {
		return false
	}
	return isLower(s[0]) || strings.Contains(s, "-") && strings.Trim(s, "0123456789-.") != ""
}

// IsNamespace reports whether s could be a namespace, and is no number or version.
func IsNamespace(s string) bool {
	return layout.IsName(s) && !strings.Contains(s, ".") && !isVersion(s) && !IsNumber(s)
}

// isVersion reports whether s is spelt like v1, v1beta1 or v1.2.0-rc.
func isVersion(s string) bool {
	if len(s) < 2 || s[0] != 'v' || !isDigit(s[1]) {
		return false
	}
	first, _, _ := strings.Cut(s, ".")
	return !strings.Contains(first, "-")
}

// LooksNamed reports whether a name is unlike a word of prose.
func LooksNamed(s string) bool {
	for i := range len(s) {
		if s[i] == '-' || isDigit(s[i]) {
			return true
		}
	}
	return false
}

// ParseKind reads a kind in its many spellings: Pod, pods, *v1.Pod, Deployment.apps,
// Queue.v1.example.com, "apps/v1, Kind=Deployment", serving.knative.dev.Route. A
// kind in lower case must be a known one. Only Kind and Group are set.
func (x *Lexicon) ParseKind(s string) (o model.Object) {
	if apiVersion, kind, found := strings.Cut(s, "Kind="); found {
		s, o.Group = kind, layout.GroupOf(apiVersion)
	} else if last := s[strings.LastIndexByte(s, '.')+1:]; IsCapitalised(last) && !isUpper(s[0]) {
		s = last
	} else if s, o.Group, _ = strings.Cut(s, "."); isVersion(o.Group) {
		_, o.Group, _ = strings.Cut(o.Group, ".")
	}
	o.Kind = x.Term(s).Kind
	if o.Kind == "" && IsCapitalised(s) && s != "Unstructured" {
		o.Kind = s
	}
	if o.Kind == "" || o.Group != "" && !layout.IsName(o.Group) {
		return model.Object{}
	}
	return o
}

// ParseReference reads the spellings of an object that hold a slash: ns/name, /name,
// Kind/name, Kind/ns/name, Kind.group/name, Kind/name.ns, Kind(ns/name) and ns:kind/name.
func (x *Lexicon) ParseReference(s string) (o model.Object, ok bool) {
	if strings.IndexByte(s, '(') >= 0 {
		s = strings.Replace(strings.TrimSuffix(s, ")"), "(", "/", 1)
	}
	head, name, found := strings.Cut(s, "/")
	namespace, kind, hasColon := strings.Cut(head, ":")
	switch {
	case !found:
		return o, false
	case hasColon && isAlphanumeric(kind):
		o = model.Object{Kind: cmp.Or(x.ParseKind(kind).Kind, kind), Namespace: namespace, Name: name}
	case strings.Contains(name, "/") || head != "" && !IsNamespace(head):
		o = x.ParseKind(head)
		if o.Kind == "" {
			return o, false
		}
		o.Namespace, o.Name, found = strings.Cut(name, "/")
		if !found {
			o.Namespace, o.Name = "", name
			x.SplitNamespace(&o, strings.Contains(head, ".v1")) // kube-rs, which gives the version, always appends the namespace
		}
	default:
		o = model.Object{Namespace: head, Name: name}
	}
	return o, x.IsName(o.Name) && (o.Namespace == "" || IsNamespace(o.Namespace))
}

// SplitNamespace reads name.namespace. Since names may hold dots too, it does
// so only for a custom resource's name with one dot that is no domain, unless the caller is sure.
func (x *Lexicon) SplitNamespace(o *model.Object, sure bool) {
	dot := strings.LastIndexByte(o.Name, '.')
	isDomain := slices.Contains([]string{"com", "org", "net", "io", "sh"}, o.Name[dot+1:])
	isLikely := strings.Count(o.Name, ".") == 1 && !x.IsKnownKind(o.Kind) && !isDomain
	if dot > 0 && o.Namespace == "" && (sure || isLikely) {
		o.Namespace, o.Name = o.Name[dot+1:], o.Name[:dot]
	}
}

// ParseJSON reads {"name":…,"namespace":…}, or a whole object with metadata.
func ParseJSON(s string) (o model.Object) {
	for member := (layout.Members{Rest: s}); member.Next(); {
		switch member.Key {
		case "name", "Name":
			o.Name = member.Value
		case "namespace", "Namespace":
			o.Namespace = member.Value
		case "kind", "Kind":
			o.Kind = member.Value
		case "apiVersion":
			o.Group = layout.GroupOf(member.Value)
		case "metadata":
			for inner := (layout.Members{Rest: member.Value}); inner.Next(); {
				switch inner.Key {
				case "name":
					o.Name = inner.Value
				case "namespace":
					o.Namespace = inner.Value
				}
			}
		}
	}
	return o
}
