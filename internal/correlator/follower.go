package correlator

import (
	"maps"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
)

// Follower runs a Correlator in memory, for a log that is followed as it is written.
type Follower struct {
	correlator *Correlator
	reported   map[string]reported
}

// reported is the status in which an alert was last returned, and when the engine last named it.
type reported struct {
	status model.Status
	at     time.Time
}

// NewFollower returns a Follower that has seen no alert.
func NewFollower() *Follower {
	cfg := notify.DefaultConfig()
	cfg.GroupWait = 0
	return &Follower{correlator: New(cfg), reported: map[string]reported{}}
}

// Update takes an engine's changes, which may repeat themselves. It returns those
// alerts that have fired or resolved since the last call, with their incidents and rivals.
func (f *Follower) Update(now time.Time, changes []model.Alert) []model.Alert {
	var news []model.Alert
	for _, a := range changes {
		last, known := f.reported[a.ID]
		if last.status != a.Status && (known || a.Resolution != model.Withdrawn) {
			news = append(news, a)
		}
		f.reported[a.ID] = reported{a.Status, now}
		// An old log that is piped in is reported as it is read, so its alerts need their incidents at once.
		a.Historic = false
		f.correlator.Apply(now, a)
	}
	if len(news) == 0 {
		return nil
	}
	maps.DeleteFunc(f.reported, func(_ string, r reported) bool {
		return r.status == model.Resolved && now.Sub(r.at) > resolvedRetention
	})
	f.correlator.Tick(now, NoLookup)
	return Annotate(news, f.correlator.Placements())
}

// NoLookup is the Lookup of a Correlator that has no partitions to ask.
func NoLookup() map[string]*model.Alert { return nil }
