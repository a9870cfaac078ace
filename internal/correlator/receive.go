package correlator

import (
	"maps"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Receive takes a message of a partition's Tracker, or a Command, stored at the time now.
// A Tracker's must be given once, and in order. If it cannot be read, nothing is changed.
func (c *Correlator) Receive(partition int, message []byte, now time.Time) error {
	var update updateV2[entryV2]
	if err := decode("a partition's update", message, &update); err != nil {
		return err
	}
	from := origin{partition: partition, at: update.At}
	for _, entry := range update.Entries {
		switch {
		case entry.Alert != nil:
			c.apply(entry.Alert.Model(), from, now)
		case entry.AllAlerts:
			c.endUnlisted(from, now)
		case entry.Operator != nil:
			c.recordHeartbeat(entry.Operator.restore(), from)
		case entry.AllOperators:
			c.forgetUnlisted(from)
			c.checkLogsStopped(now)
		case entry.Incident != nil:
			c.adopt(*entry.Incident, from)
		case entry.Silence != nil:
			c.addSilence(entry.Silence.Model(), now)
		case entry.ExpireSilence != "":
			c.expireSilence(entry.ExpireSilence, now)
		case entry.Watch != nil:
			c.addWatch(entry.Watch.Alert, entry.Watch.Result.Model())
		case entry.NewSink != "":
			c.addSink(entry.NewSink, update.At)
		case entry.Dismiss != "":
			c.dismiss(entry.Dismiss, now)
		}
	}
	return nil
}

// omits reports whether a complete list from this origin lacks what was last named by another.
func (o origin) omits(last origin) bool { return last.partition == o.partition && !last.at.Equal(o.at) }

// endUnlisted ends the alerts that their partition says it no longer has. Nothing is known of how they went on.
func (c *Correlator) endUnlisted(from origin, now time.Time) {
	for id, last := range c.firing {
		if !from.omits(last) {
			continue
		}
		var a model.Alert
		if waiting := c.arrived[id]; waiting != nil {
			a = waiting.alert
		} else {
			a = c.members[id].Alert
			a.Summary = summarize([]*model.Alert{&a}, Scope{}).Title + " is no longer tracked."
		}
		c.end(endedAs(a, model.Silent, now), now)
	}
}

func (c *Correlator) forgetUnlisted(from origin) {
	before := len(c.operators)
	maps.DeleteFunc(c.operators, func(_ string, heard *operatorLog) bool { return from.omits(heard.origin) })
	if len(c.operators) != before {
		c.cachedPlan = nil
	}
}

// adopt takes over an incident that a partition told of in format 1. A large one comes in several pieces.
func (c *Correlator) adopt(piece incidentV2, from origin) {
	c.cachedPlan = nil
	in := c.restoreIncident(piece)
	for _, m := range piece.Members {
		c.restoreMember(in, m)
		if in.past {
			c.resolved[m.Alert.ID] = resolvedAlert{in.id, from.at}
		} else {
			c.firing[m.Alert.ID] = from
		}
	}
}
