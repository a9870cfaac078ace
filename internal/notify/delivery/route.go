package delivery

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/grafana/loki-client-go/pkg/backoff"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
	"github.com/loopwatch/loopwatch/internal/pause"
	"github.com/loopwatch/loopwatch/sinks"
	"github.com/loopwatch/loopwatch/sinks/console"
)

const (
	minRetry = 500 * time.Millisecond
	maxRetry = 30 * time.Second
	// maxRetryAfter caps the wait that a destination may ask for.
	maxRetryAfter = 15 * time.Minute
)

// Environment is what routes need from the process around them. Every field must be set.
type Environment struct {
	Links sinks.Links
	// Store returns the named sink's durable map, which every replica sees alike.
	Store func(sink string) sinks.Store
	// Firing returns the alerts of every partition, with their incidents and rivals.
	// Resolved ones may be among them, and are passed over.
	Firing func(context.Context) ([]model.Alert, error)
	// Stdout takes the alerts where no sink is set.
	Stdout     io.Writer
	Registerer prometheus.Registerer
	Logger     *slog.Logger
}

// Route delivers to one sink. Handle and Run belong together, on one replica at
// a time; Health may be called on any.
type Route struct {
	name, kind string
	match      Filter
	store      sinks.Store
	firing     func(context.Context) ([]model.Alert, error)
	log        *slog.Logger
	metrics    metrics

	// sending lets the sink have one call at a time.
	sending sync.Mutex
	sink    sinks.Sink

	// recording guards the stored record's updates, and these: whether Handle, and Run, are retrying.
	recording                   sync.Mutex
	sendFailing, refreshFailing bool
}

// New reads the sinks' files and returns a route for each. With no sink set, it returns one that prints.
func New(cfg Config, env Environment) ([]*Route, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	entries := cfg.entries()
	if len(entries) == 0 {
		entries = []entry{{Routing: Routing{Name: "console"}, kind: "console", open: func(_ string, links sinks.Links, _ sinks.Store) (sinks.Sink, error) {
			return console.New(env.Stdout, links), nil
		}}}
	}
	metricsOf := registerMetrics(env.Registerer)
	var routes []*Route
	var errs []error
	for _, e := range entries {
		store := env.Store(e.Name)
		sink, err := e.open(e.Name, env.Links, sinkStore{store})
		errs = append(errs, notify.Under(e.key, err))
		routes = append(routes, &Route{
			name: e.Name, kind: e.kind, match: e.Match, sink: sink, store: store, firing: env.Firing,
			log: env.Logger.With("sink", e.Name), metrics: metricsOf(e.Name, e.kind),
		})
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return routes, nil
}

// Name is the sink's name, which keys its queue.
func (r *Route) Name() string { return r.name }

// Handle blocks until the sink has taken n, has refused it for good, or has no
// use for it. It fails only when ctx ends or the store does; it must then be
// called with n again, before any later notification of its incident.
func (r *Route) Handle(ctx context.Context, n model.Notification) error {
	if !r.match.isSet() {
		return r.deliver(ctx, n)
	}
	key := "share." + n.Incident
	s, err := load[share](ctx, r, key)
	if err != nil {
		return err
	}
	followed := len(s.Firing) > 0
	if err := r.deliver(ctx, s.narrow(n, r.match.takes)); err != nil {
		return err
	}
	switch {
	case len(s.Firing) > 0:
		return save(ctx, r, key, s)
	case followed:
		return r.store.Delete(ctx, key)
	}
	return nil
}

func (r *Route) deliver(ctx context.Context, n model.Notification) error {
	if len(n.Alerts) == 0 || !r.sink.Wants(n) {
		return nil
	}
	rec, err := load[record](ctx, r, recordKey)
	if err != nil || rec.Done == n.ID {
		return err
	}
	delays := backoff.New(ctx, backoff.BackoffConfig{MinBackoff: minRetry, MaxBackoff: maxRetry})
	for {
		err := r.attempt(func() error { return r.sink.Send(ctx, n) })
		switch {
		case err == nil:
			return r.noteDelivery(ctx, n)
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errStoreRead):
			return err
		case sinks.IsPermanent(err):
			return r.noteRefusal(ctx, n, err)
		}
		r.noteFailure(ctx, &r.sendFailing, err)
		if !pause.For(ctx, retryDelay(delays, err)) {
			return ctx.Err()
		}
	}
}

// Run blocks until ctx ends. Meanwhile it repeats the firing alerts to a sink that would forget them.
func (r *Route) Run(ctx context.Context) {
	defer r.handOver()
	refresher, ok := r.sink.(sinks.Refresher)
	if !ok {
		<-ctx.Done()
		return
	}
	interval := refresher.RefreshInterval()
	delays := backoff.New(ctx, backoff.BackoffConfig{MinBackoff: minRetry, MaxBackoff: min(maxRetry, interval)})
	for wait := time.Duration(0); pause.For(ctx, wait); {
		switch err := r.refresh(ctx, refresher); {
		case ctx.Err() != nil:
		case err != nil:
			r.noteFailure(ctx, &r.refreshFailing, err)
			wait = retryDelay(delays, err)
		default:
			r.noteRefresh(ctx)
			delays.Reset()
			wait = interval
		}
	}
}

func (r *Route) refresh(ctx context.Context, refresher sinks.Refresher) error {
	all, err := r.firing(ctx)
	if err != nil {
		return err
	}
	var mine []model.Alert
	for _, a := range all {
		if a.Status == model.Firing && !a.Historic && !a.Advice && r.match.takes(a) {
			mine = append(mine, a)
		}
	}
	return r.attempt(func() error { return refresher.Refresh(ctx, mine) })
}

func (r *Route) attempt(call func() error) error {
	r.sending.Lock()
	defer r.sending.Unlock()
	return call()
}

func retryDelay(delays *backoff.Backoff, err error) time.Duration {
	delay := delays.NextDelay()
	if refusal, ok := errors.AsType[*sinks.Error](err); ok {
		delay = max(delay, min(refusal.RetryAfter, maxRetryAfter))
	}
	return delay
}
