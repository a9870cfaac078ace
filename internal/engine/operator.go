package engine

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// mostStreams bounds the containers of one operator whose context is kept.
	mostStreams = 64
	// longestName bounds each part of an object's or operator's name, in bytes.
	longestName = 253
)

// operator is the state of one operator. Its exported fields are stored.
type operator struct {
	Name, Cluster, AdmittedBy string
	// Clock is its newest event time and Previous that of its latest line, in
	// Unix milliseconds. Silence is the engine's own time since that line; Spoke
	// is set if the line came after the last tick.
	Clock, Previous, Silence int64
	Spoke                    bool
	// Seen is the engine's count of events at its latest line.
	Seen     int64
	Coverage coverage
	Streams  map[string]*stream

	objects map[objectKey]*history.Object
	// byName finds the one object of a name that has a namespace, and holds nil
	// where there are several. It is built when a line first needs it.
	byName map[string]*history.Object
	// The object of the previous line, which is most often the next one's too.
	latest *history.Object
}

type objectKey struct{ namespace, name string }

// stream is the state of one container's log.
type stream struct {
	source.Stream
	Joiner layout.Joiner
	Seen   int64
}

// now is the operator's present, in event time.
func (op *operator) now() int64 { return op.Clock + op.Silence }

// advance moves the clock to a line's time. A leap counts once a second line
// confirms it, or the envelope does, so that one wild time moves nothing.
func (op *operator) advance(at, envelope int64) {
	const leap, skew = 60_000, 5 * 60_000
	if at-op.Clock <= leap || max(at-envelope, envelope-at) <= skew {
		op.Clock = max(op.Clock, at)
	} else {
		op.Clock = max(op.Clock, min(at, op.Previous))
	}
	op.Previous = at
}

// operator returns the state of the workload of that name, or nil if it is no
// operator. admit is asked about one that is not known yet.
func (e *Engine) operator(name, cluster string, admit func() string) *operator {
	if matchesAny(e.cfg.Operators.Exclude, name) {
		return nil
	}
	if op := e.operators[name]; op != nil {
		return op
	}
	name = text.Cut(text.Printable(name), 3*longestName)
	if op := e.operators[name]; op != nil {
		return op
	}
	by := admit()
	if by == "" || len(e.operators) >= e.cfg.State.MaxOperators && !e.evictOperator() {
		return nil
	}
	op := &operator{Name: strings.Clone(name), Cluster: strings.Clone(text.Cut(text.Printable(cluster), longestName)), AdmittedBy: by}
	op.init()
	e.operators[op.Name] = op
	return op
}

func (op *operator) init() {
	op.objects = map[objectKey]*history.Object{}
	if op.Streams == nil {
		op.Streams = map[string]*stream{}
	}
}

// stream returns the state of a source's container. now orders streams by their latest use.
func (op *operator) stream(source *model.Source, now int64) (s *stream, isNew bool) {
	key := source.Pod + "/" + source.Container + "/" + source.ContainerID
	if s = op.Streams[key]; s == nil {
		if len(op.Streams) >= mostStreams {
			idlest := ""
			for k, other := range op.Streams {
				if idlest == "" || other.Seen < op.Streams[idlest].Seen || other.Seen == op.Streams[idlest].Seen && k < idlest {
					idlest = k
				}
			}
			delete(op.Streams, idlest)
		}
		s, isNew = &stream{}, true
		op.Streams[key] = s
	}
	s.Seen = now
	return s, isNew
}

// object returns what is remembered about a line's object, or nil if there is no room for it.
func (e *Engine) object(op *operator, named model.Object, clusterScoped bool) *history.Object {
	if o := op.latest; o != nil && o.Name == named.Name && o.Namespace == named.Namespace && (named.Namespace != "" || named.Name == "") {
		return o
	}
	o := op.find(named, clusterScoped)
	if o == nil {
		named.Namespace, named.Name = e.masker.Clean(named.Namespace, longestName), e.masker.Clean(named.Name, longestName)
		o = op.find(named, clusterScoped)
	}
	if o == nil {
		if named.Name != "" && e.stats.Objects >= e.cfg.State.MaxObjects && !e.evictObjects() {
			e.stats.EvictedObjects++
			return nil
		}
		// An object first named without its namespace is the one that now has it.
		if o = op.objects[objectKey{"", named.Name}]; o != nil && !o.ClusterScoped {
			delete(op.objects, objectKey{"", named.Name})
			o.Namespace = named.Namespace
		} else {
			o = &history.Object{Object: model.Object{Namespace: named.Namespace, Name: named.Name}, ClusterScoped: clusterScoped}
			e.stats.Objects++
		}
		op.add(o)
	}
	op.latest = o
	return o
}

func (op *operator) find(named model.Object, clusterScoped bool) *history.Object {
	if o := op.objects[objectKey{named.Namespace, named.Name}]; o != nil || named.Namespace != "" || named.Name == "" || clusterScoped {
		return o
	}
	if op.byName == nil {
		op.byName = map[string]*history.Object{}
		for _, o := range op.objects {
			op.index(o)
		}
	}
	return op.byName[named.Name]
}

func (op *operator) add(o *history.Object) {
	op.objects[objectKey{o.Namespace, o.Name}] = o
	if op.byName != nil {
		op.index(o)
	}
}

func (op *operator) index(o *history.Object) {
	if o.Namespace == "" {
		return
	}
	if _, taken := op.byName[o.Name]; taken {
		op.byName[o.Name] = nil
	} else {
		op.byName[o.Name] = o
	}
}

func (e *Engine) forget(op *operator, o *history.Object) {
	delete(op.objects, objectKey{o.Namespace, o.Name})
	op.byName, op.latest = nil, nil
	e.stats.Objects--
}
