package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

// staleAfter is how old an operator's newest line may be before the page stops saying that nothing was found.
const staleAfter = time.Hour

// operator is an operator's report, with what its alerts say of it.
type operator struct {
	*model.Operator
	*alertStats
	Cluster, Workload string
	// Blind is nil if every detector can see the operator.
	Blind *blindSpot
	// Why explains Blind, and gives the remedy.
	Why string
	// HasRates is set if the rates of its fastest objects are recent.
	HasRates bool
}

func isStale(lastLine, now time.Time) bool {
	return !lastLine.IsZero() && now.Sub(lastLine) > staleAfter
}

func newOperator(report *model.Operator, r *alertStats, now time.Time) *operator {
	// An alert states its cluster, which a name with no namespace does not show.
	cluster := cmp.Or(r.cluster, clusterLabel(clusterOf(report.Name)))
	o := &operator{Operator: report, alertStats: r, Cluster: cluster, Workload: model.TrimCluster(cluster, report.Name)}
	o.HasRates = len(o.Fastest) > 0 && !o.Unseen && !isStale(o.LastLineAt, now)
	for _, b := range blindSpots() {
		if o.Why = b.explain(o, now); o.Why != "" {
			o.Blind = &b
			break
		}
	}
	return o
}

// IsAuditLog reports whether this is no workload, but a cluster's audit log.
func (o *operator) IsAuditLog() bool { return o.AdmittedBy == source.ByAudit }

// MayBeRetired reports whether its log has ended, so that it can be dismissed.
func (o *operator) MayBeRetired() bool {
	return o.hasState("unseen") || o.hasState("silent") || o.hasState("stale")
}

// BusiestObjects returns its fastest objects or, if none has been reconciled of late, those with the most passes.
func (o *operator) BusiestObjects() []model.Activity {
	if o.HasRates {
		return o.Fastest
	}
	return o.Busiest
}

func (o *operator) topRate() float64 {
	if !o.HasRates {
		return 0
	}
	return o.Fastest[0].PerMinute
}

// paceShare is an object's rate as a share of the threshold, for a bar that is full at the threshold.
func paceShare(a model.Activity) percentage {
	if a.ThresholdPerMinute == 0 {
		return 0
	}
	return percentage(100 * min(a.PerMinute/a.ThresholdPerMinute, 1))
}

func (o *operator) hasState(state string) bool {
	switch state {
	case "":
		return true
	case "firing":
		return o.Unsilenced > 0
	case "silenced":
		return o.Silenced > 0
	case "ignored":
		return o.Ignored > 0
	case "blind":
		return o.Blind != nil
	}
	return o.Blind != nil && o.Blind.Key == state
}

// CountIn counts the operators that a value of the state filter passes.
func (p *fleetView) CountIn(state string) int {
	return count(p.Operators, func(o *operator) bool { return o.hasState(state) })
}

// Sources is "3 operators and 1 audit log", less a part of which there is none.
func (p *fleetView) Sources() string {
	workloads := count(p.Operators, func(o *operator) bool { return !o.IsAuditLog() })
	operators, auditLogs := text.Count(int64(workloads), "operators"), text.Count(int64(len(p.Operators)-workloads), "audit logs")
	switch workloads {
	case len(p.Operators):
		return operators
	case 0:
		return auditLogs
	}
	return operators + " and " + auditLogs
}

// Ignored counts the alerts that would be firing but for an ignore rule.
func (p *fleetView) Ignored() (alerts int) {
	for _, o := range p.Operators {
		alerts += o.Ignored
	}
	return alerts
}

// operatorOrder returns the order that a value of the sort parameter asks for.
// By default, those that need a look come first.
func operatorOrder(key string) func(a, b *operator) int {
	switch key {
	case "name":
		return func(a, b *operator) int { return cmp.Compare(a.Workload, b.Workload) }
	case "pace":
		return func(a, b *operator) int { return cmp.Compare(b.topRate(), a.topRate()) }
	case "trouble":
		return func(a, b *operator) int { return cmp.Compare(b.Trouble, a.Trouble) }
	case "writes":
		return func(a, b *operator) int { return cmp.Compare(b.NeedlessPerDay, a.NeedlessPerDay) }
	}
	return func(a, b *operator) int {
		return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), trueFirst(a.Silenced+a.Ignored > 0, b.Silenced+b.Ignored > 0),
			trueFirst(a.Blind != nil, b.Blind != nil), cmp.Compare(a.Workload, b.Workload))
	}
}

func operatorsPage(st *pageState, r *http.Request) page {
	query := r.URL.Query()
	found := filter(st.Operators, func(o *operator) bool { return o.hasState(query.Get("state")) && matches(st.Search, o.Name) })
	slices.SortStableFunc(found, operatorOrder(query.Get("sort")))
	return page{Name: "operators", Tab: "operators", Title: "Operators", Body: paginate(found, query, "operators")}
}
