package why

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/kube"
)

// ownersTimeout limits the look-ups of owners, which are made even after an interrupt.
const ownersTimeout = 3 * time.Second

// checkOwners finds out which of the objects that come and go are deleted by the
// garbage collector. It deletes an object when it can find none of its owners.
func (w *Watch) checkOwners(ctx context.Context, causes []*subject) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ownersTimeout)
	defer cancel()
	for _, s := range causes {
		if s.pattern != Recreated && s.pattern != Replaced {
			continue
		}
		for _, owner := range s.owners {
			if s.missingOwner = w.explainMissingOwner(ctx, s.namespace, owner); s.missingOwner == "" {
				break
			}
		}
		if s.missingOwner != "" {
			s.pattern = GarbageCollected
		}
	}
}

// explainMissingOwner says why an owner cannot be found from its child's namespace. It returns "" if it can, or if that is not known.
func (w *Watch) explainMissingOwner(ctx context.Context, namespace string, owner kube.Owner) string {
	at := slices.IndexFunc(w.catalog.Resources, func(r *kube.Resource) bool { return r.IsOf(owner) })
	// The garbage collector leaves alone a cluster-scoped object whose owner is namespaced.
	if at < 0 || namespace == "" && w.catalog.Resources[at].Namespaced {
		return ""
	}
	q := kube.Query{Resource: w.catalog.Resources[at], Namespace: namespace, Name: owner.Name}
	found, err := w.client.Get(ctx, q)
	if err == nil && found.UID == owner.UID || err != nil && !kube.IsNotFound(err) {
		return ""
	}
	name := owner.Kind + " " + owner.Name
	reason := fmt.Sprintf("its owner, %s, does not exist", name)
	if err == nil {
		reason = fmt.Sprintf("its reference to its owner, %s, has the uid of another object", name)
	} else if q.Resource.Namespaced {
		reason += " in its namespace"
	}
	q.Namespace = ""
	// Without the right to look in other namespaces, the reason so far still holds.
	_, _ = w.client.List(ctx, q, func(other kube.Metadata) {
		if other.UID == owner.UID {
			reason = fmt.Sprintf("its owner, %s, is in another namespace, %s", name, other.Namespace)
		}
	})
	return reason
}
