package delivery

import (
	"context"
	"errors"
	"fmt"

	"github.com/loopwatch/loopwatch/sinks"
)

var errStoreRead = errors.New("the sink's store")

// sinkStore marks a sink's failures to read. Handle returns those rather than
// retry them, so that its caller can tell damage from an outage.
type sinkStore struct{ sinks.Store }

func (s sinkStore) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := s.Store.Get(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errStoreRead, err)
	}
	return value, nil
}
