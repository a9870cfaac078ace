package web

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// cluster is one row of the view by cluster.
type cluster struct {
	Name string
	// Firing, Silenced and Over count incidents by their part in this cluster, and Severity is the worst that fires.
	Firing, Silenced, Over int
	Severity               model.Severity
	// Blind counts the operators that cannot be seen in full, and Ignored their ignored alerts.
	Operators, Blind, Ignored int
	LastLineAt                time.Time
	// hasLogs is set if it has an operator or an audit log.
	hasLogs bool
	// Stale is set if none of its operators has been heard for long.
	Stale bool
	// Stopped is the alert that says that all its logs have stopped, while that fires.
	Stopped *model.Alert
}

// AllOperators is the name by which the cluster is dismissed.
func (c *cluster) AllOperators() string {
	if c.Name == unnamedCluster {
		return model.AllOperators("")
	}
	return model.AllOperators(c.Name)
}

// clusters returns a row for each cluster, with those that need a look first.
func (p *fleetView) clusters(now time.Time) []*cluster {
	byName := map[string]*cluster{}
	rowOf := func(name string) *cluster {
		if byName[name] == nil {
			c := &cluster{Name: name}
			c.Stopped, byName[name] = cmp.Or(p.stats[c.AllOperators()], &alertStats{}).Stopped, c
		}
		return byName[name]
	}
	for _, o := range p.Operators {
		c := rowOf(o.Cluster)
		c.Ignored, c.hasLogs = c.Ignored+o.Ignored, true
		if !o.IsAuditLog() {
			c.Operators++
		}
		if o.Blind != nil {
			c.Blind++
		}
		if o.LastLineAt.After(c.LastLineAt) {
			c.LastLineAt = o.LastLineAt
		}
		c.Stale = isStale(c.LastLineAt, now)
	}
	for _, in := range slices.Concat(p.Firing, p.Silenced, p.Over) {
		for name, part := range in.byCluster() {
			switch c := rowOf(name); {
			case part.Unsilenced > 0:
				c.Firing, c.Severity = c.Firing+1, worse(c.Severity, part.Severity)
			case part.Silenced > 0:
				c.Silenced++
			default:
				c.Over++
			}
		}
	}
	// A cluster that only the history knows has been retired.
	rows := filter(slices.Collect(maps.Values(byName)), func(c *cluster) bool { return c.hasLogs || c.Firing+c.Silenced > 0 })
	slices.SortFunc(rows, func(a, b *cluster) int {
		return cmp.Or(trueFirst(a.Stopped != nil, b.Stopped != nil), trueFirst(a.Stale, b.Stale),
			cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

// byCluster counts the incident's alerts in each cluster that it has reached.
func (in *incident) byCluster() map[string]*alertStats {
	parts := map[string]*alertStats{}
	for _, t := range in.pastTroubles() {
		parts[clusterLabel(t.Cluster)] = &alertStats{}
	}
	for i := range in.Alerts {
		name := clusterLabel(in.Alerts[i].Cluster)
		parts[name] = cmp.Or(parts[name], &alertStats{})
		parts[name].add(&in.Alerts[i])
	}
	return parts
}

func worse(a, b model.Severity) model.Severity {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}

type fleet struct {
	Clusters            listPage[*cluster]
	ByTrouble, ByWrites []*rank
}

func fleetPage(st *pageState, r *http.Request) page {
	return page{Name: "fleet", Tab: "fleet", Title: "Fleet", Body: fleet{
		Clusters:  paginate(st.clusters(st.At), r.URL.Query(), "clusters"),
		ByTrouble: st.ranking(func(r *alertStats) float64 { return r.Trouble.Seconds() }),
		ByWrites:  st.ranking(func(r *alertStats) float64 { return r.NeedlessPerDay }),
	}}
}

// rank is one workload's place in a ranking, summed over the clusters in which it runs.
type rank struct {
	Workload string
	Clusters int
	Value    float64
	// Share is its value against the first's.
	Share percentage
}

// ranking returns the workloads with the highest sums of a measure.
func (p *fleetView) ranking(measure func(*alertStats) float64) []*rank {
	const maxRanks = 10
	byWorkload := map[string]*rank{}
	var ranks []*rank
	for _, r := range p.stats {
		value := measure(r)
		if value == 0 {
			continue
		}
		if byWorkload[r.workload] == nil {
			byWorkload[r.workload] = &rank{Workload: r.workload}
			ranks = append(ranks, byWorkload[r.workload])
		}
		byWorkload[r.workload].Clusters++
		byWorkload[r.workload].Value += value
	}
	slices.SortFunc(ranks, func(a, b *rank) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Workload, b.Workload))
	})
	ranks = ranks[:min(len(ranks), maxRanks)]
	for _, r := range ranks {
		r.Share = percentage(100 * r.Value / ranks[0].Value)
	}
	return ranks
}
