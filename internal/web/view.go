package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// fleetView is the alerts and operators of the fleet, or of one cluster, arranged
// for the page. Every tab takes its counts from it, so that they agree.
type fleetView struct {
	// Firing has the most severe first, and Over the latest first. Silenced ones go on too, but are not in Firing.
	Firing, Silenced, Over []*incident
	// Advice is the advice that goes on, and pastAdvice that which has ended.
	Advice, pastAdvice []*incident
	// Operators are in order of name.
	Operators []*operator
	// Clusters names those of the operators and the alerts, in order.
	Clusters []string
	// stats sums up the alerts of each operator, by its name. It also has actors in the
	// audit log, and operators that are long gone, which are not among Operators.
	stats map[string]*alertStats
}

func newFleetView(alerts []model.Alert, operators []model.Operator, history model.History, now time.Time) *fleetView {
	p := &fleetView{Over: pastIncidentsNotIn(alerts, history.Incidents), stats: newAlertStats(alerts, history.Troubles, now)}
	for _, found := range correlator.Incidents(alerts) {
		switch in := newIncident(found); {
		case in.Lead.Advice && in.Live:
			p.Advice = append(p.Advice, in)
		case in.Lead.Advice:
			p.pastAdvice = append(p.pastAdvice, in)
		case in.Silenced:
			p.Silenced = append(p.Silenced, in)
		case in.Live:
			p.Firing = append(p.Firing, in)
		default:
			p.Over = append(p.Over, in)
		}
	}
	slices.SortStableFunc(p.Firing, func(a, b *incident) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	slices.SortStableFunc(p.Over, func(a, b *incident) int { return b.LastSeenAt.Compare(a.LastSeenAt) })

	for i := range operators {
		o := newOperator(&operators[i], cmp.Or(p.stats[operators[i].Name], &alertStats{}), now)
		p.Operators, p.Clusters = append(p.Operators, o), append(p.Clusters, o.Cluster)
	}
	for _, r := range p.stats {
		p.Clusters = append(p.Clusters, r.cluster)
	}
	slices.SortFunc(p.Operators, func(a, b *operator) int { return cmp.Compare(a.Name, b.Name) })
	slices.Sort(p.Clusters)
	p.Clusters = slices.Compact(p.Clusters)
	return p
}

// viewOf returns the view of one cluster. An incident that reaches further shows only its part.
func (s *snapshot) viewOf(cluster string) *fleetView {
	alerts := filter(s.alerts, func(a model.Alert) bool { return clusterLabel(a.Cluster) == cluster })
	var operators []model.Operator
	for _, o := range s.view().Operators {
		if o.Cluster == cluster {
			operators = append(operators, *o.Operator)
		}
	}
	history, _ := s.history()
	return newFleetView(alerts, operators, historyOf(cluster, history), s.at)
}

// live reports whether an episode goes on now: it is firing, and not only in a backlog.
func live(a *model.Alert) bool { return a.Status == model.Firing && !a.Historic }

// silenced reports whether an alert goes on under a silence.
func silenced(a *model.Alert) bool { return live(a) && len(a.SilencedBy) > 0 }

func isLogsStopped(a *model.Alert) bool { return a.Detector == ruleset.LogsStopped }

// endOf is how far an episode reaches. One that goes on reaches the present, even between two
// retries, unless its log has stopped.
func endOf(a *model.Alert, now time.Time) time.Time {
	if live(a) && !a.Unseen && now.After(a.LastSeenAt) {
		return now
	}
	return a.LastSeenAt
}

// operatorsOf names an alert's operator and, if the audit log showed it, that log too.
func operatorsOf(a *model.Alert) []string {
	if len(a.Actors) == 0 {
		return []string{a.Operator}
	}
	return slices.Compact([]string{model.OperatorInCluster(a), audit.Source(a.Cluster).Operator()})
}

// unnamedCluster stands for the clusters whose shippers give no name.
const unnamedCluster = "(no name)"

func clusterLabel(cluster string) string { return cmp.Or(cluster, unnamedCluster) }

// clusterOf returns all that stands before namespace/workload in an operator's name.
func clusterOf(operator string) string {
	parts := strings.Split(operator, "/")
	if cluster := strings.Join(parts[:len(parts)-1], "/"); audit.Source(cluster).Operator() == operator {
		return cluster
	}
	return strings.Join(parts[:max(len(parts)-2, 0)], "/")
}
