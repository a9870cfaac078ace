package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// maxBusiest is the length of an operator's lists of objects.
	maxBusiest = 5
	// paceWindow is the time over which an object's pace is measured.
	paceWindow = 10 * 60_000
)

// describeObjects counts an operator's objects and their alerts, and lists the busiest.
func (e *Engine) describeObjects(op *operator, report *model.Operator) {
	now, shared := op.newest+op.silence.length, false
	for o := range op.objects.all() {
		countEpisodes(o, report)
		if o.Name == "" {
			continue
		}
		report.Objects++
		activity := model.Activity{Object: o.Object.Object, Lines: o.Lines, Passes: o.Reconciles, Conflicts: o.Conflicts, Errors: o.Errors}
		if e.pacer != nil && o.Reconciles > 1 && now-o.last < paceWindow {
			perMinute, byMany := e.pacer.Pace(&o.Object, now-paceWindow, now)
			activity.PerMinute = detect.Rounded(perMinute)
			shared = shared || byMany
		}
		report.Busiest = insertRanked(report.Busiest, activity, byPasses)
		if activity.PerMinute > 0 {
			report.Fastest = insertRanked(report.Fastest, activity, byPace)
		}
	}
	for _, list := range [...][]model.Activity{report.Busiest, report.Fastest} {
		for i := range list {
			list[i].ThresholdPerMinute = e.loopThreshold(op, list[i])
		}
	}
	report.ClusterUnnamed = op.cluster == "" && (shared || len(op.namesakes()) > 0)
}

func countEpisodes(o *object, report *model.Operator) {
	for _, ep := range o.episodes {
		switch {
		case ep.advice && ep.open() && ep.alert == nil && !ep.ignored:
			report.AdviceHeldBack++
		case ep.advice:
		case ep.alert != nil:
			report.Firing++
		case ep.ignored:
			report.Ignored++
		case ep.open():
			report.HeldBack++
		}
	}
}

// loopThreshold is the slowest pace at which an object's reconciles are a loop, or 0 if it has no pace or that rule is off.
func (e *Engine) loopThreshold(op *operator, activity model.Activity) float64 {
	if activity.PerMinute == 0 {
		return 0
	}
	rule := e.env.Rule(e.pacer.Spec().Name)
	if rule == nil {
		return 0
	}
	slowest := math.Inf(1)
	for _, condition := range e.rules.RuleFor(rule, op.name, activity.Object).When {
		slowest = min(slowest, condition.PerMinute())
	}
	return detect.Rounded(slowest)
}

// insertRanked adds an activity to a sorted list, if it is among the first maxBusiest.
func insertRanked(list []model.Activity, activity model.Activity, order func(a, b model.Activity) int) []model.Activity {
	if at, _ := slices.BinarySearchFunc(list, activity, order); at < maxBusiest {
		return slices.Insert(list[:min(len(list), maxBusiest-1)], at, activity)
	}
	return list
}

func byPasses(a, b model.Activity) int {
	return cmp.Or(cmp.Compare(b.Passes, a.Passes), cmp.Compare(b.Lines, a.Lines),
		cmp.Compare(a.Object.Name, b.Object.Name), cmp.Compare(a.Object.Namespace, b.Object.Namespace), cmp.Compare(a.Object.Kind, b.Object.Kind))
}

func byPace(a, b model.Activity) int {
	return cmp.Or(cmp.Compare(b.PerMinute, a.PerMinute), byPasses(a, b))
}
