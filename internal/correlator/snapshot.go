package correlator

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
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
		Operators: mapValues(c.operators, storeHeard), Stopped: mapValues(c.stopped, stored.FromAlert),
		NewSinks: mapValues(c.newSinks, func(i introduction) introductionV2 { return introductionV2{Since: i.since, Done: i.done} }),
		Watches:  mapValues(c.watches, func(w watched) watchV2 { return watchV2{Result: stored.FromWatch(*w.result), Untold: w.untold} }),
	})
	for _, id := range sortedKeys(c.incidents) {
		in := c.incidents[id]
		write(recordV2{Incident: new(storeIncident(in))})
		for _, id := range sortedKeys(in.members) {
			m := in.members[id]
			write(recordV2{Member: &memberV2{Alert: stored.FromAlert(m.Alert), Cause: m.cause, Untold: m.untold}})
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
	c.operators, c.stopped = mapValues(state.Operators, heardV2.restore), mapValues(state.Stopped, stored.Alert.Model)
	c.newSinks = mapValues(state.NewSinks, func(i introductionV2) introduction { return introduction{since: i.Since, done: i.Done} })
	c.watches = mapValues(state.Watches, func(w watchV2) watched { return watched{result: new(w.Result.Model()), untold: w.Untold} })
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

func storeIncident(in *incident) incidentV2 {
	k := in.told
	s := incidentV2{
		ID: in.id, Past: in.past, Since: in.since, Summary: storeSummary(in.summary), Peak: storeSummary(in.peak), Sent: in.sent, Recorded: in.recorded,
		Told: toldV2{
			At: k.at, Scope: scopeV2(k.scope), Severity: string(k.severity), Symptoms: k.symptoms, Causes: k.causes, Fight: k.fight,
			Joined: k.joined, JoinedAt: k.joinedAt, Surged: k.surged, Interval: k.interval, OpenedAt: k.openedAt,
		},
	}
	for symptom, at := range in.outgrown {
		s.Outgrown = append(s.Outgrown, outgrownV2{Cluster: symptom.cluster, Operator: symptom.operator, Symptom: symptom.symptom, At: at})
	}
	slices.SortFunc(s.Outgrown, func(a, b outgrownV2) int {
		return cmp.Or(cmp.Compare(a.Operator, b.Operator), cmp.Compare(a.Symptom, b.Symptom))
	})
	return s
}

// restoreIncident opens an incident, or adds to the one that has its id.
func (c *Correlator) restoreIncident(s incidentV2) *incident {
	in := c.incidents[s.ID]
	if in == nil {
		in = newIncident(s.ID, s.Past)
		c.incidents[s.ID] = in
		k := s.Told
		in.since, in.summary, in.peak, in.sent, in.recorded = s.Since, s.Summary.restore(), s.Peak.restore(), s.Sent, s.Recorded
		in.told = told{
			at: k.At, scope: Scope(k.Scope), severity: model.Severity(k.Severity), symptoms: k.Symptoms, causes: k.Causes, fight: k.Fight,
			joined: k.Joined, joinedAt: k.JoinedAt, surged: k.Surged, interval: k.Interval, openedAt: k.OpenedAt,
		}
	}
	for _, o := range s.Outgrown {
		in.outgrown[operatorSymptom{o.Cluster, o.Operator, o.Symptom}] = o.At
	}
	return in
}

func (c *Correlator) restoreMember(in *incident, s memberV2) {
	m := &member{Alert: s.Alert.Model(), cause: s.Cause, untold: s.Untold, incident: in}
	in.members[m.ID], c.members[m.ID] = m, m
}

func storeSummary(s Summary) summaryV2 {
	return summaryV2{Scope: scopeV2(s.Scope), Title: s.Title, Operator: s.Operator}
}

func (s summaryV2) restore() Summary {
	return Summary{Scope: Scope(s.Scope), Title: s.Title, Operator: s.Operator}
}

func storeChange(c *change) *changeV2 {
	return &changeV2{Alert: stored.FromAlert(c.alert), Since: c.since, Held: c.held}
}

func (c changeV2) restore() *change {
	return &change{alert: c.Alert.Model(), since: c.Since, held: c.Held}
}

func storeHeartbeat(b model.Heartbeat) operatorV2 {
	return operatorV2{
		Name: b.Operator, Cluster: b.Cluster, Events: b.Witness == model.WitnessEvent, Audit: b.Witness == model.WitnessAudit, Lines: b.Lines,
		Silence: b.Silence, Live: b.Live, From: b.From, To: b.To, Pauses: stored.Each(b.Pauses, storePause),
	}
}

func (o operatorV2) restore() model.Heartbeat {
	witness := model.WitnessLog
	switch {
	case o.Events:
		witness = model.WitnessEvent
	case o.Audit:
		witness = model.WitnessAudit
	}
	return model.Heartbeat{
		Operator: o.Name, Cluster: o.Cluster, Witness: witness, Lines: o.Lines,
		Silence: o.Silence, Live: o.Live, From: o.From, To: o.To, Pauses: stored.Each(o.Pauses, pauseV2.restore),
	}
}

func storePause(p model.Pause) pauseV2 { return pauseV2(p) }

func (p pauseV2) restore() model.Pause { return model.Pause(p) }

func storeHeard(op *heardOperator) heardV2 {
	return heardV2{
		Origin: storeOrigin(op.origin), Heartbeat: storeHeartbeat(op.Heartbeat), HeardAt: op.heardAt,
		ArrivalPauses: stored.Each(op.arrivalPauses, storePause), TroubleFrom: op.trouble.from, TroubleTo: op.trouble.to, Dismissed: op.dismissed,
	}
}

func (h heardV2) restore() *heardOperator {
	return &heardOperator{
		origin: h.Origin.restore(), Heartbeat: h.Heartbeat.restore(), heardAt: h.HeardAt,
		arrivalPauses: stored.Each(h.ArrivalPauses, pauseV2.restore), trouble: period{h.TroubleFrom, h.TroubleTo}, dismissed: h.Dismissed,
	}
}

func storeOrigin(o origin) originV2 { return originV2{Partition: o.partition, At: o.at} }

func (o originV2) restore() origin { return origin{partition: o.Partition, at: o.At} }

// Snapshot writes the Tracker's state as one line of JSON.
func (t *Tracker) Snapshot(w io.Writer) error {
	state := trackerV2{Version: formatVersion, Handover: t.handover, Resend: t.resend}
	state.Sent = mapValues(t.sent, func(s sentAlert) sentAlertV2 {
		return sentAlertV2{Status: string(s.status), Severity: string(s.severity), Links: s.links}
	})
	if err := json.NewEncoder(w).Encode(state); err != nil {
		return fmt.Errorf("write the state of sent alerts: %w", err)
	}
	return nil
}

// Restore reads one line into a new Tracker: its own snapshot, or the incidents that format 1 kept in that place.
func (t *Tracker) Restore(r *bufio.Reader) error {
	const what = "the state of sent alerts"
	line, err := r.ReadBytes('\n')
	if err != nil {
		return fmt.Errorf("read %s: %w", what, err)
	}
	if version, err := versionOf(line); err == nil && version == 1 {
		return t.migrate(line)
	}
	var state trackerV2
	if err := decode(what, line, &state); err != nil {
		return err
	}
	t.handover, t.resend = state.Handover, state.Resend
	t.sent = mapValues(state.Sent, func(s sentAlertV2) sentAlert {
		return sentAlert{status: model.Status(s.Status), severity: model.Severity(s.Severity), links: s.Links}
	})
	return nil
}

func mapValues[From, To any](m map[string]From, convert func(From) To) map[string]To {
	converted := make(map[string]To, len(m))
	for key, value := range m {
		converted[key] = convert(value)
	}
	return converted
}
