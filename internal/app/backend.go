package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify/delivery"
	"github.com/loopwatch/loopwatch/sinks"
)

// consoleSink is the name of the route that stands in when no sink is set.
const consoleSink = "console"

var errStarting = errors.New("loopwatch is starting, and is not yet connected to NATS")

// backend is the parts that need NATS.
type backend struct {
	bus     *bus.Bus
	outlets []outlet
	// missing counts the partitions that the latest view lacked.
	missing atomic.Int64
}

// outlet is one sink with the notifications that wait for it.
type outlet struct {
	route *delivery.Route
	queue *bus.Queue
}

func (a *App) openBackend(ctx context.Context) (_ *backend, err error) {
	b := &backend{}
	if b.bus, err = bus.Open(ctx, a.cfg.NATS, a.cfg.DataDir, a.registry, a.log); err != nil {
		return nil, err
	}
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
		b.outlets = append(b.outlets, outlet{route, queue})
	}
	return b, nil
}

func (a *App) newRoutes(reg prometheus.Registerer, stores func(sink string) sinks.Store) ([]*delivery.Route, error) {
	return delivery.New(a.cfg.Sinks, delivery.Environment{
		Links: a.cfg.Notify.Links(), Store: stores, Firing: picture{a}.Alerts,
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
	for _, o := range b.outlets {
		names = append(names, o.route.Name())
	}
	return strings.Join(names, ",")
}

// job keeps a sink's deliveries and its repeats of firing alerts on one replica.
func (o outlet) job() bus.Job {
	deliveries := o.queue.Job(o.route.Handle)
	return bus.Job{Name: deliveries.Name, Run: func(ctx context.Context, position *bus.Position) error {
		var repeats sync.WaitGroup
		defer repeats.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		repeats.Go(func() { o.route.Run(ctx) })
		return deliveries.Run(ctx, position)
	}}
}

// picture is what the page, the API and the sinks read: the state of every replica.
type picture struct{ app *App }

func (p picture) view(ctx context.Context) (bus.View, error) {
	b := p.app.backend.Load()
	if b == nil {
		return bus.View{}, errStarting
	}
	view := b.bus.View(ctx)
	if ctx.Err() == nil {
		b.missing.Store(int64(len(view.Missing)))
	}
	return view, ctx.Err()
}

// Gap says what the latest reading lacked, or nothing if it was whole.
func (p picture) Gap() string {
	if b := p.app.backend.Load(); b != nil {
		if missing := b.missing.Load(); missing > 0 {
			return fmt.Sprintf("No answer came from %d of %d partitions, so alerts and operators may be absent or out of date. "+
				"A start or a takeover ends within 30 s; if this lasts, see /readyz and the log of each replica.", missing, p.app.cfg.NATS.Partitions)
		}
	}
	return ""
}

func (p picture) Alerts(ctx context.Context) ([]model.Alert, error) {
	view, err := p.view(ctx)
	return view.Alerts, err
}

func (p picture) Operators(ctx context.Context) ([]model.Operator, error) {
	view, err := p.view(ctx)
	return view.Operators, err
}

func (p picture) Sinks(ctx context.Context) ([]model.SinkHealth, error) {
	b := p.app.backend.Load()
	if b == nil {
		return nil, errStarting
	}
	var all []model.SinkHealth
	for _, o := range b.outlets {
		health, err := o.route.Health(ctx)
		if err == nil {
			health.Pending, err = o.queue.Pending(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("sink %s: %w", o.route.Name(), err)
		}
		all = append(all, health)
	}
	return all, nil
}
