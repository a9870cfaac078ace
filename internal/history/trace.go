package history

import (
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// Limits of a trace. Its cost is why only objects that look troubled have one.
const (
	linesPerRecording = 160
	maxSteps          = 24
	// A recording is made when trouble starts, and then after ever longer intervals.
	firstInterval, maxInterval = 20_000, 30 * 60_000
	// After calm without trouble, the next trouble is recorded at once.
	calm = 60_000
	// certain is what Step.opening gains when a line surely opens a reconcile. It outweighs any sum of pauses.
	certain = 1 << 32
)

// Step is one distinct line of what repeats.
type Step struct {
	// Text is the line's template, and Line one raw instance of it, if one was kept.
	Text, Line string
	// Caller is the file and line of its log statement, if the log gives them.
	Caller string
	// LineAt is the time of Line.
	LineAt int64
	// Reason is why the line says that it writes or reconciles, and Diff the difference that it shows.
	Reason, Diff string
	Action       model.Action
	Target       model.Object
	// Notable is set for a line that fails, writes or changes a value.
	Notable bool
	Count   int
	// At is the time of its latest instance.
	At int64

	key uint64
	// opening scores how likely the step is to be a reconcile's first. It sums the
	// pauses before its lines, and gains certain for each that marks a start or has a new id.
	opening int64
}

// Trace samples a troubled object's lines, so that its alerts can show what repeats.
type Trace struct {
	// TroubledAt is when the object last looked troubled.
	TroubledAt int64

	// steps is the latest recording, and previous the one before it.
	steps, previous []Step
	// left counts the lines that the recording still takes.
	left int
	// next is the earliest time for another recording.
	next, interval int64
	// The time and reconcile of the latest line recorded.
	at        int64
	reconcile uint32
}

// Troubled notes that the object looks troubled at a time, and starts a recording if one is due.
func (t *Trace) Troubled(at int64) {
	if at-t.TroubledAt > calm {
		t.interval, t.next = firstInterval, at
	}
	t.TroubledAt = max(t.TroubledAt, at)
	if t.left > 0 || at < t.next {
		return
	}
	t.previous, t.steps, t.left = t.steps, nil, linesPerRecording
	t.next, t.interval = at+t.interval, min(4*t.interval, maxInterval)
}

// Recording reports whether the object's lines are wanted. t may be nil.
func (t *Trace) Recording() bool { return t != nil && t.left > 0 }

// Record notes a line, whose key is equal for lines of the same step. opens says that it
// marks a reconcile's start. For a new step, describe is called with the number of steps so far.
func (t *Trace) Record(key uint64, at int64, reconcile uint32, opens, notable bool, describe func(steps int) Step) {
	t.left--
	i := slices.IndexFunc(t.steps, func(s Step) bool { return s.key == key })
	if i < 0 {
		if len(t.steps) >= maxSteps && (!notable || !t.dropPlainStep()) {
			return
		}
		i, t.steps = len(t.steps), append(t.steps, describe(len(t.steps)))
	}
	step := &t.steps[i]
	step.key, step.Count, step.At = key, step.Count+1, at
	hasNewID := reconcile != 0 && t.reconcile != 0 && reconcile != t.reconcile
	if opens || hasNewID {
		step.opening += certain
	}
	if t.at != 0 {
		step.opening += min(max(at-t.at, 0), calm)
	}
	t.at = at
	if reconcile != 0 {
		t.reconcile = reconcile
	}
}

// dropPlainStep makes room for a notable step. It drops the last step that is
// neither notable nor a reconcile's first, and reports whether there was one.
func (t *Trace) dropPlainStep() bool {
	for i := len(t.steps) - 1; i > 0; i-- {
		if !t.steps[i].Notable && t.steps[i].opening < certain {
			t.steps = slices.Delete(t.steps, i, i+1)
			return true
		}
	}
	return false
}

// Cycle returns the steps that have repeated since a time, from the one that opens
// a reconcile. If none has repeated, it returns those that were seen. t may be nil.
func (t *Trace) Cycle(since int64) []Step {
	if t == nil {
		return nil
	}
	seen := func(steps []Step, times int) []Step {
		return slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return s.Count < times || s.At < since })
	}
	const twice = 2
	steps := seen(t.steps, twice)
	// A recording that is under way may not have seen the whole cycle yet.
	if previous := seen(t.previous, twice); t.left > 0 && len(previous) > len(steps) {
		steps = previous
	}
	if len(steps) == 0 {
		return seen(t.steps, 1)
	}
	first := 0
	for i := range steps {
		if steps[i].opening > steps[first].opening {
			first = i
		}
	}
	// A child that is named in one reconcile only is no part of what repeats.
	reconciles := steps[first].Count
	return slices.DeleteFunc(slices.Concat(steps[first:], steps[:first]), func(s Step) bool {
		return s.Target.Name != "" && s.Count <= twice && reconciles > 2*s.Count
	})
}

// Fields implements snapshot.Value.
func (t *Trace) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "troubled_at", &t.TroubledAt)
	snapshot.List(f, "steps", &t.steps)
	snapshot.List(f, "previous", &t.previous)
	snapshot.Int(f, "left", &t.left)
	snapshot.Int(f, "next", &t.next)
	snapshot.Int(f, "interval", &t.interval)
	snapshot.Int(f, "at", &t.at)
	snapshot.Int(f, "reconcile", &t.reconcile)
}

// Fields implements snapshot.Value.
func (s *Step) Fields(f *snapshot.Fields) {
	snapshot.Text(f, "text", &s.Text)
	snapshot.Line(f, "line", &s.Line)
	snapshot.String(f, "caller", &s.Caller)
	snapshot.Int(f, "line_at", &s.LineAt)
	snapshot.Text(f, "reason", &s.Reason)
	snapshot.Text(f, "diff", &s.Diff)
	snapshot.String(f, "action", &s.Action)
	snapshot.Object(f, "target", &s.Target)
	snapshot.Bool(f, "notable", &s.Notable)
	snapshot.Int(f, "count", &s.Count)
	snapshot.Int(f, "at", &s.At)
	snapshot.Int(f, "key", &s.key)
	snapshot.Int(f, "opening", &s.opening)
}
