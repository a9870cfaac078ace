package bus

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// stream is a JetStream stream whose requests outlast the election of a new leader.
type stream struct {
	jetstream.Stream
	name string
	// replicated is set if the stream has copies on several servers, and so a leader that can change.
	replicated bool
	watermark  *watermark

	// inspecting guards shortSince, and lets one goroutine at a time act on a loss.
	inspecting sync.Mutex
	// shortSince is when the stream was first seen to end before its watermark.
	shortSince time.Time
}

func (b *Bus) newStream(handle jetstream.Stream) *stream {
	config := handle.CachedInfo().Config
	return &stream{Stream: handle, name: config.Name, replicated: config.Replicas > 1, watermark: b.watermarks.of(config.Name)}
}

// Info takes no answer from a copy that knows of no leader, since that copy may be behind.
func (s *stream) Info(ctx context.Context, opts ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	return request(ctx, s, func(ctx context.Context) (*jetstream.StreamInfo, error) {
		info, err := s.Stream.Info(ctx, opts...)
		if err == nil && s.replicated && info.Cluster != nil && info.Cluster.Leader == "" {
			return nil, errNoLeader
		}
		return info, err
	})
}

func (s *stream) GetMsg(ctx context.Context, sequence uint64, opts ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	return request(ctx, s, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.Stream.GetMsg(ctx, sequence, opts...)
	})
}

func (s *stream) GetLastMsgForSubject(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return request(ctx, s, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.Stream.GetLastMsgForSubject(ctx, subject)
	})
}

// Purge may be carried out twice, so its options must not cover what is written after it.
func (s *stream) Purge(ctx context.Context, opts ...jetstream.StreamPurgeOpt) error {
	_, err := request(ctx, s, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, s.Stream.Purge(ctx, opts...)
	})
	return err
}

// renumberedSince reports whether the stream is known to have been replaced, or to have
// lost its newest messages, since a bookmark was made.
func (s *stream) renumberedSince(mark bookmark) bool { return !s.watermark.get().sameNumbering(mark) }

// streamOf returns the stream that stores a subject.
func (b *Bus) streamOf(subject string) *stream {
	for _, s := range b.streams {
		pattern := s.CachedInfo().Config.Subjects[0]
		if prefix, wildcard := strings.CutSuffix(pattern, ">"); subject == pattern || wildcard && strings.HasPrefix(subject, prefix) {
			return s
		}
	}
	panic("no stream stores " + subject)
}

// write stores a message once, and returns when it is synced to disk. The header may be nil.
func (b *Bus) write(ctx context.Context, subject string, data []byte, header nats.Header) (*jetstream.PubAck, error) {
	if err := b.server.fault(); err != nil {
		return nil, err
	}
	s := b.streamOf(subject)
	if s.replicated && header.Get(jetstream.MsgIDHeader) == "" {
		// The id lets the stream recognise a message that request has sent twice.
		withID := nats.Header{jetstream.MsgIDHeader: {newID()}}
		maps.Copy(withID, header)
		header = withID
	}
	before := s.watermark.get()
	ack, err := request(ctx, s, func(ctx context.Context) (*jetstream.PubAck, error) {
		return b.js.PublishMsg(ctx, &nats.Msg{Subject: subject, Data: data, Header: header})
	})
	if err != nil {
		return nil, asFull(err)
	}
	// A write to a file that has been removed succeeds, and is lost.
	if err := b.server.checkFiles(s.name); err != nil {
		return nil, err
	}
	if !ack.Duplicate && s.watermark.noteStored(before, ack.Sequence) {
		// A failure is made up for by the next inspection, since the watermark remembers the reuse.
		_, _ = b.inspect(ctx, s)
	}
	return ack, nil
}
