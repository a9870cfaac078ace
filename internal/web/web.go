// Package web serves loopwatch's read-only page and its JSON API.
package web

import (
	"context"
	"net/http"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Source gives the whole picture, across all replicas. Its methods are called
// concurrently, on every request, and what they return is never changed.
type Source interface {
	// Alerts returns the firing and the recently resolved alerts, in any order.
	Alerts(ctx context.Context) ([]model.Alert, error)
	Operators(ctx context.Context) ([]model.Operator, error)
	Sinks(ctx context.Context) ([]model.SinkHealth, error)
}

// Options are what the page needs beside its Source.
type Options struct {
	// Now is the clock; nil means time.Now.
	Now func() time.Time
	// ForwardAddr and HTTPAddr are the addresses that are listened on, as
	// host:port. The page shows them until logs arrive. ForwardAddr is empty
	// when that input is off.
	ForwardAddr, HTTPAddr string
	// Version is shown in the footer.
	Version string
}

// New returns the handler of the page and of /api/v1/. Mount it at "/": it
// answers 404 for any path that it does not know.
func New(source Source, opts Options) http.Handler {
	return http.NewServeMux()
}
