// Package why watches Kubernetes objects for a short time, and says which of them
// keep changing, in which fields, by whom, and what would end it.
//
// It watches the metadata of every kind, and reads whole objects only of those
// that turn out to be busy. It never writes.
package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loopwatch/loopwatch/internal/kube"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/objdiff"
)

// Options say what to watch. With ReadSecrets and the Redactor's ShowConfidential
// left off, a report is fit to store and to send.
type Options struct {
	// Object is watched with all that it owns. Its Resource or Kind may be any name
	// that kubectl takes. With no Name, its Namespace is watched, or with none the cluster.
	Object model.Object
	// For is how long to watch.
	For time.Duration
	// ReadSecrets lets the watch name a Secret's key. Without it, no request is made for Secrets.
	ReadSecrets bool
	Redactor    objdiff.Redactor
}

// Watch is one run of watching a cluster.
type Watch struct {
	client  *kube.Client
	options Options
	catalog *kube.Catalog
	tracker *tracker
	// streams are the goroutines that read from the server.
	streams sync.WaitGroup
	end     atomic.Pointer[time.Time]
}

// New learns the server's resources, and finds the object or namespace to watch.
func New(ctx context.Context, client *kube.Client, options Options) (*Watch, error) {
	catalog, err := client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	if !options.ReadSecrets {
		catalog.Resources = slices.DeleteFunc(catalog.Resources, func(r *kube.Resource) bool { return r.String() == "secrets" })
	}
	w := &Watch{client: client, options: options, catalog: catalog, tracker: newTracker()}
	if options.Object.Name != "" {
		err = w.findTarget(ctx)
	} else {
		err = w.checkNamespace(ctx)
	}
	return w, err
}

// startTimeout is how much longer than asked a watch may take, because kinds are slow to list.
const startTimeout = 10 * time.Second

// Run watches for the time that was asked for, or until ctx ends, and reports what it
// saw. It fails only if it found nothing and could not see what it was asked about. Call it once.
func (w *Watch) Run(ctx context.Context) (*Report, error) {
	start := time.Now()
	watching, stop := context.WithTimeout(ctx, startTimeout+w.options.For)
	defer stop()
	coverages := w.startStreams(watching)
	// The time counts from when every kind is being watched, which takes a while on a distant cluster with many kinds.
	w.end.Store(new(time.Now().Add(w.options.For)))
	defer time.AfterFunc(w.options.For, stop).Stop()
	w.streams.Wait()

	analysis := analyze(w.tracker, window{start, time.Now()})
	w.checkOwners(ctx, analysis.causes)
	report := w.report(analysis)
	report.BlindSpots = w.blindSpots(coverages)
	if len(report.Findings) == 0 {
		return report, w.failure(coverages)
	}
	return report, nil
}

// Progress is how far a watch has come.
type Progress struct {
	// Changes counts those seen so far, and Objects the objects that they were made to.
	Changes, Objects int
	// End is when the watch will end. It is nil until every kind is being watched.
	End *time.Time
}

// Progress may be called during Run.
func (w *Watch) Progress() Progress {
	changes, objects := w.tracker.progress()
	return Progress{changes, objects, w.end.Load()}
}

// appearTimeout is how long an object that is missing may take to appear, as one does that comes and goes.
const appearTimeout = 5 * time.Second

func (w *Watch) findTarget(ctx context.Context) error {
	object := w.options.Object
	name := cmp.Or(object.Resource, object.Kind)
	if object.Group != "" {
		name += "." + object.Group
	}
	candidates, err := w.catalog.Match(name)
	if err != nil {
		return err
	}
	query := func(resource *kube.Resource) kube.Query {
		q := kube.Query{Resource: resource, Name: object.Name}
		if resource.Namespaced {
			q.Namespace = cmp.Or(object.Namespace, w.client.Namespace)
		}
		return q
	}
	// Several groups may have a kind of this name. The one that has the object is meant.
	var refusal error
	for _, resource := range candidates {
		metadata, err := w.client.Get(ctx, query(resource))
		if err == nil {
			w.tracker.setTarget(resource, metadata)
			return nil
		} else if refusal == nil && !kube.IsNotFound(err) {
			refusal = err
		}
	}
	if refusal != nil {
		return refusal
	}

	likeliest := query(candidates[0])
	waiting, stop := context.WithTimeout(ctx, min(appearTimeout, w.options.For))
	defer stop()
	_ = w.client.Follow(waiting, likeliest, "", func(event kube.Event) { // If this fails, the object is still not found.
		if event.Type == kube.Added {
			w.tracker.setTarget(likeliest.Resource, event.Metadata)
			stop()
		}
	})
	switch {
	case w.tracker.hasTarget():
		return nil
	case likeliest.Namespace == "":
		return fmt.Errorf("%s %q not found", likeliest.Resource, object.Name)
	}
	return fmt.Errorf("%s %q not found in the namespace %q", likeliest.Resource, object.Name, likeliest.Namespace)
}

// checkNamespace keeps a misspelt namespace from passing for a quiet one. It is skipped for a user who may not get namespaces.
func (w *Watch) checkNamespace(ctx context.Context) error {
	name := w.options.Object.Namespace
	if name == "" {
		return nil
	}
	_, err := w.client.Get(ctx, kube.Query{Resource: &kube.Resource{Version: "v1", Plural: "namespaces"}, Name: name})
	if kube.IsForbidden(err) {
		return nil
	}
	return err
}

// failure returns an error if the watch saw nothing of the target's kind, or with no target, of any kind.
func (w *Watch) failure(coverages []*coverage) error {
	var first error
	for _, c := range coverages {
		switch {
		case w.tracker.hasTarget() && c.resource != w.tracker.target.resource:
		case c.err == nil:
			return nil
		case first == nil:
			first = c.err
		}
	}
	first = cmp.Or(first, errors.New("the server lists no resources"))
	return fmt.Errorf("cannot watch %s at %s: %s", scope(w.subject()), w.client.Host, w.describe(first))
}

// subject is what is watched: an object, or only a namespace, or nothing for the cluster.
func (w *Watch) subject() model.Object {
	if w.tracker.hasTarget() {
		return w.tracker.target.object()
	}
	return model.Object{Namespace: w.options.Object.Namespace}
}
