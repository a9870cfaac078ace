package correlator

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/stored"
)

// maxHandoverMembers keeps a piece of a handed-over incident within MaxUpdateBytes, however long its names are.
const maxHandoverMembers = 8

// incidentsV1 is a frozen copy of what each partition kept about its incidents in format 1.
type incidentsV1 struct {
	ByOperator map[string]operatorV1 `json:"desks"`
	// Done holds the resolved alerts that had been taken in.
	Done map[string]bool `json:"done"`
}

// operatorV1 lacks the time since which its changes had waited: they wait once more.
type operatorV1 struct {
	Arrived map[string]stored.AlertV1 `json:"arrived"`
	Ended   map[string]stored.AlertV1 `json:"ended"`
	Open    []incidentV1              `json:"open"`
}

// incidentV1 lacks the leading rule and the mark of an overflow, which now follow from the members.
type incidentV1 struct {
	ID           string                    `json:"id"`
	Past         bool                      `json:"past"`
	Since        time.Time                 `json:"since"`
	LeadSymptoms map[string]time.Time      `json:"stories"`
	Members      map[string]stored.AlertV1 `json:"members"`
	Objects      int                       `json:"objects"`
	Peak         int                       `json:"peak"`
	PeakTitle    string                    `json:"peak_title"`
	Sent         int                       `json:"sent"`
	ToldAt       time.Time                 `json:"told_at"`
	ToldObjects  int                       `json:"told_objects"`
	Symptoms     []string                  `json:"symptoms"`
	Severity     string                    `json:"severity"`
	Joined       int                       `json:"joined"`
	JoinedAt     time.Time                 `json:"joined_at"`
	Surged       bool                      `json:"surged"`
	Interval     time.Duration             `json:"hold"`
}

// migrate prepares to hand a partition's incidents, and its unsent changes, over to the Correlator.
func (t *Tracker) migrate(line []byte) error {
	var old incidentsV1
	err := json.Unmarshal(line, &old)
	if err == nil && (old.ByOperator == nil || old.Done == nil) {
		err = errors.New("a part is missing")
	}
	if err != nil {
		return fmt.Errorf("the incidents of format 1 cannot be read: %w", err)
	}
	for _, name := range sortedKeys(old.ByOperator) {
		operator := old.ByOperator[name]
		for _, in := range operator.Open {
			t.handOverIncident(in)
		}
		for _, changes := range []map[string]stored.AlertV1{operator.Arrived, operator.Ended} {
			for _, id := range sortedKeys(changes) {
				a, _ := trim(changes[id].Model(), 0)
				t.handover = append(t.handover, entryV2{Alert: new(stored.FromAlert(a))})
				t.sent[id] = sentAs(a)
			}
		}
	}
	for id := range old.Done {
		t.sent[id] = sentAlert{status: model.Resolved}
	}
	t.resend = true
	return nil
}

func (t *Tracker) handOverIncident(old incidentV1) {
	var members []model.Alert
	for _, id := range sortedKeys(old.Members) {
		members = append(members, outline(old.Members[id].Model()))
		t.sent[id] = sentAs(members[len(members)-1])
	}
	if len(members) == 0 {
		return
	}
	summary := storeSummary(Summarize(members, Scope{Objects: old.Objects}))
	peak, toldScope := summary, summary.Scope
	peak.Title, peak.Scope.Objects, toldScope.Objects = old.PeakTitle, old.Peak, old.ToldObjects
	head := incidentV2{
		ID: old.ID, Past: old.Past, Since: old.Since, Summary: summary, Peak: peak, Sent: old.Sent,
		Notified: notifyLogV2{
			At: old.ToldAt, Scope: toldScope, Severity: old.Severity, Symptoms: old.Symptoms,
			Joined: old.Joined, JoinedAt: old.JoinedAt, Surged: old.Surged, Interval: old.Interval,
		},
	}
	for chunk := range slices.Chunk(members, maxHandoverMembers) {
		piece := head
		for _, a := range chunk {
			piece.Members = append(piece.Members, memberV2{Alert: stored.FromAlert(a)})
		}
		t.handover = append(t.handover, entryV2{Incident: &piece})
	}
	for _, symptom := range sortedKeys(old.LeadSymptoms) {
		piece := incidentV2{ID: old.ID, Superseded: []supersededV2{
			{Cluster: members[0].Cluster, Operator: members[0].Operator, Symptom: symptom, At: old.LeadSymptoms[symptom]},
		}}
		t.handover = append(t.handover, entryV2{Incident: &piece})
	}
}
