package scan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Result is what a scan found.
type Result struct {
	// Alerts has one alert per episode, in its final state.
	Alerts []model.Alert
	// Known counts the alerts that a baseline has taken out of Alerts.
	Known int
	// Advice has the findings that are true but fail nothing, in the same form.
	Advice    []model.Alert
	Operators []model.Operator
	// Suspicions are by operator, for those that have no alert and whose log is too short to be sure of.
	Suspicions map[string][]engine.Suspicion
	// Restarts are the notable ones in the pods' status that are part of no alert, the most first.
	Restarts []Restarts
	Stats    engine.Stats
	// Skipped names what was passed over because it is not wanted.
	Skipped map[bundle.Reason][]string
	// Gaps says what was wanted, but could not be read or reported.
	Gaps []string
	// Truncated is set if an archive was not read to its end.
	Truncated bool

	// MinLogSpan is the shortest log in which the rules can fire.
	MinLogSpan time.Duration
	// IsCluster is set for the logs of a whole cluster, rather than of a few operators that the user chose.
	IsCluster bool
}

// DefaultMinLogSpan is the shortest log in which every detector could fire.
const DefaultMinLogSpan = 6 * time.Minute

// IsShort reports whether an operator's log is too short for the rules to fire.
func (r *Result) IsShort(op *model.Operator) bool {
	return op.Visibility != model.VisibilityNone && op.LastLineAt.Sub(op.FirstLineAt) < r.MinLogSpan
}

// result sums up an engine that has finished, with what the manifests beside its logs add.
func (p *pipeline) result(e *engine.Engine) Result {
	r := Result{
		Operators: e.Operators(), Suspicions: map[string][]engine.Suspicion{}, Stats: e.Stats(),
		Skipped: p.contents.Skipped, Truncated: p.contents.Truncated, MinLogSpan: cmp.Or(p.MinLogSpan, DefaultMinLogSpan),
	}
	// All lines of such an operator lay outside the window.
	r.Operators = slices.DeleteFunc(r.Operators, func(op model.Operator) bool { return op.Lines == 0 })
	// Nobody picks more operators than this by hand.
	const maxChosen = 10
	r.IsCluster = p.contents.IsBundle || len(r.Operators) > maxChosen
	p.noteLimits(&r)
	r.Gaps = p.listGaps()

	var alerts []model.Alert
	alerts, r.Restarts = p.restarts.addTo(e.Alerts())
	if p.contents.IsBundle {
		p.resolvePastEvents(alerts)
	}
	if p.Filter != nil {
		alerts = p.Filter(alerts)
	}
	_, alerts = correlator.Correlate(alerts)
	for _, a := range alerts {
		if a.Advice {
			r.Advice = append(r.Advice, a)
		} else {
			r.Alerts = append(r.Alerts, a)
		}
	}
	r.addSuspicions(e)
	return r
}

// addSuspicions asks the engine about the operators that have no firing alert, and of whose log there is only an excerpt.
func (r *Result) addSuspicions(e *engine.Engine) {
	// A few pasted lines are worth describing, however far apart they are and even if they have no times.
	const maxPastedLines = 50
	firing := map[string]bool{}
	for i := range r.Alerts {
		if a := &r.Alerts[i]; a.Status == model.Firing {
			firing[a.Operator] = true
			if len(a.Actors) > 0 {
				firing[audit.Source(a.Cluster).Operator()] = true
			}
		}
	}
	end := LastLineAt(r.Operators)
	for i := range r.Operators {
		op := &r.Operators[i]
		isExcerpt := r.IsShort(op) || op.Lines <= maxPastedLines
		if r.IsCluster { // a short log that ended long ago is only a quiet operator's
			isExcerpt = r.IsShort(op) && !OnlyEvents(op) && end.Sub(op.LastLineAt) < r.MinLogSpan
		}
		if firing[op.Name] || !isExcerpt {
			continue
		}
		suspicions := e.Suspicions(op.Name)
		if OnlyEvents(op) && len(r.Operators) > 1 {
			suspicions = slices.DeleteFunc(suspicions, isRollout)
		}
		if r.IsShort(op) || len(suspicions) > 0 {
			r.Suspicions[op.Name] = suspicions
		}
	}
}

// isRollout reports whether a suspicion from a list of Events rests only on a write for a
// built-in object, such as "Scaled up replica set", which every rollout reports.
func isRollout(s engine.Suspicion) bool {
	_, builtin := model.BuiltinKindOf(s.Object)
	return builtin && len(s.Signs) == 1 && s.Signs[0].Detector == ruleset.ReconcileLoop
}

// resolvePastEvents ends the alerts on Events that had stopped long before the bundle was collected.
// A reporter with nothing more to say has no later record from which the engine could tell.
func (p *pipeline) resolvePastEvents(alerts []model.Alert) {
	const quietPeriods = 2.5
	for i := range alerts {
		a := &alerts[i]
		at := slices.IndexFunc(p.Rules.Rules, func(rule *ruleset.Rule) bool { return rule.Name == a.Rule })
		if a.Status != model.Firing || !correlator.FromEvents(a) || at < 0 {
			continue
		}
		quiet := max(p.Rules.RuleFor(p.Rules.Rules[at], a.Operator, a.Object).Quiet, time.Duration(quietPeriods*a.Evidence.PeriodSeconds)*time.Second)
		if end := a.LastSeenAt.Add(quiet); end.Before(p.contents.Date) && p.Window.Holds(end) {
			a.Status, a.Resolution, a.ResolvedAt = model.Resolved, model.Silent, end
		}
	}
}

// LastLineAt returns the time of the latest line of any of the operators.
func LastLineAt(operators []model.Operator) (last time.Time) {
	for i := range operators {
		if operators[i].LastLineAt.After(last) {
			last = operators[i].LastLineAt
		}
	}
	return last
}

// OnlyEvents reports whether an operator is known only by Events, as Kubernetes' own controllers are.
func OnlyEvents(op *model.Operator) bool { return op.Layouts[layout.Event] == op.Lines }

// noteLimits makes a gap of each of the engine's limits that was reached.
func (p *pipeline) noteLimits(r *Result) {
	heldBack := 0
	for _, op := range r.Operators {
		heldBack += op.HeldBack
	}
	if heldBack > 0 {
		p.noteGap(fmt.Errorf("%s left out, as too many objects have one already", text.Count(int64(heldBack), "more alerts")))
	}
	if r.Stats.RefusedLines > 0 {
		p.noteGap(fmt.Errorf("%s of further workloads left out, as there is room for at most %s; state.max_operators raises that",
			text.Count(r.Stats.RefusedLines, "records"), text.Count(int64(r.Stats.Operators), "operators")))
	}
	if r.Stats.EvictedObjects > 0 {
		p.noteGap(fmt.Errorf("the log names more than can be tracked, so idle objects were forgotten; state.max_objects allows at most %s",
			text.Number(int64(p.Config.State.MaxObjects))))
	}
}

// Understood reports whether anything in the input could be judged.
func (r *Result) Understood() bool {
	return len(r.Alerts)+r.Known > 0 || slices.ContainsFunc(r.Operators, func(op model.Operator) bool { return op.Visibility != model.VisibilityNone })
}

// Incidents returns the incidents by weight: the firing before the
// resolved, then the more severe, and then the one in which more has recurred.
func (r *Result) Incidents() []correlator.Incident {
	incidents, counts := correlator.Incidents(r.Alerts), map[string]int64{}
	for i := range r.Alerts {
		counts[r.Alerts[i].Incident] += r.Alerts[i].Count
	}
	slices.SortStableFunc(incidents, func(a, b correlator.Incident) int {
		// "firing" sorts before "resolved".
		return cmp.Or(cmp.Compare(a.Status, b.Status), b.Severity.Rank()-a.Severity.Rank(), cmp.Compare(counts[b.ID], counts[a.ID]))
	})
	return incidents
}
