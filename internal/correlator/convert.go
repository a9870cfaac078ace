package correlator

import (
	"cmp"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/stored"
)

func storeIncident(in *incident) incidentV2 {
	l := in.notified
	s := incidentV2{
		ID: in.id, Past: in.past, Since: in.since, Summary: storeSummary(in.summary), Peak: storeSummary(in.peak), Sent: in.sent, Recorded: in.recorded,
		Notified: notifyLogV2{
			At: l.at, Scope: scopeV2(l.scope), Severity: string(l.severity), Symptoms: l.symptoms, Causes: l.causes, Fight: l.fight,
			Joined: l.joined, JoinedAt: l.joinedAt, Surged: l.surged, Interval: l.interval, OpenedAt: l.openedAt,
		},
	}
	for symptom, at := range in.superseded {
		s.Superseded = append(s.Superseded, supersededV2{Cluster: symptom.cluster, Operator: symptom.operator, Symptom: symptom.symptom, At: at})
	}
	slices.SortFunc(s.Superseded, func(a, b supersededV2) int {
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
		l := s.Notified
		in.since, in.summary, in.peak, in.sent, in.recorded = s.Since, s.Summary.restore(), s.Peak.restore(), s.Sent, s.Recorded
		in.notified = notifyLog{
			at: l.At, scope: Scope(l.Scope), severity: model.Severity(l.Severity), symptoms: l.Symptoms, causes: l.Causes, fight: l.Fight,
			joined: l.Joined, joinedAt: l.JoinedAt, surged: l.Surged, interval: l.Interval, openedAt: l.OpenedAt,
		}
	}
	for _, o := range s.Superseded {
		in.superseded[operatorSymptom{o.Cluster, o.Operator, o.Symptom}] = o.At
	}
	return in
}

func (c *Correlator) restoreMember(in *incident, s memberV2) {
	m := &member{Alert: s.Alert.Model(), cause: s.Cause, unsent: s.Unsent, incident: in}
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

func storeHeartbeat(b model.Heartbeat) heartbeatV2 {
	return heartbeatV2{
		Name: b.Operator, Cluster: b.Cluster, Events: b.Witness == model.WitnessEvent, Audit: b.Witness == model.WitnessAudit, Lines: b.Lines,
		Idle: b.Idle, Live: b.Live, From: b.From, To: b.To, Pauses: stored.Each(b.Pauses, storePause),
	}
}

func (o heartbeatV2) restore() model.Heartbeat {
	witness := model.WitnessLog
	switch {
	case o.Events:
		witness = model.WitnessEvent
	case o.Audit:
		witness = model.WitnessAudit
	}
	return model.Heartbeat{
		Operator: o.Name, Cluster: o.Cluster, Witness: witness, Lines: o.Lines,
		Idle: o.Idle, Live: o.Live, From: o.From, To: o.To, Pauses: stored.Each(o.Pauses, pauseV2.restore),
	}
}

func storePause(p model.Pause) pauseV2 { return pauseV2(p) }

func (p pauseV2) restore() model.Pause { return model.Pause(p) }

func storeOperatorLog(op *operatorLog) operatorLogV2 {
	return operatorLogV2{
		Origin: storeOrigin(op.origin), Heartbeat: storeHeartbeat(op.Heartbeat), HeardAt: op.heardAt,
		ArrivalPauses: stored.Each(op.arrivalPauses, storePause), TroubleFrom: op.trouble.from, TroubleTo: op.trouble.to, Dismissed: op.dismissed,
	}
}

func (h operatorLogV2) restore() *operatorLog {
	return &operatorLog{
		origin: h.Origin.restore(), Heartbeat: h.Heartbeat.restore(), heardAt: h.HeardAt,
		arrivalPauses: stored.Each(h.ArrivalPauses, pauseV2.restore), trouble: period{h.TroubleFrom, h.TroubleTo}, dismissed: h.Dismissed,
	}
}

func storeOrigin(o origin) originV2 { return originV2{Partition: o.partition, At: o.at} }

func (o originV2) restore() origin { return origin{partition: o.Partition, at: o.At} }
