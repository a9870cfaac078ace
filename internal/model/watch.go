package model

import (
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/text"
)

// Watch is what a short watch of an alert's object, and of all that it owns, has shown. Its text is masked.
type Watch struct {
	// At is when it ended, and Seconds how long it lasted.
	At      time.Time `json:"at"`
	Seconds float64   `json:"seconds,omitempty"`
	Object  Object    `json:"object"`
	// Findings are the objects that kept changing. The one that caused most changes is first.
	Findings []WatchFinding `json:"findings,omitempty"`
	// BlindSpots say, in a sentence each, what it could not see.
	BlindSpots []string `json:"blind_spots,omitempty"`
	// Error says why there was no watch.
	Error string `json:"error,omitempty"`
}

// WatchFinding is an object that kept changing during a watch.
type WatchFinding struct {
	Object  Object        `json:"object"`
	Changes int           `json:"changes"`
	Summary string        `json:"summary"`
	Fields  []FieldChange `json:"fields,omitempty"`
	// NextStep is the cure, in words.
	NextStep string `json:"next_step"`
}

// AddWatch gives the alert a watch's result, if there is one, and the fields that it has shown.
// A next step that only asks for such a watch gives way to the cure that it has found.
func (a *Alert) AddWatch(w *Watch) {
	if w == nil {
		return
	}
	a.Evidence.Watch = w
	if len(w.Findings) > 0 && strings.Contains(a.NextStep, "`loopwatch why ") {
		a.NextStep = w.Findings[0].NextStep
	}
	if len(a.Evidence.Fields) > 0 {
		return
	}
	a.Evidence.Fields = nil // so that appending cannot write to a shared array
	for _, finding := range w.Findings {
		a.Evidence.Fields = append(a.Evidence.Fields, finding.Fields...)
	}
}

// FindingsOf returns what a watch has found on an alert's object, if there was one.
func FindingsOf(a *Alert) []WatchFinding {
	if a.Evidence.Watch == nil {
		return nil
	}
	return a.Evidence.Watch.Findings
}

// Sentence names the object, and says what happened to it.
func (f WatchFinding) Sentence() string { return f.Object.String() + ": " + f.Summary }

// facts says what the watch could not do or see. Its findings are for each report to lay out.
func (w *Watch) facts() (facts []Fact) {
	length := text.Duration(time.Duration(w.Seconds * float64(time.Second)))
	switch {
	case w.Error != "":
		return []Fact{{"Watch", []string{"It failed: " + w.Error}}}
	case len(w.Findings) == 0:
		facts = append(facts, Fact{"Watch", []string{"Nothing of " + w.Object.String() + " kept changing in " + length +
			". A watch does not see writes that change nothing, refused writes or slower rounds."}})
	}
	if len(w.BlindSpots) > 0 {
		facts = append(facts, Fact{"Not watched", w.BlindSpots})
	}
	return facts
}

func (w *Watch) masked(maskText func(string) string) *Watch {
	masked := *w
	masked.Error, masked.BlindSpots, masked.Findings = maskText(w.Error), mapStrings(w.BlindSpots, maskText), slices.Clone(w.Findings)
	for i := range masked.Findings {
		f := &masked.Findings[i]
		f.Summary, f.NextStep, f.Fields = maskText(f.Summary), maskText(f.NextStep), maskedFields(f.Fields, maskText)
	}
	return &masked
}
