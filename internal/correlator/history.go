package correlator

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	// maxRecordedAlerts is how many alerts of one incident the history keeps, so
	// that one flood cannot push a month of other incidents out.
	maxRecordedAlerts = 100
	// maxRecordTroubles keeps a record within one message, however long its names are.
	maxRecordTroubles = 250
)

// History returns the records that the latest Tick has made.
func (c *Correlator) History() []model.HistoryRecord { return c.records }

// record makes the history's records of members that are over, before they leave the incident.
func (in *incident) record(t *tick, over []*model.Alert) []model.HistoryRecord {
	closed := in.past || len(over) == len(in.members)
	over = slices.DeleteFunc(slices.Clone(over), func(a *model.Alert) bool { return a.Resolution == model.Withdrawn })
	if len(over) == 0 && (!closed || in.recorded == 0) {
		return nil
	}
	slices.SortFunc(over, byPriority)
	s := summarize(in.alerts(func(*member) bool { return true }), Scope{})
	past := model.PastIncident{ID: in.id, Title: s.Title, Operator: s.Operator, Objects: s.Objects, Operators: s.Operators, Clusters: s.Clusters}
	var kept messagePart
	var troubles []model.Trouble
	for _, a := range representativesFirst(over) {
		a := in.annotate(t, t.refresh(a))
		if in.recorded < maxRecordedAlerts && kept.add(a, in.recorded) {
			in.recorded++
		} else {
			past.AlertsLeftOut++
		}
		extend(&past, model.PastIncident{
			AlertID: a.ID, Detector: a.Detector, Resolution: a.Resolution, Severity: a.Severity,
			StartedAt: a.StartedAt, LastSeenAt: a.LastSeenAt, ResolvedAt: a.ResolvedAt,
		})
		troubles = append(troubles, model.Trouble{Cluster: a.Cluster, Operator: model.OperatorInCluster(&a), From: a.StartedAt, To: a.LastSeenAt})
	}

	records := []model.HistoryRecord{{Incident: past, Alerts: kept.alerts}}
	for chunk := range slices.Chunk(MergeTroubles(troubles), maxRecordTroubles) {
		if len(records[len(records)-1].Incident.Troubles) > 0 {
			records = append(records, model.HistoryRecord{Incident: model.PastIncident{ID: in.id}})
		}
		records[len(records)-1].Incident.Troubles = chunk
	}
	for i := range records {
		records[i].ID = digest("history", in.id, strconv.FormatInt(t.now.UnixNano(), 10), strconv.Itoa(in.recorded), strconv.Itoa(i))
		records[i].Closed = closed
	}
	return records
}

// extend widens an incident by a later part of it.
func extend(in *model.PastIncident, part model.PastIncident) {
	if part.Objects > in.Objects {
		in.Title, in.Operator, in.Objects, in.Operators, in.Clusters = part.Title, part.Operator, part.Objects, part.Operators, part.Clusters
	}
	if in.AlertID == "" {
		in.AlertID, in.Detector, in.StartedAt = part.AlertID, part.Detector, part.StartedAt
	}
	if part.AlertID != "" {
		in.StartedAt = earliest(in.StartedAt, part.StartedAt)
	}
	if in.Resolution == "" || part.ResolvedAt.After(in.ResolvedAt) {
		in.Resolution, in.ResolvedAt = part.Resolution, part.ResolvedAt
	}
	if part.Severity.Rank() > in.Severity.Rank() {
		in.Severity = part.Severity
	}
	in.LastSeenAt, in.AlertsLeftOut = latest(in.LastSeenAt, part.LastSeenAt), in.AlertsLeftOut+part.AlertsLeftOut
	if len(part.Troubles) > 0 {
		in.Troubles = MergeTroubles(slices.Concat(in.Troubles, part.Troubles))
	}
}

// MergeTroubles joins the troubles of one operator that overlap, and orders
// them by operator and then by time. It reorders its argument.
func MergeTroubles(troubles []model.Trouble) (merged []model.Trouble) {
	slices.SortFunc(troubles, func(a, b model.Trouble) int {
		return cmp.Or(cmp.Compare(a.Operator, b.Operator), a.From.Compare(b.From))
	})
	for _, next := range troubles {
		if last := len(merged) - 1; last >= 0 && merged[last].Operator == next.Operator && !next.From.After(merged[last].To) {
			merged[last].To = latest(merged[last].To, next.To)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}
