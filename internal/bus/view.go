package bus

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/loopwatch/loopwatch/internal/model"
)

// View is what all partitions report. Its slices are shared, and must not be changed.
type View struct {
	// Alerts are the firing ones and then the recently resolved, each newest first.
	Alerts []model.Alert
	// Operators are in order of name.
	Operators []model.Operator
	// Missing lists the partitions whose owner did not answer. What they last
	// reported to this replica, if anything, is included. While any is missing,
	// an alert's absence does not mean that it is over.
	Missing []int
}

// picture is a merge of reports, kept for as long as none of them changes.
type picture struct {
	reports []*report
	view    View
}

// View returns the whole picture, on any replica. It asks the other replicas,
// for at most two seconds; they send only what has changed.
func (b *Bus) View(ctx context.Context) View {
	reports, errs := make([]*report, len(b.partitions)), make([]error, len(b.partitions))
	var fetches sync.WaitGroup
	for number, p := range b.partitions {
		if reports[number] = p.live.Load(); reports[number] == nil {
			fetches.Go(func() {
				errs[number] = b.fetchReport(ctx, p)
				reports[number] = p.known.Load()
			})
		}
	}
	fetches.Wait()

	merged := b.picture.Load()
	if merged == nil || !slices.Equal(merged.reports, reports) {
		merged = &picture{reports: reports, view: merge(reports)}
		b.picture.Store(merged)
	}
	view := merged.view
	for number, err := range errs {
		if err != nil {
			view.Missing = append(view.Missing, number)
		}
	}
	return view
}

func merge(reports []*report) View {
	view := View{Alerts: []model.Alert{}, Operators: []model.Operator{}}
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
