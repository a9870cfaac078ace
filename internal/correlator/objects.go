package correlator

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// objectIndex finds values by the cluster, namespace and name of an object. The zero value is ready to use.
type objectIndex[T any] struct {
	// byName serves the objects whose namespace is unknown.
	byPath, byName map[address][]T
}

type address struct{ cluster, namespace, name string }

func (x *objectIndex[T]) add(cluster string, o model.Object, value T) {
	if x.byPath == nil {
		x.byPath, x.byName = map[address][]T{}, map[address][]T{}
	}
	path, name := address{cluster, o.Namespace, o.Name}, address{cluster, "", o.Name}
	x.byPath[path] = append(x.byPath[path], value)
	x.byName[name] = append(x.byName[name], value)
}

// named yields the values that were added for an object with o's name and, as far
// as both are known, its namespace. The caller compares the kinds.
func (x *objectIndex[T]) named(cluster string, o model.Object) iter.Seq[T] {
	name := address{cluster, "", o.Name}
	lists := [2][]T{x.byName[name]}
	if o.Namespace != "" {
		lists = [2][]T{x.byPath[address{cluster, o.Namespace, o.Name}], x.byPath[name]}
	}
	return func(yield func(T) bool) {
		for _, list := range lists {
			for _, value := range list {
				if !yield(value) {
					return
				}
			}
		}
	}
}

// merged returns all that two mentions of one object know about it.
func merged(a, b model.Object) model.Object {
	return model.Object{
		Group: cmp.Or(a.Group, b.Group), Kind: cmp.Or(a.Kind, b.Kind), Resource: cmp.Or(a.Resource, b.Resource),
		Namespace: cmp.Or(a.Namespace, b.Namespace), Name: a.Name,
	}
}

// subjectOf returns an alert's object. One that names none is about the operator,
// which then stands in for the name. No object's name holds a space.
func subjectOf(a *model.Alert, operator string) model.Object {
	subject := a.Object
	if subject.Name == "" {
		subject.Name = "operator " + operator
	}
	return subject
}

// objectAlerts are the alerts on one object, and all that they know about it.
type objectAlerts struct {
	object model.Object
	alerts []*model.Alert
}

// splitByObject keeps the order of the alerts. One that could be about either of
// two objects, because it lacks the kind or the namespace, goes with the first.
func splitByObject(alerts []*model.Alert) []*objectAlerts {
	var objects []*objectAlerts
	var index objectIndex[*objectAlerts]
	for _, a := range alerts {
		subject := subjectOf(a, a.Operator)
		var found *objectAlerts
		for candidate := range index.named(a.Cluster, subject) {
			if candidate.object.MayBe(subject) {
				found = candidate
				break
			}
		}
		if found == nil {
			found = &objectAlerts{object: subject}
			objects = append(objects, found)
			index.add(a.Cluster, subject, found)
		}
		found.object = merged(found.object, subject)
		found.alerts = append(found.alerts, a)
	}
	return objects
}

// locate returns a target or an owner of an alert with the namespace that it implies.
func locate(a *model.Alert, o model.Object) model.Object {
	if o.Namespace != "" {
		return o
	}
	if builtin, _ := model.BuiltinKindOf(o); !builtin.ClusterScoped {
		o.Namespace = a.Object.Namespace
	}
	return o
}

// maxNameParts bounds the parts of a name that are searched for a parent's.
const maxNameParts = 12

// namesWithin returns the names that a name extends, the longest first. They are
// the runs of its parts: a-b-c holds a-b, b-c, a, b and c.
func namesWithin(name string) []string {
	starts, ends := []int{0}, []int{}
	for at, r := range name {
		if strings.ContainsRune("-.", r) && len(starts) < maxNameParts {
			starts, ends = append(starts, at+1), append(ends, at)
		}
	}
	ends = append(ends, len(name))
	var names []string
	for i, start := range starts {
		for _, end := range ends[i:] {
			if start < end && end-start < len(name) {
				names = append(names, name[start:end])
			}
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return names
}
