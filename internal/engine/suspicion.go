package engine

import (
	"cmp"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Suspicion is what an object shows in a log too short to raise an alert.
type Suspicion struct {
	Object model.Object
	Signs  []Sign
}

// Sign is what one detector suspects.
type Sign struct {
	Detector string
	// Text completes the sentence "It …".
	Text string
}

// Suspicions returns what looks like the start of an episode at the end of an
// operator's log, for its busiest objects that have no alert.
func (e *Engine) Suspicions(operator string) (found []Suspicion) {
	op := e.operators[operator]
	log := detect.Excerpt{Start: op.coverage.first, End: op.lastLine(), Lines: op.coverage.lines}
	for _, o := range slices.SortedFunc(op.objects.all(), func(a, b *object) int {
		return cmp.Or(cmp.Compare(b.Lines, a.Lines), cmp.Compare(a.seen, b.seen))
	}) {
		if signs := e.signsOf(o, log); len(signs) > 0 && len(o.episodes) == 0 {
			found = append(found, Suspicion{o.Object.Object, signs})
		}
		if len(found) == maxBusiest {
			break
		}
	}
	return found
}

// signsOf asks the detectors about an object, from the one that says most about a cause.
func (e *Engine) signsOf(o *object, log detect.Excerpt) (signs []Sign) {
	detectors, _ := e.detectorsOf(o.operator)
	for _, d := range slices.SortedStableFunc(slices.Values(detectors), func(a, b detector) int { return b.spec.Priority - a.spec.Priority }) {
		suspecter, ok := d.Detector.(detect.Suspecter)
		if rule := e.env.Rule(d.spec.Name); ok && rule != nil {
			c := e.caseOf(o, rule)
			if sign := suspecter.Suspect(&c, log); sign != "" {
				signs = append(signs, Sign{d.spec.Name, sign})
			}
		}
	}
	return signs
}
