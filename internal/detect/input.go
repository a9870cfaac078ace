package detect

import (
	"cmp"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// Limits of kept text, in bytes.
const (
	MaxText = 1000
	MaxName = 253
)

// Env is the engine's services that a detector may use in Observe.
type Env interface {
	// Clean returns a copy of log text that is fit to keep: masked, printable and at most limit bytes long.
	Clean(text string, limit int) string
	// CleanValue does the same for a field's value, which the field's name may show to be a secret.
	CleanValue(field, value string) string
	// RawLine does the same for a whole line, or returns "" where the settings allow no raw lines.
	RawLine(line string) string
	// Lookup returns what is remembered about another object of the same operator,
	// which it will judge again, or nil if there is no room for it.
	Lookup(object model.Object) *Object
	// Rule returns the rule of that name, or nil.
	Rule(name string) *ruleset.Rule
}

// Input is an observation as a detector gets it. Its strings are valid only
// during the call, so a detector keeps what Clean returns.
type Input struct {
	*model.Observation
	Env
	// Subject is what is remembered about the observation's object.
	Subject *Object
	At      int64
	// Count is how many occurrences the observation stands for. It can be many for
	// a Kubernetes Event, and is -1 when a late line shows that this one was
	// counted for the wrong object. Add takes care of both.
	Count int64
	// Batch numbers the batch that the line came in.
	Batch uint32
	// Container is a hash of the container that logged it.
	Container uint32
	// Request is set for a detector of the audit log. Subject may then be nil, and the observation has only a time.
	Request *Request
	// Spec is that of the detector that is being called.
	Spec *Spec
}

// Hash returns the hash of some texts, for a Key.
func Hash(texts ...string) (sum uint64) {
	for _, text := range texts {
		sum = sum*31 + xxhash.Sum64String(text)
	}
	return sum
}

// Counter returns the subject's counter with that key, which it makes if need
// be. It returns nil if the object has as many as the detector allows.
func (in *Input) Counter(key Key) *Counter { return in.CounterOf(in.Subject, key, nil) }

// CounterOf is Counter for any object. fits, if not nil, says which inherited
// counters may be the one that is meant (see Counter.Inherit).
func (in *Input) CounterOf(o *Object, key Key, fits func(*Counter) bool) *Counter {
	const defaultMaxCounters = 8
	detector := in.Spec.Name
	if c := o.counter(detector, key); c != nil {
		return c
	}
	key.Controller = in.Clean(key.Controller, MaxName)
	if c := o.counter(detector, key); c != nil || in.Count < 0 {
		return c
	}
	if c := o.takeOver(detector, key, fits); c != nil {
		return c
	}
	if !o.makeRoom(detector, key.Label, in.At, cmp.Or(in.Spec.MaxCounters, defaultMaxCounters)) {
		return nil
	}
	c := &Counter{Key: key, Detector: detector, active: true}
	if in.Spec.NewState != nil {
		c.State = in.Spec.NewState()
	}
	o.Counters = append(o.Counters, c)
	return c
}

// Add counts the observation. Once it has recurred, the object's lines are traced, so that an alert can show its cycle.
func (in *Input) Add(c *Counter) {
	const lately = 40 * 60_000
	c.Count(in.At, in.Count)
	in.TraceIfRecurring(c, lately)
}

// AddOncePerReconcile counts the observation, unless another line of its reconcile
// has been counted. It reports whether the total has changed, and traces nothing.
func (in *Input) AddOncePerReconcile(c *Counter) bool {
	return in.AddOnce(c, in.Reconcile)
}

// AddOnce is AddOncePerReconcile for any id, such as a hash of a name. An id of 0 is none.
func (in *Input) AddOnce(c *Counter, id uint32) bool {
	switch {
	case id == 0:
		c.Count(in.At, in.Count)
		return true
	case in.Count < 0:
		if !c.reconciles.Remove(&c.Series, in.At, id) {
			return false
		}
		c.Total--
		return true
	}
	c.Touch(in.At)
	if !c.reconciles.Add(&c.Series, in.At, id, in.Batch) {
		return false
	}
	c.Total++
	return true
}

// TraceIfRecurring has the subject's lines traced if a counter has counted three occurrences within that many milliseconds.
func (in *Input) TraceIfRecurring(c *Counter, within int64) {
	const recurring = 3
	n := len(c.Buckets)
	if c.Total >= recurring && n > 0 && (n < recurring || in.At-c.Buckets[n-recurring].Last() < within) {
		in.Subject.KeepTracing(in.At)
	}
}

// KeepExample makes text and the raw line the counter's example. Masking is
// costly, so an example is replaced only by one that is a minute newer.
func (in *Input) KeepExample(c *Counter, text string) {
	const refresh = 60_000
	if in.Count > 0 && (c.Example == nil || in.At-c.Example.At >= refresh) {
		c.Example = &Example{Text: in.Clean(text, MaxText), Line: in.RawLine(in.Raw), Caller: in.Clean(in.Caller, MaxName), At: in.At}
	}
}

// CleanObject returns a copy of an object's identity that is fit to keep.
func CleanObject(env Env, o model.Object) model.Object {
	for _, part := range [...]*string{&o.Group, &o.Kind, &o.Resource, &o.Namespace, &o.Name} {
		if *part != "" {
			*part = env.Clean(*part, MaxName)
		}
	}
	return o
}

// Trace records the observation if its subject is being traced.
func (in *Input) Trace() {
	const maxStepText = 200
	if !in.Subject.Trace.Recording() || in.Background || in.Count < 0 {
		return
	}
	writes := in.Action != "" && in.Action != model.ActionEnsure
	notable := writes || in.Failure != "" || len(in.Values) > 0 || in.Reason != "" || in.Diff != ""
	// A logged Event mostly repeats a line, unless it is all that the operator logs about the object.
	if in.IsEvent && in.Witness == model.WitnessLog && in.Subject.Reconciles > 0 {
		return
	}
	in.Subject.Trace.Record(in.Signature+Hash(in.Target.Name), in.At, in.Reconcile, in.Mark == model.MarkStart, notable, func(steps int) history.Step {
		step := history.Step{
			Text: in.Clean(in.Template, maxStepText), Action: in.Action, Target: CleanObject(in, in.Target), Notable: notable,
			Caller: in.Clean(in.Caller, MaxName), Reason: in.Clean(in.Reason, maxStepText), Diff: in.Clean(in.Diff, 2*maxStepText),
		}
		if step.Target.Name != "" && !strings.Contains(step.Text, step.Target.Name) {
			child := model.Object{Kind: step.Target.Kind, Name: step.Target.Name}.String()
			if in.Action != model.ActionEnsure {
				child = string(in.Action) + " " + child
			}
			step.Text += " [" + child + "]"
		}
		if step.Notable || steps < maxLines {
			step.Line, step.LineAt = in.RawLine(in.Raw), in.At
		}
		return step
	})
}
