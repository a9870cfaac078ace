package detectors

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
)

// Limits of an alert's evidence.
const (
	mostLines   = 3
	mostTargets = 20
	mostSpans   = 60
	longestStep = 200
)

// Trace records a line of an object that is being traced.
func Trace(o *history.Object, s *Sighting) {
	key := s.Signature + hash(s.Target.Name)
	o.Trace.Record(key, s.At, s.Pass, s.Mark == model.MarkStart, func() history.Step {
		step := history.Step{
			Text: s.Clean(s.Template, longestStep), Action: s.Action, Target: s.target(),
			Telling: s.Failure != "" || s.Action != "" && s.Action != model.ActionEnsure || len(s.Values) > 0,
		}
		if step.Target.Name != "" && !strings.Contains(step.Text, step.Target.Name) {
			child := model.Object{Kind: step.Target.Kind, Name: step.Target.Name}.String()
			if s.Action != model.ActionEnsure {
				child = string(s.Action) + " " + child
			}
			step.Text += " [" + child + "]"
		}
		if step.Telling || len(o.Trace.Steps) < mostLines {
			step.Line = s.Excerpt(s.Event)
		}
		return step
	})
}

// describe fills in what all alerts have, and returns the steps that repeat.
func describe(c *Case, f *Finding, a *model.Alert, unit string) []history.Step {
	var controllers []string
	for _, p := range f.Parts {
		if p.Track.Controller != "" {
			controllers = append(controllers, p.Track.Controller)
		}
	}
	slices.Sort(controllers)
	a.Controller = strings.Join(slices.Compact(controllers), ", ")
	if a.Object = c.Object.Object; a.Object.Name != "" {
		a.Object.Kind = cmp.Or(f.Parts[0].Track.ObjectKind, a.Object.Kind)
	}
	a.Targets, a.Count = nil, f.Count

	seconds := float64(max(f.Span(), 1000)) / 1000
	// The threshold to show is the lowest that the episode has met by now, which is the one that it must fall below.
	rate, met := 60*float64(f.Count)/seconds, f.Condition
	for _, condition := range c.Rule.When {
		if condition.PerMinute() < met.PerMinute() && f.Count >= condition.Count && millis(f.Span()) >= condition.For && rate >= condition.PerMinute() {
			met = condition
		}
	}
	a.Evidence = model.Evidence{
		Unit:               unit,
		RatePerMinute:      rounded(rate),
		PeriodSeconds:      float64(f.Period()) / 1000,
		Threshold:          met.Describe(unit),
		ThresholdPerMinute: rounded(met.PerMinute()),
		History:            spans(f),
	}
	cycle := c.Object.Trace.Cycle(f.Start)
	for _, step := range cycle {
		if !slices.Contains(a.Evidence.Cycle, step.Text) && step.Text != "" {
			a.Evidence.Cycle = append(a.Evidence.Cycle, step.Text)
		}
	}
	for _, telling := range [...]bool{true, false} {
		for _, step := range cycle {
			if step.Telling == telling && step.Line != "" && len(a.Evidence.Lines) < mostLines {
				a.Evidence.Lines = append(a.Evidence.Lines, step.Line)
			}
		}
	}
	return cycle
}

// quote makes a track's own error and line the alert's.
func quote(t *history.Track, a *model.Alert) {
	if t.Note == nil {
		return
	}
	if a.Evidence.Error = t.Note.Text; t.Note.Line != "" {
		a.Evidence.Lines = []string{t.Note.Line}
	}
}

// rounded keeps three significant digits.
func rounded(x float64) float64 {
	if x <= 0 {
		return 0
	}
	scale := math.Pow(10, max(0, 2-math.Floor(math.Log10(x))))
	return math.Round(x*scale) / scale
}

// spans spreads the finding's count over at most mostSpans equal spans, each a whole number of slots.
func spans(f *Finding) []model.Span {
	first, last := f.Start/history.SlotMillis, f.Last/history.SlotMillis
	width := (last-first)/mostSpans + 1
	counts := make([]float64, (last-first)/width+1)
	spread := func(s history.Stretch) {
		from, to := max(s.Start/history.SlotMillis, first), min(s.Last/history.SlotMillis, last)
		for i := (from - first) / width; from <= to && i <= (to-first)/width; i++ {
			slots := min(to, first+(i+1)*width-1) - max(from, first+i*width) + 1
			counts[i] += float64(s.Count) * float64(slots) / float64(to-from+1)
		}
	}
	for _, p := range f.Parts {
		if t := p.Track; t == f.Parts[0].Track || t.Kind == history.Creates || t.Kind == history.Deletes {
			if t.Folded.Overlaps(p.Stretch) {
				spread(t.Folded)
			}
			for _, b := range t.Between(p.Start, p.Last) {
				spread(history.Stretch{Start: b.First(), Last: b.Last(), Count: t.Weight(b)})
			}
		}
	}
	all := make([]model.Span, len(counts))
	for i, count := range counts {
		all[i] = model.Span{
			Start:   time.UnixMilli((first + int64(i)*width) * history.SlotMillis).UTC(),
			Seconds: float64(width * history.SlotMillis / 1000), Count: int64(math.Round(count)),
		}
	}
	return all
}

// written returns the named children that the steps change or handle.
func written(cycle []history.Step, owner model.Object) (targets []model.Object) {
	for i := range cycle {
		if target := &cycle[i].Target; cycle[i].Action != "" && target.Name != "" && (target.Name != owner.Name || !alike(target.Kind, owner.Kind)) {
			if target.Namespace == owner.Namespace {
				target.Namespace = ""
			}
			targets = addTarget(targets, *target, owner)
		}
	}
	return targets
}

func addTarget(targets []model.Object, target, owner model.Object) []model.Object {
	if target.Namespace == owner.Namespace {
		target.Namespace = ""
	}
	if len(targets) == mostTargets || slices.ContainsFunc(targets, func(t model.Object) bool { return t.Path() == target.Path() && alike(t.Kind, target.Kind) }) {
		return targets
	}
	return append(targets, target)
}
