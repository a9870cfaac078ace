package bus

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/loopwatch/loopwatch/internal/pause"
)

func TestARequestToAReplicatedStream(t *testing.T) {
	const election = 7100 * time.Millisecond
	for name, c := range map[string]struct {
		// answer gives the delay and the error of a copy that is sent after some time.
		answer func(sentAfter time.Duration) (time.Duration, error)
		took   time.Duration
		err    error
	}{
		"is answered soon after an election": {func(sent time.Duration) (time.Duration, error) {
			if sent < election {
				return time.Hour, nil
			}
			return 0, nil
		}, 7200 * time.Millisecond, nil},
		"waits for a slow leader": {func(time.Duration) (time.Duration, error) { return 3 * time.Second, nil }, 3 * time.Second, nil},
		"takes a leader's error":  {func(time.Duration) (time.Duration, error) { return 0, jetstream.ErrMsgNotFound }, 0, jetstream.ErrMsgNotFound},
		"gives up with the cause": {func(time.Duration) (time.Duration, error) { return 0, nats.ErrNoResponders }, electionTimeout, nats.ErrNoResponders},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var unfinished atomic.Int64
				began := time.Now()
				_, err := request(t.Context(), &stream{replicated: true}, func(ctx context.Context) (struct{}, error) {
					unfinished.Add(1)
					defer unfinished.Add(-1)
					delay, err := c.answer(time.Since(began))
					if !pause.For(ctx, delay) {
						err = ctx.Err()
					}
					return struct{}{}, err
				})
				if !errors.Is(err, c.err) || time.Since(began) != c.took || unfinished.Load() > 0 {
					t.Errorf("got %v after %s, with %d copies unfinished", err, time.Since(began), unfinished.Load())
				}
			})
		})
	}
}
