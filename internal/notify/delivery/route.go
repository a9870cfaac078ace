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
	match      Match
	store      sinks.Store
	firing     func(context.Context) ([]model.Alert, error)
	log        *slog.Logger
	metrics    metrics

	// sending lets the sink have one call at a time.
	sending sync.Mutex
	sink    sinks.Sink
	// notBefore is the end of the wait that the destination last asked Handle for.
	notBefore time.Time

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
// called with n again, before any later notification of its incident. An attempt
// that is in flight when ctx ends is allowed to finish.
func (r *Route) Handle(ctx context.Context, n model.Notification) error {
	if n.Recipient != "" && n.Recipient != r.name {
		return nil
	}
	graceful, cancel := withGrace(ctx)
	defer cancel()
	if !r.match.isSet() {
		return r.deliver(ctx, graceful, n)
	}
	key := subsetKeyPrefix + n.Incident
	s, err := load[subset](graceful, r, key)
	if err != nil {
		return err
	}
	followed := len(s.Firing) > 0
	if err := r.deliver(ctx, graceful, s.filter(n, r.match.matches)); err != nil {
		return err
	}
	switch {
	case len(s.Firing) > 0:
		return save(graceful, r, key, s)
	case followed:
		return r.store.Delete(graceful, key)
	}
	return nil
}

// deliver sends n, unless the sink has no use for it or had it just before a restart.
func (r *Route) deliver(ctx, graceful context.Context, n model.Notification) error {
	if len(n.Alerts) == 0 || !r.sink.Wants(n) {
		return nil
	}
	rec, err := load[routeState](graceful, r, stateKey)
	if err != nil || rec.Done == n.ID {
		return err
	}
	return r.send(ctx, graceful, n)
}

// Run blocks until ctx ends. Meanwhile it repeats the firing alerts to a sink that would forget them.
func (r *Route) Run(ctx context.Context) {
	r.takeOver(ctx)
	defer r.handOver()
	refresher, ok := r.sink.(sinks.Refresher)
	if !ok {
		<-ctx.Done()
		return
	}
	interval := refresher.RefreshInterval()
	delays := backoff.New(ctx, backoff.BackoffConfig{MinBackoff: minRetry, MaxBackoff: min(maxRetry, interval)})
	for wait := time.Duration(0); pause.For(ctx, wait); {
		switch repeated, err := r.refresh(ctx, refresher); {
		case ctx.Err() != nil:
		case err != nil:
			r.recordFailure(ctx, &r.refreshFailing, err)
			wait = max(delays.NextDelay(), retryAfter(err))
		default:
			r.recordRefresh(ctx, repeated)
			delays.Reset()
			wait = interval
		}
	}
}

// refresh repeats the firing alerts that the sink takes, and returns how many there are.
func (r *Route) refresh(ctx context.Context, refresher sinks.Refresher) (int, error) {
	all, err := r.firing(ctx)
	if err != nil {
		return 0, err
	}
	var mine []model.Alert
	for _, a := range all {
		if a.Status == model.Firing && !a.Historic && !a.Advice && len(a.SilencedBy) == 0 && r.match.matches(a) {
			mine = append(mine, a)
		}
	}
	return len(mine), r.attempt(func() error { return refresher.Refresh(ctx, mine) })
}

func (r *Route) attempt(call func() error) error {
	r.sending.Lock()
	defer r.sending.Unlock()
	return call()
}
