package app

import (
	"context"
	"errors"

	"github.com/loopwatch/loopwatch/ingest/lokipull"
	"github.com/loopwatch/loopwatch/internal/bus"
)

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
