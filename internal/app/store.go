package app

import (
	"context"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// store is where the inputs write.
type store struct{ app *App }

// Append stores the records of operators, each in the partition of the operator that it concerns.
func (s store) Append(ctx context.Context, batches []model.Batch) error {
	b, machines := s.app.backend.Load(), s.app.machines
	if b == nil {
		return errStarting
	}
	admission := s.app.cfg.Engine.Admission(s.app.rules.current.Load())
	skipped, err := machines.door.Pass(ctx, batches, admission, time.Now(), func(passed []model.Batch) error { return b.bus.Append(ctx, passed) })
	machines.metrics.skipped.Add(float64(skipped))
	b.bus.CountProcessed(skipped)
	if err == nil {
		s.app.clusters.observe(batches, time.Now())
	}
	return err
}

// operatorRegistry keeps the door's registry in NATS. It is used only once there is a backend.
type operatorRegistry struct{ app *App }

// registryStore is not a valid name for a sink, so it shares its keys with none.
const registryStore = "(operators)"

func (r operatorRegistry) Has(ctx context.Context, operator string) (bool, error) {
	value, err := r.app.backend.Load().bus.Store(registryStore).Get(ctx, operator)
	return value != nil, err
}

func (r operatorRegistry) Add(ctx context.Context, operator string) error {
	return r.app.backend.Load().bus.Store(registryStore).Put(ctx, operator, []byte(operator))
}
