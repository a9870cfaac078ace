// Package sinks says what a destination for alerts must do. Each destination
// has a package below this one. A sink makes one attempt and says whether its
// failure is worth another; order, routing and retries are the caller's.
package sinks

import (
	"context"
	"errors"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// Sink is one destination. Send and Refresh are called one at a time.
type Sink interface {
	// Wants reports whether the destination has any use for n.
	Wants(n model.Notification) bool
	// Send makes one attempt, and returns nil only once the destination has
	// accepted n. Any failure is worth a retry unless it is an *Error that says
	// otherwise. No error holds a credential. The same n may be sent again.
	Send(ctx context.Context, n model.Notification) error
}

// Refresher is a Sink whose destination forgets an alert that is not repeated.
type Refresher interface {
	// RefreshInterval is how often Refresh must be called.
	RefreshInterval() time.Duration
	// Refresh makes one attempt to repeat the alerts that are firing.
	Refresh(ctx context.Context, firing []model.Alert) error
}

// Store is a small durable map that belongs to one sink. Keys hold letters, digits and dots.
type Store interface {
	// Get returns nil, and no error, for a key that has no value.
	Get(ctx context.Context, key string) ([]byte, error)
	Put(ctx context.Context, key string, value []byte) error
	Delete(ctx context.Context, key string) error
}

// Error is a destination's refusal.
type Error struct {
	// Reason is the answer in words, safe to log and show.
	Reason string
	// Permanent means that the same notification would be refused again.
	Permanent bool
	// EndpointAtFault marks a permanent refusal that is about the address or the
	// credentials rather than this notification, so any other would be refused too.
	EndpointAtFault bool
	// RetryAfter is the wait that the destination asked for, or zero.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Reason }

// IsPermanent reports whether err is a refusal that no retry can overcome.
func IsPermanent(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Permanent
}
