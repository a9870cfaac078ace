// Package scan runs the engine over files, bundles, pipes or Loki, with no NATS, and reports what it finds.
package scan

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/source"
)

// Scanner runs the engine over inputs.
type Scanner struct {
	Rules  *ruleset.Set
	Config engine.Config
	// Now is the present, which supplies a missing year.
	Now func() time.Time
	// Warn is told of what cannot be read or reported.
	Warn func(error)

	// The rest is optional.

	// Window leaves out the records outside it.
	Window *source.Window
	// MinLogSpan is the shortest log in which the rules can fire. Zero means DefaultMinLogSpan.
	MinLogSpan time.Duration
	// OnAudit is shown each audit event. Filter may change or drop alerts before they are grouped.
	OnAudit func(*audit.Event)
	Filter  func([]model.Alert) []model.Alert

	// Read counts the bytes of text that have been read, out of Size if that is not 0. They may be read at any time.
	Read, Size atomic.Int64
}

// Scan reads the operators' logs to their end, merged by time. The contents must have been opened with the
// context interrupt. Cancelling it stops the reading, and what has been read by then is still judged.
func (s *Scanner) Scan(interrupt context.Context, contents *bundle.Contents) (Result, error) {
	offline, err := s.newOfflineEngine()
	if err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(interrupt))
	defer cancel()
	sorter, sink := sortAudit()
	defer sink.close(sorter)
	p := s.newPipeline(contents, false, sink)
	inputs := p.pickOperators()
	if err := p.readBundle(ctx, inputs, offline); err != nil {
		return Result{}, err
	}
	p.noteInterruption(interrupt)
	if err := offline.observeAudit(ctx, sorter, inputs, s.Now()); err != nil {
		return Result{}, err
	}
	offline.Finish()
	return p.result(offline.Engine), nil
}

// readBundle reads the logs and then the Events, since the kubelet's count only for a pod that is known to be an operator's.
func (p *pipeline) readBundle(ctx context.Context, logs []inputLog, offline *offlineEngine) error {
	p.restarts = newRestartTracker(p.Scanner, p.contents)
	err := p.read(ctx, logs, func(observations []model.Observation, d source.Delivery) error {
		p.restarts.noteCauses(observations)
		return offline.observe(observations, d)
	})
	if err != nil {
		return err
	}
	p.restarts.evaluate(offline.Operators())
	return p.read(ctx, inputsOf(p.contents.Events), func(observations []model.Observation, d source.Delivery) error {
		return offline.observe(slices.DeleteFunc(observations, p.restarts.contradicts), d)
	})
}
