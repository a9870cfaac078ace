package detectors

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	v1 "github.com/loopwatch/loopwatch/internal/v1"
)

// This file keeps the names of the first release working, by handing each call to
// today's detector. loopwatch itself uses none of them.

// Detector finds one kind of trouble.
//
// Deprecated: run loopwatch scan, or read the API of loopwatch serve.
type Detector interface {
	// Observe counts a line, if it is of the detector's kind. It clones what it keeps.
	Observe(o *v1.Object, s *Sighting)
	// Counts reports whether a track is the detector's under that rule.
	Counts(rule *ruleset.Rule, t *v1.Track) bool
	// Find returns the object's episodes in order of time. It changes nothing.
	Find(c *Case) []Finding
	// Explain fills in what the alert says about a finding.
	Explain(c *Case, f *Finding, a *model.Alert)
}

// Sighting is a line as a detector counts it.
//
// Deprecated: see Detector.
type Sighting struct {
	*v1.Event
	At int64
	// Weight is how many occurrences it stands for.
	Weight int64
	// Pass is a hash of the reconcile's id, or 0, and Batch numbers the batch that the line came in.
	Pass, Batch uint32
	// Anonymous is set while the operator's log names next to no objects.
	Anonymous bool
	// Clean makes log text fit to keep, in at most that many bytes. Excerpt does
	// the same for the raw line, or returns "" where raw lines are not wanted.
	Clean   func(text string, limit int) string
	Excerpt func(*v1.Event) string
}

// Case is one object under one rule.
//
// Deprecated: see Detector.
type Case struct {
	Operator string
	Object   *v1.Object
	Rule     *ruleset.Rule
	// Closed is the end of the latest resolved episode, and Open the extent of the open one, if any.
	Closed int64
	Open   history.Run
}

// Finding is an episode.
//
// Deprecated: see Detector.
type Finding struct {
	history.Run
	// Parts are the runs that make it up, the largest first.
	Parts []Part

	current detect.Finding
}

// Part is one track's run.
//
// Deprecated: see Detector.
type Part struct {
	history.Run
	Track *v1.Track
	// Partner is the track of the other half of a pair, if any.
	Partner *v1.Track
}

// All returns the detectors of the first release by name.
//
// Deprecated: see Detector.
func All() map[string]Detector {
	return map[string]Detector{
		ruleset.ReconcileLoop:    adapter{reconcileLoop{}, v1.PassByID, v1.Polls},
		ruleset.ConflictStorm:    adapter{conflictStorm{}, v1.Conflicts, v1.Conflicts},
		ruleset.CreateDelete:     adapter{createDelete{}, v1.Creates, v1.Deletes},
		ruleset.StuckError:       adapter{stuckError{}, v1.Errors, v1.Errors},
		ruleset.OperatorRestarts: adapter{operatorRestarts{}, v1.Restarts, v1.Restarts},
		ruleset.ValueFlap:        adapter{valueFlap{}, v1.Changes, v1.Changes},
		ruleset.Custom:           adapter{custom{}, v1.Matches, v1.Matches},
	}
}

// Trace records a line of an object that is being traced.
//
// Deprecated: see Detector.
func Trace(o *v1.Object, s *Sighting) {
	in := s.input(o)
	in.Subject.KeepTracing(s.At)
	in.Trace()
}

// Suspect says what, near the end of a log, could be the start of an episode
// that the log is too short to show. start and end are the log's first and last times.
//
// Deprecated: see Detector.
func Suspect(o *v1.Object, start, end int64) (signs []string) {
	for _, d := range detect.List(Builtin()) {
		if suspecter, ok := d.(detect.Suspecter); ok {
			c := detect.Case{Object: v1.Current(o), Rule: d.Spec().Rule(), NamesNoObjects: true}
			signs = append(signs, suspecter.Suspect(&c, detect.Excerpt{Start: start, End: end}))
		}
	}
	return slices.DeleteFunc(signs, func(sign string) bool { return sign == "" })
}

// adapter is today's detector, with the first and last kind of track that it had.
type adapter struct {
	current     detect.Detector
	first, last v1.Kind
}

func (d adapter) Observe(o *v1.Object, s *Sighting) {
	// The first release counted reconciles and failures that name no object only in a log that names none.
	unattributed := s.Claim == v1.ClaimNone && !s.Anonymous && !s.Background
	if unattributed && d.first <= v1.Errors {
		return
	}
	in := s.input(o)
	in.Spec = new(d.current.Spec())
	d.current.Observe(in)
	o.Passes = in.Subject.Reconciles
	o.Conflicts = in.Subject.Conflicts
	o.Errors = in.Subject.Errors
	o.Tracks = slices.DeleteFunc(o.Tracks, func(t *v1.Track) bool { return t.Kind >= d.first && t.Kind <= d.last })
	for c := range in.Subject.CountersOf(in.Spec.Name) {
		o.Tracks = append(o.Tracks, d.track(c))
	}
	if in.Subject.Trace.Recording() {
		o.Stir(s.At)
	}
}

func (d adapter) Counts(rule *ruleset.Rule, t *v1.Track) bool {
	return t.Kind >= d.first && t.Kind <= d.last && (t.Kind != v1.Matches || t.Key == detect.Hash(rule.Name))
}

func (d adapter) Find(c *Case) (findings []Finding) {
	for _, f := range d.current.Find(d.caseOf(c)) {
		finding := Finding{Run: f.Run, current: f}
		for _, p := range f.Parts {
			finding.Parts = append(finding.Parts, Part{p.Run, d.track(p.Counter), d.track(p.Partner)})
		}
		findings = append(findings, finding)
	}
	return findings
}

func (d adapter) Explain(c *Case, f *Finding, a *model.Alert) {
	detect.Explain(d.current, d.caseOf(c), &f.current, a)
}

func (d adapter) caseOf(c *Case) *detect.Case {
	rule, o := *c.Rule, v1.Current(c.Object)
	rule.Detector = d.current.Spec().Name
	if rule.Detector == ruleset.Custom {
		rule.Match = &ruleset.Match{} // as sightingEnv has it
	}
	current := &detect.Case{Operator: c.Operator, Object: o, Rule: &rule, NamesNoObjects: true, After: c.Closed}
	if c.Open.Fired != 0 {
		current.Known = []history.Run{c.Open}
	}
	return current
}

// track shows a counter, which may be nil, as a track.
func (d adapter) track(c *detect.Counter) *v1.Track {
	if c == nil {
		return nil
	}
	kinds := map[string]v1.Kind{byStart: v1.PassByStart, byEnd: v1.PassByEnd, byMessage: v1.PassByMessage, requeues: v1.Polls, "delete": v1.Deletes}
	t := &v1.Track{Kind: cmp.Or(kinds[c.Label], d.first), Key: c.Hash, Controller: c.Controller, Series: c.Series, Total: c.Total, Note: &v1.Note{}}
	if c.Detector == ruleset.Custom {
		t.Kind, t.Key = v1.Matches, detect.Hash(c.Label)
	}
	if c.Example != nil {
		t.Note.Text = c.Example.Text
		t.Note.Line = c.Example.Line
		t.Note.At = c.Example.At
	}
	if child, ok := c.State.(*childState); ok {
		t.Note.Target, t.Note.Done = child.target, child.done
	}
	return t
}

func (s *Sighting) input(o *v1.Object) *detect.Input {
	return &detect.Input{
		Observation: &model.Observation{
			Source: cmp.Or(s.Source, &model.Source{}), Raw: s.Raw, Time: s.At * 1e6, Level: s.Level, Message: s.Message, Template: s.Template, Signature: s.Signature,
			Controller: s.Controller, Object: s.Object, ObjectFrom: model.ObjectFrom(s.Claim), OwnerCertain: s.Firm, ClusterScoped: s.ClusterScoped,
			IsEvent: s.Echo, Background: s.Background, AboutReconcile: s.Operative, ReconcileID: s.PassID, Reconcile: s.Pass, Mark: s.Mark, RequeueAfter: s.Requeue,
			Failure: s.Failure, Error: s.Error, Write: model.Write{Action: s.Action, Done: s.Done, Target: s.Target},
			Values: s.Values, Process: model.ProcessEvent(s.Life), Matches: s.Matches,
		},
		Env: sightingEnv{s}, Subject: v1.Current(o), At: s.At, Count: max(s.Weight, 1), Batch: s.Batch,
	}
}

// sightingEnv is the detect.Env that a sighting brings with it.
type sightingEnv struct{ sighting *Sighting }

func (e sightingEnv) Clean(text string, limit int) string { return e.sighting.Clean(text, limit) }

func (e sightingEnv) CleanValue(field, value string) string {
	return strings.TrimPrefix(e.Clean(field+"="+value, 2*detect.MaxName), field+"=")
}

func (e sightingEnv) RawLine(string) string {
	if e.sighting.Excerpt == nil {
		return ""
	}
	return e.sighting.Excerpt(e.sighting.Event)
}

func (sightingEnv) Lookup(model.Object) *detect.Object { return &detect.Object{} }

func (sightingEnv) Rule(name string) *ruleset.Rule {
	return &ruleset.Rule{Name: name, Match: &ruleset.Match{}}
}
