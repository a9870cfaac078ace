package app

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/rules"
)

// machines makes the machine of each partition that this replica takes up, and the correlator's.
type machines struct {
	cfg      config.Config
	active   *activeRules
	metrics  *engineMetrics
	door     *source.Door
	log      *slog.Logger
	remasker remasker
}

func newMachines(cfg config.Config, active *activeRules, door *source.Door, reg prometheus.Registerer, log *slog.Logger) *machines {
	return &machines{cfg: cfg, active: active, metrics: newEngineMetrics(reg), door: door, log: log}
}

// on returns the machines for a bus, through which the correlator looks up counts and evidence.
func (ms *machines) on(b *bus.Bus) bus.Machines {
	lookup := func() map[string]*model.Alert { return b.CurrentAlerts(context.Background()) }
	return bus.Machines{
		Detectors:  ms.open,
		Correlator: func() bus.Correlator { return correlatorMachine{correlator.New(ms.cfg.Notify), ms, lookup} },
	}
}

func (ms *machines) open(int) (bus.Detectors, error) {
	set := ms.active.current.Load()
	e, err := engine.New(set, ms.cfg.Engine)
	if err != nil {
		return nil, err
	}
	e.ReportPanics(func(p *engine.Panic) {
		ms.log.Error("a record was passed over because of a bug in loopwatch; please report this", "in", p.In, "operator", p.Operator, "cause", p.Cause, "stack", p.Stack)
	})
	return &machine{machines: ms, engine: e, rules: set, tracker: correlator.NewTracker(), report: ms.metrics.add()}, nil
}

// machine is a partition's engine, with the tracker that sends its changes to the correlator.
type machine struct {
	*machines
	engine  *engine.Engine
	rules   *rules.Set
	tracker *correlator.Tracker
	report  *partitionReport
}

func (m *machine) Ingest(batch model.Batch, at time.Time) {
	m.followRules()
	m.engine.Ingest(batch, at)
}

func (m *machine) Tick(at time.Time, elapsed time.Duration) ([][]byte, error) {
	m.followRules()
	m.engine.Tick(at, elapsed)
	return m.tracker.Updates(at, m.engine)
}

func (m *machine) followRules() {
	if set := m.active.current.Load(); set != m.rules {
		m.rules = set
		m.engine.SetRules(set)
	}
}

func (m *machine) NextTick() time.Duration {
	if m.tracker.Behind() {
		return time.Second
	}
	return m.engine.NextTick()
}

// Alerts and Operators are asked for whenever something has changed, so they also feed the metrics.
func (m *machine) Alerts() []model.Alert {
	alerts := m.engine.Alerts()
	m.metrics.setAlerts(m.report, alerts)
	return alerts
}

func (m *machine) Operators() []model.Operator {
	operators := m.engine.Operators()
	m.metrics.setOperators(m.report, operators, m.engine.Stats())
	return operators
}

// Snapshot writes the tracker's state, which is one line, and then the engine's. Each has its own version.
func (m *machine) Snapshot(w io.Writer) error {
	if err := m.tracker.Snapshot(w); err != nil {
		return err
	}
	return m.engine.Snapshot(w)
}

func (m *machine) Restore(r io.Reader) error {
	in := bufio.NewReader(r)
	if err := m.tracker.Restore(in); err != nil {
		return err
	}
	if m.cfg.NATS.DiscardDamagedState {
		m.tracker.Resend() // the damaged state may be the correlator's
	}
	if err := m.engine.Restore(in); err != nil {
		return err
	}
	m.door.Admit(m.engine.Operators())
	return nil
}

func (m *machine) Close() { m.metrics.remove(m.report) }

// Resend is part of bus.Detectors.
func (m *machine) Resend() { m.tracker.Resend() }
