package correlator

import (
	"maps"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// backfillWindow is for how long a new sink is told of older incidents. Some become known
	// late: their partitions are still loading, or hand them over from format 1.
	backfillWindow = 10 * time.Minute
	// backfillWait is how long an incident waits for all its partitions to answer, before it is told with what there is.
	backfillWait = time.Minute
)

// backfill is the work of telling a new sink of the incidents that were opened before its queue began.
type backfill struct {
	since time.Time
	// done holds the ids of those that it has been told of.
	done map[string]bool
}

func (c *Correlator) addSink(name string, since time.Time) {
	c.newSinks[name], c.tickWanted = backfill{since: since, done: map[string]bool{}}, true
}

func (c *Correlator) expireBackfills(now time.Time) {
	maps.DeleteFunc(c.newSinks, func(_ string, b backfill) bool { return now.Sub(b.since) > backfillWindow })
}

// backfillNewSinks sends the incident's opening to each new sink that has missed it.
func (in *incident) backfillNewSinks(t *tick, newSinks map[string]backfill) {
	for _, sink := range sortedKeys(newSinks) {
		b := newSinks[sink]
		if in.past || b.done[in.id] || !in.notified.openedAt.Before(b.since) {
			continue
		}
		current := in.unchanged(t, nil)
		if len(current) == 0 || len(current) < len(in.unsilenced()) && t.now.Sub(b.since) < backfillWait {
			continue
		}
		b.done[in.id] = true
		in.notify(t, model.Notification{Reason: model.ReasonOpened, Recipient: sink}, current)
	}
}
