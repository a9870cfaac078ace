package web

import (
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// historyWindow is the time over which operators are ranked.
const historyWindow = 30 * 24 * time.Hour

// alertStats sums up the alerts of one operator.
type alertStats struct {
	cluster, workload string
	// Unsilenced and Silenced count its alerts that go on, and Severity is the worst of the former.
	Unsilenced, Silenced int
	Severity             model.Severity
	// Trouble is how long, within historyWindow, it had at least one episode.
	Trouble time.Duration
	// NeedlessPerDay is the pace of its needless writes that go on.
	NeedlessPerDay float64
	// wentSilent is the latest of its alerts that ended only because the log did.
	wentSilent *model.Alert
	// Stopped is its logs-stopped alert, while that fires.
	Stopped *model.Alert
}

// newAlertStats takes past troubles from the history, which may overlap with the alerts.
func newAlertStats(alerts []model.Alert, past []model.Trouble, now time.Time) map[string]*alertStats {
	stats := map[string]*alertStats{}
	statsOf := func(cluster, operator string) *alertStats {
		if stats[operator] == nil {
			stats[operator] = &alertStats{cluster: clusterLabel(cluster), workload: model.TrimCluster(cluster, operator)}
		}
		return stats[operator]
	}
	troubles := slices.Clone(past)
	for i := range alerts {
		a := &alerts[i]
		if a.Advice {
			if live(a) && a.Detector == ruleset.NeedlessWrites {
				statsOf(a.Cluster, model.OperatorInCluster(a)).NeedlessPerDay += a.Evidence.RatePerMinute * 24 * 60
			}
			continue
		}
		for _, name := range operatorsOf(a) {
			statsOf(a.Cluster, name).add(a)
		}
		// A log that has stopped is not its operator's trouble.
		if !isLogsStopped(a) {
			troubles = append(troubles, model.Trouble{Cluster: a.Cluster, Operator: model.OperatorInCluster(a), From: a.StartedAt, To: endOf(a, now)})
		}
	}
	for _, t := range correlator.MergeTroubles(troubles) {
		sinceWindowBegan := t.To.Sub(now.Add(-historyWindow))
		statsOf(t.Cluster, t.Operator).Trouble += max(min(t.To.Sub(t.From), sinceWindowBegan), 0)
	}
	return stats
}

func (r *alertStats) add(a *model.Alert) {
	if live(a) && isLogsStopped(a) {
		r.Stopped = a
	}
	switch {
	case silenced(a):
		r.Silenced++
	case live(a):
		r.Unsilenced, r.Severity = r.Unsilenced+1, worse(r.Severity, a.Severity)
	case a.Resolution == model.Silent && (r.wentSilent == nil || a.ResolvedAt.After(r.wentSilent.ResolvedAt)):
		r.wentSilent = a
	}
}
