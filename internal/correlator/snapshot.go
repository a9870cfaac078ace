package correlator

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/loopwatch/loopwatch/internal/stored"
)

// Snapshot writes the Correlator's state as lines of JSON, so that it is never all in memory twice.
func (c *Correlator) Snapshot(w io.Writer) (err error) {
	encoder := json.NewEncoder(w)
	write := func(value any) {
		if err == nil {
			err = encoder.Encode(value)
		}
	}
	records := len(c.arrived) + len(c.ended)
	for _, in := range c.incidents {
		records += 1 + len(in.members)
	}
	write(correlatorV2{
		Version: formatVersion, Records: records, Ticked: c.ticked, TickWanted: c.tickWanted, Silences: mapValues(c.silences, stored.FromSilence),
		Firing:    mapValues(c.firing, storeOrigin),
		Resolved:  mapValues(c.resolved, func(r resolvedAlert) resolvedV2 { return resolvedV2{Incident: r.incident, At: r.at} }),
		Operators: mapValues(c.operators, storeOperatorLog), Stopped: mapValues(c.stopped, stored.FromAlert),
		NewSinks: mapValues(c.newSinks, func(b backfill) backfillV2 { return backfillV2{Since: b.since, Done: b.done} }),
		Watches:  mapValues(c.watches, func(w watchState) watchV2 { return watchV2{Result: stored.FromWatch(*w.result), Unsent: w.unsent} }),
	})
	for _, id := range sortedKeys(c.incidents) {
		in := c.incidents[id]
		write(recordV2{Incident: new(storeIncident(in))})
		for _, id := range sortedKeys(in.members) {
			m := in.members[id]
			write(recordV2{Member: &memberV2{Alert: stored.FromAlert(m.Alert), Cause: m.cause, Unsent: m.unsent}})
		}
	}
	for _, id := range sortedKeys(c.arrived) {
		write(recordV2{Arrived: storeChange(c.arrived[id])})
	}
	for _, id := range sortedKeys(c.ended) {
		write(recordV2{Ended: storeChange(c.ended[id])})
	}
	if err != nil {
		return fmt.Errorf("write the correlator's state: %w", err)
	}
	return nil
}

// Restore reads a snapshot into a new Correlator, which must be dropped after an error.
func (c *Correlator) Restore(r io.Reader) error {
	const what = "the correlator's state"
	decoder := json.NewDecoder(r)
	var first json.RawMessage
	if err := decoder.Decode(&first); err != nil {
		return fmt.Errorf("read %s: %w", what, err)
	}
	var state correlatorV2
	if err := decode(what, first, &state); err != nil {
		return err
	}
	c.cachedPlan = nil
	c.silences, c.ticked, c.tickWanted = mapValues(state.Silences, stored.Silence.Model), state.Ticked, state.TickWanted
	c.firing = mapValues(state.Firing, originV2.restore)
	c.resolved = mapValues(state.Resolved, func(r resolvedV2) resolvedAlert { return resolvedAlert{incident: r.Incident, at: r.At} })
	c.operators, c.stopped = mapValues(state.Operators, operatorLogV2.restore), mapValues(state.Stopped, stored.Alert.Model)
	c.newSinks = mapValues(state.NewSinks, func(b backfillV2) backfill { return backfill{since: b.Since, done: b.Done} })
	c.watches = mapValues(state.Watches, func(w watchV2) watchState { return watchState{result: new(w.Result.Model()), unsent: w.Unsent} })
	var in *incident
	for range state.Records {
		var record recordV2
		switch err := decoder.Decode(&record); {
		case err != nil:
			return fmt.Errorf("read %s: %w", what, err)
		case record.Incident != nil:
			in = c.restoreIncident(*record.Incident)
		case record.Member != nil && in != nil:
			c.restoreMember(in, *record.Member)
		case record.Arrived != nil:
			c.arrived[record.Arrived.Alert.ID] = record.Arrived.restore()
		case record.Ended != nil:
			c.ended[record.Ended.Alert.ID] = record.Ended.restore()
		}
	}
	if err := c.checkWhole(); err != nil {
		return fmt.Errorf("%s is damaged: %w", what, err)
	}
	return nil
}

// checkWhole reports a restored state that lacks a part which another refers to.
func (c *Correlator) checkWhole() error {
	for id, in := range c.incidents {
		if len(in.members) == 0 {
			return fmt.Errorf("incident %s has no alerts", id)
		}
	}
	for _, id := range slices.Concat(sortedKeys(c.firing), sortedKeys(c.ended)) {
		if c.members[id] == nil && c.arrived[id] == nil {
			return fmt.Errorf("alert %s is missing", id)
		}
	}
	return nil
}
