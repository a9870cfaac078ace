package notify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/model"
)

// maxRivals bounds the rivals named in one alert.
const maxRivals = 5

// WithRivals returns a copy of alerts in which each firing one names its rivals
// among firing: the alerts of another operator or controller in the same
// cluster that write one of its targets, are about one, or write its object.
func WithRivals(alerts, firing []model.Alert) []model.Alert {
	index := indexClaims(firing)
	alerts = slices.Clone(alerts)
	for i := range alerts {
		a := &alerts[i]
		a.Rivals = nil
		if a.Status != model.Firing {
			continue
		}
		for _, mine := range claims(a) {
			for _, theirs := range index[mine.address()] {
				if mine.contests(theirs) {
					a.Rivals = addRival(a.Rivals, mine, theirs)
				}
			}
		}
	}
	return alerts
}

// claim ties an alert to an object that it writes, or that it is about.
type claim struct {
	alert  *model.Alert
	object model.Object
	writes bool
}

type address struct{ cluster, namespace, name string }

func (c claim) address() address {
	return address{c.alert.Cluster, c.object.Namespace, c.object.Name}
}

// claims begins with the alert's own object: whoever writes that is the likeliest cause.
func claims(a *model.Alert) []claim {
	all := []claim{{a, a.Object, false}}
	for _, target := range a.Targets {
		if target.Namespace == "" && !clusterScoped(target.Kind) {
			target.Namespace = a.Object.Namespace
		}
		all = append(all, claim{a, target, true})
	}
	return slices.DeleteFunc(all, func(c claim) bool { return c.object.Name == "" })
}

// indexClaims keeps only a few claims of each writer at one address, so that
// thousands of objects with one shared child cost no quadratic join.
func indexClaims(firing []model.Alert) map[address][]claim {
	type writer struct {
		address
		operator, controller, kind string
	}
	var live []*model.Alert
	for i := range firing {
		if firing[i].Status == model.Firing {
			live = append(live, &firing[i])
		}
	}
	slices.SortFunc(live, func(a, b *model.Alert) int { return byTelling(*a, *b) })
	index, kept := map[address][]claim{}, map[writer]int{}
	for _, a := range live {
		for _, c := range claims(a) {
			if w := (writer{c.address(), a.Operator, a.Controller, c.object.Kind}); kept[w] < maxRivals {
				kept[w]++
				index[w.address] = append(index[w.address], c)
			}
		}
	}
	return index
}

func (c claim) contests(other claim) bool {
	a, b := c.alert, other.alert
	switch {
	case !c.writes && !other.writes, a.Historic != b.Historic, kindsDiffer(c.object, other.object):
		return false
	case a.Operator != b.Operator:
		return true
	case a.Controller == "" || b.Controller == "":
		// Where the log names no controller, each kind is taken to have its own.
		return kindsDiffer(a.Object, b.Object)
	}
	theirs := strings.Split(strings.ToLower(b.Controller), ", ")
	return !slices.ContainsFunc(strings.Split(strings.ToLower(a.Controller), ", "), func(name string) bool {
		return slices.Contains(theirs, name)
	})
}

// addRival names each object of an operator once, however many symptoms it has.
func addRival(rivals []model.Rival, mine, theirs claim) []model.Rival {
	b, target := theirs.alert, mine.object
	if at := slices.IndexFunc(rivals, func(r model.Rival) bool { return r.Operator == b.Operator && r.Object.Path() == b.Object.Path() }); at >= 0 {
		rivals[at].Controller = cmp.Or(rivals[at].Controller, b.Controller)
		return rivals
	}
	if len(rivals) == maxRivals {
		return rivals
	}
	target.Kind = cmp.Or(target.Kind, theirs.object.Kind)
	return append(rivals, model.Rival{AlertID: b.ID, Operator: b.Operator, Controller: b.Controller, Object: b.Object, Target: target})
}

func kindsDiffer(a, b model.Object) bool {
	return a.Kind != "" && b.Kind != "" && !strings.EqualFold(a.Kind, b.Kind)
}

// clusterScoped knows the built-in kinds that have no namespace.
func clusterScoped(kind string) bool {
	switch strings.ToLower(kind) {
	case "apiservice", "clusterrole", "clusterrolebinding", "csidriver", "customresourcedefinition", "ingressclass",
		"mutatingwebhookconfiguration", "namespace", "node", "persistentvolume", "priorityclass", "runtimeclass",
		"storageclass", "validatingwebhookconfiguration":
		return true
	}
	return false
}
