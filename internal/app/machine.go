package app

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/config"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/notify"
	"github.com/loopwatch/loopwatch/rules"
)

// machines makes the machine of each partition that this replica takes up.
type machines struct {
	cfg     config.Config
	book    *ruleBook
	metrics *engineMetrics
}

func newMachines(cfg config.Config, book *ruleBook, reg prometheus.Registerer) *machines {
	return &machines{cfg: cfg, book: book, metrics: newEngineMetrics(reg)}
}

func (ms *machines) open(int) (bus.Machine, error) {
	set := ms.book.current.Load()
	e, err := engine.New(set, ms.cfg.Engine)
	if err != nil {
		return nil, err
	}
	return &machine{machines: ms, engine: e, rules: set, grouper: notify.NewGrouper(ms.cfg.Notify), shown: ms.metrics.add()}, nil
}

// machine is a partition's engine, with the grouper that turns its alerts into notifications.
type machine struct {
	*machines
	engine  *engine.Engine
	rules   *rules.Set
	grouper *notify.Grouper
	shown   *showing
}

func (m *machine) Ingest(batch model.Batch, at time.Time) {
	m.followRules()
	m.engine.Ingest(batch, at)
}

func (m *machine) Tick(at time.Time, elapsed time.Duration) []model.Notification {
	m.followRules()
	m.engine.Tick(at, elapsed)
	return m.grouper.Step(at, m.engine.Alerts())
}

func (m *machine) followRules() {
	if set := m.book.current.Load(); set != m.rules {
		m.rules = set
		m.engine.SetRules(set)
	}
}

func (m *machine) NextTick() time.Duration {
	if m.grouper.Pending() {
		return time.Second
	}
	return m.engine.NextTick()
}

// Alerts and Operators are asked for whenever something has changed, so they also feed the metrics.
func (m *machine) Alerts() []model.Alert {
	alerts := m.engine.Alerts()
	m.metrics.showAlerts(m.shown, alerts)
	return alerts
}

func (m *machine) Operators() []model.Operator {
	operators := m.engine.Operators()
	m.metrics.showOperators(m.shown, operators, m.engine.Stats())
	return operators
}

// Snapshot writes the grouper's state, which is one line, and then the engine's.
func (m *machine) Snapshot(w io.Writer) error {
	if err := m.grouper.Snapshot(w); err != nil {
		return err
	}
	return m.engine.Snapshot(w)
}

func (m *machine) Restore(r io.Reader) error {
	in := bufio.NewReader(r)
	line, err := in.ReadBytes('\n')
	if err != nil {
		return fmt.Errorf("reading the incident state: %w", err)
	}
	if err := m.grouper.Restore(bytes.NewReader(line)); err != nil {
		return err
	}
	return m.engine.Restore(in)
}

func (m *machine) Close() { m.metrics.remove(m.shown) }
