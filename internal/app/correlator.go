package app

import (
	"io"
	"time"

	"github.com/loopwatch/loopwatch/internal/correlator"
	"github.com/loopwatch/loopwatch/internal/model"
)

// correlatorMachine is the correlator as the bus runs it.
type correlatorMachine struct {
	*correlator.Correlator
	machines *machines
	lookup   correlator.Lookup
}

func (m correlatorMachine) Receive(partition int, update []byte, at time.Time) error {
	m.SetRules(m.machines.active.current.Load())
	return m.Correlator.Receive(partition, update, at)
}

func (m correlatorMachine) Tick(at time.Time) []model.Notification {
	m.SetRules(m.machines.active.current.Load())
	return m.Correlator.Tick(at, m.lookup)
}

func (m correlatorMachine) Restore(r io.Reader) error {
	err := m.Correlator.Restore(r)
	m.Mask(m.machines.remasker.alert)
	return err
}

func (m correlatorMachine) Overview() model.Overview {
	overview := m.Correlator.Overview()
	// These may have come in updates that were made before the settings changed.
	for i := range overview.Alerts {
		m.machines.remasker.alert(&overview.Alerts[i])
	}
	return overview
}

func (correlatorMachine) Close() {}
