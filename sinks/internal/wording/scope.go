package wording

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxNames is how many objects, operators or clusters a message names. It counts the rest.
const maxNames = 5

// Quote marks up a name for one sink.
type Quote func(name string) string

// Plain is the Quote of a sink that has no markup.
func Plain(name string) string { return name }

// Objects names the first few objects and counts the rest. It is empty where the title names the only one.
func Objects(n model.Notification, quote Quote) string {
	lead := n.Alerts[0].Object
	if n.Objects <= 1 || n.Objects == n.Clusters && strings.Contains(n.Title, " on "+lead.String()+" ") {
		return ""
	}
	mixedKinds := slices.ContainsFunc(n.Alerts, func(a model.Alert) bool { return !a.Object.MayShareKind(lead) })
	names := distinct(n, func(a *model.Alert) string {
		name := a.Object.Path()
		if name == "" {
			return ""
		}
		if mixedKinds {
			name = a.Object.String()
		}
		if n.Clusters > 1 && a.Cluster != "" {
			return quote(name) + " in " + quote(a.Cluster)
		}
		return quote(name)
	})
	return listOf(names, n.Objects)
}

// Operators names the first few operators and counts the rest. One workload in
// several clusters is named once, followed by the clusters.
func Operators(n model.Notification, quote Quote) string {
	clusters := distinct(n, func(a *model.Alert) string {
		if a.Cluster == "" {
			return ""
		}
		return quote(a.Cluster)
	})
	switch workload := onlyWorkload(n); {
	case correlator.ForWholeCluster(&n.Alerts[0]) && len(clusters) > 0:
		return "every operator in " + listOf(clusters, n.Clusters)
	case correlator.ForWholeCluster(&n.Alerts[0]):
		return "every operator"
	case n.Operators <= 1:
		return quote(leadOperator(n))
	case workload != "":
		return quote(workload) + " in " + listOf(clusters, n.Clusters)
	}
	names := distinct(n, func(a *model.Alert) string {
		if correlator.FromEvents(a) {
			return ""
		}
		return quote(model.OperatorInCluster(a))
	})
	if len(names) == 0 {
		names = []string{quote(leadOperator(n))}
	}
	return listOf(names, n.Operators)
}

// Preview is the headline with the operator, unless the title names it: one line for a phone's lock screen.
func Preview(n model.Notification) string {
	operator := cmp.Or(onlyWorkload(n), listOf([]string{leadOperator(n)}, n.Operators))
	if correlator.ForWholeCluster(&n.Alerts[0]) || strings.Contains(n.Title, " in "+operator) {
		return Headline(n)
	}
	return Headline(n) + " (" + operator + ")"
}

// leadOperator returns the incident's operator, with its cluster.
func leadOperator(n model.Notification) string {
	for i := range n.Alerts {
		if n.Alerts[i].Operator == n.Operator {
			return model.OperatorInCluster(&n.Alerts[i])
		}
	}
	return n.Operator
}

// onlyWorkload returns namespace/workload if the incident is about that one workload in several clusters, or else "".
func onlyWorkload(n model.Notification) string {
	if n.Clusters <= 1 || n.Operators != n.Clusters {
		return ""
	}
	workloads := distinct(n, func(a *model.Alert) string {
		if correlator.FromEvents(a) {
			return ""
		}
		return model.TrimCluster(a.Cluster, a.Operator)
	})
	if len(workloads) != 1 {
		return ""
	}
	return workloads[0]
}

// distinct returns up to maxNames different names, sorted, from the first alerts
// that have the incident's status. Where nameOf returns "", the alert is left out.
func distinct(n model.Notification, nameOf func(*model.Alert) string) (names []string) {
	for i := 0; i < len(n.Alerts) && len(names) < maxNames; i++ {
		if name := nameOf(&n.Alerts[i]); name != "" && n.Alerts[i].Status == n.Status() && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// listOf joins names, and adds "and 497 more" if they are only the first of total.
func listOf(names []string, total int) string {
	names = names[:min(len(names), max(total, 1))]
	list := strings.Join(names, ", ")
	if rest := total - len(names); rest > 0 && len(names) > 0 {
		list += " and " + text.Number(int64(rest)) + " more"
	}
	return list
}
