package bundle

import (
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// maxKinds bounds the spellings of custom kinds. Beyond it, objects only keep the kinds that their logs give.
const maxKinds = 100_000

// Kinds knows the kinds of a cluster's CustomResourceDefinitions. The zero value knows none.
type Kinds struct {
	// bySpelling has them under their kinds and plurals, in lower case.
	bySpelling map[string][]customKind
}

type customKind struct{ group, kind string }

type crdNames struct {
	Kind   string `json:"kind"`
	Plural string `json:"plural"`
}

func (k *Kinds) add(group string, names crdNames) {
	if k.bySpelling == nil {
		k.bySpelling = map[string][]customKind{}
	}
	const maxGroups = 64
	custom := customKind{group, names.Kind}
	for _, spelling := range [...]string{strings.ToLower(names.Kind), names.Plural} {
		if known := k.bySpelling[spelling]; spelling != "" && len(k.bySpelling) < maxKinds && len(known) < maxGroups && !slices.Contains(known, custom) {
			k.bySpelling[spelling] = append(known, custom)
		}
	}
}

// Empty reports whether no kind is known.
func (k Kinds) Empty() bool { return len(k.bySpelling) == 0 }

// Complete gives an object the kind and group of the one custom kind that its own
// kind or resource spells. If it has neither, the name of its controller may.
func (k Kinds) Complete(o *model.Object, controller string) {
	spelling := o.Resource
	switch {
	case o.Name == "" || o.Kind != "" && o.Group != "":
		return
	case o.Kind != "":
		spelling = strings.ToLower(o.Kind)
	case o.Resource == "":
		spelling = strings.TrimSuffix(strings.TrimSuffix(ruleset.Normal(controller), "controller"), "reconciler")
	}
	var found []customKind
	for _, custom := range k.bySpelling[spelling] {
		if o.Group == custom.group || o.Group == "" && o.Resource == "" {
			found = append(found, custom)
		}
	}
	if len(found) != 1 {
		return
	}
	// Many projects have a kind of their own named Service or Node.
	if _, builtin := model.BuiltinKindOf(model.Object{Group: o.Group, Kind: found[0].kind}); !builtin {
		o.Kind, o.Group = found[0].kind, found[0].group
	}
}
