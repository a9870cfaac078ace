package scan

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// offlineEngine is an engine for logs that were written earlier. No clock drives it, so it evaluates its rules every so many records.
type offlineEngine struct {
	*engine.Engine
	// judgedAt is the number of records at the latest evaluation.
	judgedAt int64
}

func (s *Scanner) newOfflineEngine() (*offlineEngine, error) {
	e, err := s.newEngine()
	return &offlineEngine{Engine: e}, err
}

func (s *Scanner) newEngine() (*engine.Engine, error) {
	e, err := engine.New(s.Rules, s.Config)
	if err == nil {
		e.RaiseLimits()
		e.ReportPanics(func(p *engine.Panic) { s.Warn(p) })
	}
	return e, err
}

func (e *offlineEngine) observe(observations []model.Observation, d source.Delivery) error {
	e.Observe(observations, d)
	e.judgeIfDue()
	return nil
}

// judgeIfDue evaluates the rules if enough records have come since it last did. The engine waits a
// while for records that are out of order, and each evaluation counts as a minute of that wait.
func (e *offlineEngine) judgeIfDue() {
	const interval = 1 << 15
	if lines := e.Stats().Lines; lines-e.judgedAt >= interval {
		e.judgedAt = lines
		e.Judge(time.Minute)
	}
}
