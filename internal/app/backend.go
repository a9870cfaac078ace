package app

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify/delivery"
	"github.com/loopwatch/loopwatch/internal/web"
	"github.com/loopwatch/loopwatch/sinks"
)

// consoleSink is the name of the route that stands in when no sink is set.
const consoleSink = "console"

var errStarting = web.ErrStarting

// backend is the parts that need NATS.
type backend struct {
	bus     *bus.Bus
	sinks   []queuedSink
	history historyReader
	// watchQueue is nil while the watch is off.
	watchQueue *bus.Queue
	// gap says which jobs did not answer when the view was last read.
	gap atomic.Pointer[string]
}

// queuedSink is one sink with the notifications that wait for it.
type queuedSink struct {
	route    *delivery.Route
	queue    *bus.Queue
	remasker remasker
}

func (a *App) openBackend(ctx context.Context) (_ *backend, err error) {
	b := &backend{}
	if b.bus, err = bus.Open(ctx, a.cfg.NATS, a.cfg.DataDir, a.registry, a.log); err != nil {
		return nil, err
	}
	b.history.bus = b.bus
	defer func() {
		if err != nil {
			err = errors.Join(err, b.bus.Close())
		}
	}()
	routes, err := a.newRoutes(a.registry, func(sink string) sinks.Store { return b.bus.Store(sink) })
	if err != nil {
		return nil, err
	}
	for _, route := range routes {
		queue, err := b.bus.Queue(ctx, route.Name())
		if err != nil {
			return nil, err
		}
		if queue.New {
			if err := b.command(ctx, correlator.AddSink(route.Name())); err != nil {
				a.log.Warn("a new sink will hear of open incidents only when they change", "sink", route.Name(), "error", err)
			}
		}
		b.sinks = append(b.sinks, queuedSink{route, queue, a.machines.remasker})
	}
	if a.watch.watcher != nil {
		if b.watchQueue, err = b.bus.Queue(ctx, watchQueue); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (a *App) newRoutes(reg prometheus.Registerer, stores func(sink string) sinks.Store) ([]*delivery.Route, error) {
	return delivery.New(a.cfg.Sinks, delivery.Environment{
		Links: a.cfg.Notify.Links(), Store: stores, Firing: viewer{a}.placedAlerts,
		Stdout: a.opts.Stdout, Registerer: reg, Logger: a.log,
	})
}

// checkSinks makes routes that are never used, to read their files before there is a bus.
func (a *App) checkSinks() error {
	_, err := a.newRoutes(prometheus.NewRegistry(), func(string) sinks.Store { return nil })
	return err
}

func (b *backend) sinkNames() string {
	var names []string
	for _, s := range b.sinks {
		names = append(names, s.route.Name())
	}
	return strings.Join(names, ",")
}

// job keeps a sink's deliveries and its repeats of firing alerts on one replica.
func (s queuedSink) job() bus.Job {
	deliveries := s.queue.Job(func(ctx context.Context, n model.Notification) error {
		return s.route.Handle(ctx, s.remasker.notification(n))
	})
	return bus.Job{Name: deliveries.Name, Run: func(ctx context.Context, position *bus.Position) error {
		var repeats sync.WaitGroup
		defer repeats.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		repeats.Go(func() { s.route.Run(ctx) })
		return deliveries.Run(ctx, position)
	}}
}
