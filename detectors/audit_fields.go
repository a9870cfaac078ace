package detectors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
)

// changingField is a field that an episode's writes keep changing. The managers
// of its samples are users, since most operators' field manager is just "manager".
type changingField struct {
	objdiff.Series
	pattern objdiff.Pattern
}

// diagnosis names the field's pattern and its cure.
func (f *changingField) diagnosis(a *model.Alert) string {
	return fmt.Sprintf("%s %s. %s", kubectl.Prose(f.Path), f.pattern.Phrase(), f.pattern.Cure(f.Path, toolsOf(a)))
}

// explainFields adds the fields that the bodies show changing, with their values and
// writers. It returns the likeliest cause, or nil if the bodies that are kept show none.
func explainFields(c *detect.Case, f *detect.Finding, onStatus bool, a *model.Alert) *changingField {
	const maxFields = 5
	e := &a.Evidence
	fields, managers := changingFields(c, f, onStatus)
	if len(fields) == 0 {
		e.Fields, e.Cycle = c.Earlier.Fields, c.Earlier.Cycle
		return nil
	}
	redactor := audit.Redactor()
	for _, field := range fields[:min(len(fields), maxFields)] {
		change := model.FieldChange{Path: field.Path}
		// The managers come in the order of their values.
		values := redactor.Values(c.Object.Resource, field.Series)
		for _, sample := range values {
			change.Values = append(change.Values, sample.Text)
		}
		for _, sample := range append(values, field.Samples...) {
			for _, user := range sample.Managers {
				if manager := managers[user]; manager != "" && !slices.Contains(change.Managers, manager) {
					change.Managers = append(change.Managers, manager)
				}
			}
		}
		e.Fields = append(e.Fields, change)
	}
	e.Cycle = fields[0].round(c.Object.Resource)
	return &fields[0]
}

// changingFields returns the fields that changed again and again, the likeliest cause first, and the manager of each user.
func changingFields(c *detect.Case, f *detect.Finding, onStatus bool) (fields []changingField, managers map[string]string) {
	const lookBack, minChanges = detect.KeptBodies, 3
	var history objdiff.History
	managers = map[string]string{}
	// A field that only Kubernetes changes, such as a revision, is an effect.
	byActor := map[string]bool{}
	c.Object.Writes.Replay(onStatus, f.Last, lookBack, func(w *detect.Write, changes []objdiff.Change) {
		if w.At() < f.Start-f.Period() {
			return
		}
		writer := w.Writer.Value()
		managers[writer.Name()] = writer.Manager
		for i := range changes {
			changes[i].After.Managers = []string{writer.Name()}
			byActor[changes[i].Path] = byActor[changes[i].Path] || w.Counts()
		}
		history.Add(changes)
	})
	repeating := history.Repeating(minChanges)
	for _, series := range repeating {
		// Where a list as a whole keeps changing, its items are not listed too.
		inList := slices.ContainsFunc(repeating, func(list objdiff.Series) bool { return strings.HasPrefix(series.Path, list.Path+"[") })
		if byActor[series.Path] && !inList {
			fields = append(fields, changingField{series, series.Pattern()})
		}
	}
	slices.SortStableFunc(fields, func(a, b changingField) int { return cmp.Compare(a.rank(), b.rank()) })
	return fields, managers
}

// rank is lower for a field that is likelier to be the cause. One that goes back
// and forth comes before one that moves on, and among each, metadata and messages come last.
func (f *changingField) rank() (rank int) {
	if !f.goesBackAndForth() {
		rank += 2
	}
	isGeneration := strings.HasSuffix(f.Path, "observedGeneration") || strings.HasSuffix(f.Path, "ObservedGeneration")
	if isGeneration || strings.HasPrefix(f.Path, "metadata.") || strings.HasSuffix(f.Path, ".message") {
		rank++
	}
	return rank
}

func (f *changingField) goesBackAndForth() bool {
	return slices.Contains([]objdiff.Pattern{objdiff.Fight, objdiff.Flap, objdiff.Removed, objdiff.Reordered}, f.pattern)
}

// round words one round of a field that goes back and forth: who sets which value.
func (f *changingField) round(resource string) (steps []string) {
	const maxSteps = 4
	if !f.goesBackAndForth() {
		return nil
	}
	redactor := audit.Redactor()
	var users []string
	for _, sample := range slices.Backward(f.Samples[1:]) {
		user := sample.Managers[0]
		step := fmt.Sprintf("%s changes %s", user, f.Path)
		switch value := redactor.Value(resource, f.Path, sample.Value); {
		case sample.Absent():
			step = fmt.Sprintf("%s removes %s", user, f.Path)
		case value != "":
			step = fmt.Sprintf("%s sets %s to %s", user, f.Path, value)
		}
		// In a fight, the round is complete when a user's turn comes again.
		secondTurn := f.pattern == objdiff.Fight && len(users) > 1 && slices.Contains(users, user)
		if secondTurn || slices.Contains(steps, step) || len(steps) == maxSteps {
			break
		}
		steps, users = append(steps, step), append(users, user)
	}
	slices.Reverse(steps)
	return steps
}
