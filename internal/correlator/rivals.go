package correlator

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// maxRivals bounds the rivals named in one alert.
const maxRivals = 5

// mention ties an alert to an object that it writes, or that it is about.
type mention struct {
	*node
	object model.Object
	writes bool
}

// mentions begins with the alert's own object: whoever writes that is the likeliest cause.
func (n *node) mentions() []mention {
	all := []mention{{node: n, object: n.Object}}
	for _, target := range n.Targets {
		all = append(all, mention{node: n, object: locate(n.Alert, target), writes: true})
	}
	return slices.DeleteFunc(all, func(m mention) bool { return m.object.Name == "" })
}

// linkRivals finds the alerts of different operators or controllers where one
// writes an object that the other writes too, or is about. A fight is one fault.
func linkRivals(nodes []*node) {
	if !slices.ContainsFunc(nodes, func(n *node) bool { return len(n.Targets) > 0 }) {
		return
	}
	index := indexMentions(nodes)
	for _, n := range nodes {
		for _, mine := range n.mentions() {
			for theirs := range index.named(n.Cluster, mine.object) {
				if !mine.contests(theirs) {
					continue
				}
				n.link(theirs.node)
				if n.Status == model.Firing && theirs.Status == model.Firing {
					n.addRival(mine, theirs)
				}
			}
		}
	}
}

// indexMentions keeps only a few of one controller's mentions of an object, so
// that thousands of objects with one shared child cost no quadratic join.
func indexMentions(nodes []*node) *objectIndex[mention] {
	type writer struct {
		operator, controller string
		status               model.Status
		object               model.Object
	}
	index, kept := &objectIndex[mention]{}, map[writer]int{}
	for _, n := range slices.SortedFunc(slices.Values(nodes), nodesByPriority) {
		for _, m := range n.mentions() {
			if w := (writer{n.Operator, n.Controller, n.Status, m.object}); kept[w] < maxRivals {
				kept[w]++
				index.add(n.Cluster, m.object, m)
			}
		}
	}
	return index
}

func nodesByPriority(a, b *node) int { return byPriority(a.Alert, b.Alert) }

func (m mention) contests(other mention) bool {
	switch {
	case !m.writes && !other.writes, !m.concurrent(other.node), !m.object.MayBe(other.object):
		return false
	case !m.sharesActor(other.node):
		return true
	case m.Operator != other.Operator || fromAPI(m.Alert) || fromAPI(other.Alert):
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

// addRival names each object of an operator once, however many symptoms and witnesses it has.
func (n *node) addRival(mine, theirs mention) {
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
