package detectors

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// conflictStorm finds an object that optimistic-lock conflicts keep hitting.
type conflictStorm struct{}

const mostFailureTracks = 8

func (conflictStorm) Counts(_ *ruleset.Rule, t *history.Track) bool {
	return t.Kind == history.Conflicts
}

func (conflictStorm) Observe(o *history.Object, s *Sighting) {
	if s.Failure != model.FailureConflict || s.Background {
		return
	}
	// A conflict is often logged twice. With no pass id to tell, each wording is counted apart.
	key := s.Signature
	if s.Pass != 0 {
		key = 0
	}
	if t := s.track(o, history.Conflicts, key, s.Controller, mostFailureTracks); t != nil && (s.Pass == 0 || t.IDs.New(s.Pass, s.Batch)) {
		count(o, t, s)
		if o.Conflicts += s.Weight; o.Trace != nil { // the odd conflict is not worth its text
			note(t, s, s.Error)
		}
	}
}

func (conflictStorm) Find(c *Case) []Finding {
	var parts []Part
	for _, t := range c.Object.Tracks {
		if t.Kind != history.Conflicts {
			continue
		}
		parts = append(parts, c.runs(t, history.Shape{Accept: func(w history.Window) bool {
			// In a fast storm many passes still get through. A slow one must hit most of them.
			const fastPeriod, fastOneIn, slowOneIn = 6000, 10, 2
			if w.Period() <= fastPeriod {
				return failsOften(c.Object, t, w, fastOneIn)
			}
			return failsOften(c.Object, t, w, slowOneIn)
		}})...)
	}
	return join(parts)
}

func (conflictStorm) Explain(c *Case, f *Finding, a *model.Alert) {
	a.Targets = written(describe(c, f, a, c.Rule.Unit()), a.Object)
	quote(f.Parts[0].Track, a)
	a.Summary = fmt.Sprintf("%s hit %s in %s, one every %s.", subject(a), text.Count(f.Count, "update conflicts"), span(f), period(f.Stretch))

	contested := contestedIn(a.Evidence.Error)
	if contested.Name == "" || contested.Name == a.Object.Name && (a.Object.Kind == "" || strings.HasPrefix(contested.Kind, strings.ToLower(a.Object.Kind[:len(a.Object.Kind)-1]))) {
		if a.Object.Kind != "" || contested.Name == "" {
			contested = a.Object
		}
		a.NextStep = "The object changes between the operator's read and its write. " + watchWriters(contested, a.Object)
		return
	}
	if at := slices.IndexFunc(a.Targets, func(t model.Object) bool { return t.Name == contested.Name }); at >= 0 {
		contested = a.Targets[at]
	} else {
		a.Targets = append(a.Targets, model.Object{Name: contested.Name})
	}
	a.NextStep = fmt.Sprintf("%s changes between the operator's read and its write. %s", contested, watchWriters(contested, a.Object))
}

// contestedIn reads the resource and name in the API server's words: … fulfilled on deployments.apps "name": ….
func contestedIn(err string) model.Object {
	_, rest, _ := strings.Cut(err, "fulfilled on ")
	resource, rest, _ := strings.Cut(rest, " ")
	name, _, _ := strings.Cut(rest, ":")
	return model.Object{Kind: resource, Name: strings.Trim(name, `\"`)}
}
