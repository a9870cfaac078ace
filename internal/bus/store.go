package bus

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// Store is a key-value store for a sink's small state, such as the thread of each incident. Every
// replica reads the latest write. A value is kept for 30 days after its last
// Put, or less once the sinks' share of the storage is full.
type Store struct {
	bus         *Bus
	job, prefix string
}

// Store returns a sink's store.
func (b *Bus) Store(sink string) *Store {
	return &Store{bus: b, job: sinkJob(sink), prefix: sinkStateSubjects + subjectToken(sink) + "."}
}

// Get returns a key's value, or nil if it has none. A damaged value is an
// error, unless the settings allow it to be discarded.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	msg, err := s.bus.sinkState.GetLastMsgForSubject(ctx, s.subject(key))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, explain(err)
	}
	value, err := unseal(nil, msg.Data)
	if err == nil {
		return value, nil
	}
	if err := s.bus.discard(s.job, err); err != nil {
		return nil, err
	}
	return nil, s.purge(ctx, msg)
}

// Put sets a key's value durably.
func (s *Store) Put(ctx context.Context, key string, value []byte) error {
	_, err := s.bus.write(ctx, s.subject(key), seal(value), nil)
	return explain(err)
}

// Delete removes a key, if it is there.
func (s *Store) Delete(ctx context.Context, key string) error {
	msg, err := s.bus.sinkState.GetLastMsgForSubject(ctx, s.subject(key))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	if err != nil {
		return explain(err)
	}
	return s.purge(ctx, msg)
}

// purge removes a value, and spares any that has been put under its key since.
func (s *Store) purge(ctx context.Context, msg *jetstream.RawStreamMsg) error {
	return explain(s.bus.sinkState.Purge(ctx, jetstream.WithPurgeSubject(msg.Subject), jetstream.WithPurgeSequence(msg.Sequence+1)))
}

func (s *Store) subject(key string) string {
	sum := sha256.Sum256([]byte(key))
	return s.prefix + hex.EncodeToString(sum[:16])
}
