package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// stateVersion is the version of the format that Snapshot writes.
const stateVersion = 1

// Grouper turns the changes in an engine's alerts into notifications. The same
// calls give the same notifications and ids, also across Snapshot and Restore.
// It holds an entry for each alert that the engine lists or has listed within
// the follow-up interval, and is not safe for concurrent use.
type Grouper struct {
	cfg Config
	state
}

type state struct {
	Version int `json:"version"`
	// Desks has an entry for each operator with an open incident or an untold change.
	Desks map[string]*desk `json:"desks"`
	// Done holds the resolved alerts that need no more telling, while the engine lists them.
	Done map[string]bool `json:"done"`
}

// NewGrouper returns a Grouper that has told nothing.
func NewGrouper(cfg Config) *Grouper {
	return &Grouper{cfg: cfg, state: state{Version: stateVersion, Desks: map[string]*desk{}, Done: map[string]bool{}}}
}

// Step takes the engine's whole list of firing and recently resolved alerts at
// the stream time now, and returns the notifications that are due, in the order
// in which they must be sent. It is to be called after every tick.
func (g *Grouper) Step(now time.Time, alerts []model.Alert) []model.Notification {
	if len(alerts) == 0 && len(g.Desks) == 0 && len(g.Done) == 0 {
		return nil
	}
	r := &round{cfg: g.cfg, now: now.UTC(), listed: make(map[string]*model.Alert, len(alerts))}
	for i := range alerts {
		r.listed[alerts[i].ID] = &alerts[i]
	}
	maps.DeleteFunc(g.Done, func(id string, _ bool) bool { return r.listed[id] == nil || r.listed[id].Status == model.Firing })

	known := make(map[string]bool, len(alerts))
	for _, d := range g.Desks {
		d.noteEndings(r, known)
	}
	for _, a := range alerts {
		resolved := a.Status == model.Resolved
		if !known[a.ID] && !g.Done[a.ID] && (resolved || !a.Historic) {
			d := g.desk(a.Operator)
			d.note(r, d.Arrived, a)
		}
		if resolved {
			g.Done[a.ID] = true
		}
	}

	for _, operator := range slices.Sorted(maps.Keys(g.Desks)) {
		d := g.Desks[operator]
		d.tell(r)
		if len(d.Open) == 0 && !d.gathering() {
			delete(g.Desks, operator)
		}
	}
	return r.out
}

func (g *Grouper) desk(operator string) *desk {
	if g.Desks[operator] == nil {
		g.Desks[operator] = &desk{Arrived: map[string]model.Alert{}, Ended: map[string]model.Alert{}}
	}
	return g.Desks[operator]
}

// Pending reports whether changes are being gathered, so that another Step is wanted within a second.
func (g *Grouper) Pending() bool {
	for _, d := range g.Desks {
		if d.gathering() {
			return true
		}
	}
	return false
}

// Snapshot writes the Grouper's state as one line of JSON.
func (g *Grouper) Snapshot(w io.Writer) error {
	if err := json.NewEncoder(w).Encode(g.state); err != nil {
		return fmt.Errorf("write the incident state: %w", err)
	}
	return nil
}

// Restore replaces the Grouper's state by what Snapshot wrote. It reads r to
// its end, and changes nothing if it fails.
func (g *Grouper) Restore(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return fmt.Errorf("read the incident state: %w", err)
	}
	var s state
	err = json.Unmarshal(raw, &s) // a field of another type does not keep Version from being read
	if s.Version > stateVersion {
		return model.NewerFormat("the incident state", s.Version, stateVersion)
	}
	if err == nil && !s.whole() {
		err = errors.New("a part is missing")
	}
	if err != nil {
		return fmt.Errorf("the incident state is damaged: %w", err)
	}
	g.state = s
	return nil
}

func (s state) whole() bool {
	for _, d := range s.Desks {
		if d == nil || d.Arrived == nil || d.Ended == nil || slices.ContainsFunc(d.Open, func(in *thread) bool {
			return in == nil || in.Stories == nil || in.Members == nil || !in.Past && len(in.Members) == 0
		}) {
			return false
		}
	}
	return s.Version > 0 && s.Desks != nil && s.Done != nil
}

// round is what one Step works with.
type round struct {
	cfg    Config
	now    time.Time
	listed map[string]*model.Alert
	out    []model.Notification
}

// firing returns the engine's present view of an alert, if it still fires.
func (r *round) firing(id string) (*model.Alert, bool) {
	a := r.listed[id]
	return a, a != nil && a.Status == model.Firing
}
