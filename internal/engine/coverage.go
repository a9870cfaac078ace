package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/loopwatch/loopwatch/detectors"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
)

const mostBusiest = 5

// coverage counts how well an operator's lines were understood.
type coverage struct {
	Lines, Tied, Timed int64
	// Lines about an object that show a pass without a failure, by what shows it.
	ByID, ByMarker, ByMessage int64
	Layouts                   []layoutCount
	// First is the earliest event time, in Unix milliseconds.
	First int64
}

type layoutCount struct {
	Name  string
	Lines int64
}

func (c *coverage) note(e *model.Observation) {
	c.Lines++
	at := 0
	for at < len(c.Layouts) && c.Layouts[at].Name != e.Layout {
		at++
	}
	if at == len(c.Layouts) {
		c.Layouts = append(c.Layouts, layoutCount{Name: e.Layout})
	}
	c.Layouts[at].Lines++
	if e.Time > 0 {
		if c.Timed++; c.First == 0 || e.Millis() < c.First {
			c.First = e.Millis()
		}
	}
	if e.ObjectFrom == model.NoObject {
		return
	}
	switch c.Tied++; {
	case e.Failure != "" || e.IsEvent || e.Background || e.ObjectFrom == model.FromContext:
	case e.ReconcileID != "":
		c.ByID++
	case e.Mark != "":
		c.ByMarker++
	default:
		c.ByMessage++
	}
}

// Operators reports, by name, how well each operator's log is understood. It walks every object.
func (e *Engine) Operators() []model.Operator {
	reports := make([]model.Operator, 0, len(e.operators))
	for _, name := range slices.Sorted(maps.Keys(e.operators)) {
		op := e.operators[name]
		c := &op.Coverage
		report := model.Operator{
			Name: name, AdmittedBy: op.AdmittedBy, Lines: c.Lines, Layouts: map[string]int64{},
			ObjectShare: float64(c.Tied*1000/max(c.Lines, 1)) / 1000,
		}
		for _, l := range c.Layouts {
			report.Layouts[l.Name] = l.Lines
		}
		if c.Timed > 0 {
			report.FirstLineAt, report.LastLineAt = instant(c.First), instant(max(op.Clock, op.Previous))
		}
		op.countObjects(&report, e.offline)
		c.judgeSight(&report)
		if len(e.open) >= mostOpen {
			report.BlindSpot = fmt.Sprintf("%d objects have alerts, which is the limit: further ones are not raised until some resolve.", mostOpen)
		}
		reports = append(reports, report)
	}
	return reports
}

func (op *operator) countObjects(report *model.Operator, offline bool) {
	busier := func(a, b model.Activity) int {
		return cmp.Or(cmp.Compare(b.Passes, a.Passes), cmp.Compare(b.Lines, a.Lines), cmp.Compare(a.Object.Name, b.Object.Name), cmp.Compare(a.Object.Namespace, b.Object.Namespace))
	}
	for _, o := range op.objects {
		for _, ep := range o.Episodes {
			if ep.Ignored > op.now() || offline && ep.Ignored != 0 {
				report.Ignored++
			}
		}
		if report.Firing += o.Firing(); o.Name == "" {
			continue
		}
		report.Objects++
		activity := model.Activity{Object: o.Object, Lines: o.Lines, Passes: o.Passes, Conflicts: o.Conflicts, Errors: o.Errors}
		if at, _ := slices.BinarySearchFunc(report.Busiest, activity, busier); at < mostBusiest {
			report.Busiest = slices.Insert(report.Busiest[:min(len(report.Busiest), mostBusiest-1)], at, activity)
		}
	}
}

// judgeSight says what the log lets the detectors see.
func (c *coverage) judgeSight(report *model.Operator) {
	switch {
	case c.ByID > 0 && c.ByID >= c.ByMarker:
		report.PassesBy = "id"
	case c.ByMarker > 0:
		report.PassesBy = "marker"
	case c.ByMessage > 0:
		report.PassesBy = "message"
	}
	report.PassesVisible, report.Visibility = report.PassesBy != "", model.VisibilityPartial
	switch {
	case report.Layouts[layout.Plain] == c.Lines && (c.Tied == 0 || c.Lines == 1):
		report.Visibility = model.VisibilityNone
		report.BlindSpot = "No line has a known layout or names an object. See how lines are read with `loopwatch parse`, and add a profile if this is an operator's log."
	case c.Timed == 0:
		report.Visibility = model.VisibilityNone
		report.BlindSpot = "No line has a date and time that can be read without guessing, so nothing could be measured. Fetch the log with `kubectl logs --timestamps`."
	case report.Layouts[layout.Event] == c.Lines:
		report.BlindSpot = "Only Events were seen. They show errors, churn and restarts, but not passes: send the operator's own log too."
	case c.Tied == 0:
		report.BlindSpot = "No line names an object, so only restarts and faults of the whole operator can be seen. " +
			"Raise its log level or, if its lines do name objects, add a profile that says how."
	case !report.PassesVisible:
		report.BlindSpot = "Only failures are logged, so a loop of passes that succeed cannot be seen. controller-runtime logs every pass with `--zap-log-level=5`."
	default:
		report.Visibility = model.VisibilityFull
	}
}

// Suspicion is what an object shows in a log too short to raise an alert.
type Suspicion struct {
	Object model.Object
	Signs  []string
}

// Suspicions returns what looks like the start of an episode at the end of an
// operator's log, for its busiest objects that have no alert.
func (e *Engine) Suspicions(operator string) (found []Suspicion) {
	op := e.operators[operator]
	objects := slices.SortedFunc(maps.Values(op.objects), func(a, b *history.Object) int {
		return cmp.Or(cmp.Compare(b.Lines, a.Lines), cmp.Compare(a.Seen, b.Seen))
	})
	for _, o := range objects {
		if signs := detectors.Suspect(o, op.Coverage.First, max(op.Clock, op.Previous)); len(signs) > 0 && len(o.Episodes) == 0 && len(found) < mostBusiest {
			found = append(found, Suspicion{o.Object, signs})
		}
	}
	return found
}
