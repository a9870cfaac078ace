package meaning

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// How surely a field names the reconciled object. The surest wins, and among
// equals the first, because a logger's own fields come before a line's.
const (
	rankLone     = 30 // a name with no namespace, which may be anything's
	rankChild    = 40 // of a kind that operators own rather than serve
	rankSole     = 45 // an unknown key and a namespace: as good as rankBeside if there is no other
	rankOwner    = 50 // from here on, the line is about its owner
	rankBeside   = 55 // an unknown key straight after the namespace
	rankLoose    = 60 // some X_name, and a namespace elsewhere
	rankDeclared = 65 // a key listed as an owner's
	rankFull     = 70 // a namespace and a name that belong together
	rankRequest  = 80 // the same under a key that means "the request"
	rankKind     = 90 // under the controller's own kind
)

type candidate struct {
	model.Object
	rank, field   int
	clusterScoped bool
}

// readObject finds the line's object, and returns the rank of what named it.
func (d *dialect) readObject(e *model.Observation, p *phrase, l *layout.Line, f *facts) int {
	best, several := candidate{field: -1}, false
	// controller-runtime logs the object under its kind, and then again as namespace and name, which are quicker to read.
	if at := f.name - 2; at >= 0 && f.namespace == at+1 && l.Fields[at].Key == f.ownerKind && l.Fields[f.name].Value != "" {
		best.Namespace, best.Name = l.Fields[f.namespace].Value, l.Fields[f.name].Value
		best.rank, best.field, best.clusterScoped = rankKind, at, best.Namespace == ""
	}
	for i := 0; i < len(f.keys) && best.rank < rankKind; i++ {
		switch c := d.candidate(p, l, f, i); {
		case c.rank > best.rank:
			best = c
		case c.rank == rankSole && best.rank == rankSole:
			several = true
		case c.rank >= rankFull && c.Name == best.Name && best.Kind == "":
			best.Kind = c.Kind
		}
	}
	if best.rank == rankSole {
		if best.rank = rankBeside; several {
			best = candidate{field: -1}
		}
	}
	if best.rank < rankFull {
		if head, ok := objectInHead(l); ok {
			best = candidate{Object: head, rank: rankRequest, field: -1}
		}
	}
	if p.rank > best.rank {
		best = candidate{Object: p.object, rank: p.rank, field: -1}
	}
	if best.rank == 0 && e.Failure == model.FailureConflict {
		best = candidate{Object: model.Object{Name: conflictName(e.Error)}, rank: rankChild, field: -1}
	}
	if best.rank == 0 && e.Failure != "" && e.Error != e.Message && !e.Background {
		if cause := d.phrases.get(e.Error, d, (*dialect).readPhrase); cause.rank >= rankOwner && cause.object.Namespace != "" {
			best = candidate{Object: cause.object, rank: rankChild, field: -1}
		}
	}
	if best.Name == "" {
		return 0
	}
	if best.field < 0 && best.Namespace == "" && f.namespace >= 0 && layout.IsName(l.Fields[f.namespace].Value) {
		best.Namespace = l.Fields[f.namespace].Value
	}
	e.Object, e.ClusterScoped, e.ObjectFrom = best.Object, best.clusterScoped, model.FromMention
	f.owner, f.ownerName = best.field, best.Name
	if best.rank >= rankOwner {
		e.ObjectFrom = model.FromOwner
		if e.Object.Kind = cmp.Or(f.ownerKind, e.Object.Kind); e.Object.Kind == "" || strings.EqualFold(e.Object.Kind, f.controller.kind) {
			e.Object.Kind = f.controller.kind
		}
	}
	if e.Object.Kind == "" && f.kind == "" && best.rank == rankRequest {
		e.Object.Kind = f.controller.implied
	}
	// A kind field describes the object only if no child is named after it.
	if e.Object.Kind == "" && f.kind != "" && d.childIn(p, l, f).Name == "" {
		e.Object.Kind = f.kind
		if d.isCommonKind(f.kind) && p.action != "" && best.rank == rankFull && !equalNormal(f.kind, f.controller.short) {
			e.ObjectFrom = model.FromMention
		}
	}
	return best.rank
}

// candidate judges whether field i names the reconciled object.
func (d *dialect) candidate(p *phrase, l *layout.Line, f *facts, i int) candidate {
	k, field := f.keys[i], &l.Fields[i]
	switch k.role {
	case ruleset.RoleNone, ruleset.RoleName, ruleset.RoleObject, ruleset.RoleOwner, ruleset.RoleChild:
	default:
		return candidate{}
	}
	if k.part == ruleset.RoleNamespace || k.part == ruleset.RoleKind {
		return candidate{}
	}
	own := k.stem == f.controller.short || strings.EqualFold(k.stem, f.ownerKind)
	if !own && k.role == ruleset.RoleNone && (k.plural || k.side != 0 || k.first&ruleset.WordForeign != 0 || k.last&(ruleset.WordVolatile|ruleset.WordState) != 0) {
		return candidate{}
	}
	c, whole := d.reference(l, f, i)
	if c.Name == "" {
		return candidate{}
	}
	named := k.role == ruleset.RoleName || k.part == ruleset.RoleName
	placed := whole
	if !whole && f.namespace >= 0 {
		if namespace := l.Fields[f.namespace].Value; namespace == "" || layout.IsName(namespace) {
			c.Namespace, c.clusterScoped, placed = namespace, namespace == "", true
		}
	}
	beside := placed && i == f.namespace+1
	// A key that the message or the end of the controller's name spells is the kind's own.
	spelt := k.role == ruleset.RoleNone && len(k.stem) > 3 &&
		(k.stem == p.noun && k.kind == "" && placed || strings.HasSuffix(cmp.Or(f.controller.short, f.controller.normal), k.stem))
	unlikely := field.Nested || c.Name == "true" || c.Name == "false" || c.Name[0] <= '9'
	switch {
	case own:
		c.rank = rankKind
	case whole && k.generic && (k.role != ruleset.RoleChild || named || p.mark != "" && p.stepKind == ""), whole && k.role == ruleset.RoleObject:
		c.rank = rankRequest
	case !whole && (k.role == ruleset.RoleOwner || spelt && !unlikely):
		c.rank = rankDeclared
	case placed && (k.kind != "" || k.role == ruleset.RoleChild):
		c.rank = rankChild
	case whole, placed && k.role == ruleset.RoleName, beside && named:
		c.rank = rankFull
	case placed && (named || k.role == ruleset.RoleObject || k.last&ruleset.WordSubject != 0):
		c.rank = rankLoose
	case beside && !unlikely:
		c.rank = rankBeside
	case placed && !unlikely && c.Namespace != "":
		c.rank = rankSole
	case p.mark != "" && !unlikely && !named && k.role == ruleset.RoleNone && k.kind == "":
		c.rank, c.Kind = rankLone-1, f.controller.kind
	case k.kind == "" && (named || k.role == ruleset.RoleObject):
		c.rank = rankLone
	}
	// Of two that rank alike, the one that the verb acts on is the child.
	if p.action != "" && c.rank == rankFull && len(k.stem) > 2 && strings.HasPrefix(p.nouns, k.stem) {
		c.rank--
	}
	if c.Kind == "" && k.role == ruleset.RoleNone && !k.generic && k.any&(ruleset.WordSubject|ruleset.WordPass) == 0 && (own || whole || !named) {
		if c.Kind = k.label; k.kind != "" && (!own || d.Kinds[k.stem] != "") {
			c.Kind = k.kind
		}
	}
	return c
}

// reference reads field i as an object. whole reports that the field, or its
// sibling with the same stem, also settles the namespace.
func (d *dialect) reference(l *layout.Line, f *facts, i int) (c candidate, whole bool) {
	k, value := f.keys[i], l.Fields[i].Value
	c.field = i
	if l.Fields[i].Nested {
		c.Object = nestedObject(value)
		c.clusterScoped = c.Namespace == "" && f.namespace < 0
		return c, c.Namespace != "" || c.clusterScoped
	}
	if strings.IndexByte(value, '/') >= 0 {
		c.Object, whole = splitReference(value)
		c.clusterScoped = c.Namespace == ""
		return c, whole && (c.Kind == "" || c.Namespace != "" || k.role == ruleset.RoleObject)
	}
	// Beside a namespace, anything is a name: people who paste a log put <name> or XXX in its place.
	if !isLooseName(value) && (k.role != ruleset.RoleName || f.namespace < 0 || value == "" || strings.Contains(value, " ")) {
		return c, false
	}
	c.Name = value
	for j, sibling := range f.keys {
		switch {
		case sibling.stem != k.stem:
		case sibling.part == ruleset.RoleNamespace && !whole:
			c.Namespace, c.clusterScoped, whole = l.Fields[j].Value, l.Fields[j].Value == "", true
		case sibling.part == ruleset.RoleKind:
			c.Kind = kindOf(l.Fields[j].Value)
		}
	}
	return c, whole
}

// isLooseName also allows what the names of roles hold, and letters beyond ASCII.
func isLooseName(s string) bool {
	if layout.IsName(s) {
		return true
	}
	return len(s) <= 253 && s != "" && s[0]-'a' < 26 && !strings.ContainsFunc(s, func(r rune) bool {
		return r < 0x80 && (r < 'a' || r > 'z') && (r < '0' || r > ':') && r != '-' && r != '.'
	}) && strings.ContainsFunc(s, func(r rune) bool { return r >= 0x80 || r == ':' }) && s[len(s)-1] > '9'
}

// splitReference reads ns/name, /name, Kind/name, Kind/ns/name, Kind/name.ns and Kind.v1.group/name.ns.
func splitReference(s string) (o model.Object, ok bool) {
	head, rest, _ := strings.Cut(s, "/")
	if kind, _, _ := strings.Cut(head, "."); isCapitalised(kind) {
		o.Kind, o.Name = kind, rest
		if namespace, name, found := strings.Cut(rest, "/"); found {
			o.Namespace, o.Name = namespace, name
		} else if at := strings.LastIndexByte(rest, '.'); at > 0 {
			o.Namespace, o.Name = rest[at+1:], rest[:at]
		}
	} else {
		o.Namespace, o.Name = head, rest
	}
	if !isLooseName(o.Name) || isVersion(o.Name) || o.Namespace != "" && (!layout.IsName(o.Namespace) ||
		strings.IndexByte(o.Namespace, '.') >= 0 || isVersion(o.Namespace) || strings.Trim(o.Namespace, "0123456789") == "") {
		return model.Object{}, false
	}
	return o, true
}

func isVersion(s string) bool {
	return len(s) >= 2 && s[0] == 'v' && s[1]-'0' < 10 && (!strings.Contains(s, "-") || strings.IndexByte(s[:min(len(s), 4)], '.') > 0)
}

// nestedObject reads {"name":…,"namespace":…}, a whole object with metadata, or Go's {Namespace:a Name:b}.
func nestedObject(s string) (o model.Object) {
	if !strings.HasPrefix(s, "{") {
		return o
	}
	if !strings.Contains(s[:min(len(s), 3)], `"`) {
		for part := range strings.FieldsSeq(strings.Trim(s, "{}")) {
			name, value, _ := strings.Cut(part, ":")
			setPart(&o, name, value)
		}
	} else {
		for f := (layout.Members{Rest: s}); f.Next(); {
			if f.Key == "metadata" {
				o.Namespace, o.Name = member(f.Value, "namespace"), member(f.Value, "name")
			}
			setPart(&o, f.Key, f.Value)
		}
	}
	if !isLooseName(o.Name) {
		return model.Object{}
	}
	return o
}

func setPart(o *model.Object, name, value string) {
	switch name {
	case "name", "Name":
		o.Name = value
	case "namespace", "Namespace":
		o.Namespace = value
	case "kind", "Kind":
		o.Kind = value
	}
}

func member(object, name string) string { return gjson.Get(object, name).Str }

// objectInHead finds an object in a line's tags, as in [ns/name], or in its
// logger's name, as in Kind/name.ns and manager.ns/name.
func objectInHead(l *layout.Line) (model.Object, bool) {
	for _, tag := range l.Tags {
		if o, ok := splitReference(tag); ok && o.Namespace != "" && !strings.HasSuffix(o.Name, ".go") {
			return o, true
		}
		if l.Layout == layout.Python && layout.IsName(tag) { // kopf's cluster-scoped objects
			return model.Object{Name: tag}, true
		}
	}
	slash := strings.IndexByte(l.Logger, '/')
	if slash < 0 {
		return model.Object{}, false
	}
	if o, ok := splitReference(l.Logger); ok && o.Kind != "" {
		return o, true
	}
	if dot := strings.LastIndexByte(l.Logger[:slash], '.'); dot > 0 && !strings.Contains(l.Logger[slash:], ".") {
		switch l.Logger[dot+1 : slash] {
		case "io", "com", "dev", "org", "sh", "net":
		default:
			return splitReference(l.Logger[dot+1:])
		}
	}
	return model.Object{}, false
}

// conflictName is the quoted name in the API server's words: … widgets "name": the object has been modified.
func conflictName(err string) string {
	head, _, found := strings.Cut(err, "the object has been modified")
	head = head[:max(0, strings.LastIndexByte(head, '"'))]
	if name := strings.TrimRight(head[strings.LastIndexByte(head, '"')+1:], `\`); found && isLooseName(name) {
		return name
	}
	return ""
}
