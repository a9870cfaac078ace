package detectors

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/text"
)

// valueFlap finds a logged field that keeps cycling through the same values.
type valueFlap struct{}

const (
	mostFields = 8
	// mostSamples is the size of the buffer in which a field's values are put in order.
	mostSamples = 32
	// mostValues is the longest cycle: a field with more values is a measurement.
	mostValues = 6
	// unsurePeriod is the longest time between changes that could also be the
	// phases of a healthy poll, each pass going through them all.
	unsurePeriod = 3000
	// shortestDwell is how long a value must stand to be more than a phase of one pass.
	shortestDwell = 2000
)

func (valueFlap) Counts(_ *ruleset.Rule, t *history.Track) bool { return t.Kind == history.Changes }

func (valueFlap) Observe(o *history.Object, s *Sighting) {
	if s.Claim < model.ClaimMention {
		return
	}
	for i := range s.Values {
		value := &s.Values[i]
		// Two controllers that fight set the same field, so they are not counted apart.
		t := s.track(o, history.Changes, value.Key, "", mostFields)
		if t == nil {
			continue
		}
		if t.Note == nil {
			t.Note = &history.Note{Text: s.Clean(value.Field, longestName), Target: s.target(), Controller: s.Clean(s.Controller, longestName), Unchained: value.From != ""}
		}
		n := t.Note
		held, samePass := hash(value.Text), s.Pass != 0 && s.Pass == n.Pass
		// A number that is reported to change is no phase, however soon it changes again.
		switch phase := value.From == "" || value.Text[0]-'0' >= 10; {
		case held == n.Held || n.Held == 0:
		case samePass && value.From == "":
			n.Walks++
		case samePass, s.Pass == 0 && phase && max(s.At-n.At, n.At-s.At) < shortestDwell:
			n.Hasty++
		}
		t.Fresh, n.At, n.Pass, n.Held = true, s.At, s.Pass, held
		if changes := insertSample(n, s, value); changes > 0 {
			changed := *s
			changed.Weight = changes
			count(o, t, &changed)
		}
	}
}

// insertSample puts a value in its place in time, and returns how many changes back to a known value that adds.
func insertSample(n *history.Note, s *Sighting, value *model.Value) (changes int64) {
	find := func(text string) bool {
		return slices.ContainsFunc(n.Samples, func(s history.Sample) bool { return s.Text == text })
	}
	held, known := value.Text, find(value.Text)
	if !known {
		// The field's name goes along, as it may be what shows the value to be a secret.
		pair := s.Clean(value.Field+"="+held, 2*longestName)
		held = pair[strings.IndexByte(pair, '=')+1:]
		known = find(held)
	}
	n.Unchained = n.Unchained && !find(value.From)

	at := sort.Search(len(n.Samples), func(i int) bool { return n.Samples[i].From > s.At })
	added := []history.Sample{{From: s.At, To: s.At, Text: strings.Clone(held)}}
	switch {
	case at > 0 && n.Samples[at-1].Text == held:
		n.Samples[at-1].To = max(n.Samples[at-1].To, s.At)
		return 0
	case at > 0 && n.Samples[at-1].To > s.At: // it splits a stretch of another value
		before := &n.Samples[at-1]
		added, changes = append(added, history.Sample{From: before.To, To: before.To, Text: before.Text}), 2
		before.To = before.From
	case at < len(n.Samples) && n.Samples[at].Text == held:
		n.Samples[at].From = s.At
		return 0
	default:
		changes = 1
	}
	n.Samples = slices.Insert(n.Samples, at, added...)
	if excess := len(n.Samples) - mostSamples; excess > 0 && at < mostSamples/2 {
		n.Samples = n.Samples[:mostSamples]
	} else if excess > 0 {
		n.Samples = slices.Delete(n.Samples, 0, excess)
	}
	if !known {
		return changes - 1
	}
	return changes
}

// round returns the values of a field in the order in which it goes through them, from the greatest.
func round(n *history.Note) (values []string) {
	for _, sample := range n.Samples {
		if !slices.Contains(values, sample.Text) {
			values = append(values, sample.Text)
		}
	}
	first := slices.Index(values, slices.Max(values))
	return slices.Concat(values[first:], values[:first])
}

// seldom is the share of changes, one in so many, that may fall within a pass in a real flap.
const seldom = 4

func cycles(t *history.Track) bool {
	return seldom*t.Note.Walks <= t.Total && !t.Note.Unchained && len(round(t.Note)) <= mostValues
}

func (valueFlap) Find(c *Case) []Finding {
	var parts []Part
	for _, t := range c.Object.Tracks {
		if t.Kind == history.Changes && t.Total > 0 && (t.Proven || cycles(t)) {
			parts = append(parts, c.runs(t, history.Shape{
				Accept: func(w history.Window) bool { return seldom*t.Note.Hasty <= t.Total || w.Period() <= unsurePeriod },
			})...)
		}
	}
	return join(parts)
}

func (valueFlap) Explain(c *Case, f *Finding, a *model.Alert) {
	n := f.Parts[0].Track.Note
	a.Targets = written(describe(c, f, a, c.Rule.Unit()), a.Object)
	values := round(n)
	values = values[:min(len(values), mostValues)]
	a.Controller, a.Evidence.Field, a.Evidence.Values = n.Controller, n.Text, values
	holder := a.Object
	if n.Target.Name != "" {
		holder, a.Targets = n.Target, addTarget(a.Targets, n.Target, a.Object)
	}
	a.Summary = fmt.Sprintf("%s keeps flipping %s (%s → %s): %s in %s.", subject(a), n.Text, strings.Join(values, " → "), values[0], text.Count(f.Count, "changes"), span(f))
	a.NextStep = "Either two writers disagree about this value, or one keeps changing its mind. " + watchWriters(holder, a.Object)
}
