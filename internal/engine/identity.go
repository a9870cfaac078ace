package engine

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
)

// identity is what a record says of its object. It often says less than all of
// group, kind, namespace and name, and is then matched to what is known.
type identity struct {
	model.Object
	clusterScoped bool
	// owner is set where the object is the one being reconciled, by controller if that is known.
	owner      bool
	controller string
}

// objectIndex finds an operator's objects.
type objectIndex struct {
	// byPath has the first of the objects with one namespace and name, which leads to the others.
	byPath map[objectPath]*object
	// namespaces has the one namespace in which a name is known, or "" where there
	// are several. It is built when a line first names an object without one.
	namespaces map[string]string
	size       int
	// latest is the object of the previous line, which is most often the next one's too.
	latest *object
}

type objectPath struct{ namespace, name string }

func (x *objectIndex) all() iter.Seq[*object] {
	return func(yield func(*object) bool) {
		for _, o := range x.byPath {
			for o != nil {
				next := o.sameName
				if !yield(o) {
					return
				}
				o = next
			}
		}
	}
}

func (x *objectIndex) add(o *object) {
	if x.byPath == nil {
		x.byPath = map[objectPath]*object{}
	}
	path := objectPath{o.Namespace, o.Name}
	o.sameName, x.byPath[path] = x.byPath[path], o
	x.size++
	if x.namespaces != nil {
		x.noteNamespace(path)
	}
}

func (x *objectIndex) remove(o *object) {
	path := objectPath{o.Namespace, o.Name}
	switch first := x.byPath[path]; {
	case first == o && o.sameName == nil:
		delete(x.byPath, path)
	case first == o:
		x.byPath[path] = o.sameName
	default:
		for first.sameName != o {
			first = first.sameName
		}
		first.sameName = o.sameName
	}
	x.size, x.latest = x.size-1, nil
	if o.Namespace != "" {
		x.namespaces = nil
	}
}

func (x *objectIndex) noteNamespace(path objectPath) {
	switch known, ok := x.namespaces[path.name]; {
	case path.namespace == "":
	case !ok:
		x.namespaces[path.name] = path.namespace
	case known != path.namespace:
		x.namespaces[path.name] = ""
	}
}

// find returns the known object that an identity means, or nil.
func (x *objectIndex) find(id *identity) *object {
	if o := x.at(id.Namespace, id); o != nil || id.Namespace != "" || id.Name == "" || id.clusterScoped {
		return o
	}
	if x.namespaces == nil {
		x.namespaces = map[string]string{}
		for path := range x.byPath {
			x.noteNamespace(path)
		}
	}
	if namespace := x.namespaces[id.Name]; namespace != "" {
		return x.at(namespace, id)
	}
	return nil
}

// at returns the object of that name in a namespace that fits an identity best, or nil.
func (x *objectIndex) at(namespace string, id *identity) (best *object) {
	bestFit := 0
	for o := x.byPath[objectPath{namespace, id.Name}]; o != nil; o = o.sameName {
		if fit := id.fit(o); fit > bestFit || fit > 0 && fit == bestFit && o.seen > best.seen {
			best, bestFit = o, fit
		}
	}
	return best
}

// fit says how well an identity fits an object of its name: 0 if it cannot be that one, and more the surer it is.
func (id *identity) fit(o *object) int {
	hasKind, knowsKind := id.Kind+id.Resource != "", o.Kind+o.Resource != ""
	switch {
	case !id.MayShareKind(o.Object.Object), id.Name == "" && hasKind != knowsKind:
		return 0
	case hasKind == knowsKind:
		return 3
	case id.controller != "" && slices.ContainsFunc(o.Counters, func(c *detect.Counter) bool { return c.Controller == id.controller }):
		return 2
	}
	return 1
}

// learn fills in what an identity adds to what is known. The kind of a mention is not
// taken for an owner's, since a child often has the name of its owner.
func (e *Engine) learn(o *object, id *identity) {
	if id.Name != "" && (id.owner || !o.Owner) {
		// Capitals sort first, so "Queue" replaces "queue" in whatever order they come.
		betterSpelt := id.Kind < o.Kind && strings.EqualFold(id.Kind, o.Kind)
		if o.Kind == "" && id.Kind != "" || betterSpelt {
			o.Kind = e.masker.Clean(id.Kind, detect.MaxName)
		}
		if (o.Group == "" && id.Group != "") || (o.Resource == "" && id.Resource != "") {
			clean := detect.CleanObject(&e.env, id.Object)
			o.Group = cmp.Or(o.Group, clean.Group)
			o.Resource = cmp.Or(o.Resource, clean.Resource)
		}
	}
	o.Owner = o.Owner || id.owner
}

// object returns what is remembered about a record's object, or nil if there is no room for it.
func (e *Engine) object(op *operator, id identity) *object {
	index := &op.objects
	if o := index.latest; o != nil && o.Object.Object == id.Object && (o.Owner || !id.owner) && (id.Namespace != "" || id.Name == "") {
		return o
	}
	o := index.find(&id)
	if o == nil {
		id.Object = detect.CleanObject(&e.env, id.Object)
		o = index.find(&id)
	}
	if o == nil {
		o = e.newObject(op, &id)
		if o == nil {
			return nil
		}
	}
	e.learn(o, &id)
	index.latest = o
	return o
}

func (e *Engine) newObject(op *operator, id *identity) *object {
	// An object that was first named without its namespace is the one that now has it.
	if o := op.objects.at("", id); o != nil && !o.ClusterScoped {
		op.objects.remove(o)
		o.Namespace = id.Namespace
		op.objects.add(o)
		return o
	}
	if id.Name != "" && e.stats.Objects >= e.cfg.State.MaxObjects && !e.evictObjects() {
		e.stats.EvictedObjects++
		return nil
	}
	o := &object{Object: detect.Object{Object: id.Object, ClusterScoped: id.clusterScoped}, operator: op}
	op.objects.add(o)
	e.stats.Objects++
	return o
}

func (e *Engine) forget(o *object) {
	for _, ep := range o.episodes { // an object that has only advice can be evicted
		ep.alert = nil
		o.operator.countOpen(ep)
	}
	o.operator.objects.remove(o)
	delete(e.watched, o)
	e.stats.Objects--
}
