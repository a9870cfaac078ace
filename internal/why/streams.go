package why

import (
	"context"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/internal/kube"
)

// coverage is how well one resource was seen.
type coverage struct {
	resource *kube.Resource
	// started is closed once the version to watch from is known, or cannot be had.
	started chan struct{}
	// query is the widest that the user's rights allowed.
	query kube.Query
	// err is why the resource was not watched to the end.
	err error
	// gaps counts the times that the watch expired.
	gaps int
}

// isHeartbeat reports whether a resource's objects change all the time by design.
func isHeartbeat(resource *kube.Resource) bool {
	switch resource.String() {
	case "events", "events.events.k8s.io", "leases.coordination.k8s.io", "leasecandidates.coordination.k8s.io", "apirequestcounts.apiserver.openshift.io":
		return true
	}
	return false
}

// queries returns the ways to watch a resource, the widest first, or none if it is of no interest.
func (w *Watch) queries(resource *kube.Resource) []kube.Query {
	target, namespace := w.tracker.target, w.subject().Namespace
	everywhere, nearby := kube.Query{Resource: resource}, kube.Query{Resource: resource, Namespace: namespace}
	var queries []kube.Query
	switch {
	case isHeartbeat(resource):
	case namespace == "":
		queries = append(queries, everywhere)
	case !w.tracker.hasTarget() && resource.Namespaced:
		queries = append(queries, nearby)
	case w.tracker.hasTarget() && resource.Namespaced:
		// A child in another namespace is a mistake, and the cause of many a loop.
		queries = append(queries, everywhere, nearby)
	case w.tracker.hasTarget():
		queries = append(queries, everywhere)
	}
	if resource == target.resource {
		queries = append(queries, target.query())
	}
	return queries
}

// startStreams watches every resource of interest, and returns once all have started or failed.
func (w *Watch) startStreams(ctx context.Context) (coverages []*coverage) {
	start := func(resource *kube.Resource) {
		if queries := w.queries(resource); len(queries) > 0 {
			c := &coverage{resource: resource, started: make(chan struct{})}
			coverages = append(coverages, c)
			w.streams.Go(func() { w.watchResource(ctx, queries, c) })
		}
	}
	// The target's own kind does not queue behind the others.
	if w.tracker.hasTarget() {
		start(w.tracker.target.resource)
		<-coverages[0].started
	}
	for _, resource := range w.catalog.Resources {
		if resource != w.tracker.target.resource {
			start(resource)
		}
	}
	for _, c := range coverages {
		<-c.started
	}
	return coverages
}

// watchResource watches the metadata of a resource, by the first of the queries that is allowed.
func (w *Watch) watchResource(ctx context.Context, queries []kube.Query, c *coverage) {
	start := sync.OnceFunc(func() { close(c.started) })
	defer start()
	for _, c.query = range queries {
		var version string
		if version, c.err = w.startingVersion(ctx, c.query); c.err == nil {
			start()
			c.err = w.client.Watch(ctx, c.query, version, func(event kube.Event) {
				if event.Type == kube.Gap {
					c.gaps++
				} else if busy := w.tracker.observe(time.Now(), c.resource, event); busy != nil {
					w.streams.Go(func() { w.watchBody(ctx, busy, version) })
				}
			})
		}
		if !kube.IsForbidden(c.err) {
			return
		}
	}
}

// startingVersion returns the version to watch from. Where the target's children can be,
// it first lists who owns what, since the way to a busy grandchild may lead through a quiet child.
func (w *Watch) startingVersion(ctx context.Context, q kube.Query) (string, error) {
	target := w.tracker.target
	if !w.tracker.hasTarget() || target.resource.Namespaced && !q.Resource.Namespaced {
		return w.client.Version(ctx, q)
	}
	q.Namespace = target.namespace
	return w.client.List(ctx, q, w.tracker.noteOwners)
}

// watchBody compares the versions of a busy object. It goes back to the version at which the
// watch began, so that waiting to see whether the object is busy has lost none of its changes.
func (w *Watch) watchBody(ctx context.Context, a *activity, version string) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	q := a.query()
	q.Bodies = true
	// If this fails, the report says that the object's fields were not read.
	_ = w.client.Follow(ctx, q, version, func(event kube.Event) {
		if !w.tracker.compare(a, event) {
			stop()
		}
	})
}
