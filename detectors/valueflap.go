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
// valueflap_samechange.go adds the changes that are seen from one side only.
type valueFlap struct{}

func (valueFlap) Spec() detect.Spec {
	return detect.Spec{
		Name: ruleset.ValueFlap, Title: "value flap", Unit: "changes", Priority: 40,
		Severity: model.Warning, Quiet: 2 * time.Minute,
		When: []ruleset.Condition{
			{Count: 30, Within: time.Minute, For: 45 * time.Second},
			{Count: 24, Within: 5 * time.Minute, For: 2 * time.Minute},
			slowFlap(),
		},
		MaxCounters: 16, NewState: func() snapshot.Value { return &fieldState{} },
	}
}

// fieldValues labels the counter of a field's returns to an earlier value.
const fieldValues = ""

// slowFlap is a condition that only the counters of valueflap_samechange.go may meet. A
// value that merely returns this slowly is most often an item of a list that each poll logs.
func slowFlap() ruleset.Condition {
	return ruleset.Condition{Count: 6, Within: 150 * time.Minute, For: 10 * time.Minute, Pause: 25 * time.Minute}
}

// fieldState is what is known of one field.
type fieldState struct {
	name       string
	target     model.Object
	controller string
	// reportsChanges is set where each line gives the old value too.
	reportsChanges bool
	values         history.Values

	// A counter of one change has the values before and after, and the key of its field's counter.
	from, to string
	field    uint64
}

func (s *fieldState) Fields(f *snapshot.Fields) {
	snapshot.Text(f, "name", &s.name)
	snapshot.Object(f, "target", &s.target)
	snapshot.String(f, "controller", &s.controller)
	snapshot.Bool(f, "reports_changes", &s.reportsChanges)
	snapshot.Struct(f, "values", &s.values)
	snapshot.Text(f, "from", &s.from)
	snapshot.Text(f, "to", &s.to)
	snapshot.Int(f, "field", &s.field)
}

func fieldOf(c *detect.Counter) *fieldState { return c.State.(*fieldState) }

func (valueFlap) Observe(in *detect.Input) {
	countSameChanges(in)
	if in.ObjectFrom < model.FromMention {
		return
	}
	for _, value := range in.Values {
		// Two controllers that fight set the same field, so they are not counted apart.
		c := in.CounterOf(in.Subject, detect.Key{Label: fieldValues, Hash: value.Key}, func(inherited *detect.Counter) bool {
			return fieldOf(inherited).name == value.Field && fieldOf(inherited).target.MayBe(in.Target)
		})
		if c == nil {
			continue
		}
		s := fieldOf(c)
		if s.name == "" {
			s.name = in.Clean(value.Field, detect.MaxName)
			s.controller = in.Clean(in.Controller, detect.MaxName)
			s.target = detect.CleanObject(in, in.Target)
			s.reportsChanges = value.From != ""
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
			const traceWithin = 40 * minute
			in.TraceIfRecurring(c, traceWithin)
		}
	}
}

// In a real flap, at most one change in fewChanges happens within a single reconcile.
const fewChanges = 4

// cycles reports whether a field goes round a few values, and is not a list that each reconcile walks.
func cycles(c *detect.Counter) bool {
	s := fieldOf(c)
	return c.Total > 0 && fewChanges*s.values.Walked <= c.Total && (s.values.Chained || !s.reportsChanges)
}

func (valueFlap) Find(c *detect.Case) []detect.Finding {
	// Changes faster than this are a flap even if they could be the phases that every reconcile goes through.
	const maxPhasePeriod = 3 * second
	var parts []detect.Part
	for counter := range c.Counters() {
		if counter.Label != fieldValues {
			parts = append(parts, sameChanges(c, counter)...)
			continue
		}
		if !counter.InEpisode && !cycles(counter) {
			continue
		}
		mayBePhases := fewChanges*fieldOf(counter).values.Brief > counter.Total
		parts = append(parts, c.Runs(counter, detect.Criteria{
			Accept: func(w history.Window) bool {
				return w.Condition != slowFlap() && (!mayBePhases || w.Period() <= maxPhasePeriod)
			},
		})...)
	}
	return detect.Join(parts)
}

func (valueFlap) Explain(c *detect.Case, f *detect.Finding, a *model.Alert) {
	// A cycle of values says more than one of its changes.
	at := slices.IndexFunc(f.Parts, func(p detect.Part) bool { return p.Counter.Label == fieldValues })
	if at < 0 {
		explainSameChange(c, f, a)
		return
	}
	s := fieldOf(f.Parts[at].Counter)
	values := s.values.Round()
	detect.AddChildren(a, c.Cycle(f))
	a.Controller = s.controller
	a.Evidence.Field = s.name
	a.Evidence.Values = values
	holder := kubectlRef(c)
	if s.target.Name != "" {
		holder = kubectl.Child(detect.AddTarget(a, s.target), a.Object)
	}
	backToFirst := slices.Concat(values, values[:min(len(values), 1)])
	a.Summary = fmt.Sprintf("%s keeps flipping %s (%s): %s%s.", detect.NameOf(a), cmp.Or(s.name, "a value"),
		strings.Join(backToFirst, " → "), text.Count(f.Count, "changes"), detect.Over(f.Stretch))
	a.NextStep = kubectl.Sentences("Either two writers disagree about this value, or one keeps changing its mind.", watchWriters(holder))
}

func (valueFlap) Suspect(c *detect.Case, _ detect.Excerpt) string {
	for counter := range c.Counters() {
		if s := fieldOf(counter); counter.Label == fieldValues && cycles(counter) {
			return fmt.Sprintf("keeps changing %s (%s)", s.name, strings.Join(s.values.Round(), " → "))
		}
	}
	for counter := range c.Counters() {
		if s := fieldOf(counter); counter.Label == sameChange && counter.Total > 1 {
			return fmt.Sprintf("changed %s from %s to %s %s", s.name, s.from, s.to, text.Count(counter.Total, "times"))
		}
	}
	return ""
}
