package detect

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// Request is a write in the audit log, as a detector gets it.
type Request struct {
	*audit.Event
	Writer unique.Handle[Writer]
	// BuiltIn is set for a request by Kubernetes itself.
	BuiltIn bool
	// Stem is the object's name less what was generated for it.
	Stem    string
	Cluster *Cluster
	// Index is the request's place in the subject's Writes, or -1 if it has none.
	Index int
}

// Modifies reports whether the request updated or patched an object that was there, even if to no effect.
func (r *Request) Modifies() bool {
	return r.Succeeded() && !r.DryRun && (r.Verb == audit.Update || r.Verb == audit.Patch) && !r.Creates()
}

// Creates reports whether the request made an object. An apply that does so is answered 201.
func (r *Request) Creates() bool {
	const created = 201
	return r.Succeeded() && !r.DryRun && r.Subresource == "" && (r.Verb == audit.Create || r.Code == created)
}

// Removes reports whether the request deleted or evicted an object.
func (r *Request) Removes() bool {
	return r.Succeeded() && !r.DryRun && (r.Verb == audit.Delete || r.Subresource == "eviction")
}

// Writer is who makes a request.
type Writer struct {
	User, Manager string
	// Workload is the namespace/name of the pods that use the account, where the token says so.
	Workload string
	ByHand   bool
}

// WriterOf returns an event's writer, which shares no memory with it.
func WriterOf(e *audit.Event) unique.Handle[Writer] {
	w := Writer{User: e.User, Manager: e.Manager, ByHand: e.ByHand}
	if namespace, _, ok := audit.ServiceAccount(e.User); ok && e.Pod != "" {
		w.Workload = namespace + "/" + model.WorkloadOf(e.Pod)
	}
	return unique.Make(w)
}

// Name is the user's name, as short as it can be.
func (w Writer) Name() string { return model.ShortUser(w.User) }

// Operator is the name under which alerts list the writer.
func (w Writer) Operator() string { return cmp.Or(w.Workload, w.Name()) }

func (w Writer) compare(other Writer) int {
	return cmp.Or(cmp.Compare(w.User, other.User), cmp.Compare(w.Manager, other.Manager), cmp.Compare(w.Workload, other.Workload))
}

// Fields implements snapshot.Value.
func (w *Writer) Fields(f *snapshot.Fields) {
	snapshot.String(f, "user", &w.User)
	snapshot.String(f, "manager", &w.Manager)
	snapshot.String(f, "workload", &w.Workload)
	snapshot.Bool(f, "by_hand", &w.ByHand)
}

// Attribution is the state of a counter of the audit log: whose requests it counts, and to which objects.
type Attribution struct {
	// Writers has one for each user, in the order of their names.
	Writers []Writer
	// Latest are the newest objects, oldest first, for a counter that spans several.
	Latest []Mention
}

// Mention is a request to an object.
type Mention struct {
	Namespace, Name string
	At              int64
}

// AttributionOf returns the state of a counter of the audit log.
func AttributionOf(c *Counter) *Attribution { return c.State.(*Attribution) }

// Attribute notes that a counter counts a writer's requests.
func (a *Attribution) Attribute(w Writer) {
	const maxWriters = 8
	at, known := slices.BinarySearchFunc(a.Writers, w, func(a, b Writer) int { return cmp.Compare(a.User, b.User) })
	switch {
	case !known && len(a.Writers) < maxWriters:
		a.Writers = slices.Insert(a.Writers, at, w)
	case known && w.compare(a.Writers[at]) > 0: // of a user's managers, keep the one that sorts last, so that the order of arrival does not matter
		a.Writers[at] = w
	}
}

// Mention notes a request to an object, and forgets the oldest object if there are too many.
func (a *Attribution) Mention(o model.Object, at int64) {
	const maxMentions = 32
	m := Mention{At: at}
	if i := slices.IndexFunc(a.Latest, func(m Mention) bool { return m.Name == o.Name && m.Namespace == o.Namespace }); i >= 0 {
		m = a.Latest[i]
		m.At, a.Latest = max(m.At, at), slices.Delete(a.Latest, i, i+1)
	} else {
		m.Namespace, m.Name = strings.Clone(o.Namespace), strings.Clone(o.Name)
	}
	i, _ := slices.BinarySearchFunc(a.Latest, m, func(a, b Mention) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Name, b.Name)) })
	a.Latest = slices.Insert(a.Latest, i, m)
	a.Latest = slices.Delete(a.Latest, 0, max(0, len(a.Latest)-maxMentions))
}

// Fields implements snapshot.Value.
func (a *Attribution) Fields(f *snapshot.Fields) {
	snapshot.List(f, "writers", &a.Writers)
	snapshot.List(f, "latest", &a.Latest)
}

// Fields implements snapshot.Value.
func (m *Mention) Fields(f *snapshot.Fields) {
	snapshot.String(f, "namespace", &m.Namespace)
	snapshot.String(f, "name", &m.Name)
	snapshot.Int(f, "at", &m.At)
}

// CountRequest counts the request for its writer, and returns the counter, which is nil if there is no room.
func (in *Input) CountRequest(o *Object, key Key) *Counter {
	return in.CountFor(o, key, in.At, 1, in.Request.Writer)
}

// CountFor adds n at a time to the counter that an object, which may be nil, has for a key and some writers.
func (in *Input) CountFor(o *Object, key Key, at, n int64, writers ...unique.Handle[Writer]) *Counter {
	if o == nil {
		return nil
	}
	for _, w := range writers {
		key.Hash += Hash(w.Value().User)
	}
	c := o.counter(in.Spec.Name, key)
	if c == nil && n > 0 {
		c = in.CounterOf(o, key, nil)
	}
	if c != nil {
		c.Count(at, n)
		for _, w := range writers {
			AttributionOf(c).Attribute(w.Value())
		}
	}
	return c
}

// CounterFor returns the counter that CountFor has made for a detector, a key and one user, or nil.
func (o *Object) CounterFor(detector string, key Key, user string) *Counter {
	key.Hash += Hash(user)
	return o.counter(detector, key)
}

// SumFor returns what that counter holds within a stretch.
func (o *Object) SumFor(detector string, key Key, user string, during history.Stretch) int64 {
	if c := o.CounterFor(detector, key, user); c != nil {
		return c.Sum(during.Start, during.Last)
	}
	return 0
}

// Pairs lets a detector count each write together with the one before it, in whatever order they
// arrive. Only the writes that belong are paired, and the request must be one of them. It calls
// count with 1 for each new pair, and with -1 for a pair that a late request has come between.
// previous is nil for the first write.
func (in *Input) Pairs(belongs func(*Write) bool, count func(previous, write *Write, n int64)) {
	entries, at := in.Subject.Writes.entries, in.Request.Index
	var previous, next *Write
	for i := at - 1; i >= 0 && previous == nil; i-- {
		if belongs(&entries[i]) {
			previous = &entries[i]
		}
	}
	for i := at + 1; i < len(entries) && next == nil; i++ {
		if belongs(&entries[i]) {
			next = &entries[i]
		}
	}
	count(previous, &entries[at], 1)
	if next != nil {
		count(previous, next, -1)
		count(&entries[at], next, 1)
	}
}
