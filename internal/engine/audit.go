package engine

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
	"github.com/loopwatch/loopwatch/internal/source"
)

// The engine treats a cluster's audit log as one more operator, with one stream. Its objects
// are those that are written, and each of its alerts names the writer as its operator.

const (
	// maxBodyBytes bounds the fields that are kept of one cluster's objects.
	maxBodyBytes = 6 << 20
	// auditSweepInterval is how often, in the log's own time, old writes are dropped.
	auditSweepInterval = 5 * 60_000
	// onceRetention is how long an object is kept to which nothing has happened twice, such as a CI pod. An hourly fault still shows.
	onceRetention = 80 * 60_000
)

// auditLog is what an audit log has beyond an operator's state.
type auditLog struct {
	ids     source.AuditIDs
	cluster detect.Cluster
	signs   audit.Signs
	writes  int64
	// bodyBytes is what the objects' bodies took when they were last counted, plus all that have come since.
	bodyBytes int
	sweptAt   int64
}

func (l *auditLog) Fields(f *snapshot.Fields) {
	snapshot.Struct(f, "ids", &l.ids)
	snapshot.Struct(f, "cluster", &l.cluster)
	snapshot.Int(f, "signs", &l.signs)
	snapshot.Int(f, "writes", &l.writes)
	snapshot.Int(f, "body_bytes", &l.bodyBytes)
	snapshot.Int(f, "swept_at", &l.sweptAt)
}

// auditCluster returns what the audit log shows around the operator's objects, or nil if it is no audit log.
func (op *operator) auditCluster() *detect.Cluster {
	if op.audit == nil {
		return nil
	}
	if cluster := &op.audit.cluster; cluster.Named == nil {
		cluster.Named = func(namespace, name string) iter.Seq[*detect.Object] {
			return func(yield func(*detect.Object) bool) {
				for o := op.objects.byPath[objectPath{namespace, name}]; o != nil; o = o.sameName {
					if !yield(&o.Object) {
						return
					}
				}
			}
		}
	}
	return &op.audit.cluster
}

// ingestAudit reads a batch of encoded audit events.
func (e *Engine) ingestAudit(b model.Batch, d source.Delivery) {
	op := e.operator(b.Source.Operator(), b.Source.Cluster, func() string { return source.ByAudit })
	if op == nil {
		e.skip(len(b.Records))
		return
	}
	if op.audit == nil {
		op.audit = &auditLog{}
	}
	e.applyRules()
	if d.Live {
		e.arrival = d.Now.UnixMilli()
	}
	s := op.stream(&b.Source, e.seen)
	e.env.operator, e.env.stream = op, s
	var event audit.Event
	for i := range b.Records {
		switch {
		case event.Parse(b.Records[i].Line) != nil:
			e.stats.SkippedLines++
		case !d.Window.Holds(time.Unix(0, event.Time)):
		case event.Verb != "" && !op.audit.ids.IsNew(event.ID, event.Time/int64(time.Millisecond)):
			e.stats.RepeatedLines++
		default:
			e.observeAudit(op, s, &event)
		}
	}
	op.heard(s, e.seen, e.arrival)
	if op.newest-op.audit.sweptAt >= auditSweepInterval || op.audit.bodyBytes > 2*maxBodyBytes {
		e.sweepAudit(op)
	}
	if e.seen-e.judged >= maxUnjudged {
		e.judge()
	}
}

func (e *Engine) observeAudit(op *operator, s *stream, event *audit.Event) {
	e.seen++
	e.auditLine = model.Observation{Witness: model.WitnessAudit, Layout: audit.Layout, Time: event.Time, Stamp: model.Stamp{Nanos: event.Time}}
	op.advance(s, &e.auditLine, e.arrival)
	op.audit.signs |= event.Signs
	op.coverage.add(&e.auditLine)
	e.stats.Lines++
	if event.Verb == "" {
		return
	}
	op.audit.writes++

	r := &e.request
	*r = detect.Request{Event: event, Writer: detect.WriterOf(event), BuiltIn: audit.IsBuiltIn(event.User), Stem: audit.Stem(event.Object), Cluster: op.auditCluster(), Index: -1}
	in := &e.input
	in.Observation = &e.auditLine
	in.Request = r
	in.Subject = nil
	in.At = e.auditLine.Millis()
	in.Count = 1
	var subject *object
	if needsSubject(r) || r.Removes() && r.Cluster.Find(event.Object) != nil {
		subject = e.auditObject(op, event.Object)
	}
	if subject != nil {
		in.Subject = &subject.Object
		e.use(subject)
		subject.Lines++
		if r.Modifies() || r.Creates() && r.Body.Logged {
			subject.Writes = cmp.Or(subject.Writes, &detect.Writes{})
			r.Index = subject.Writes.Add(r)
			op.audit.bodyBytes += len(r.Body.Encoded)
		}
	}
	r.Cluster.Note(r, in.Subject, in.At)
	for _, d := range e.auditDetectors {
		if !d.off {
			e.showRequest(d, op)
		}
	}
	in.Request = nil
}

// needsSubject leaves out the many writes of Kubernetes at its routine, which are only counted by family.
func needsSubject(r *detect.Request) bool {
	switch {
	case r.Object.Name == "":
		return false
	case !r.BuiltIn || !r.Routine():
		return true
	case r.Modifies():
		return r.Body.Logged
	}
	// Under a fixed name, Kubernetes' own creates and deletes can be churn.
	createsObject := r.Verb == audit.Create && r.Subresource == ""
	return r.Stem == r.Object.Name && (createsObject || r.Removes())
}

func (e *Engine) showRequest(d detector, op *operator) {
	defer func() {
		if cause := recover(); cause != nil {
			e.detectorPanicked(d.spec.Name, &object{Object: detect.Object{Object: e.request.Object}, operator: op}, cause)
		}
	}()
	e.input.Spec = d.spec
	d.Observe(&e.input)
}

// auditObject returns what is remembered about an object, or nil if there is no
// room for it. The audit log names an object exactly, so nothing is guessed but a built-in kind.
func (e *Engine) auditObject(op *operator, named model.Object) *object {
	o := op.objects.byPath[objectPath{named.Namespace, named.Name}]
	for o != nil && (o.Resource != named.Resource || o.Group != named.Group) {
		o = o.sameName
	}
	if o == nil {
		if e.stats.Objects >= e.cfg.State.MaxObjects && !e.evictObjects() {
			e.stats.EvictedObjects++
			return nil
		}
		o = &object{Object: detect.Object{Object: named.Clone(), ClusterScoped: named.Namespace == "" && named.Name != ""}, operator: op}
		if builtin, ok := model.BuiltinKindOf(named); ok && builtin.Group == named.Group {
			o.Kind = builtin.Kind
		}
		op.objects.add(o)
		e.stats.Objects++
	}
	if o.Kind == "" && named.Kind != "" {
		o.Kind = named.Clone().Kind
	}
	return o
}

// sweepAudit drops the writes and the objects that can no longer matter, and keeps the bodies within their limit.
func (e *Engine) sweepAudit(op *operator) {
	log := op.audit
	log.sweptAt, log.bodyBytes = op.newest, 0
	log.cluster.Sweep(op.newest)
	recurred := func(c *detect.Counter) bool { return c.Total > 1 }
	var withBodies []*object
	for o := range op.objects.all() {
		_, watched := e.watched[o]
		idle := !watched && !o.dirty && op.newest-o.last > onceRetention
		if idle && !slices.ContainsFunc(o.Counters, recurred) {
			e.forget(o)
		} else if o.Writes != nil {
			o.Writes.Trim(op.newest)
			log.bodyBytes += o.Writes.BodyBytes()
			withBodies = append(withBodies, o)
		}
	}
	if log.bodyBytes <= maxBodyBytes {
		return
	}
	// Troubled objects keep theirs longest, and among the others those that are written most.
	slices.SortFunc(withBodies, func(a, b *object) int {
		return cmp.Or(cmp.Compare(troubledAt(a), troubledAt(b)), cmp.Compare(a.Lines, b.Lines), cmp.Compare(a.seen, b.seen))
	})
	for _, keep := range [...]int{detect.KeptBodies, 0} {
		for _, o := range withBodies {
			if log.bodyBytes > maxBodyBytes {
				log.bodyBytes -= o.Writes.BodyBytes()
				o.Writes.KeepBodies(keep, 0)
				log.bodyBytes += o.Writes.BodyBytes()
			}
		}
	}
}

// settledPace returns a counter's period up to history.Horizon ago, and how many buckets it has
// since then. Those are left out of the period because one API server's events may still be missing from them.
func settledPace(c *detect.Counter, newest int64) (period int64, incomplete int) {
	settled := history.Series{Buckets: c.Between(0, newest-history.Horizon)}
	return settled.All().Period(), len(c.Buckets) - len(settled.Buckets)
}

func troubledAt(o *object) int64 {
	if o.Trace == nil {
		return 0
	}
	return o.Trace.TroubledAt
}
