package report

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// suspected is a sign from a short log as JSON. It has those of an alert's keys that apply.
type suspected struct {
	Rule       string         `json:"rule"`
	Detector   string         `json:"detector"`
	Severity   model.Severity `json:"severity"`
	Operator   string         `json:"operator"`
	Object     model.Object   `json:"object"`
	LastSeenAt time.Time      `json:"last_seen_at,omitzero"`
	Summary    string         `json:"summary"`
	Advice     bool           `json:"advice"`
	Suspected  bool           `json:"suspected"`
}

// Findings yields what the JSON output lists: the alerts and, if asked for, the advice and the suspicions.
func (r Report) Findings(advice bool) iter.Seq[any] {
	var all []any
	for i := range r.Alerts {
		all = append(all, &r.Alerts[i])
	}
	if !advice {
		return slices.Values(all)
	}
	for i := range r.Advice {
		all = append(all, &r.Advice[i])
	}
	for _, op := range r.Operators {
		for _, s := range r.Suspicions[op.Name] {
			for _, sign := range s.Signs {
				all = append(all, suspected{
					Rule: sign.Detector, Detector: sign.Detector, Severity: model.Info, Operator: op.Name, Object: s.Object, LastSeenAt: op.LastLineAt,
					Summary: sentence(cmp.Or(s.Object.String(), op.Name), sign), Advice: true, Suspected: true,
				})
			}
		}
	}
	return slices.Values(all)
}
