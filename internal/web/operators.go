package web

import (
	"cmp"
	"fmt"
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
	*record
	Cluster, Workload string
	// Blind is nil if every detector can see the operator.
	Blind *blindness
	// Why explains Blind, and gives the remedy.
	Why string
	// Rated is set if the rates of its fastest objects are recent.
	Rated bool
}

// blindness is one way in which an operator's faults can go unseen.
type blindness struct {
	// Key is its value in the state filter, and Label goes on a chip.
	Key, Label string
	// Phrase follows a number of operators.
	Phrase string
	// explain returns "" for an operator that it does not apply to.
	explain func(o *operator, now time.Time) string
}

// blindnesses has the gravest first. An operator is given the first that applies.
func blindnesses() []blindness {
	return []blindness{
		{"unseen", "unseen", "whose logs have stopped", func(o *operator, _ time.Time) string {
			if !o.Unseen {
				return ""
			}
			return "Its log, or its whole cluster's, came steadily and has stopped. Check that it runs and that its logs are shipped."
		}},
		{"silent", "fell silent", "fell silent in the middle of a fault", func(o *operator, now time.Time) string {
			if o.wentSilent == nil || o.LastLineAt.After(o.wentSilent.ResolvedAt) {
				return ""
			}
			return fmt.Sprintf("Its log stopped during a %s, %s, so the fault may go on unseen. Check that it runs and that its logs are shipped.",
				o.wentSilent.Rule, ago(now.Sub(o.wentSilent.LastSeenAt)))
		}},
		{"stale", "not heard", "not heard for over an hour", func(o *operator, now time.Time) string {
			// Events come only when something happens.
			if !isStale(o.LastLineAt, now) || o.AdmittedBy == source.ByEvents {
				return ""
			}
			return fmt.Sprintf("Its newest line is %s old. It may have nothing to do; otherwise check that it runs, that its logs are shipped and that its clock is right.",
				text.Duration(now.Sub(o.LastLineAt)))
		}},
		{"unnamed", "clusters merged", "from several clusters with no name", func(o *operator, _ time.Time) string {
			if !o.ClusterUnnamed {
				return ""
			}
			return "Containers of one name run at the same time, so these lines seem to come from several clusters that give no name, and are taken for one. " +
				"Name each: in Fluent Bit's forward output with `Add_option cluster NAME`, and over HTTP with `?cluster=NAME`."
		}},
		{"limit", "alerts held back", "with alerts held back by the limit", blindSpotIf(func(o *operator) bool { return o.HeldBack > 0 })},
		{"none", "not understood", "not understood", blindSpotIf(func(o *operator) bool { return o.Visibility == model.VisibilityNone })},
		{"partial", "partly seen", "only partly seen", blindSpotIf(func(o *operator) bool { return o.Visibility != model.VisibilityFull })},
	}
}

// blindSpotIf explains in the engine's own words.
func blindSpotIf(applies func(*operator) bool) func(*operator, time.Time) string {
	return func(o *operator, _ time.Time) string {
		if !applies(o) {
			return ""
		}
		return cmp.Or(o.BlindSpot, "Its log does not show all that it does.")
	}
}

func isStale(lastLine, now time.Time) bool {
	return !lastLine.IsZero() && now.Sub(lastLine) > staleAfter
}

func newOperator(report *model.Operator, r *record, now time.Time) *operator {
	// An alert states its cluster, which a name with no namespace does not show.
	cluster := cmp.Or(r.cluster, clusterLabel(clusterOf(report.Name)))
	o := &operator{Operator: report, record: r, Cluster: cluster, Workload: model.TrimCluster(cluster, report.Name)}
	o.Rated = len(o.Fastest) > 0 && !o.Unseen && !isStale(o.LastLineAt, now)
	for _, b := range blindnesses() {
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
	return o.isIn("unseen") || o.isIn("silent") || o.isIn("stale")
}

// Active returns its fastest objects or, if none has been reconciled of late, those with the most passes.
func (o *operator) Active() []model.Activity {
	if o.Rated {
		return o.Fastest
	}
	return o.Busiest
}

func (o *operator) topRate() float64 {
	if !o.Rated {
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

func (o *operator) isIn(state string) bool {
	switch state {
	case "":
		return true
	case "firing":
		return o.Told > 0
	case "silenced":
		return o.Silenced > 0
	case "ignored":
		return o.Ignored > 0
	case "blind":
		return o.Blind != nil
	}
	return o.Blind != nil && o.Blind.Key == state
}

// blindCount is how many operators have one blindness.
type blindCount struct {
	blindness
	Operators int
}

// Blind counts the operators that cannot be seen in full, by the reason.
func (p *picture) Blind() (counts []blindCount) {
	for _, b := range blindnesses() {
		if n := p.CountIn(b.Key); n > 0 {
			counts = append(counts, blindCount{b, n})
		}
	}
	return counts
}

// CountIn counts the operators that a value of the state filter passes.
func (p *picture) CountIn(state string) int {
	return count(p.Operators, func(o *operator) bool { return o.isIn(state) })
}

// Ignored counts the alerts that would be firing but for an ignore rule.
func (p *picture) Ignored() (alerts int) {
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

func operatorsPage(st *state, r *http.Request) page {
	query := r.URL.Query()
	found := filter(st.Operators, func(o *operator) bool { return o.isIn(query.Get("state")) && matches(st.Search, o.Name) })
	slices.SortStableFunc(found, operatorOrder(query.Get("sort")))
	return page{Name: "operators", Tab: "operators", Title: "Operators", Body: paginate(found, query, "operators")}
}
