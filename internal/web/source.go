package web

import (
	"context"
	"errors"

	"github.com/loopwatch/loopwatch/internal/model"
)

// ErrStarting is what a Source returns until it has connected to NATS for the first time.
var ErrStarting = errors.New("loopwatch is starting, and is not yet connected to NATS")

// Source gives the whole picture, across all replicas. Its methods are called
// concurrently, and what they return is never changed.
type Source interface {
	// Alerts returns the firing and the recently resolved alerts, in any order,
	// each with its incident and its rivals.
	Alerts(ctx context.Context) ([]model.Alert, error)
	Operators(ctx context.Context) ([]model.Operator, error)
	Sinks(ctx context.Context) ([]model.SinkHealth, error)
	// Gap says in a sentence what the latest reading of alerts or operators
	// lacked, as during a takeover. It is empty if that was whole.
	Gap() string
	Silencer
	Dismisser
	History
}

// Silencer reads and changes the silences that all replicas share. A change that
// has returned is stored, and shows in the next reading unless the correlator is
// away. Its errors are fit to show, and those of model.Refuse get a 4xx status.
type Silencer interface {
	// Silences has the active ones first, and then those that expired in the last week.
	Silences(ctx context.Context) ([]model.Silence, error)
	AddSilence(ctx context.Context, request model.SilenceRequest) (model.Silence, error)
	ExpireSilence(ctx context.Context, id string) error
	// Gap is as in Source.
	Gap() string
}

// Dismisser takes a cluster or an operator to be retired until it is heard again: its logs-stopped
// alert ends, and it is no longer listed. Give an operator's name, or model.AllOperators
// of a cluster, which is also the operator of that cluster's logs-stopped alert.
type Dismisser interface {
	Dismiss(ctx context.Context, operator string) error
}

// History reads the incidents that are over.
type History interface {
	History(ctx context.Context) (model.History, error)
	// PastAlerts returns the stored alerts of an incident, given its id or an
	// alert's, or none if it is not in the history. Each has its Incident set.
	PastAlerts(ctx context.Context, id string) ([]model.Alert, error)
}
