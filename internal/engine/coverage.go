package engine

import (
	"fmt"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/text"
)

// coverage counts how well an operator's lines were understood.
type coverage struct {
	// tied counts the lines that have an object, and timed those that have a time.
	lines, tied, timed int64
	// These count the lines that show a reconcile without a failure, by what shows it.
	byID, byMarker, byMessage int64
	layouts                   []layoutCount
	// first is the earliest time.
	first int64
}

type layoutCount struct {
	name  string
	lines int64
}

func (c *coverage) add(line *model.Observation) {
	c.lines++
	at := 0
	for at < len(c.layouts) && c.layouts[at].name != line.Layout {
		at++
	}
	if at == len(c.layouts) {
		c.layouts = append(c.layouts, layoutCount{name: line.Layout})
	}
	c.layouts[at].lines++
	if line.Time > 0 {
		c.timed++
		if c.first == 0 || line.Millis() < c.first {
			c.first = line.Millis()
		}
	}
	c.tie(line, 1)
}

// tie counts how a line is tied to its object, or takes that back if n is -1.
func (c *coverage) tie(line *model.Observation, n int64) {
	if line.ObjectFrom == model.NoObject {
		return
	}
	c.tied += n
	switch {
	case line.Failure != "" || line.IsEvent || line.Background || line.ObjectFrom == model.FromContext:
	case line.ReconcileID != "":
		c.byID += n
	case line.Mark != "":
		c.byMarker += n
	default:
		c.byMessage += n
	}
}

// namesNoObjects reports whether fewer than one line in twenty has an object.
func (c *coverage) namesNoObjects() bool { return c.tied*20 < c.lines }

func (c *coverage) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "lines", &c.lines)
	snapshot.Int(f, "tied", &c.tied)
	snapshot.Int(f, "timed", &c.timed)
	snapshot.Int(f, "by_id", &c.byID)
	snapshot.Int(f, "by_marker", &c.byMarker)
	snapshot.Int(f, "by_message", &c.byMessage)
	snapshot.List(f, "layouts", &c.layouts)
	snapshot.Int(f, "first", &c.first)
}

func (c *layoutCount) Fields(f *snapshot.Fields) {
	snapshot.String(f, "name", &c.name)
	snapshot.Int(f, "lines", &c.lines)
}

// Operators reports, by name, how well each operator's log is understood. It walks every object.
func (e *Engine) Operators() []model.Operator {
	reports := make([]model.Operator, 0, len(e.operators))
	for _, op := range e.sortedOperators() {
		c := &op.coverage
		report := model.Operator{
			Name: op.name, AdmittedBy: op.admittedBy, Lines: c.lines, Layouts: map[string]int64{},
			ObjectShare: float64(c.tied*1000/max(c.lines, 1)) / 1000,
			Controllers: op.controllers.report(), Version: e.currentVersion(op),
		}
		for _, l := range c.layouts {
			report.Layouts[l.name] = l.lines
		}
		if c.timed > 0 {
			report.FirstLineAt = instant(c.first)
			report.LastLineAt = instant(op.lastLine())
		}
		// The report of a whole log counts all episodes, and that of a live one those that go on.
		if e.finished {
			report.Ignored = op.pastIgnored
		}
		e.describeObjects(op, &report)
		if op.audit != nil {
			op.audit.describeVisibility(&report, op.activity)
		} else {
			c.describeVisibility(&report)
		}
		if report.HeldBack > 0 {
			report.BlindSpot = fmt.Sprintf("%s would fire, but %s already have alerts, which is the limit. They are raised once others resolve.",
				text.Count(int64(report.HeldBack), "more alerts"), text.Count(int64(e.maxFiring), "objects"))
		}
		reports = append(reports, report)
	}
	return reports
}

// describeVisibility says what the log lets the detectors see.
func (c *coverage) describeVisibility(report *model.Operator) {
	switch {
	case c.byID > 0 && c.byID >= c.byMarker:
		report.PassesBy = "id"
	case c.byMarker > 0:
		report.PassesBy = "marker"
	case c.byMessage > 0:
		report.PassesBy = "message"
	}
	report.PassesVisible = report.PassesBy != ""
	report.Visibility = model.VisibilityPartial
	switch {
	case report.Layouts[layout.Plain] == c.lines && (c.tied == 0 || c.lines == 1):
		report.Visibility = model.VisibilityNone
		report.BlindSpot = "No line has a known layout or names an object. See how lines are read with `loopwatch parse`, and add a profile if this is an operator's log."
	case c.timed == 0:
		report.Visibility = model.VisibilityNone
		report.BlindSpot = "No line has a date and time that can be read without guessing, so nothing could be measured. Fetch the log with `kubectl logs --timestamps`."
	case report.Layouts[layout.Event] == c.lines:
		report.BlindSpot = "Only Events were seen. They show errors, churn and restarts, but not passes: send the operator's own log too."
	case c.tied == 0:
		report.BlindSpot = "No line names an object, so only restarts and faults of the whole operator can be seen. " +
			"Raise its log level or, if its lines do name objects, add a profile that says how."
	case !report.PassesVisible:
		report.BlindSpot = "Only failures are logged, so a loop of passes that succeed cannot be seen. controller-runtime logs every pass with `--zap-log-level=5`."
	default:
		report.Visibility = model.VisibilityFull
	}
}
