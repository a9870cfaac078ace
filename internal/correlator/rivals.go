package correlator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// maxRivals bounds the rivals named in one alert.
const maxRivals = 5

// objectRef ties an alert to an object that it writes, or that it is about.
type objectRef struct {
	*node
	object model.Object
	writes bool
}

// objectRefs begins with the alert's own object: whoever writes that is the likeliest cause.
func (n *node) objectRefs() []objectRef {
	all := []objectRef{{node: n, object: n.Object}}
	for _, target := range n.Targets {
		all = append(all, objectRef{node: n, object: locate(n.Alert, target), writes: true})
	}
	return slices.DeleteFunc(all, func(m objectRef) bool { return m.object.Name == "" })
}

// linkRivals finds the alerts of different operators or controllers where one
// writes an object that the other writes too, or is about. A fight is one fault.
func linkRivals(nodes []*node) {
	if !slices.ContainsFunc(nodes, func(n *node) bool { return len(n.Targets) > 0 }) {
		return
	}
	index := indexObjectRefs(nodes)
	for _, n := range nodes {
		for _, mine := range n.objectRefs() {
			for theirs := range index.named(n.Cluster, mine.object) {
				if !mine.fightsWith(theirs) {
					continue
				}
				n.link(theirs.node)
				if n.Status == model.Firing && theirs.Status == model.Firing && !n.mayBeWitnessOf(theirs.node) && !theirs.mayBeWitnessOf(n) {
					n.addRival(mine, theirs)
				}
			}
		}
	}
}

// indexObjectRefs keeps only a few of one controller's references to an object, so
// that thousands of objects with one shared child cost no quadratic join.
func indexObjectRefs(nodes []*node) *objectIndex[objectRef] {
	type writer struct {
		operator, controller string
		status               model.Status
		object               model.Object
	}
	index, kept := &objectIndex[objectRef]{}, map[writer]int{}
	for _, n := range slices.SortedFunc(slices.Values(nodes), nodesByPriority) {
		for _, m := range n.objectRefs() {
			if w := (writer{n.Operator, n.Controller, n.Status, m.object}); kept[w] < maxRivals {
				kept[w]++
				index.add(n.Cluster, m.object, m)
			}
		}
	}
	return index
}

func nodesByPriority(a, b *node) int { return byPriority(a.Alert, b.Alert) }

func (m objectRef) fightsWith(other objectRef) bool {
	switch {
	case !m.writes && !other.writes, !m.concurrent(other.node), !m.object.MayBe(other.object):
		return false
	case !m.sharesActor(other.node):
		return true
	case m.Operator != other.Operator || fromAuditLog(m.Alert) || fromAuditLog(other.Alert):
		return false // two witnesses of one actor
	case m.Controller == "" || other.Controller == "":
		// Where the log names no controller, each kind is taken to have its own.
		return !m.Object.MayShareKind(other.Object)
	}
	theirs := strings.Split(strings.ToLower(other.Controller), ", ")
	return !slices.ContainsFunc(strings.Split(strings.ToLower(m.Controller), ", "), func(name string) bool {
		return slices.Contains(theirs, name)
	})
}

// mayBeWitnessOf reports whether n is from a log that came without its pod's identity, such as a
// file, and other from the audit log. Nothing then shows that their operators are different ones.
func (n *node) mayBeWitnessOf(other *node) bool {
	return !fromAuditLog(n.Alert) && fromAuditLog(other.Alert) && !strings.Contains(model.TrimCluster(n.Cluster, n.Operator), "/")
}

// addRival names each object of an operator once, however many symptoms and witnesses it has.
func (n *node) addRival(mine, theirs objectRef) {
	for i := range n.rivals {
		if rival := &n.rivals[i]; rival.Operator == theirs.operator && rival.Object.MayBe(theirs.Object) {
			rival.Controller = cmp.Or(rival.Controller, theirs.Controller)
			return
		}
	}
	if len(n.rivals) < maxRivals {
		n.rivals = append(n.rivals, model.Rival{
			AlertID: theirs.ID, Operator: theirs.operator, Controller: theirs.Controller,
			Object: theirs.Object, Target: merged(mine.object, theirs.object),
		})
	}
}
