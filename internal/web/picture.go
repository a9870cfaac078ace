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

// picture is the alerts and operators of the fleet, or of one cluster, arranged
// for the page. Every view takes its counts from it, so that they agree.
type picture struct {
	// Firing has the most severe first, and Over the latest first. Silenced ones go on too, but are not in Firing.
	Firing, Silenced, Over []*incident
	// Advice is what goes on and is true, but worth no message. pastAdvice has ended.
	Advice, pastAdvice []*incident
	// Operators are in order of name.
	Operators []*operator
	// Clusters names those of the operators and the alerts, in order.
	Clusters []string
	// records has what the alerts say of each operator, by its name. An actor in
	// the audit log, or an operator that is long gone, has a record but no log.
	records map[string]*record
}

func newPicture(alerts []model.Alert, operators []model.Operator, history model.History, now time.Time) *picture {
	p := &picture{Over: notAmong(alerts, history.Incidents), records: newRecords(alerts, history.Troubles, now)}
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
		o := newOperator(&operators[i], cmp.Or(p.records[operators[i].Name], &record{}), now)
		p.Operators, p.Clusters = append(p.Operators, o), append(p.Clusters, o.Cluster)
	}
	for _, r := range p.records {
		p.Clusters = append(p.Clusters, r.cluster)
	}
	slices.SortFunc(p.Operators, func(a, b *operator) int { return cmp.Compare(a.Name, b.Name) })
	slices.Sort(p.Clusters)
	p.Clusters = slices.Compact(p.Clusters)
	return p
}

// pictureOf returns the picture of one cluster. An incident that reaches further shows only its part.
func (s *snapshot) pictureOf(cluster string) *picture {
	alerts := filter(s.alerts, func(a model.Alert) bool { return clusterLabel(a.Cluster) == cluster })
	var operators []model.Operator
	for _, o := range s.picture().Operators {
		if o.Cluster == cluster {
			operators = append(operators, *o.Operator)
		}
	}
	history, _ := s.history()
	return newPicture(alerts, operators, historyOf(cluster, history), s.at)
}

// live tells an episode that goes on now from one that has ended, or that only a backlog showed.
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
	return slices.Compact([]string{a.Operator, audit.Source(a.Cluster).Operator()})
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
