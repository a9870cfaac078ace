package why

import (
	"slices"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/internal/kube"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

const (
	// maxObjects is how many changing objects are counted, and maxOwned of how many objects the owners are known.
	maxObjects = 50_000
	maxOwned   = 200_000
	// maxWriters is how many managers are remembered of one object.
	maxWriters = 8
)

// key names an object. It stays the same when the object is deleted and made again.
type key struct {
	resource        *kube.Resource
	namespace, name string
}

func (k key) query() kube.Query {
	return kube.Query{Resource: k.resource, Namespace: k.namespace, Name: k.name}
}

func (k key) object() model.Object {
	return model.Object{Group: k.resource.Group, Kind: k.resource.Kind, Resource: k.resource.Plural, Namespace: k.namespace, Name: text.Printable(k.name)}
}

// activity is what happened to one object.
type activity struct {
	key
	// generateName and owners are as they were last seen.
	generateName string
	owners       []kube.Owner
	generation   int64
	// specChanged says that the generation rose.
	specChanged bool
	// writers are the managers that had written last, each time that the object changed.
	writers []string
	// creator is the manager that last made the object.
	creator string

	creates, updates, deletes int
	timing
	// body is set once the object has been busy enough to be read whole.
	body *body
}

func (a *activity) changes() int { return a.creates + a.updates + a.deletes }

// timing is when something happened.
type timing struct {
	first, last time.Time
	maxGap      time.Duration
}

func (t *timing) add(at time.Time) {
	if t.first.IsZero() {
		t.first, t.last = at, at
	}
	t.maxGap, t.last = max(t.maxGap, at.Sub(t.last)), at
}

// tracker gathers the events of all streams.
type tracker struct {
	// target is the object that was asked about, if any. It is set before any stream starts.
	target key

	mu         sync.Mutex
	activities map[key]*activity
	// byUID finds the activity of an object, or of an earlier one of its name.
	byUID map[string]*activity
	// ownersOf holds the owners of quiet objects too, by uid.
	ownersOf map[string][]kube.Owner
	// changes and changed count what happened to the objects of interest.
	changes, changed int
	// overflowed says that maxObjects or maxOwned was reached.
	overflowed bool
	budget     bodyBudget
}

func newTracker() *tracker {
	return &tracker{
		activities: map[key]*activity{}, byUID: map[string]*activity{}, ownersOf: map[string][]kube.Owner{},
		budget: bodyBudget{ofResource: map[*kube.Resource]int{}},
	}
}

func (t *tracker) hasTarget() bool { return t.target.resource != nil }

func (t *tracker) setTarget(resource *kube.Resource, metadata kube.Metadata) {
	t.target = key{resource, metadata.Namespace, metadata.Name}
	a := &activity{key: t.target, generation: metadata.Generation}
	t.activities[t.target], t.byUID[metadata.UID] = a, a
}

func (t *tracker) noteOwners(metadata kube.Metadata) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(metadata.OwnerReferences) > 0 && t.hasRoom(len(t.ownersOf), maxOwned) {
		t.ownersOf[metadata.UID] = metadata.OwnerReferences
	}
}

func (t *tracker) hasRoom(used, limit int) bool {
	t.overflowed = t.overflowed || used >= limit
	return used < limit
}

// observe counts an event. It returns the object's activity if its body should be watched from now on.
func (t *tracker) observe(at time.Time, resource *kube.Resource, event kube.Event) *activity {
	t.mu.Lock()
	defer t.mu.Unlock()
	metadata := event.Metadata
	k := key{resource, metadata.Namespace, metadata.Name}
	a := t.activities[k]
	if a == nil {
		// With a target, the rest of the cluster matters only if it has an owner, which may turn out to be the target's.
		if t.hasTarget() && len(metadata.OwnerReferences) == 0 && t.ownersOf[metadata.UID] == nil || !t.hasRoom(len(t.activities), maxObjects) {
			return nil
		}
		a = &activity{key: k, generation: metadata.Generation, owners: t.ownersOf[metadata.UID]}
		t.activities[k] = a
	}
	if t.byUID[metadata.UID] == nil && t.hasRoom(len(t.byUID), maxOwned) {
		t.byUID[metadata.UID] = a
	}
	a.record(at, event)
	if !t.inScope(a) {
		return nil
	}
	if t.changes++; a.changes() == 1 {
		t.changed++
	}
	// One update is no sign of a busy object, but a target's family is small enough to read anyway.
	busy := a.updates >= 2 || a.updates == 1 && t.hasTarget()
	if a.body != nil || !busy || !t.budget.admit(resource) {
		return nil
	}
	a.body = &body{}
	return a
}

func (a *activity) record(at time.Time, event kube.Event) {
	metadata := event.Metadata
	switch event.Type {
	case kube.Added:
		a.creates++
	case kube.Deleted:
		a.deletes++
	default:
		a.updates++
		a.specChanged = a.specChanged || metadata.Generation > a.generation
	}
	a.add(at)
	a.generateName, a.generation = metadata.GenerateName, metadata.Generation
	// The owner reference can itself be what is fought over, so losing it does not end the relation.
	if len(metadata.OwnerReferences) > 0 {
		a.owners = metadata.OwnerReferences
	}
	var writer, latest string
	for _, entry := range metadata.ManagedFields {
		if entry.Time >= latest {
			writer, latest = entry.Manager, entry.Time
		}
	}
	if event.Type == kube.Added {
		a.creator = writer
	}
	if event.Type != kube.Deleted && writer != "" && len(a.writers) < maxWriters && !slices.Contains(a.writers, writer) {
		a.writers = append(a.writers, writer)
	}
}

func (t *tracker) progress() (changes, objects int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changes, t.changed
}

// inScope reports whether an object is the target or is owned by it. With no target, all are.
func (t *tracker) inScope(a *activity) bool {
	return !t.hasTarget() || a.key == t.target || slices.Contains(t.ancestors(a.namespace, a.owners), t.activities[t.target])
}

// ancestors returns the activities of an object's owners, of their owners and so on, the nearest first.
// Owners that did not change have none, except for the target.
func (t *tracker) ancestors(namespace string, owners []kube.Owner) []*activity {
	var found []*activity
	seen := map[string]bool{}
	for queue := slices.Clone(owners); len(queue) > 0; queue = queue[1:] {
		owner := queue[0]
		if seen[owner.UID] {
			continue
		}
		seen[owner.UID] = true
		a := t.byUID[owner.UID]
		if a == nil && t.namesTarget(namespace, owner) {
			a = t.activities[t.target]
		}
		if a == nil {
			queue = append(queue, t.ownersOf[owner.UID]...)
		} else if !slices.Contains(found, a) {
			found, queue = append(found, a), append(queue, a.owners...)
		}
	}
	return found
}

// namesTarget reports whether a reference from a namespace means the target, even if its uid is out of date.
func (t *tracker) namesTarget(namespace string, owner kube.Owner) bool {
	return t.hasTarget() && owner.Name == t.target.name && t.target.resource.IsOf(owner) && (t.target.namespace == namespace || t.target.namespace == "")
}

// owned returns how many objects the target owned, at any depth, when the watch began.
func (t *tracker) owned() (count int) {
	for _, owners := range t.ownersOf {
		if slices.Contains(t.ancestors(t.target.namespace, owners), t.activities[t.target]) {
			count++
		}
	}
	return count
}
