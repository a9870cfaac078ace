package stored

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Watch is a model.Watch as it is stored.
type Watch struct {
	At         time.Time      `json:"at"`
	Seconds    float64        `json:"seconds,omitempty"`
	Object     object         `json:"object"`
	Findings   []watchFinding `json:"findings,omitempty"`
	BlindSpots []string       `json:"blind_spots,omitempty"`
	Error      string         `json:"error,omitempty"`
}

// FromWatch returns the stored form of a watch's result.
func FromWatch(w model.Watch) Watch {
	return Watch{At: w.At, Seconds: w.Seconds, Object: fromObject(w.Object), Findings: Each(w.Findings, fromFinding), BlindSpots: w.BlindSpots, Error: w.Error}
}

// Model returns the result that was stored.
func (w Watch) Model() model.Watch {
	return model.Watch{At: w.At, Seconds: w.Seconds, Object: w.Object.model(), Findings: Each(w.Findings, watchFinding.model), BlindSpots: w.BlindSpots, Error: w.Error}
}

type watchFinding struct {
	Object   object        `json:"object"`
	Changes  int           `json:"changes"`
	Summary  string        `json:"summary"`
	Fields   []fieldChange `json:"fields,omitempty"`
	NextStep string        `json:"next_step"`
}

func fromFinding(f model.WatchFinding) watchFinding {
	fields := Each(f.Fields, func(f model.FieldChange) fieldChange { return fieldChange(f) })
	return watchFinding{Object: fromObject(f.Object), Changes: f.Changes, Summary: f.Summary, Fields: fields, NextStep: f.NextStep}
}

func (f watchFinding) model() model.WatchFinding {
	fields := Each(f.Fields, func(f fieldChange) model.FieldChange { return model.FieldChange(f) })
	return model.WatchFinding{Object: f.Object.model(), Changes: f.Changes, Summary: f.Summary, Fields: fields, NextStep: f.NextStep}
}
