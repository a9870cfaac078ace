package notify

import (
	"maps"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// storyMemory is how long an incident still takes objects with a story that its
// own objects have outgrown. Objects that ail alike pass through the same
// symptoms, some minutes apart.
const storyMemory = 15 * time.Minute

// desk gathers one operator's changes and deals them out to its incidents.
type desk struct {
	// Since is when the oldest untold change was noted.
	Since time.Time `json:"since,omitzero"`
	// Arrived holds the alerts in no incident yet. One that is already resolved is past.
	Arrived map[string]model.Alert `json:"arrived"`
	// Ended holds the final state of alerts whose end is untold.
	Ended map[string]model.Alert `json:"ended"`
	Open  []*thread              `json:"open"`
}

func (d *desk) gathering() bool { return len(d.Arrived)+len(d.Ended) > 0 }

func (d *desk) note(r *round, changes map[string]model.Alert, a model.Alert) {
	if !d.gathering() {
		d.Since = r.now
	}
	changes[a.ID] = a
}

// noteEndings notes which of the desk's alerts no longer fire, and marks all of them as known.
func (d *desk) noteEndings(r *round, known map[string]bool) {
	check := func(alerts map[string]model.Alert) {
		for id, last := range alerts {
			known[id] = true
			listed, firing := r.firing(id)
			if _, noted := d.Ended[id]; firing || noted || last.Status != model.Firing {
				continue
			}
			if listed == nil {
				// The engine has dropped it unresolved; sinks must still hear of an end.
				last.Status, last.Resolution, last.ResolvedAt = model.Resolved, model.Silent, latest(r.now, last.LastSeenAt)
				listed = &last
			}
			d.note(r, d.Ended, *listed)
		}
	}
	check(d.Arrived)
	for _, in := range d.Open {
		if !in.Past {
			check(in.Members)
		}
	}
}

// tell emits what is due. Arrivals go before endings, so that an alert which
// came and went in one wait is still told as firing and then as resolved.
func (d *desk) tell(r *round) {
	d.Open = slices.DeleteFunc(d.Open, func(in *thread) bool {
		return in.Past && r.now.Sub(in.ToldAt) >= r.cfg.FollowUpInterval
	})
	// A clock that has stepped back must not lengthen the wait.
	if waited := r.now.Sub(d.Since); d.gathering() && waited >= 0 && waited < r.cfg.GroupWait {
		return
	}
	joining := d.deal(r)
	for _, in := range d.Open {
		in.join(r, joining[in])
		if !in.Past {
			in.leave(r, d.Ended)
			in.revisit(r)
		}
	}
	d.Open = slices.DeleteFunc(d.Open, func(in *thread) bool { return !in.Past && len(in.Members) == 0 })
	if d.gathering() {
		d.Since, d.Arrived, d.Ended = time.Time{}, map[string]model.Alert{}, map[string]model.Alert{}
	}
}

// deal gives each arrival to the incident of its object, else to the incident
// with its object's story, else to a new one.
func (d *desk) deal(r *round) map[*thread][]model.Alert {
	if len(d.Arrived) == 0 {
		return nil
	}
	var live, past []model.Alert
	for id, a := range d.Arrived {
		if fresher, firing := r.firing(id); firing && a.Status == model.Firing {
			a = *fresher
		}
		if a.Status == model.Firing {
			live = append(live, a)
		} else {
			past = append(past, a)
		}
	}
	homes := d.homes(r.now)
	joining := map[*thread][]model.Alert{}
	for _, arrivals := range [][]model.Alert{live, past} {
		slices.SortFunc(arrivals, byTelling)
		for _, alerts := range perObject(arrivals) {
			lead := alerts[0]
			isPast := lead.Status != model.Firing
			home := homes[whereabouts{ObjectKey(lead), isPast}]
			if home == nil {
				at, fresh := place(d.Open, lead, isPast, r.now)
				if at < 0 {
					at, d.Open = len(d.Open), append(d.Open, &thread{theme: fresh, Members: map[string]model.Alert{}})
				}
				home = d.Open[at]
			}
			joining[home] = append(joining[home], alerts...)
		}
	}
	return joining
}

type whereabouts struct {
	object string
	past   bool
}

// homes finds the incident of each object, and brings each incident's stories up to date.
func (d *desk) homes(now time.Time) map[whereabouts]*thread {
	homes := map[whereabouts]*thread{}
	for _, in := range d.Open {
		maps.DeleteFunc(in.Stories, func(_ string, at time.Time) bool { return now.Sub(at) > storyMemory })
		for _, alerts := range perObject(slices.Collect(maps.Values(in.Members))) {
			lead := slices.MinFunc(alerts, byTelling)
			in.Stories[symptom(lead)] = now
			homes[whereabouts{ObjectKey(lead), in.Past}] = in
		}
	}
	return homes
}
