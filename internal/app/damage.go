package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopwatch/loopwatch/ingest/lokipull"
	"github.com/loopwatch/loopwatch/internal/bus"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/notify"
)

// markNewer turns any package's error for state from a later release into the
// bus's, which stops the job and fails readiness. Other errors pass unchanged.
func markNewer(err error) error {
	if errors.Is(err, notify.ErrNewerFormat) || errors.Is(err, engine.ErrNewerFormat) || errors.Is(err, lokipull.ErrNewerFormat) {
		return fmt.Errorf("%w: %w", bus.ErrNewerFormat, err)
	}
	return err
}

// pullFromLoki leaves it to the bus whether a damaged position stops the job or is dropped.
func (a *App) pullFromLoki(ctx context.Context, position *bus.Position) error {
	err := a.follower.Run(ctx, store{a}, position)
	if errors.Is(err, lokipull.ErrDamaged) {
		if err = position.Discard(ctx, err); err == nil {
			err = a.follower.Run(ctx, store{a}, position)
		}
	}
	return markNewer(err)
}
