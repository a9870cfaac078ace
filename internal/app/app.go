// Package app joins the inputs, the bus, the engine, the sinks and the page
// into one running process.
package app

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/forward"
	"github.com/loopwatch/loopwatch/ingest/lokipull"
	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/source"
)

// Options are what an App takes from the process around it. Every field must be set.
type Options struct {
	// Stdout takes the alerts when no sink is set.
	Stdout  io.Writer
	Logger  *slog.Logger
	Version string
}

// App is one replica of loopwatch.
type App struct {
	cfg      config.Config
	opts     Options
	log      *slog.Logger
	registry *prometheus.Registry

	rules    *activeRules
	machines *machines
	clusters *clusterMetrics
	watch    *alertWatch
	gate     *ingest.Gate
	intake   *intake
	guards   guards
	forward  *forward.Server    // nil when that input is off
	follower *lokipull.Follower // likewise

	httpListener, forwardListener net.Listener
	// backend is nil until the bus is open, which can take long with an external NATS.
	backend atomic.Pointer[backend]
}

// Check reads every file that the settings name, and reports all that would
// keep New from working. It opens no port and no data folder.
func Check(cfg config.Config, opts Options) error {
	_, err := prepare(cfg, opts)
	return err
}

// New does what Check does, and opens the ports. Run closes them.
func New(cfg config.Config, opts Options) (*App, error) {
	a, err := prepare(cfg, opts)
	if err != nil {
		return nil, err
	}
	if err := a.listen(); err != nil {
		return nil, cfg.Locate(err)
	}
	return a, nil
}

func prepare(cfg config.Config, opts Options) (*App, error) {
	a := &App{cfg: cfg, opts: opts, log: opts.Logger, registry: newRegistry(opts.Version)}
	gateMetrics := prometheus.NewRegistry()
	a.gate = ingest.NewGate(cfg.Limits, gateMetrics, a.log)
	a.registry.MustRegister(gateMetrics)

	var rulesErr, guardsErr, maskErr, watchErr, forwardErr, followerErr error
	a.rules, rulesErr = loadRules(cfg.Rules, a.registry)
	if rulesErr == nil {
		a.warnOfLikelyMistakes(a.rules.current.Load())
	}
	a.machines = newMachines(cfg, a.rules, source.NewDoor(operatorRegistry{a}), a.registry, a.log)
	a.machines.remasker, maskErr = newRemasker(cfg.Engine)
	a.watch, watchErr = a.newAlertWatch()
	a.clusters = newClusterMetrics(a.registry, viewer{a}.dismissed)
	a.intake = newIntake(a.machines.door, maxIntakeBytes(cfg.NATS.StorageBytes), gateMetrics, a.machines.metrics.evictions)
	a.guards, guardsErr = loadGuards(cfg.HTTP)
	if cfg.Forward.Addr != "" {
		a.forward, forwardErr = forward.NewServer(cfg.Forward, store{a}, a.gate, a.log)
	}
	if cfg.LokiPull.Enabled() {
		a.follower, followerErr = lokipull.NewFollower(cfg.LokiPull, a.gate, a.registry, a.log)
	}
	return a, errors.Join(cfg.Locate(errors.Join(guardsErr, maskErr, watchErr, forwardErr, followerErr, a.checkSinks())), rulesErr)
}

// Run serves until ctx ends. It then drains: the inputs finish what they have
// begun, and the detectors' state is saved. It is called once.
func (a *App) Run(ctx context.Context) error {
	defer a.closeListeners()
	inputs, serving := errgroup.WithContext(ctx)
	serving, stopInputs := context.WithCancel(serving)
	defer stopInputs()
	inputs.Go(func() error { return a.serveHTTP(serving) })

	b, err := a.openBackend(serving)
	if err != nil {
		if serving.Err() != nil {
			err = nil // stopped while waiting for NATS
		}
		stopInputs()
		return errors.Join(err, inputs.Wait())
	}
	a.backend.Store(b)
	if a.forward != nil {
		inputs.Go(func() error { return a.forward.Serve(serving, a.forwardListener) })
	}
	inputs.Go(func() error {
		a.shareIntake(serving, b)
		return nil
	})
	a.announce(b)
	defer context.AfterFunc(ctx, func() { a.log.Info("stopping: finishing requests and saving state") })()

	// The bus outlasts the inputs, so that they can store what they have read.
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWorking()
	var workers errgroup.Group
	workers.Go(func() error {
		b.bus.Run(working, a.machines.on(b.bus), a.jobs(b)...)
		stopInputs()
		if working.Err() == nil {
			return errors.New("the bus has stopped; the log above says why")
		}
		return nil
	})
	err = inputs.Wait()
	stopWorking()
	return errors.Join(err, workers.Wait(), b.bus.Close())
}

// jobs lists the work, other than the partitions and the correlator, that one replica at a time does.
func (a *App) jobs(b *backend) []bus.Job {
	var jobs []bus.Job
	for _, s := range b.sinks {
		jobs = append(jobs, s.job())
	}
	if b.watchQueue != nil {
		jobs = append(jobs, b.watchQueue.Job(a.watch.handle))
	}
	if a.follower != nil {
		jobs = append(jobs, bus.Job{Name: "loki-pull", Run: a.pullFromLoki})
	}
	return jobs
}

// pullFromLoki leaves it to the bus whether a damaged position stops the job or is dropped.
func (a *App) pullFromLoki(ctx context.Context, position *bus.Position) error {
	err := a.follower.Run(ctx, store{a}, position)
	if errors.Is(err, lokipull.ErrDamaged) {
		if err = position.Discard(ctx, err); err == nil {
			err = a.follower.Run(ctx, store{a}, position)
		}
	}
	return err
}

// announce tells whoever started the process where to send logs and where to look.
func (a *App) announce(b *backend) {
	nats := "embedded"
	if a.cfg.NATS.URL != "" || a.cfg.NATS.URLFile != "" {
		nats = "external"
	}
	dataDir, err := filepath.Abs(a.cfg.DataDir)
	if err != nil {
		dataDir = a.cfg.DataDir
	}
	a.log.Info("loopwatch has started", "version", a.opts.Version, "data_dir", dataDir, "nats", nats)
	a.log.Info("serving the page, the API and the HTTP inputs", "url", a.URL())
	if a.forward != nil {
		a.log.Info("taking logs from Fluent Bit's forward output", "addr", a.ForwardAddr())
	}
	if a.follower != nil {
		a.log.Info("pulling logs from Loki", "query", a.cfg.LokiPull.Query)
	}
	if watcher := a.watch.watcher; watcher != nil {
		a.log.Info("watching the objects of new alerts", "server", watcher.Host(), "cluster", a.watch.cluster)
	}
	if names := b.sinkNames(); names != consoleSink {
		a.log.Info("sending alerts", "sinks", names)
	} else {
		a.log.Info("no sink is set, so alerts are printed; --slack-url, --webhook-url, --loki-url or --alertmanager-url sends them on")
	}
}
