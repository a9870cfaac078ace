package bus

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// electionTimeout outlasts the election of a stream's leader, which NATS starts 4 to 9 s after losing one.
	electionTimeout = 12 * time.Second
	resendInterval  = 400 * time.Millisecond
)

var errNoLeader = errors.New("the stream has no leader")

// request returns the first answer to send, which must be safe to repeat. A request to a
// leader that has died or hangs is never answered, and nothing says so. It is therefore sent
// again at short intervals. The earlier copies stay open, in case the server is merely slow.
func request[T any](ctx context.Context, s *stream, send func(context.Context) (T, error)) (T, error) {
	if !s.replicated {
		return send(ctx)
	}
	type answer struct {
		value T
		err   error
	}
	var sending sync.WaitGroup
	defer sending.Wait() // send may use the caller's buffers
	ctx, cancel := context.WithTimeout(ctx, electionTimeout)
	defer cancel()

	answers := make(chan answer)
	var latestErr error
	for resend := time.After(0); ; {
		select {
		case <-resend:
			resend = time.After(resendInterval)
			sending.Go(func() {
				value, err := send(ctx)
				select {
				case answers <- answer{value, err}:
				case <-ctx.Done():
				}
			})
		case a := <-answers:
			if !awaitsLeader(a.err) {
				return a.value, a.err
			}
			latestErr = a.err
		case <-ctx.Done():
			var none T
			return none, cmp.Or(latestErr, ctx.Err())
		}
	}
}

// awaitsLeader reports whether an error is one that an election, or a move to another server, ends.
func awaitsLeader(err error) bool {
	for _, temporary := range []error{errNoLeader, nats.ErrNoResponders, jetstream.ErrNoStreamResponse, nats.ErrReconnectBufExceeded} {
		if errors.Is(err, temporary) {
			return true
		}
	}
	return hasCode(err, codeClusterUnavailable, codeNotLeader, codeStreamOffline, codeDuplicateInProcess)
}
