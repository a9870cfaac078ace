package correlator

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxTitleSymptoms is how many symptoms a title lists in full.
	maxTitleSymptoms = 3
	// maxRelatedAlerts bounds the alerts that are checked for being one fault. More are titled by their number.
	maxRelatedAlerts = 100
)

// Scope says how far an incident reaches. An operator counts once in each
// cluster, its Events are not counted beside it, and neither is a cluster with no name.
type Scope struct{ Objects, Operators, Clusters int }

// Summary is how an incident is headed.
type Summary struct {
	Scope
	// Title names the symptoms and their object, or counts the objects.
	Title string
	// Operator is the one whose alert fired first. A workload goes before the component of any Events.
	Operator string
}

// Summarize heads an incident, or a part of one. Known is how far it is known to
// reach beyond the given alerts, of which there must be at least one.
func Summarize(alerts []model.Alert, known Scope) Summary {
	return summarize(pointers(alerts), known)
}

func summarize(alerts []*model.Alert, known Scope) Summary {
	alerts = slices.SortedFunc(slices.Values(alerts), byPriority)
	objects := splitByObject(alerts)
	counted := slices.DeleteFunc(slices.Clone(alerts), FromEvents)
	if len(counted) == 0 {
		counted = alerts
	}
	operators, workloads, clusters := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, a := range counted {
		operators[model.OperatorInCluster(a)] = true
		workloads[model.TrimCluster(a.Cluster, a.Operator)] = true
	}
	for _, a := range alerts {
		if a.Cluster != "" {
			clusters[a.Cluster] = true
		}
	}
	first := slices.MinFunc(counted, byFiring)
	s := Summary{Operator: first.Operator, Scope: Scope{
		Objects: max(known.Objects, len(objects)), Operators: max(known.Operators, len(operators)), Clusters: max(known.Clusters, len(clusters)),
	}}

	severalWorkloads := len(workloads) > 1 || known.Operators > max(len(operators), s.Clusters)
	var where string
	switch lead := objects[0]; {
	case ForWholeCluster(first) && s.Clusters > 1:
	case ForWholeCluster(first) && first.Cluster != "":
		where = "in cluster " + first.Cluster
	case ForWholeCluster(first):
		where = "in all operators"
	case !slices.ContainsFunc(alerts, func(a *model.Alert) bool { return a.Object.Name != "" }):
		where = "in " + s.nameOperators(first, severalWorkloads)
	case s.Objects > 1 && s.Objects == len(objects) && lead.alerts[0].Object.Name != "" && isOneFault(alerts):
		where = "on " + lead.object.String() + " and " + count(s.Objects-1, "related objects")
	case severalWorkloads:
		where = "on " + s.nameObjects(objects) + " of " + count(s.Operators, "operators")
	default:
		where = "on " + s.nameObjects(objects)
	}
	if s.Clusters > 1 {
		where = strings.TrimSpace(where + " in " + count(s.Clusters, "clusters"))
	}
	s.Title = text.Cut(nameSymptoms(alerts)+" "+where, maxNameBytes)
	return s
}

func (s Scope) nameOperators(first *model.Alert, severalWorkloads bool) string {
	switch {
	case severalWorkloads:
		return count(s.Operators, "operators")
	case s.Clusters > 1:
		return model.TrimCluster(first.Cluster, first.Operator)
	}
	return model.OperatorInCluster(first)
}

func (s Scope) nameObjects(objects []*objectAlerts) string {
	lead := objects[0].object
	otherName := func(o *objectAlerts) bool { return !o.object.MayBe(lead) }
	oneInEachCluster := s.Objects == s.Clusters && s.Objects == len(objects) && !slices.ContainsFunc(objects, otherName)
	if s.Objects == 1 || oneInEachCluster {
		return lead.String()
	}
	otherKind := func(o *objectAlerts) bool { return !strings.EqualFold(o.object.Kind, lead.Kind) }
	if lead.Kind == "" || slices.ContainsFunc(objects, otherKind) {
		return count(s.Objects, "objects")
	}
	return count(s.Objects, lead.Kind+" objects")
}

// nameSymptoms lists the symptoms of alerts that are in order of priority, starting with a capital.
func nameSymptoms(alerts []*model.Alert) string {
	var names []string
	for _, a := range alerts {
		if name := titleOf(a); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > maxTitleSymptoms {
		names = append(names[:maxTitleSymptoms-1], fmt.Sprintf("%d more symptoms", len(names)-maxTitleSymptoms+1))
	}
	list := names[len(names)-1]
	if len(names) > 1 {
		list = strings.Join(names[:len(names)-1], ", ") + " and " + list
	}
	first, size := utf8.DecodeRuneInString(list)
	return string(unicode.ToUpper(first)) + list[size:]
}

// isOneFault reports whether all the alerts are linked, as a parent's and its children's are.
func isOneFault(alerts []*model.Alert) bool {
	if len(alerts) > maxRelatedAlerts {
		return false
	}
	nodes := make([]*node, len(alerts))
	for i, a := range alerts {
		nodes[i] = &node{Alert: a}
	}
	linkFaults(nodes, nil)
	return len(faultsOf(nodes)) == 1
}
