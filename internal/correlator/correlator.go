package correlator

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

const (
	// The incident of a resolved alert is remembered for this long, and for this many
	// alerts. That is longer than a partition lists the alert, or may fire it again.
	resolvedRetention = 7 * 24 * time.Hour
	maxResolved       = 20_000

	// listedRetention is how long a partition lists a resolved alert.
	listedRetention = 24 * time.Hour

	// idleTick is how often open incidents are checked for follow-ups and reminders.
	idleTick = 10 * time.Second
)

// Lookup returns the alerts, by id, that the partitions show now. The alerts of a
// partition that does not answer are absent, which says nothing about them. The map is the caller's.
type Lookup func() map[string]*model.Alert

// Correlator turns the changes of alerts into notifications. It keeps only an
// outline of each firing alert, and looks up counts and evidence when it speaks
// of one. It is not safe for concurrent use.
type Correlator struct {
	cfg notify.Config
	// rules is nil for the defaults.
	rules *ruleset.Set

	// incidents are the open ones, and members their alerts, each by id.
	incidents map[string]*incident
	members   map[string]*member
	// arrived and ended hold the changes that wait for group_wait to pass. An arrival
	// has fired, has changed its severity, or was already over when it was first heard of.
	arrived, ended map[string]*change
	// firing says which partition each firing alert came from.
	firing   map[string]origin
	resolved map[string]resolvedAlert
	// operators are those that the partitions track, by name.
	operators map[string]*heardOperator
	// stopped holds the latest logs-stopped alert of an operator or a cluster, by the alert's operator.
	stopped map[string]model.Alert

	// watches are the results of watches, by the id of the alert that started each.
	watches map[string]watched
	// newSinks are those that are being told of the open incidents, by name.
	newSinks map[string]introduction
	// silences are the active and the recently expired ones, by id.
	silences map[string]model.Silence

	// ticked is the time of the latest tick, and tickWanted is set from a message that calls for one until it comes.
	ticked     time.Time
	tickWanted bool
	// records are what the latest tick has added to the history.
	records []model.HistoryRecord
	// cachedPlan is nil after any change that could alter it.
	cachedPlan map[string]*node
}

// change is an alert in full, and the time since which it has waited.
type change struct {
	alert model.Alert
	since time.Time
	// held is set for an ending that waits for a stopped log to come back.
	held bool
}

// origin is a partition, and the time of its latest update that named a thing.
type origin struct {
	partition int
	at        time.Time
}

type resolvedAlert struct {
	incident string
	at       time.Time
}

// New returns a Correlator that has told nothing.
func New(cfg notify.Config) *Correlator {
	return &Correlator{
		cfg: cfg, incidents: map[string]*incident{}, members: map[string]*member{},
		arrived: map[string]*change{}, ended: map[string]*change{},
		firing: map[string]origin{}, resolved: map[string]resolvedAlert{}, operators: map[string]*heardOperator{},
		silences: map[string]model.Silence{}, stopped: map[string]model.Alert{}, newSinks: map[string]introduction{}, watches: map[string]watched{},
	}
}

// Apply takes alerts that may have changed, from an engine in the same process. Repeats do no harm.
func (c *Correlator) Apply(now time.Time, alerts ...model.Alert) {
	for _, a := range alerts {
		c.apply(a, origin{}, now)
	}
}

func (c *Correlator) apply(a model.Alert, from origin, now time.Time) {
	c.cachedPlan = nil
	_, wasFiring := c.firing[a.ID]
	_, wasResolved := c.resolved[a.ID]
	switch {
	case a.Advice && wasFiring:
		a.Advice = false
		c.end(endedAs(a, model.Ignored, now), now)
	case a.Advice, a.Status == model.Firing && a.Historic && !wasFiring:
		// Advice is never sent. A historic alert is sent once it is known to be over, or to go on.
	case a.Status == model.Firing:
		c.fire(a, from, now)
	case a.Resolution == model.Withdrawn && c.members[a.ID] == nil:
		// Nobody has been told of it, so nobody need hear that it was wrong.
		delete(c.firing, a.ID)
		delete(c.arrived, a.ID)
		delete(c.ended, a.ID)
	case wasFiring || c.ended[a.ID] != nil:
		c.end(a, now)
	case !wasResolved:
		hold(c.arrived, a, now)
	}
}

func (c *Correlator) fire(a model.Alert, from origin, now time.Time) {
	c.firing[a.ID] = from
	delete(c.ended, a.ID)
	switch m := c.members[a.ID]; {
	case m == nil || m.Severity != a.Severity && !m.incident.past:
		hold(c.arrived, a, now)
	case m.incident.past:
		// It was told as over. Closing that incident lets it open again as one that goes on.
		c.close(m.incident)
		hold(c.arrived, a, now)
	default:
		m.update(a)
		delete(c.arrived, a.ID)
	}
}

func (c *Correlator) end(a model.Alert, now time.Time) {
	delete(c.firing, a.ID)
	hold(c.ended, a, now)
}

// hold keeps the latest state of an alert, without starting its wait anew.
func hold(changes map[string]*change, a model.Alert, now time.Time) {
	if waiting := changes[a.ID]; waiting != nil {
		now = waiting.since
	}
	changes[a.ID] = &change{alert: a, since: now}
}

func endedAs(a model.Alert, how model.Resolution, now time.Time) model.Alert {
	a.Status, a.Resolution, a.ResolvedAt = model.Resolved, how, latest(now.UTC(), a.LastSeenAt)
	return a
}

func (c *Correlator) close(in *incident) {
	c.cachedPlan = nil
	delete(c.incidents, in.id)
	for id := range in.members {
		delete(c.members, id)
	}
}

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
	c.ticked, c.tickWanted, c.records, lookup = now.UTC(), false, nil, sync.OnceValue(c.withOwnAlerts(lookup))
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
		in.silence(t)
		in.introduce(t, c.newSinks)
		in.tellWatches(t)
		switch b := batches[id]; {
		case b == nil:
			in.revisit(t)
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
	watches  map[string]watched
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

// flush tells of a batch. Arrivals go before endings, so that an alert which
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
	in.revisit(t)
}

// expire forgets what is no longer needed.
func (c *Correlator) expire(now time.Time) {
	c.expireSilences(now)
	c.expireIntroductions(now)
	c.expireWatches(now)
	for _, in := range c.incidents {
		before := len(in.outgrown)
		maps.DeleteFunc(in.outgrown, func(_ operatorSymptom, at time.Time) bool { return now.Sub(at) > outgrownRetention })
		if len(in.outgrown) != before {
			c.cachedPlan = nil
		}
		if in.past && now.Sub(in.told.at) >= c.cfg.FollowUpInterval {
			c.close(in)
		}
	}
	maps.DeleteFunc(c.resolved, func(_ string, r resolvedAlert) bool { return now.Sub(r.at) > resolvedRetention })
	if excess := len(c.resolved) - maxResolved; excess > 0 {
		oldestFirst := sortedKeys(c.resolved)
		slices.SortStableFunc(oldestFirst, func(a, b string) int { return c.resolved[a].at.Compare(c.resolved[b].at) })
		for _, id := range oldestFirst[:excess] {
			delete(c.resolved, id)
		}
	}
}

// plan groups the members and the arrivals, and returns them by id. Until an
// arrival has been told, each plan may put it in another incident.
func (c *Correlator) plan() map[string]*node {
	if c.cachedPlan != nil {
		return c.cachedPlan
	}
	plan := make(map[string]*node, len(c.members)+len(c.arrived))
	for id, m := range c.members {
		plan[id] = &node{Alert: &m.Alert, cause: m.cause, class: m.incident.class(), incident: m.incident.id}
	}
	for id, waiting := range c.arrived {
		n := &node{Alert: &waiting.alert, cause: rootCause(&waiting.alert)}
		switch {
		case plan[id] != nil:
			n.incident = plan[id].incident
		case n.Status == model.Resolved:
			n.class = pastClass
		default:
			// An alert whose log only fell silent may fire again. It goes back to its incident, and so to its thread.
			n.incident = c.resolved[id].incident
		}
		plan[id] = n
	}
	nodes := slices.Collect(maps.Values(plan))
	linkFaults(nodes, slices.Values(sortedKeys(c.operators)))
	groupFaults(nodes, c.incidents)
	markSilenced(nodes, c.activeSilences())
	c.cachedPlan = plan
	return plan
}

// Placements returns, by id, the incident and the rivals of each alert that the Correlator knows.
func (c *Correlator) Placements() map[string]model.Placement {
	plan := c.plan()
	placements := make(map[string]model.Placement, len(plan)+len(c.resolved))
	for id, r := range c.resolved {
		placements[id] = model.Placement{Incident: r.incident, Watch: c.watches[id].result}
	}
	for id, n := range plan {
		placements[id] = model.Placement{Incident: n.incident, Rivals: n.rivals, SilencedBy: n.silencedBy, Watch: c.watches[id].result}
	}
	return placements
}

// Mask passes each alert that the Correlator keeps in full through mask, as is needed after the settings have changed.
func (c *Correlator) Mask(mask func(*model.Alert)) {
	for _, changes := range []map[string]*change{c.arrived, c.ended} {
		for _, waiting := range changes {
			mask(&waiting.alert)
		}
	}
	for id, w := range c.watches {
		carrier := model.Alert{Evidence: model.Evidence{Watch: w.result}}
		mask(&carrier)
		c.watches[id] = watched{result: carrier.Evidence.Watch, untold: w.untold}
	}
}

// Overview returns what the Correlator shows besides its placements. It will not change the result.
func (c *Correlator) Overview() model.Overview {
	o := model.Overview{Silences: c.listSilences()}
	c.describeStopped(&o)
	return o
}
