package app

import (
	"context"

	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/model"
)

// store is where the inputs write.
type store struct{ app *App }

// Append routes each line to the operator that it concerns, which decides its partition.
func (s store) Append(ctx context.Context, batches []model.Batch) error {
	b := s.app.backend.Load()
	if b == nil {
		return errStarting
	}
	routed := make([]model.Batch, 0, len(batches))
	for _, batch := range batches {
		routed = append(routed, engine.Route(batch)...)
	}
	return b.bus.Append(ctx, routed)
}
