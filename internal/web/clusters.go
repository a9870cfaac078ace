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
func (p *picture) clusters(now time.Time) []*cluster {
	byName := map[string]*cluster{}
	rowOf := func(name string) *cluster {
		if byName[name] == nil {
			c := &cluster{Name: name}
			c.Stopped, byName[name] = cmp.Or(p.records[c.AllOperators()], &record{}).Stopped, c
		}
		return byName[name]
	}
	for _, o := range p.Operators {
		c := rowOf(o.Cluster)
		c.Operators, c.Ignored = c.Operators+1, c.Ignored+o.Ignored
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
			case part.Told > 0:
				c.Firing, c.Severity = c.Firing+1, worse(c.Severity, part.Severity)
			case part.Silenced > 0:
				c.Silenced++
			default:
				c.Over++
			}
		}
	}
	// A cluster that only the history knows has been retired.
	rows := filter(slices.Collect(maps.Values(byName)), func(c *cluster) bool { return c.Operators+c.Firing+c.Silenced > 0 })
	slices.SortFunc(rows, func(a, b *cluster) int {
		return cmp.Or(trueFirst(a.Stopped != nil, b.Stopped != nil), trueFirst(a.Stale, b.Stale),
			cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), cmp.Compare(a.Name, b.Name))
	})
	return rows
}

// byCluster counts the incident's alerts in each cluster that it has reached.
func (in *incident) byCluster() map[string]*record {
	parts := map[string]*record{}
	for _, t := range in.pastTroubles() {
		parts[clusterLabel(t.Cluster)] = &record{}
	}
	for i := range in.Alerts {
		name := clusterLabel(in.Alerts[i].Cluster)
		parts[name] = cmp.Or(parts[name], &record{})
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
	Clusters            portion[*cluster]
	ByTrouble, ByWrites []*rank
}

func fleetPage(st *state, r *http.Request) page {
	return page{Name: "fleet", Tab: "fleet", Title: "Fleet", Body: fleet{
		Clusters:  paginate(st.clusters(st.At), r.URL.Query(), "clusters"),
		ByTrouble: st.ranking(func(r *record) float64 { return r.Trouble.Seconds() }),
		ByWrites:  st.ranking(func(r *record) float64 { return r.NeedlessPerDay }),
	}}
}
