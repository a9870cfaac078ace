package correlator

import (
	"maps"
	"slices"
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
// outline of each firing alert, and looks up counts and evidence when it makes
// a notification. It is not safe for concurrent use.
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
	operators map[string]*operatorLog
	// stopped holds the latest logs-stopped alert of an operator or a cluster, by the alert's operator.
	stopped map[string]model.Alert

	// watches are the results of watches, by the id of the alert that started each.
	watches map[string]watchState
	// newSinks are those that are being told of the open incidents, by name.
	newSinks map[string]backfill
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
		firing: map[string]origin{}, resolved: map[string]resolvedAlert{}, operators: map[string]*operatorLog{},
		silences: map[string]model.Silence{}, stopped: map[string]model.Alert{}, newSinks: map[string]backfill{}, watches: map[string]watchState{},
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
		enqueue(c.arrived, a, now)
	}
}

func (c *Correlator) fire(a model.Alert, from origin, now time.Time) {
	c.firing[a.ID] = from
	delete(c.ended, a.ID)
	switch m := c.members[a.ID]; {
	case m == nil || m.Severity != a.Severity && !m.incident.past:
		enqueue(c.arrived, a, now)
	case m.incident.past:
		// It was told as over. Closing that incident lets it open again as one that goes on.
		c.close(m.incident)
		enqueue(c.arrived, a, now)
	default:
		m.update(a)
		delete(c.arrived, a.ID)
	}
}

func (c *Correlator) end(a model.Alert, now time.Time) {
	delete(c.firing, a.ID)
	enqueue(c.ended, a, now)
}

// enqueue keeps the latest state of an alert, without starting its wait anew.
func enqueue(changes map[string]*change, a model.Alert, now time.Time) {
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

// expire forgets what is no longer needed.
func (c *Correlator) expire(now time.Time) {
	c.expireSilences(now)
	c.expireBackfills(now)
	c.expireWatches(now)
	for _, in := range c.incidents {
		before := len(in.superseded)
		maps.DeleteFunc(in.superseded, func(_ operatorSymptom, at time.Time) bool { return now.Sub(at) > supersededRetention })
		if len(in.superseded) != before {
			c.cachedPlan = nil
		}
		if in.past && now.Sub(in.notified.at) >= c.cfg.FollowUpInterval {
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
	linkFaults(nodes, sortedKeys(c.operators))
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
		c.watches[id] = watchState{result: carrier.Evidence.Watch, unsent: w.unsent}
	}
}

// Overview returns what the Correlator shows besides its placements. It will not change the result.
func (c *Correlator) Overview() model.Overview {
	o := model.Overview{Silences: c.listSilences()}
	c.describeStopped(&o)
	return o
}
