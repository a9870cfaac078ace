package bus

import (
	"context"
	"errors"
)

// Command stores a message for the Correlator that comes from no partition, and
// returns once it is synced. The Correlator receives it as if from partition 0.
func (b *Bus) Command(ctx context.Context, content []byte) error {
	_, err := b.store(ctx, updatesSubject, encodeUpdate(update{content: content}))
	if errors.Is(err, ErrFull) {
		return errors.New("the correlator's stream is full until it catches up")
	}
	return explain(err)
}

// isCommand tells a command from a partition's update. It has no sender, and so no number.
func (u update) isCommand() bool { return u.sender == "" && len(u.content) > 0 }
