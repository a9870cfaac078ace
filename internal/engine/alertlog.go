package engine

import (
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// Resolved alerts are listed for this long, and no more than this many.
const resolvedRetention, maxResolved = 24 * 60 * 60_000, 1000

// alertLog holds the resolved alerts, and the changes that nobody has taken yet.
// An alert is never changed in place, so the two can share one.
type alertLog struct {
	// resolved has the oldest first.
	resolved []resolvedAlert
	// changes are in order, and changeOf finds an alert's by its id.
	changes  []*model.Alert
	changeOf map[string]int
}

type resolvedAlert struct {
	alert *model.Alert
	// at is the engine's uptime when it was resolved.
	at int64
}

func (l *alertLog) noteChange(a *model.Alert) {
	if i, ok := l.changeOf[a.ID]; ok {
		l.changes[i] = a
		return
	}
	if l.changeOf == nil {
		l.changeOf = map[string]int{}
	}
	l.changeOf[a.ID], l.changes = len(l.changes), append(l.changes, a)
}

func (l *alertLog) takeChanges() (changes []model.Alert) {
	for _, a := range l.changes {
		changes = append(changes, *a)
	}
	l.changes, l.changeOf = nil, nil
	return changes
}

func resolved(a model.Alert, at int64, how model.Resolution) *model.Alert {
	a.Status, a.ResolvedAt, a.Resolution = model.Resolved, instant(at), how
	return &a
}

// list lists an alert that has just been resolved.
func (l *alertLog) list(a *model.Alert, uptime int64) {
	l.resolved = append(l.resolved, resolvedAlert{a, uptime})
	l.noteChange(a)
}

func (l *alertLog) indexOf(id string) int {
	return slices.IndexFunc(l.resolved, func(r resolvedAlert) bool { return r.alert.ID == id })
}

// amend replaces a resolved alert, if it is still listed.
func (l *alertLog) amend(a *model.Alert) {
	if i := l.indexOf(a.ID); i >= 0 {
		l.resolved[i].alert = a
	}
}

func (l *alertLog) unlist(id string) {
	if i := l.indexOf(id); i >= 0 {
		l.resolved = slices.Delete(l.resolved, i, i+1)
	}
}

// expire drops the oldest resolved alerts.
func (l *alertLog) expire(uptime int64) {
	old := max(len(l.resolved)-maxResolved, 0)
	for old < len(l.resolved) && uptime-l.resolved[old].at > resolvedRetention {
		old++
	}
	l.resolved = slices.Delete(l.resolved, 0, old)
}

func (l *alertLog) store(f *snapshot.Fields) {
	snapshot.List(f, "resolved", &l.resolved)
	changes := l.changes
	snapshot.Each(f, "changes", &changes, func(a **model.Alert) snapshot.Value { return change{a} })
	if f.Reading() {
		for _, a := range changes {
			if a != nil {
				l.noteChange(a)
			}
		}
	}
}

func (r *resolvedAlert) Fields(f *snapshot.Fields) {
	snapshot.Alert(f, "alert", &r.alert)
	snapshot.Int(f, "at", &r.at)
}

type change struct{ alert **model.Alert }

func (c change) Fields(f *snapshot.Fields) { snapshot.Alert(f, "alert", c.alert) }
