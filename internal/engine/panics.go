package engine

import (
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
)

// Panic is a bug in the reader or in a detector that a record brought out. A
// stored record is read again after every restart, so it must not stop those after it.
type Panic struct {
	// In is "the reader", or a detector's name.
	In, Operator, Cause, Stack string
}

func (p *Panic) Error() string {
	return fmt.Sprintf("%s failed on a record of %s, which is a bug in loopwatch; please report it: %s\n%s", p.In, p.Operator, p.Cause, p.Stack)
}

// panicReporter passes on the first panic of each part.
type panicReporter struct {
	report func(*Panic)
	known  []string
}

// ReportPanics has report called for the first panic of the reader and of each detector. Stats counts them all.
func (e *Engine) ReportPanics(report func(*Panic)) { e.panics.report = report }

func (e *Engine) notePanic(in string, op *operator, cause, stack string) {
	e.stats.Panics++
	if e.panics.report != nil && !slices.Contains(e.panics.known, in) {
		e.panics.known = append(e.panics.known, in)
		e.panics.report(&Panic{In: in, Operator: op.name, Cause: e.masker.Clean(cause, detect.MaxText), Stack: stack})
	}
}

// detectorPanicked drops the detector's counters of the object, which it may have left half changed.
func (e *Engine) detectorPanicked(name string, o *object, cause any) {
	e.notePanic(name, o.operator, fmt.Sprint(cause), string(debug.Stack()))
	o.Counters = slices.DeleteFunc(o.Counters, func(c *detect.Counter) bool { return c.Detector == name })
}
