package v1

import (
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Limits of a trace. Its cost is why only objects that look troubled have one.
const (
	linesPerRecording = 96
	mostSteps         = 24
	// A recording is made when trouble starts, then after ever longer intervals.
	firstInterval, longestInterval = 20_000, 30 * 60_000
	// Trouble after a calm this long is new trouble.
	calm = 60_000
)

// Step is one distinct line of what repeats.
type Step struct {
	Key uint64
	// Text is the line's template, and Line one raw instance of it, if kept.
	Text, Line string
	Count      int
	// Lead grows with each sign that the step opens a pass.
	Lead int64
	// At is the time of its latest instance.
	At     int64
	Action model.Action
	Target model.Object
	// Telling is set for a line that fails, acts or changes a value.
	Telling bool
}

// Trace samples a troubled object's lines, so that its alerts can show what repeats.
type Trace struct {
	// Steps is the latest recording, and Before the one before it.
	Steps, Before []Step
	// Left counts the lines that the recording still takes.
	Left                    int
	Stirred, Next, Interval int64
	// The time and pass of the latest line recorded.
	At   int64
	Pass uint32
}

// Stir notes that the object looks troubled at a time, and starts a recording if one is due.
func (o *Object) Stir(at int64) {
	if o.Trace == nil {
		o.Trace = &Trace{}
	}
	t := o.Trace
	if at-t.Stirred > calm {
		t.Interval, t.Next = firstInterval, at
	}
	if t.Stirred = max(t.Stirred, at); t.Left > 0 || at < t.Next {
		return
	}
	t.Before, t.Steps, t.Left = t.Steps, nil, linesPerRecording
	t.Next, t.Interval = at+t.Interval, min(4*t.Interval, longestInterval)
}

// Recording reports whether the object's lines are wanted.
func (o *Object) Recording() bool { return o.Trace != nil && o.Trace.Left > 0 }

// Record notes a line. describe is called for a step that is new.
func (t *Trace) Record(key uint64, at int64, pass uint32, opens bool, describe func() Step) {
	const surely = 1 << 32 // outweighs any pause
	t.Left--
	i := slices.IndexFunc(t.Steps, func(s Step) bool { return s.Key == key })
	if i < 0 {
		if len(t.Steps) == mostSteps {
			return
		}
		i, t.Steps = len(t.Steps), append(t.Steps, describe())
	}
	step := &t.Steps[i]
	step.Key, step.Count, step.At = key, step.Count+1, at
	if opens || pass != 0 && pass != t.Pass && t.Pass != 0 {
		step.Lead += surely
	}
	if t.At != 0 {
		step.Lead += min(max(at-t.At, 0), calm)
	}
	if t.At = at; pass != 0 {
		t.Pass = pass
	}
}

// Cycle returns the steps that have repeated since a time, from the one that
// opens a pass. If none has repeated, it returns those that were seen.
func (t *Trace) Cycle(since int64) []Step {
	if t == nil {
		return nil
	}
	pick := func(steps []Step, least int) []Step {
		return slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return s.Count < least || s.At < since })
	}
	const twice = 2
	steps := pick(t.Steps, twice)
	if before := pick(t.Before, twice); t.Left > 0 && len(before) > len(steps) {
		steps = before
	}
	if len(steps) == 0 {
		return pick(t.Steps, 1)
	}
	first := 0
	for i := range steps {
		if steps[i].Lead > steps[first].Lead {
			first = i
		}
	}
	// A child that is named in one pass only, however often, is no part of what repeats.
	passes := steps[first].Count
	return slices.DeleteFunc(slices.Concat(steps[first:], steps[:first]), func(s Step) bool {
		return s.Target.Name != "" && s.Count <= twice && passes > 2*s.Count
	})
}
