package bus

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// follower reads a stream in order, by sequence number. Unlike a JetStream
// consumer it holds one message at a time, cannot skip any unnoticed, and
// leaves nothing on the server that would have to time out after a crash.
type follower struct {
	stream  jetstream.Stream
	subject string
	sub     *nats.Subscription
	stored  chan struct{}
}

func (b *Bus) follow(stream jetstream.Stream, subject string) (*follower, error) {
	f := &follower{stream: stream, subject: subject, stored: make(chan struct{}, 1)}
	var err error
	f.sub, err = b.conn.Subscribe(noticeSubject(subject), func(*nats.Msg) {
		select {
		case f.stored <- struct{}{}:
		default:
		}
	})
	return f, err
}

// wakeFollowers sends a notice that a subject has a new message. They also poll, so a notice may be lost.
func (b *Bus) wakeFollowers(subject string) { _ = b.conn.Publish(noticeSubject(subject), nil) }

func noticeSubject(subject string) string {
	return noticeSubjects + strings.TrimPrefix(subject, "loopwatch.")
}

func (f *follower) close() { unsubscribe(f.sub) }

// after returns the first message past a sequence number, or nil if there is none yet.
func (f *follower) after(ctx context.Context, sequence uint64) (*jetstream.RawStreamMsg, error) {
	msg, err := f.stream.GetMsg(ctx, sequence+1, jetstream.WithGetMsgSubject(f.subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}

// wait returns when a message may have been stored, when ctx ends, or after limit.
func (f *follower) wait(ctx context.Context, limit time.Duration) {
	select {
	case <-f.stored:
	case <-ctx.Done():
	case <-time.After(limit):
	}
}
