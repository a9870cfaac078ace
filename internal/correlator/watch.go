package correlator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// maxWatches bounds the results that are kept. The oldest go first; what they found has been told.
const maxWatches = 1000

// watchState is the result of the watch that an alert started. It is evidence only: it fires, resolves and delays nothing.
type watchState struct {
	// result is never changed in place.
	result *model.Watch
	// unsent is set until the sinks have heard what it found.
	unsent bool
}

func (c *Correlator) addWatch(alertID string, result model.Watch) {
	if _, repeated := c.watches[alertID]; repeated {
		return
	}
	if len(c.watches) >= maxWatches {
		delete(c.watches, slices.MinFunc(slices.Collect(maps.Keys(c.watches)), func(a, b string) int {
			return cmp.Or(c.watches[a].result.At.Compare(c.watches[b].result.At), cmp.Compare(a, b))
		}))
	}
	c.watches[alertID], c.tickWanted = watchState{result: &result, unsent: len(result.Findings) > 0}, true
}

// expireWatches forgets the results of alerts that their partitions no longer list.
func (c *Correlator) expireWatches(now time.Time) {
	maps.DeleteFunc(c.watches, func(id string, _ watchState) bool {
		return c.members[id] == nil && c.arrived[id] == nil && now.Sub(c.resolved[id].at) > listedRetention
	})
}

// notifyWatches sends what the watches of an incident's alerts have found, while those alerts fire and are not silenced.
func (in *incident) notifyWatches(t *tick) {
	var found []*model.Alert
	for id, w := range t.watches {
		m := in.members[id]
		if !w.unsent || m == nil {
			continue
		}
		current := t.current(&m.Alert)
		if current == nil && !m.silenced() {
			continue // until its partition answers
		}
		t.watches[id] = watchState{result: w.result}
		if !m.silenced() {
			found = append(found, current)
		}
	}
	if len(found) > 0 {
		in.notify(t, model.Notification{Reason: model.ReasonUpdated, Watched: true}, found)
	}
}
