package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxStreams bounds the containers of one operator that are remembered.
	maxStreams = 64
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
	seen     int64
	coverage coverage
	streams  map[string]*stream
	objects  objectIndex
	// audit is set if this is no operator's log, but a cluster's audit log.
	audit *auditLog
	// firing counts its objects with an open alert, and pastIgnored its finished episodes that a rule ignored.
	firing, pastIgnored int
}

// stream is the state of one container's log.
type stream struct {
	source.Stream
	key    string
	joiner layout.Joiner
	clock  clock
	// seen is the engine's count of observations at its latest batch.
	seen int64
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

// stream returns the state of a source's container. seen orders streams by their latest use.
func (op *operator) stream(from *model.Source, seen int64) *stream {
	key := from.Pod + "/" + from.Container + "/" + from.ContainerID
	s := op.streams[key]
	if s == nil {
		if len(op.streams) >= maxStreams {
			delete(op.streams, slices.MinFunc(slices.Collect(maps.Values(op.streams)), func(a, b *stream) int {
				return cmp.Or(cmp.Compare(a.seen, b.seen), cmp.Compare(a.key, b.key))
			}).key)
		}
		s = &stream{key: key}
		op.addStream(s)
	}
	s.seen = seen
	return s
}

func (op *operator) addStream(s *stream) {
	if op.streams == nil {
		op.streams = map[string]*stream{}
	}
	op.streams[s.key] = s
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
	snapshot.Int(f, "past_ignored", &op.pastIgnored)
	streams := slices.SortedFunc(maps.Values(op.streams), func(a, b *stream) int { return cmp.Compare(a.key, b.key) })
	snapshot.Pointers(f, "streams", &streams)
	for _, s := range streams {
		if s != nil {
			op.addStream(s)
		}
	}
}

func (s *stream) Fields(f *snapshot.Fields) {
	snapshot.String(f, "key", &s.key)
	snapshot.Struct(f, "source", &s.Stream)
	snapshot.Struct(f, "clock", &s.clock)
	snapshot.Int(f, "seen", &s.seen)
	snapshot.Each(f, "held", &s.joiner.Held, func(entry *layout.Entry) snapshot.Value { return (*heldLine)(entry) })
	snapshot.Int(f, "held_size", &s.joiner.Size)
	snapshot.Int(f, "held_depth", &s.joiner.Depth)
	snapshot.Bool(f, "in_list", &s.joiner.InList)
}

// heldLine is a line of a record that is not finished yet.
type heldLine layout.Entry

func (l *heldLine) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "time", &l.Time)
	snapshot.Text(f, "text", &l.Text)
}
