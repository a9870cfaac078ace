package why

import (
	"bytes"
	"encoding/json"

	"github.com/loopwatch/loopwatch/internal/kube"
	"github.com/loopwatch/loopwatch/internal/objdiff"
)

const (
	// maxBodies is how many objects are read whole. The limit for one resource keeps a storm from crowding out the rest.
	maxBodies            = 200
	maxBodiesPerResource = 50
	// maxBodyBytes limits the JSON of all of them together. In memory it takes some ten times as much.
	maxBodyBytes = 4 << 20
)

// bodyBudget limits which objects are read whole. It admits them as they turn out to be busy, so the busiest come first.
type bodyBudget struct {
	objects, bytes int
	ofResource     map[*kube.Resource]int
}

func (b *bodyBudget) admit(resource *kube.Resource) bool {
	if b.objects >= maxBodies || b.ofResource[resource] >= maxBodiesPerResource || b.bytes >= maxBodyBytes {
		return false
	}
	b.objects++
	b.ofResource[resource]++
	return true
}

// body is what the versions of a busy object showed.
type body struct {
	previous *objdiff.Object
	size     int
	history  objdiff.History
	// compared counts the pairs of versions, and unchanged those in which no field differed.
	compared, unchanged int
	// managers are all who manage a field of the latest version.
	managers []string
}

// compare takes an object's next version. It reports whether there is room to go on.
func (t *tracker) compare(a *activity, event kube.Event) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	b, previous := a.body, a.body.previous
	t.budget.bytes -= b.size
	b.previous, b.size = nil, 0
	if t.budget.bytes+len(event.Object) > maxBodyBytes {
		return false
	}
	var decoded map[string]any
	decoder := json.NewDecoder(bytes.NewReader(event.Object))
	decoder.UseNumber() // As a float, a time in nanoseconds would lose its last digits.
	if event.Type != kube.Added && event.Type != kube.Modified || decoder.Decode(&decoded) != nil {
		return true
	}
	// The items of a built-in list lack these two, so the first version would differ in them.
	delete(decoded, "apiVersion")
	decoded["kind"] = a.resource.Kind

	b.previous, b.size = objdiff.Parse(decoded), len(event.Object)
	b.managers = b.previous.Managers()
	t.budget.bytes += b.size
	if event.Type == kube.Modified && previous != nil {
		changes := objdiff.Diff(previous, b.previous)
		b.history.Add(changes)
		if b.compared++; len(changes) == 0 {
			b.unchanged++
		}
	}
	return true
}
