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
	target, confined := w.tracker.target, false
	for _, c := range coverages {
		switch {
		case kube.IsForbidden(c.err) && w.subject().Namespace != "" && !c.resource.Namespaced:
			confined = true
		case kube.IsForbidden(c.err):
			note("You may not list and watch", c.resource.String())
		case c.err != nil:
			note("The watch failed ("+w.describe(c.err)+") for", c.resource.String())
		case c.query.Name != "" && !isHeartbeat(c.resource):
			note("You may not list and watch other", c.resource.String())
		case c.query.Name == "" && w.tracker.hasTarget() && c.query.Namespace != "":
			confined = true
		}
		if c.gaps > 0 {
			note("The watch expired and was renewed, so some changes were missed, for", c.resource.String())
		}
	}

	var spots []string
	for _, cause := range slices.Sorted(maps.Keys(names)) {
		spots = append(spots, text.Printable(cause+": "+list(names[cause])+"."))
	}
	if confined {
		spots = append(spots, fmt.Sprintf("You may not watch every kind outside the namespace %s, where a misplaced child could be.", target.namespace))
	}
	return append(spots, w.tracker.limitsReached()...)
}

// limitsReached says, in a sentence each, which of the tracker's limits cost something.
func (t *tracker) limitsReached() (spots []string) {
	if t.overflowed {
		spots = append(spots, fmt.Sprintf("Only the first %s that changed, and the owners of %s, were followed; watch a smaller part.",
			count(maxObjects, "objects"), count(maxOwned, "objects")))
	}
	unread, crowded := 0, 0
	for _, a := range t.activities {
		switch {
		case a.updates < minChanges || !t.isOfInterest(a):
		case a.body == nil || a.body.compared == 0:
			unread++
		case a.body.history.Dropped > 0:
			crowded++
		}
	}
	if unread > 0 {
		spots = append(spots, fmt.Sprintf("The fields of %s that changed were not read: a watch reads %d of a kind, %d in all, and %d MiB.",
			count(unread, "objects"), maxBodiesPerResource, maxBodies, maxBodyBytes>>20))
	}
	if crowded > 0 {
		spots = append(spots, fmt.Sprintf("In %s, more fields changed than could be followed.", count(crowded, "objects")))
	}
	return spots
}
