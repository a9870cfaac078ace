package why

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/loopwatch/loopwatch/internal/kube"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxErrorText limits an error that the server worded.
const maxErrorText = 300

// describe returns an error as it may be shown.
func (w *Watch) describe(err error) string {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return "no answer in time"
	}
	return w.options.Redactor.Masker.Clean(err.Error(), maxErrorText)
}

// blindSpots says what the watch could not see, with one sentence for each cause.
func (w *Watch) blindSpots(coverages []*coverage) []string {
	// Each key is the start of a sentence, which the names complete.
	names := map[string][]string{}
	note := func(cause, name string) { names[cause] = append(names[cause], name) }
	for _, groupVersion := range slices.Sorted(maps.Keys(w.catalog.Broken)) {
		note("These APIs are not working ("+w.describe(w.catalog.Broken[groupVersion])+")", groupVersion)
	}
	target, onlyOwnNamespace := w.tracker.target, false
	for _, c := range coverages {
		switch {
		case kube.IsForbidden(c.err) && w.subject().Namespace != "" && !c.resource.Namespaced:
			onlyOwnNamespace = true
		case kube.IsForbidden(c.err):
			note("You may not list and watch", c.resource.String())
		case c.err != nil:
			note("The watch failed ("+w.describe(c.err)+") for", c.resource.String())
		case c.query.Name != "" && !isHeartbeat(c.resource):
			note("You may not list and watch other", c.resource.String())
		case c.query.Name == "" && w.tracker.hasTarget() && c.query.Namespace != "":
			onlyOwnNamespace = true
		}
		if c.gaps > 0 {
			note("The watch expired and was renewed, so some changes were missed, for", c.resource.String())
		}
	}

	var blindSpots []string
	for _, cause := range slices.Sorted(maps.Keys(names)) {
		blindSpots = append(blindSpots, text.Printable(cause+": "+list(names[cause])+"."))
	}
	if onlyOwnNamespace {
		blindSpots = append(blindSpots, fmt.Sprintf("You may not watch every kind outside the namespace %s, where a misplaced child could be.", target.namespace))
	}
	return append(blindSpots, w.tracker.limitsReached()...)
}

// limitsReached says, in a sentence each, which of the tracker's limits cost something.
func (t *tracker) limitsReached() (blindSpots []string) {
	if t.overflowed {
		blindSpots = append(blindSpots, fmt.Sprintf("Only the first %s that changed, and the owners of %s, were followed; watch a smaller part.",
			count(maxObjects, "objects"), count(maxOwned, "objects")))
	}
	unread, overLimit := 0, 0
	for _, a := range t.activities {
		switch {
		case a.updates < minChanges || !t.inScope(a):
		case a.body == nil || a.body.compared == 0:
			unread++
		case a.body.history.Dropped > 0:
			overLimit++
		}
	}
	if unread > 0 {
		blindSpots = append(blindSpots, fmt.Sprintf("The fields of %s that changed were not read: a watch reads %d of a kind, %d in all, and %d MiB.",
			count(unread, "objects"), maxBodiesPerResource, maxBodies, maxBodyBytes>>20))
	}
	if overLimit > 0 {
		blindSpots = append(blindSpots, fmt.Sprintf("In %s, more fields changed than could be followed.", count(overLimit, "objects")))
	}
	return blindSpots
}
