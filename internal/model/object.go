package model

import (
	"cmp"
	"strings"
)

// Object names a Kubernetes object as far as a witness does. Any part may be unknown.
type Object struct {
	// Group is the API group. It is empty for the core group, and where it is unknown.
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind,omitempty"`
	// Resource is the plural that the API server uses in its paths.
	Resource  string `json:"resource,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Path is namespace/name, or the name alone.
func (o Object) Path() string {
	if o.Namespace == "" || o.Name == "" {
		return o.Name
	}
	return o.Namespace + "/" + o.Name
}

// String is "Kind namespace/name", less the parts that are unknown.
func (o Object) String() string {
	kind := cmp.Or(o.Kind, o.Resource)
	if kind == "" || o.Name == "" {
		return kind + o.Path()
	}
	return kind + " " + o.Path()
}

// Clone returns a copy that shares no memory with o.
func (o Object) Clone() Object {
	c := strings.Clone
	return Object{c(o.Group), c(o.Kind), c(o.Resource), c(o.Namespace), c(o.Name)}
}

// MayBe reports whether o and other can be one object: they have one name, and
// no part that both know differs.
func (o Object) MayBe(other Object) bool {
	return o.Name == other.Name && agree(o.Namespace, other.Namespace) && o.MayShareKind(other)
}

// MayShareKind reports whether nothing that is known tells the two objects' kinds apart.
// Where one has only a kind and the other only a resource, the kind's plural decides.
func (o Object) MayShareKind(other Object) bool {
	switch {
	case !agree(o.Group, other.Group):
		return false
	case o.Resource != "" && other.Resource != "":
		return o.Resource == other.Resource
	case o.Kind != "" && other.Kind != "":
		return strings.EqualFold(o.Kind, other.Kind)
	}
	return agree(cmp.Or(o.Resource, Plural(o.Kind)), cmp.Or(other.Resource, Plural(other.Kind)))
}

func agree(a, b string) bool { return a == "" || b == "" || a == b }

// Plural returns the resource that a kind has by the usual rules of English, or "" for no kind.
func Plural(kind string) string {
	kind = strings.ToLower(kind)
	endsIn := func(suffix string) bool { return strings.HasSuffix(kind, suffix) }
	switch {
	case kind == "" || kind == "endpoints":
		return kind
	case endsIn("s") || endsIn("x") || endsIn("ch") || endsIn("sh"):
		return kind + "es"
	case endsIn("y") && !endsIn("ay") && !endsIn("ey") && !endsIn("oy"):
		return strings.TrimSuffix(kind, "y") + "ies"
	}
	return kind + "s"
}
