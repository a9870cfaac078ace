package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// historyWindow is the time over which operators are ranked.
const historyWindow = 30 * 24 * time.Hour

// record is what the alerts say of one operator.
type record struct {
	cluster, workload string
	// Told and Silenced count its alerts that go on, and Severity is the worst of those that are told.
	Told, Silenced int
	Severity       model.Severity
	// Trouble is how long, within historyWindow, it had at least one episode.
	Trouble time.Duration
	// NeedlessPerDay is the pace of its needless writes that go on.
	NeedlessPerDay float64
	// wentSilent is the latest of its alerts that ended only because the log did.
	wentSilent *model.Alert
	// Stopped is its logs-stopped alert, while that fires.
	Stopped *model.Alert
}

// newRecords takes past troubles from the history, which may overlap with the alerts.
func newRecords(alerts []model.Alert, past []model.Trouble, now time.Time) map[string]*record {
	records := map[string]*record{}
	recordOf := func(cluster, operator string) *record {
		if records[operator] == nil {
			records[operator] = &record{cluster: clusterLabel(cluster), workload: model.TrimCluster(cluster, operator)}
		}
		return records[operator]
	}
	troubles := slices.Clone(past)
	for i := range alerts {
		a := &alerts[i]
		if a.Advice {
			if live(a) && a.Detector == ruleset.NeedlessWrites {
				recordOf(a.Cluster, a.Operator).NeedlessPerDay += a.Evidence.RatePerMinute * 24 * 60
			}
			continue
		}
		for _, name := range operatorsOf(a) {
			recordOf(a.Cluster, name).add(a)
		}
		// A log that has stopped is not its operator's trouble.
		if !isLogsStopped(a) {
			troubles = append(troubles, model.Trouble{Cluster: a.Cluster, Operator: a.Operator, From: a.StartedAt, To: endOf(a, now)})
		}
	}
	for _, t := range correlator.MergeTroubles(troubles) {
		sinceWindowBegan := t.To.Sub(now.Add(-historyWindow))
		recordOf(t.Cluster, t.Operator).Trouble += max(min(t.To.Sub(t.From), sinceWindowBegan), 0)
	}
	return records
}

func (r *record) add(a *model.Alert) {
	if live(a) && isLogsStopped(a) {
		r.Stopped = a
	}
	switch {
	case silenced(a):
		r.Silenced++
	case live(a):
		r.Told, r.Severity = r.Told+1, worse(r.Severity, a.Severity)
	case a.Resolution == model.Silent && (r.wentSilent == nil || a.ResolvedAt.After(r.wentSilent.ResolvedAt)):
		r.wentSilent = a
	}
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
func (p *picture) ranking(measure func(*record) float64) []*rank {
	const maxRanks = 10
	byWorkload := map[string]*rank{}
	var ranks []*rank
	for _, r := range p.records {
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
