package delivery

import (
	"context"
	"errors"
	"time"

	"github.com/grafana/loki-client-go/pkg/backoff"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pause"
	"github.com/loopwatch/loopwatch/sinks"
)

const (
	minRetry = 500 * time.Millisecond
	maxRetry = 30 * time.Second
	// maxRetryAfter caps the wait that a destination may ask for.
	maxRetryAfter = 15 * time.Minute

	// A refusal may come from a proxy that is being reconfigured, so a notification is
	// skipped only once it has been refused for a while. That is short if the answer blames
	// the notification, since others wait behind it, and long if they would fare no better.
	contentRefusalLimit  = 5 * time.Second
	endpointRefusalLimit = 10 * time.Minute

	// finishTimeout is how long an attempt in flight may go on after its route has been
	// told to stop. The destination may have taken it already, and would get it twice.
	finishTimeout = 15 * time.Second
)

// withGrace returns a context that ends finishTimeout after ctx does.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		pause.For(graceful, finishTimeout)
		cancel()
	})
	return graceful, func() {
		stop()
		cancel()
	}
}

// send tries n until the sink takes it or has refused it for long enough. It starts
// no attempt after ctx has ended, and makes and records each one under graceful.
func (r *Route) send(ctx, graceful context.Context, n model.Notification) error {
	delays := backoff.New(ctx, backoff.BackoffConfig{MinBackoff: minRetry, MaxBackoff: maxRetry})
	var refusedSince time.Time
	for wait := time.Duration(0); pause.For(ctx, max(wait, time.Until(r.notBefore))); wait = delays.NextDelay() {
		err := r.attempt(func() error { return r.sink.Send(graceful, n) })
		switch {
		case err == nil:
			return r.recordDelivery(graceful, n)
		case graceful.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errStoreRead):
			return err
		case !sinks.IsPermanent(err):
			refusedSince = time.Time{}
		case refusedSince.IsZero():
			refusedSince = time.Now()
		case time.Since(refusedSince) >= refusalLimit(err):
			return r.recordRefusal(graceful, n, err)
		}
		r.notBefore = time.Now().Add(retryAfter(err))
		r.recordFailure(graceful, &r.sendFailing, err)
	}
	return ctx.Err()
}

func refusalLimit(err error) time.Duration {
	if refusal, ok := errors.AsType[*sinks.Error](err); ok && refusal.EndpointAtFault {
		return endpointRefusalLimit
	}
	return contentRefusalLimit
}

// retryAfter returns the wait that the destination asked for, or zero.
func retryAfter(err error) time.Duration {
	if refusal, ok := errors.AsType[*sinks.Error](err); ok {
		return min(refusal.RetryAfter, maxRetryAfter)
	}
	return 0
}
