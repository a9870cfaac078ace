package engine

import (
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/source"
)

const (
	// maxUnjudged is how many observations are counted before they are judged, even with no tick.
	maxUnjudged = 1 << 17
	// tracedAtOnce is how many objects are traced from their first line, so that even a short excerpt can be described.
	tracedAtOnce = 32
	// untimed is the time at which the lines of a log with no times are counted. That serves to describe them, and is never judged.
	untimed = 1
	// minEventCount is the running count from which an Event that tells of nothing else is counted for its pace.
	minEventCount = 10
)

// Observe takes what source.Read has made of a log that the user has named. It may change the observations.
func (e *Engine) Observe(observations []model.Observation, d source.Delivery) {
	e.batches.count++
	for len(observations) > 0 {
		run := source.SameSource(observations)
		observations = observations[len(run):]
		first := &run[0]
		name := first.Source.Operator()
		if op := e.operator(name, first.Source.Cluster, func() string { return e.admission.Trusted(name, first) }); op != nil {
			e.observe(op, op.stream(first.Source, e.seen), run, d)
		} else {
			e.skip(len(run))
		}
	}
}

// observe counts the observations of one container.
func (e *Engine) observe(op *operator, s *stream, observations []model.Observation, d source.Delivery) {
	if len(observations) == 0 {
		return
	}
	e.applyRules()
	if d.Live {
		e.arrival = d.Now.UnixMilli()
	}
	fresh, corrections := s.Resolve(observations, d, e.tools)
	e.stats.Lines += int64(len(fresh))
	e.stats.RepeatedLines += int64(len(observations) - len(fresh))
	e.env.operator, e.env.stream = op, s
	for i := range fresh {
		line := &fresh[i]
		e.seen++
		op.coverage.add(line)
		if line.Panic != nil {
			e.notePanic("the reader", op, line.Panic.Cause, line.Panic.Stack)
		}
		if line.Time <= 0 {
			if op.coverage.timed == 0 {
				line.Time = untimed * 1e6
				e.count(line, 1)
			}
			continue
		}
		op.advance(s, line, e.arrival)
		if at := line.Millis(); s.clock.first == 0 || at < s.clock.first {
			s.clock.first = at
			e.noteContainer(line)
		}
		if line.Version != "" {
			e.noteVersion(s, line)
		}
		e.count(line, 1)
	}
	for i := range corrections {
		c := &corrections[i]
		op.coverage.tie(&c.Was, -1)
		op.coverage.tie(&c.Is, 1)
		e.count(&c.Was, -1)
		e.count(&c.Is, 1)
	}
	if len(fresh) > 0 {
		s.lines += int64(len(fresh))
		op.heard(s, e.seen, e.arrival)
		// A container that logs on can show that a later one was no restart of it.
		if process := op.objects.at("", &identity{}); process != nil && process.firing {
			e.touch(process)
		}
	}
	if e.seen-e.judged >= maxUnjudged {
		e.judge()
	}
}

// noteContainer takes a new container in a pod for a start, of which an operator
// with no banner gives no other sign. A pod that keeps its name when it is
// replaced is left out, since there a new container may be a deployment.
func (e *Engine) noteContainer(first *model.Observation) {
	from := first.Source
	if from.ContainerID == "" {
		return
	}
	// A suffix that is longer than a StatefulSet's ordinal was generated.
	if len(from.Pod)-len(model.WorkloadOf(from.Pod)) > len("-999") {
		e.count(&model.Observation{Source: from, Time: first.Time, Process: model.ContainerSeen, Background: true}, 1)
	}
}

// count shows an observation to the detectors. n is 1, or -1 to take it back.
func (e *Engine) count(line *model.Observation, n int64) {
	named := line.Object
	switch {
	case line.Process != "" && slices.Contains(e.rules.Admission.Sidecars, line.Source.Container):
		return
	case line.Process != "", line.ObjectFrom == model.NoObject:
		named = model.Object{}
	case line.Witness == model.WitnessEvent && !isCounted(line):
		return
	}
	o := e.object(e.env.operator, identity{
		Object: named, clusterScoped: line.ClusterScoped, controller: line.Controller,
		owner: line.ObjectFrom == model.FromOwner || line.ObjectFrom == model.FromContext,
	})
	if o == nil {
		return
	}
	in := &e.input
	in.Observation = line
	in.Subject = &o.Object
	in.At = line.Millis()
	in.Count = n
	in.Batch = e.batches.count
	in.Container = e.env.stream.hash
	if o.Lines == 0 && e.stats.Objects <= tracedAtOnce {
		o.KeepTracing(in.At)
	}
	o.Lines += n
	e.use(o)
	if line.Series.ID == 0 {
		e.show(o)
		return
	}
	// An Event says only how often it has happened between two times, so those occurrences are spread evenly.
	const maxPoints = 30
	end := in.At
	added, since := o.recount(line.Series, end)
	for points, i := min(added, maxPoints), int64(0); i < points; i++ {
		in.At = end - (end-since)*(points-1-i)/max(points-1, 1)
		in.Count = added*(i+1)/points - added*i/points
		e.show(o)
	}
}

// isCounted reports whether an Event shows anything that a detector counts. Most do not, and get no state.
func isCounted(event *model.Observation) bool {
	return event.Failure != "" || event.Action != "" || event.Completion || len(event.Values)+len(event.Matches) > 0 ||
		event.Series.Count >= minEventCount && !event.Background
}

// use notes that the current observation concerns an object.
func (e *Engine) use(o *object) {
	if e.input.At >= o.last {
		o.last, o.stream = e.input.At, e.env.stream.key
	}
	o.seen = e.seen
	e.touch(o)
}

// touch marks an object to be judged at the next tick.
func (e *Engine) touch(o *object) {
	if !o.dirty {
		o.dirty, e.dirty = true, append(e.dirty, o)
	}
}

func (e *Engine) show(o *object) {
	reconciles, failures := o.Reconciles, o.Errors+o.Conflicts
	for next := 0; next < len(e.detectors); {
		next = e.showFrom(next, o)
	}
	e.input.Trace()
	reconciles = o.Reconciles - reconciles
	failures = o.Errors + o.Conflicts - failures
	if reconciles != 0 || failures != 0 {
		o.operator.controllers.add(&e.env, e.input.Controller, reconciles, failures)
	}
}

// showFrom calls the detectors from that index on. If one panics, it returns the index of the next.
func (e *Engine) showFrom(first int, o *object) (next int) {
	defer func() {
		if cause := recover(); cause != nil {
			e.detectorPanicked(e.input.Spec.Name, o, cause)
		}
	}()
	for next = first; next < len(e.detectors); {
		d := &e.detectors[next]
		next++
		if !d.off {
			e.input.Spec = d.spec
			d.Observe(&e.input)
		}
	}
	return next
}

// env is the detect.Env of the observation that is being counted.
type env struct {
	*Engine
	operator *operator
	stream   *stream
}

// Clean also drops trailing spaces, which a log gains when it is copied from a terminal.
func (v *env) Clean(text string, limit int) string {
	return strings.TrimRight(v.masker.Clean(text, limit), " ")
}

func (v *env) CleanValue(field, value string) string {
	return v.masker.Field(field, value, detect.MaxName)
}

func (v *env) RawLine(line string) string {
	if !v.cfg.Evidence.RawLines {
		return ""
	}
	return v.Clean(line, detect.MaxText)
}

func (v *env) Lookup(named model.Object) *detect.Object {
	var o *object
	if v.operator.audit != nil {
		o = v.auditObject(v.operator, named)
	} else {
		o = v.object(v.operator, identity{Object: named})
	}
	if o == nil {
		return nil
	}
	v.use(o)
	return &o.Object
}

func (v *env) Rule(name string) *ruleset.Rule {
	for _, rule := range v.rules.Rules {
		if rule.Name == name {
			return rule
		}
	}
	return nil
}
