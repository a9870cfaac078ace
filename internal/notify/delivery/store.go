package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/loopwatch/loopwatch/internal/model"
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

// storedVersion is the version of the values that a route stores.
const storedVersion = 2

type versioned[T any] struct {
	Version int `json:"version"`
	Value   T   `json:"value"`
}

// readerOfV1 is a value that format 1 stored in another form.
type readerOfV1 interface{ readV1(json.RawMessage) error }

// load returns the zero value for an absent key. It reports a damaged value and
// does the same, because the worst that follows is a repeated message.
func load[T any](ctx context.Context, r *Route, key string) (T, error) {
	var value, zero T
	raw, err := r.store.Get(ctx, key)
	if err != nil {
		return zero, fmt.Errorf("read %s of sink %s: %w", key, r.name, err)
	}
	if raw == nil {
		return zero, nil
	}
	var stored versioned[json.RawMessage]
	damage := json.Unmarshal(raw, &stored)
	switch old, differs := any(&value).(readerOfV1); {
	case stored.Version > storedVersion:
		return zero, model.NewerFormat(key+" of sink "+r.name, stored.Version, storedVersion)
	case damage != nil:
	case stored.Version == 1 && differs:
		damage = old.readV1(stored.Value)
	default:
		damage = json.Unmarshal(stored.Value, &value)
	}
	if damage != nil {
		r.log.Error("a stored value is damaged and is started anew; a message may be repeated", "key", key, "error", damage)
		return zero, nil
	}
	return value, nil
}

func save[T any](ctx context.Context, r *Route, key string, value T) error {
	raw, err := json.Marshal(versioned[T]{storedVersion, value})
	if err == nil {
		err = r.store.Put(ctx, key, raw)
	}
	if err != nil {
		return fmt.Errorf("store %s of sink %s: %w", key, r.name, err)
	}
	return nil
}
