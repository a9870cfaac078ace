package detectors

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/kubectl"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/text"
)

// valueFlap finds a logged field that keeps cycling through the same values. A
// counter is for one field, and counts its returns to a value that it recently had.
type valueFlap struct{}

func (valueFlap) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.ValueFlap, Title: "value flap", Unit: "changes", Priority: 40,
		Severity: model.Warning, Quiet: 2 * time.Minute,
		When: []ruleset.Condition{
			{Count: 30, Within: time.Minute, For: 45 * time.Second},
			{Count: 24, Within: 5 * time.Minute, For: 2 * time.Minute},
		},
		NewState: func() snapshot.Value { return &fieldState{} },
	}
}

// fieldState is what is known of one field.
type fieldState struct {
	name       string
	target     model.Object
	controller string
	// reportsChanges is set where each line gives the old value too.
	reportsChanges bool
	values         history.Values
}

func (s *fieldState) Fields(f *snapshot.Fields) {
	snapshot.Text(f, "name", &s.name)
	snapshot.Object(f, "target", &s.target)
	snapshot.String(f, "controller", &s.controller)
	snapshot.Bool(f, "reports_changes", &s.reportsChanges)
	snapshot.Struct(f, "values", &s.values)
}

func fieldOf(c *detect.Counter) *fieldState { return c.State.(*fieldState) }

func (valueFlap) Observe(in *detect.Input) {
	if in.ObjectFrom < model.FromMention {
		return
	}
	for _, value := range in.Values {
		// Two controllers that fight set the same field, so they are not counted apart.
		c := in.CounterOf(in.Subject, detect.Key{Hash: value.Key}, func(inherited *detect.Counter) bool {
			return fieldOf(inherited).name == value.Field && fieldOf(inherited).target.MayBe(in.Target)
		})
		if c == nil {
			continue
		}
		s := fieldOf(c)
		if s.name == "" {
			s.name, s.controller = in.Clean(value.Field, detect.MaxName), in.Clean(in.Controller, detect.MaxName)
			s.target, s.reportsChanges = detect.CleanObject(in, in.Target), value.From != ""
		}
		c.Touch(in.At)
		sample := history.Sample{At: in.Time, Envelope: in.Envelope, Reconcile: in.Reconcile, Value: value.Text, From: value.From}
		if in.Count < 0 {
			s.values.Remove(sample, c.Count)
			continue
		}
		before := c.Total
		s.values.Add(sample, func(text string) string { return in.CleanValue(value.Field, text) }, c.Count)
		if c.Total > before {
			const lately = 40 * 60_000
			in.TraceIfRecurring(c, lately)
		}
	}
}

// fewChanges is the share of changes, one in so many, that may fall within one reconcile in a real flap.
const fewChanges = 4

// cycles reports whether a field goes round a few values, and is not a list that each reconcile walks.
func cycles(c *detect.Counter) bool {
	s := fieldOf(c)
	return c.Total > 0 && fewChanges*s.values.Walked <= c.Total && (s.values.Chained || !s.reportsChanges)
}

func (valueFlap) Find(c *detect.Case) []detect.Finding {
	// Changes faster than this are a flap even if they could be the phases that every reconcile goes through.
	const maxPhasePeriod = 3000
	var parts []detect.Part
	for counter := range c.Counters() {
		if !counter.InEpisode && !cycles(counter) {
			continue
		}
		mayBePhases := fewChanges*fieldOf(counter).values.Brief > counter.Total
		parts = append(parts, c.Runs(counter, detect.Criteria{
			Accept: func(w history.Window) bool { return !mayBePhases || w.Period() <= maxPhasePeriod },
		})...)
	}
	return detect.Join(parts)
}

func (valueFlap) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	s := fieldOf(f.Parts[0].Counter)
	values := s.values.Round()
	detect.AddChildren(a, c.Cycle(f))
	a.Controller, a.Evidence.Field, a.Evidence.Values = s.controller, s.name, values
	holder := self(c)
	if s.target.Name != "" {
		holder = kubectl.Child(detect.AddTarget(a, s.target), a.Object)
	}
	a.Summary = fmt.Sprintf("%s keeps flipping %s (%s): %s in %s.", detect.Subject(a), cmp.Or(s.name, "a value"),
		strings.Join(slices.Concat(values, values[:min(len(values), 1)]), " → "), text.Count(f.Count, "changes"), detect.Duration(f.Span()))
	a.NextStep = kubectl.Sentences("Either two writers disagree about this value, or one keeps changing its mind.", watchWriters(holder))
}

func (valueFlap) Suspect(c *detect.Case, log detect.Excerpt) string {
	for counter := range c.Counters() {
		if s := fieldOf(counter); cycles(counter) && log.Ongoing(counter) {
			return fmt.Sprintf("keeps changing %s (%s)", s.name, strings.Join(s.values.Round(), " → "))
		}
	}
	return ""
}
