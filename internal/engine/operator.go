package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// An operator's activity is kept as at most maxActivitySpans stretches, in which lines were at most activityGap apart.
	maxActivitySpans, activityGap = 128, 30_000
)

// operator is the state of one operator.
type operator struct {
	name, cluster, admittedBy string
	// newest is the newest time of any of its containers.
	newest  int64
	silence silence
	// activity is when it was logging.
	activity history.Spans
	// seen is the engine's count of observations at its latest line.
	seen        int64
	coverage    coverage
	controllers controllerTotals
	streams     map[string]*stream
	objects     objectIndex
	// audit is set if this is no operator's log, but a cluster's audit log.
	audit *auditLog
	// firing counts its objects with an open alert, and pastIgnored its finished episodes that a rule ignored.
	firing, pastIgnored int
	// open counts its open alerts and advice, by rule.
	open map[string]int
}

// operator returns the state of the workload of that name, or nil if it is no
// operator. admit is asked about one that is not known yet, and returns why it is one or "".
func (e *Engine) operator(name, cluster string, admit func() string) *operator {
	if e.admission.Excludes(name) {
		return nil
	}
	if op := e.operators[name]; op != nil {
		return op
	}
	name = text.Cut(text.Printable(name), 3*detect.MaxName)
	if op := e.operators[name]; op != nil {
		return op
	}
	by := admit()
	if by == "" || e.isFull() || len(e.operators) >= e.cfg.State.MaxOperators && !e.evictOperator() {
		return nil
	}
	op := &operator{name: strings.Clone(name), cluster: strings.Clone(text.Cut(text.Printable(cluster), detect.MaxName)), admittedBy: by}
	e.operators[op.name] = op
	return op
}

// advance takes the time of a line of one of the operator's containers.
func (op *operator) advance(s *stream, line *model.Observation, arrival int64) {
	s.clock.advance(line, arrival)
	op.newest = max(op.newest, s.clock.newest)
	at := line.Millis()
	if n := len(op.activity); n > 0 && at >= op.activity[n-1].From && at <= op.activity[n-1].To+activityGap {
		op.activity[n-1].To = max(op.activity[n-1].To, at)
	} else {
		op.activity.Add(at, at, activityGap, maxActivitySpans)
	}
}

// heard notes that a container's lines have arrived.
func (op *operator) heard(s *stream, seen, arrival int64) {
	op.seen, op.silence.broken, s.clock.silence.broken = seen, true, true
	if arrival != 0 && s.clock.newest != 0 {
		s.clock.compare(arrival)
	}
}

func (op *operator) tick(elapsed int64) {
	op.silence.tick(elapsed)
	for _, s := range op.streams {
		s.clock.silence.tick(elapsed)
	}
}

// process returns the object with no name and no kind, or nil.
func (op *operator) process() *detect.Object {
	if o := op.objects.at("", &identity{}); o != nil {
		return &o.Object
	}
	return nil
}

// lastLine is the time of the operator's newest line, even if no other has confirmed it.
func (op *operator) lastLine() int64 {
	last := op.newest
	for _, s := range op.streams {
		last = max(last, s.clock.previous)
	}
	return last
}

// Fields stores the operator, without its objects.
func (op *operator) Fields(f *snapshot.Fields) {
	snapshot.String(f, "name", &op.name)
	snapshot.String(f, "cluster", &op.cluster)
	snapshot.String(f, "admitted_by", &op.admittedBy)
	snapshot.Int(f, "newest", &op.newest)
	op.silence.store(f)
	history.StoreSpans(f, "activity", &op.activity)
	snapshot.Int(f, "seen", &op.seen)
	snapshot.Struct(f, "coverage", &op.coverage)
	snapshot.Pointer(f, "audit", &op.audit)
	snapshot.List(f, "controllers", (*[]controllerTotal)(&op.controllers))
	snapshot.Int(f, "past_ignored", &op.pastIgnored)
	streams := slices.SortedFunc(maps.Values(op.streams), func(a, b *stream) int { return cmp.Compare(a.key, b.key) })
	snapshot.Pointers(f, "streams", &streams)
	for _, s := range streams {
		if s != nil {
			op.addStream(s)
		}
	}
}
