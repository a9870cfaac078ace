package correlator

import (
	"maps"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// introductionTime is for how long a new sink is told of older incidents. Some become known
	// late: their partitions are still loading, or hand them over from format 1.
	introductionTime = 10 * time.Minute
	// introductionWait is how long an incident waits for all its partitions to answer, before it is told with what there is.
	introductionWait = time.Minute
)

// introduction tells a new sink of the incidents that were opened before its queue began.
type introduction struct {
	since time.Time
	// done holds the ids of those that it has been told of.
	done map[string]bool
}

func (c *Correlator) addSink(name string, since time.Time) {
	c.newSinks[name], c.tickWanted = introduction{since: since, done: map[string]bool{}}, true
}

func (c *Correlator) expireIntroductions(now time.Time) {
	maps.DeleteFunc(c.newSinks, func(_ string, i introduction) bool { return now.Sub(i.since) > introductionTime })
}

// introduce opens the incident for each new sink that has missed its start.
func (in *incident) introduce(t *tick, newSinks map[string]introduction) {
	for _, sink := range sortedKeys(newSinks) {
		i := newSinks[sink]
		if in.past || i.done[in.id] || !in.told.openedAt.Before(i.since) {
			continue
		}
		current := in.unchanged(t, nil)
		if len(current) == 0 || len(current) < len(in.audible()) && t.now.Sub(i.since) < introductionWait {
			continue
		}
		i.done[in.id] = true
		in.notify(t, model.Notification{Reason: model.ReasonOpened, Recipient: sink}, current)
	}
}
