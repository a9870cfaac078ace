package correlator

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
)

// HistoryIndex outlines the stored history, so that a list of incidents reads no
// record twice, and one incident reads only its own. It is not safe for concurrent use.
type HistoryIndex struct {
	// byID finds an incident by its own id, or by that of an alert which was kept.
	byID map[string]*indexedIncident
	// first is the sequence number of the oldest record that is still stored.
	first uint64
	// listed is nil after any change.
	listed *model.History
}

type indexedIncident struct {
	model.PastIncident
	closed bool
	// records are the sequence numbers of those that hold alerts, and last that of the newest of all.
	records []uint64
	last    uint64
}

// NewHistoryIndex returns the index of an empty history.
func NewHistoryIndex() *HistoryIndex { return &HistoryIndex{byID: map[string]*indexedIncident{}} }

// Add takes the next record, with its number in the stream.
func (x *HistoryIndex) Add(sequence uint64, record model.HistoryRecord) {
	in := x.byID[record.Incident.ID]
	if in == nil {
		in = &indexedIncident{PastIncident: model.PastIncident{ID: record.Incident.ID}}
		x.byID[in.ID] = in
	}
	extend(&in.PastIncident, record.Incident)
	in.closed, in.last, x.listed = record.Closed, sequence, nil
	if len(record.Alerts) > 0 {
		in.records = append(in.records, sequence)
	}
	for _, a := range record.Alerts {
		x.byID[a.ID] = in
	}
}

// DropBefore forgets the incidents whose records have all left the stream.
func (x *HistoryIndex) DropBefore(first uint64) {
	if first != x.first {
		x.first, x.listed = first, nil
		maps.DeleteFunc(x.byID, func(_ string, in *indexedIncident) bool { return in.last < first })
	}
}

// History returns the incidents that are over, and every trouble. Its slices are never changed.
func (x *HistoryIndex) History() model.History {
	if x.listed != nil {
		return *x.listed
	}
	var h model.History
	for id, in := range x.byID {
		if id != in.ID {
			continue
		}
		// A log that has stopped is not its operator's trouble.
		if in.Detector != ruleset.LogsStopped {
			h.Troubles = append(h.Troubles, in.Troubles...)
		}
		if in.closed && len(x.Records(id)) > 0 {
			h.Incidents = append(h.Incidents, in.PastIncident)
		}
	}
	h.Troubles = MergeTroubles(h.Troubles)
	slices.SortFunc(h.Incidents, func(a, b model.PastIncident) int {
		return cmp.Or(b.ResolvedAt.Compare(a.ResolvedAt), cmp.Compare(a.ID, b.ID))
	})
	x.listed = &h
	return h
}

// Records returns the sequence numbers of the records that hold the alerts of an incident, given its id or an alert's.
func (x *HistoryIndex) Records(id string) []uint64 {
	in := x.byID[id]
	if in == nil {
		return nil
	}
	at, _ := slices.BinarySearch(in.records, x.first)
	return slices.Clone(in.records[at:])
}
