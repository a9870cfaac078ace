package detect

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

const (
	// maxFamilies bounds a cluster's families, and again its namespaces. Those beyond it are not followed.
	maxFamilies = 20_000
	// maxMembers is how many of a family's newest members are known, and maxEdits how many edits of a namespace.
	maxMembers, maxEdits = 128, 64
	// clusterRetention is how long families and edits are kept.
	clusterRetention = 2 * 60 * 60_000
)

// Cluster is what one cluster's audit log shows around its objects: what a fault sets off, and what came before it.
type Cluster struct {
	// Named yields the objects of any kind that have a namespace and a name.
	Named func(namespace, name string) iter.Seq[*Object]

	namespaces map[string]*namespace
	families   int
}

type namespace struct {
	name     string
	families map[string]*Family
	// edits are in order of time.
	edits []Edit
}

// Family is the objects of a namespace whose names have one stem, such as a Deployment's ReplicaSets and pods.
type Family struct {
	stem string
	// Effects counts Kubernetes' routine writes to them, and whatever is created or removed under a fresh name.
	Effects history.Series
	// Pods counts the writes to its pods, Scalings the updates of its ReplicaSets, and Revisions the new ones.
	Pods, Scalings, Revisions history.Series
	// Replicated is set where a ReplicaSet or a DaemonSet replaces its pods.
	Replicated bool
	// members are in order of time.
	members []Member
}

// Member is an object with a fresh name, as it was first seen.
type Member struct {
	name uint32
	At   int64
	// ByBuiltIn is set unless someone other than Kubernetes was seen to create it.
	ByBuiltIn bool
}

// Edit is a write that may set something off: a user's first to an object after a pause.
type Edit struct {
	At     int64
	User   string
	Object model.Object
	Paths  []string
}

// Find returns the object with exactly that identity, or nil.
func (c *Cluster) Find(identity model.Object) *Object {
	for o := range c.Named(identity.Namespace, identity.Name) {
		if o.Resource == identity.Resource && o.Group == identity.Group {
			return o
		}
	}
	return nil
}

// namespace returns what is known of a namespace, or nil if there is no room for it.
func (c *Cluster) namespace(name string) *namespace {
	n := c.namespaces[name]
	if n == nil && len(c.namespaces) < maxFamilies {
		n = &namespace{name: strings.Clone(name)}
		c.add(n)
	}
	return n
}

func (c *Cluster) add(n *namespace) {
	if c.namespaces == nil {
		c.namespaces = map[string]*namespace{}
	}
	c.namespaces[n.name], c.families = n, c.families+len(n.families)
}

// Note takes note of a request, which has been added to the Writes of its subject if it has one.
func (c *Cluster) Note(r *Request, subject *Object, at int64) {
	if !r.Succeeded() || r.DryRun || r.Object.Name == "" {
		return
	}
	fresh := r.Stem != r.Object.Name
	mayBeEffect := (r.BuiltIn && r.Routine()) || (fresh && !r.Modifies()) || r.Object.Resource == "replicasets"
	if mayBeEffect && r.Object.Namespace != "" {
		c.noteEffect(r, fresh, at)
	}
	mayBeCause := !r.BuiltIn && r.Subresource != "status" && (!fresh || r.ByHand)
	if mayBeCause && subject != nil && followsPause(r, subject, at) {
		c.noteEdit(r, subject, at)
	}
}

func (c *Cluster) noteEffect(r *Request, fresh bool, at int64) {
	stem, isPod := r.Stem, r.Object.Resource == "pods"
	if isPod && !fresh {
		stem = model.WorkloadOf(stem)
	}
	family := c.family(r.Object.Namespace, stem)
	if family == nil {
		return
	}
	family.Effects.Add(at, 1)
	family.Replicated = family.Replicated || r.Object.Resource == "replicasets" || r.Object.Resource == "daemonsets"
	switch {
	case isPod:
		family.Pods.Add(at, 1)
	case r.Object.Resource != "replicasets" || r.Subresource != "":
	case r.Creates():
		family.Revisions.Add(at, 1)
	case r.Modifies():
		family.Scalings.Add(at, 1)
	}
	// A pod that is created under a generated name is first named when it is scheduled or started.
	if fresh && (r.Creates() || isPod && !r.Removes()) {
		family.addMember(Member{name: memberName(r.Object), At: at, ByBuiltIn: r.BuiltIn || !r.Creates()})
	}
}

func (c *Cluster) family(namespace, stem string) *Family {
	n := c.namespace(namespace)
	if n == nil {
		return nil
	}
	family := n.families[stem]
	if family == nil && c.families < maxFamilies {
		family = &Family{stem: strings.Clone(stem)}
		n.add(family)
		c.families++
	}
	return family
}

func (n *namespace) add(family *Family) {
	if n.families == nil {
		n.families = map[string]*Family{}
	}
	n.families[family.stem] = family
}

func memberName(o model.Object) uint32 { return uint32(Hash(o.Resource, o.Name)) }

// addMember notes when a member was seen, unless it has been seen earlier.
func (f *Family) addMember(m Member) {
	if i := slices.IndexFunc(f.members, func(known Member) bool { return known.name == m.name }); i >= 0 {
		if f.members[i].At <= m.At {
			return
		}
		f.members = slices.Delete(f.members, i, i+1)
	}
	i, _ := slices.BinarySearchFunc(f.members, m, func(a, b Member) int { return cmp.Compare(a.At, b.At) })
	f.members = slices.Insert(f.members, i, m)
	f.members = slices.Delete(f.members, 0, max(0, len(f.members)-maxMembers))
}

// Member returns how an object of the family was first seen.
func (f *Family) Member(o model.Object) (Member, bool) {
	name := memberName(o)
	if i := slices.IndexFunc(f.members, func(m Member) bool { return m.name == name }); i >= 0 {
		return f.members[i], true
	}
	return Member{}, false
}

// Family returns the family with a stem. It is empty if there is none.
func (c *Cluster) Family(namespace, stem string) *Family {
	if n := c.namespaces[namespace]; n != nil && n.families[stem] != nil {
		return n.families[stem]
	}
	return &Family{}
}

// Descendants yields the families that are named after an object: those whose stem is its name, or extends it.
func (c *Cluster) Descendants(o model.Object) iter.Seq[*Family] {
	return func(yield func(*Family) bool) {
		n := c.namespaces[o.Namespace]
		if n == nil || o.Name == "" {
			return
		}
		for stem, family := range n.families {
			if rest, ok := strings.CutPrefix(stem, o.Name); ok && (rest == "" || rest[0] == '-') && !yield(family) {
				return
			}
		}
	}
}

// followsPause reports whether a request did something, and is its user's first to the subject in a while.
func followsPause(r *Request, subject *Object, at int64) bool {
	const pause = 60_000
	if r.Index < 0 {
		return r.Removes()
	}
	writes := subject.Writes.entries[:r.Index+1]
	var previous *Write
	if r.Index > 0 {
		previous = &writes[r.Index-1]
	}
	if noOp, _ := NoOp(previous, &writes[r.Index]); noOp && r.Version != 0 {
		return false
	}
	for i := r.Index - 1; !r.ByHand && i >= 0 && at-writes[i].At() < pause; i-- {
		if writes[i].User() == r.User {
			return false
		}
	}
	return true
}

func (c *Cluster) noteEdit(r *Request, subject *Object, at int64) {
	n := c.namespace(r.Object.Namespace)
	if n == nil {
		return
	}
	edit := Edit{At: at, User: r.Writer.Value().User, Object: subject.Object}
	keepCopy(&edit.Paths, r.PatchPaths)
	i, _ := slices.BinarySearchFunc(n.edits, edit, func(a, b Edit) int { return cmp.Compare(a.At, b.At) })
	n.edits = slices.Insert(n.edits, i, edit)
	n.edits = slices.Delete(n.edits, 0, max(0, len(n.edits)-maxEdits))
}

// Edits returns a namespace's latest edits, in order of time.
func (c *Cluster) Edits(namespace string) []Edit {
	if n := c.namespaces[namespace]; n != nil {
		return n.edits
	}
	return nil
}

// Sweep forgets what is too old to explain anything.
func (c *Cluster) Sweep(now int64) {
	until := now - clusterRetention
	c.families = 0
	for name, n := range c.namespaces {
		n.edits = slices.DeleteFunc(n.edits, func(e Edit) bool { return e.At <= until })
		maps.DeleteFunc(n.families, func(_ string, f *Family) bool {
			for _, series := range [...]*history.Series{&f.Effects, &f.Pods, &f.Scalings, &f.Revisions} {
				series.Forget(until)
			}
			return len(f.Effects.Buckets) == 0
		})
		c.families += len(n.families)
		if len(n.families)+len(n.edits) == 0 {
			delete(c.namespaces, name)
		}
	}
}

// Fields implements snapshot.Value.
func (c *Cluster) Fields(f *snapshot.Fields) {
	namespaces := slices.SortedFunc(maps.Values(c.namespaces), func(a, b *namespace) int { return cmp.Compare(a.name, b.name) })
	snapshot.Pointers(f, "namespaces", &namespaces)
	if f.Reading() {
		for _, n := range namespaces {
			c.add(n)
		}
	}
}

func (n *namespace) Fields(f *snapshot.Fields) {
	snapshot.String(f, "name", &n.name)
	snapshot.List(f, "edits", &n.edits)
	families := slices.SortedFunc(maps.Values(n.families), func(a, b *Family) int { return cmp.Compare(a.stem, b.stem) })
	snapshot.Pointers(f, "families", &families)
	for _, family := range families {
		n.add(family)
	}
}

// Fields implements snapshot.Value.
func (f *Family) Fields(fields *snapshot.Fields) {
	snapshot.String(fields, "stem", &f.stem)
	snapshot.Struct(fields, "effects", (*storedSeries)(&f.Effects))
	snapshot.Struct(fields, "pods", (*storedSeries)(&f.Pods))
	snapshot.Struct(fields, "scalings", (*storedSeries)(&f.Scalings))
	snapshot.Struct(fields, "revisions", (*storedSeries)(&f.Revisions))
	snapshot.Bool(fields, "replicated", &f.Replicated)
	snapshot.Table(fields, "members", &f.members, 3, func(m Member) snapshot.Row {
		row := snapshot.Row{int64(m.name), m.At}
		if m.ByBuiltIn {
			row[2] = 1
		}
		return row
	}, func(r snapshot.Row) Member { return Member{uint32(r[0]), r[1], r[2] == 1} })
}

type storedSeries history.Series

func (s *storedSeries) Fields(f *snapshot.Fields) { history.StoreSeries(f, (*history.Series)(s)) }

// Fields implements snapshot.Value.
func (e *Edit) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "at", &e.At)
	snapshot.String(f, "user", &e.User)
	snapshot.Object(f, "object", &e.Object)
	storeStrings(f, "paths", &e.Paths)
}
