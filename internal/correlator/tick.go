package correlator

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
)

// NextTick says how soon after the last Tick the next is wanted, or zero for never.
func (c *Correlator) NextTick() time.Duration {
	if len(c.arrived) > 0 || c.tickWanted {
		return time.Second
	}
	for _, ending := range c.ended {
		if !ending.held {
			return time.Second
		}
	}
	wait := c.untilSilenceChanges()
	if len(c.incidents) > 0 && (wait == 0 || wait > idleTick) {
		return idleTick
	}
	return wait
}

// Tick returns the notifications that are due, those of critical incidents first.
// They must be sent in that order. It calls lookup at most once.
func (c *Correlator) Tick(now time.Time, lookup Lookup) []model.Notification {
	c.expire(now)
	c.ticked, c.tickWanted, c.records = now.UTC(), false, nil
	lookup = sync.OnceValue(c.withOwnAlerts(lookup))
	c.holdSilentEndings(now)
	c.requeueUnsilenced(now, lookup)
	t := &tick{cfg: c.cfg, now: now.UTC(), plan: c.plan(), lookup: lookup, silences: c.silences, watches: c.watches}
	batches := c.batches(t)
	for id, b := range batches {
		if b.due && c.incidents[id] == nil {
			c.incidents[id] = newIncident(id, b.arrived[0].Status == model.Resolved)
		}
	}
	type output struct {
		incident      *incident
		notifications []model.Notification
	}
	var outputs []output
	for id, in := range c.incidents {
		t.out = nil
		in.applySilences(t)
		in.backfillNewSinks(t, c.newSinks)
		in.notifyWatches(t)
		switch b := batches[id]; {
		case b == nil:
			in.notifyIfDue(t)
		case b.due:
			c.flush(t, in, b)
		}
		if len(t.out) > 0 {
			outputs = append(outputs, output{in, t.out})
		}
	}
	slices.SortStableFunc(c.records, func(a, b model.HistoryRecord) int { return cmp.Compare(a.Incident.ID, b.Incident.ID) })
	slices.SortFunc(outputs, func(x, y output) int {
		a, b := x.incident, y.incident
		return cmp.Or(cmp.Compare(b.urgency(), a.urgency()), a.since.Compare(b.since), cmp.Compare(a.id, b.id))
	})
	var all []model.Notification
	for _, o := range outputs {
		all = append(all, o.notifications...)
	}
	return all
}

// tick is what one call of Tick works with.
type tick struct {
	cfg      notify.Config
	now      time.Time
	plan     map[string]*node
	lookup   Lookup
	watches  map[string]watchState
	silences map[string]model.Silence
	// out collects the notifications of one incident.
	out []model.Notification
}

// batch is the waiting changes of one incident. It is due once the oldest has waited for group_wait.
type batch struct {
	arrived, ended []*model.Alert
	due            bool
}

func (c *Correlator) batches(t *tick) map[string]*batch {
	batches := map[string]*batch{}
	batchFor := func(waiting *change) *batch {
		id := t.plan[waiting.alert.ID].incident
		if batches[id] == nil {
			batches[id] = &batch{}
		}
		// A clock that has stepped back must not lengthen the wait.
		if waited := t.now.Sub(waiting.since); waited >= c.cfg.GroupWait || waited < 0 {
			batches[id].due = true
		}
		return batches[id]
	}
	for _, waiting := range c.arrived {
		b := batchFor(waiting)
		b.arrived = append(b.arrived, &waiting.alert)
	}
	for _, waiting := range c.ended {
		if !waiting.held {
			b := batchFor(waiting)
			b.ended = append(b.ended, &waiting.alert)
		}
	}
	return batches
}

// flush applies a batch to its incident, and makes the notifications for it.
// Arrivals go before endings, so that an alert which
// came and went in one wait is still told as firing and then as resolved.
func (c *Correlator) flush(t *tick, in *incident, b *batch) {
	c.cachedPlan = nil
	slices.SortFunc(b.arrived, byPriority)
	reopened := false
	for _, a := range b.arrived {
		reopened = reopened || c.resolved[a.ID].incident == in.id
		delete(c.arrived, a.ID)
		delete(c.resolved, a.ID)
	}
	in.join(t, b.arrived, reopened)
	for _, a := range b.arrived {
		c.members[a.ID] = in.members[a.ID]
		if in.past {
			c.resolved[a.ID] = resolvedAlert{in.id, t.now}
		}
	}

	if in.past {
		c.records = append(c.records, in.record(t, b.arrived)...)
	} else if len(b.ended) > 0 {
		c.records = append(c.records, in.record(t, b.ended)...)
	}
	in.leave(t, b.ended)
	for _, a := range b.ended {
		delete(c.ended, a.ID)
		delete(c.members, a.ID)
		c.resolved[a.ID] = resolvedAlert{in.id, t.now}
	}
	if len(in.members) == 0 {
		c.close(in)
		return
	}
	in.notifyIfDue(t)
}
