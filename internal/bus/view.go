package bus

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/loopwatch/loopwatch/internal/model"
)

// View is what all partitions and the correlator report. Its slices and its map are shared, and must not be changed.
type View struct {
	// Alerts are the firing ones and then the recently resolved, each newest first.
	Alerts []model.Alert
	// Operators are in order of name.
	Operators []model.Operator
	// Placements are the correlator's, by alert id. It may not have heard of the newest alerts yet.
	Placements map[string]model.Placement
	Overview   model.Overview

	// Missing lists the partitions whose owner did not answer, and CorrelatorMissing says
	// that the correlator's did not. What they last reported to this replica, if anything,
	// is included. While a partition is missing, an alert's absence does not mean that it is over.
	Missing           []int
	CorrelatorMissing bool
	// Upgrading is set while replicas of an older format do the work. They run no correlator.
	Upgrading bool
}

// mergedReports is the partitions' part of a View, kept for as long as none of their reports changes.
type mergedReports struct {
	reports []*report
	view    View
}

// View returns the whole picture, on any replica. It asks the other replicas,
// for at most two seconds; they send only what has changed.
func (b *Bus) View(ctx context.Context) View {
	reports, current := b.fetchReports(ctx, b.streamJobs())
	count := len(b.partitions)

	merged := b.merged.Load()
	if merged == nil || !slices.Equal(merged.reports, reports[:count]) {
		merged = &mergedReports{reports: reports[:count], view: merge(reports[:count])}
		b.merged.Store(merged)
	}
	view := merged.view
	for number := range count {
		if !current[number] {
			view.Missing = append(view.Missing, number)
		}
	}
	if correlator := reports[count]; correlator != nil {
		view.Placements, view.Overview = correlator.Placements, correlator.Overview
	}
	view.CorrelatorMissing, view.Upgrading = !current[count], b.upgrading()
	return view
}

// CurrentAlerts returns, by id, the alerts of the partitions that answer now. They must not be changed.
func (b *Bus) CurrentAlerts(ctx context.Context) map[string]*model.Alert {
	reports, current := b.fetchReports(ctx, b.streamJobs()[:len(b.partitions)])
	alerts := map[string]*model.Alert{}
	for number, r := range reports {
		for i := 0; current[number] && i < len(r.Alerts); i++ {
			alerts[r.Alerts[i].ID] = &r.Alerts[i]
		}
	}
	return alerts
}

// streamJobs returns the partitions in their order, and then the correlator.
func (b *Bus) streamJobs() []*streamJob {
	var jobs []*streamJob
	for _, p := range b.partitions {
		jobs = append(jobs, &p.streamJob)
	}
	return append(jobs, b.correlator)
}

// fetchReports returns each job's latest report, or nil, and whether its owner has just vouched for it.
func (b *Bus) fetchReports(ctx context.Context, jobs []*streamJob) (reports []*report, current []bool) {
	reports, current = make([]*report, len(jobs)), make([]bool, len(jobs))
	var fetches sync.WaitGroup
	for i, job := range jobs {
		reports[i] = job.live.Load()
		if current[i] = reports[i] != nil; !current[i] {
			fetches.Go(func() {
				current[i] = b.fetchReport(ctx, job) == nil
				reports[i] = job.known.Load()
			})
		}
	}
	fetches.Wait()
	return reports, current
}

func merge(reports []*report) View {
	alerts := 0
	for _, r := range reports {
		if r != nil {
			alerts += len(r.Alerts)
		}
	}
	view := View{Alerts: make([]model.Alert, 0, alerts), Operators: []model.Operator{}}
	for _, r := range reports {
		if r != nil {
			view.Alerts = append(view.Alerts, r.Alerts...)
			view.Operators = append(view.Operators, r.Operators...)
		}
	}
	slices.SortFunc(view.Alerts, func(a, b model.Alert) int {
		// "firing" sorts before "resolved".
		return cmp.Or(cmp.Compare(a.Status, b.Status), b.FiredAt.Compare(a.FiredAt), cmp.Compare(a.ID, b.ID))
	})
	slices.SortFunc(view.Operators, func(a, b model.Operator) int { return cmp.Compare(a.Name, b.Name) })
	view.Alerts, view.Operators = slices.Clip(view.Alerts), slices.Clip(view.Operators)
	return view
}
