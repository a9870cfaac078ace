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

// Snapshot writes the Correlator's state as JSON.
func (c *Correlator) Snapshot(w io.Writer) error {
	state := correlatorV2{
		Version: formatVersion,
		Arrived: mapValues(c.arrived, storeChange), Ended: mapValues(c.ended, storeChange),
		Firing:   mapValues(c.firing, storeOrigin),
		Resolved: mapValues(c.resolved, func(r resolvedAlert) resolvedV2 { return resolvedV2{Incident: r.incident, At: r.at} }),
		Operators: mapValues(c.operators, func(h heardOperator) heardV2 {
			return heardV2{Origin: storeOrigin(h.origin), Lines: h.lines, HeardAt: h.heardAt}
		}),
	}
	for _, id := range sortedKeys(c.incidents) {
		state.Incidents = append(state.Incidents, storeIncident(c.incidents[id]))
	}
	if err := json.NewEncoder(w).Encode(state); err != nil {
		return fmt.Errorf("write the correlator's state: %w", err)
	}
	return nil
}

// Restore reads a snapshot into a new Correlator, which must be dropped after an error.
func (c *Correlator) Restore(r io.Reader) error {
	const what = "the correlator's state"
	data, err := io.ReadAll(r)
	if err != nil {
		return fmt.Errorf("read %s: %w", what, err)
	}
	var state correlatorV2
	if err := decode(what, data, &state); err != nil {
		return err
	}
	for _, in := range state.Incidents {
		if len(c.restoreIncident(in).members) == 0 {
			return fmt.Errorf("%s has an incident with no alerts", what)
		}
	}
	c.cachedPlan = nil
	c.arrived, c.ended = mapValues(state.Arrived, changeV2.restore), mapValues(state.Ended, changeV2.restore)
	c.firing = mapValues(state.Firing, originV2.restore)
	c.resolved = mapValues(state.Resolved, func(r resolvedV2) resolvedAlert { return resolvedAlert{incident: r.Incident, at: r.At} })
	c.operators = mapValues(state.Operators, func(h heardV2) heardOperator {
		return heardOperator{origin: h.Origin.restore(), lines: h.Lines, heardAt: h.HeardAt}
	})
	for _, id := range slices.Concat(sortedKeys(c.firing), sortedKeys(c.ended)) {
		if c.members[id] == nil && c.arrived[id] == nil {
			return fmt.Errorf("%s lacks the alert %s", what, id)
		}
	}
	return nil
}

func storeIncident(in *incident) incidentV2 {
	k := in.told
	s := incidentV2{
		ID: in.id, Past: in.past, Since: in.since, Summary: storeSummary(in.summary), Peak: storeSummary(in.peak), Sent: in.sent,
		Told: toldV2{
			At: k.at, Scope: scopeV2(k.scope), Severity: string(k.severity), Symptoms: k.symptoms, Causes: k.causes, Fight: k.fight,
			Joined: k.joined, JoinedAt: k.joinedAt, Surged: k.surged, Interval: k.interval,
		},
	}
	for _, id := range sortedKeys(in.members) {
		s.Members = append(s.Members, memberV2{Alert: stored.FromAlert(in.members[id].Alert), Cause: in.members[id].cause})
	}
	for symptom, at := range in.outgrown {
		s.Outgrown = append(s.Outgrown, outgrownV2{Cluster: symptom.cluster, Operator: symptom.operator, Symptom: symptom.symptom, At: at})
	}
	slices.SortFunc(s.Outgrown, func(a, b outgrownV2) int {
		return cmp.Or(cmp.Compare(a.Operator, b.Operator), cmp.Compare(a.Symptom, b.Symptom))
	})
	return s
}

// restoreIncident opens an incident, or adds members to the one that has its id.
func (c *Correlator) restoreIncident(s incidentV2) *incident {
	in := c.incidents[s.ID]
	if in == nil {
		in = newIncident(s.ID, s.Past)
		c.incidents[s.ID] = in
		k := s.Told
		in.since, in.summary, in.peak, in.sent = s.Since, s.Summary.restore(), s.Peak.restore(), s.Sent
		in.told = told{
			at: k.At, scope: Scope(k.Scope), severity: model.Severity(k.Severity), symptoms: k.Symptoms, causes: k.Causes, fight: k.Fight,
			joined: k.Joined, joinedAt: k.JoinedAt, surged: k.Surged, interval: k.Interval,
		}
	}
	for _, o := range s.Outgrown {
		in.outgrown[operatorSymptom{o.Cluster, o.Operator, o.Symptom}] = o.At
	}
	for _, m := range s.Members {
		restored := &member{Alert: m.Alert.Model(), cause: m.Cause, incident: in}
		in.members[restored.ID], c.members[restored.ID] = restored, restored
	}
	return in
}

func storeSummary(s Summary) summaryV2 {
	return summaryV2{Scope: scopeV2(s.Scope), Title: s.Title, Operator: s.Operator}
}

func (s summaryV2) restore() Summary {
	return Summary{Scope: Scope(s.Scope), Title: s.Title, Operator: s.Operator}
}

func storeChange(c *change) changeV2 {
	return changeV2{Alert: stored.FromAlert(c.alert), Since: c.since}
}

func (c changeV2) restore() *change { return &change{alert: c.Alert.Model(), since: c.Since} }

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
