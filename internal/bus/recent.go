package bus

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// maxRecent bounds the messages that wait in memory for the partitions' owners. One that is further behind reads from NATS.
	maxRecent = 6
	// timeHeader holds a message's time in Unix nanoseconds, in place of the time that NATS gives it.
	// NATS does not tell a writer that time, and a replay must see the same as the first reading did.
	timeHeader = "Loopwatch-Time"
)

// message is a message of a stream that a machine reads.
type message struct {
	sequence uint64
	at       time.Time
	// storedBytes is the size of the sealed message.
	storedBytes int
	// Either sealed is set, or body, which is from buffers.
	sealed []byte
	body   *[]byte
}

func messageFrom(raw *jetstream.RawStreamMsg) *message {
	m := &message{sequence: raw.Sequence, at: raw.Time, storedBytes: len(raw.Data), sealed: raw.Data}
	if nanoseconds, err := strconv.ParseInt(raw.Header.Get(timeHeader), 10, 64); err == nil {
		m.at = time.Unix(0, nanoseconds)
	}
	return m
}

func headerWithTime(at time.Time) nats.Header {
	return nats.Header{timeHeader: {strconv.FormatInt(at.UnixNano(), 10)}}
}

// recentMessages holds what this process has just stored in the log streams of the embedded
// server, so that their owners need not fetch and decompress it. It is safe for concurrent use.
type recentMessages struct {
	mu      sync.Mutex
	waiting []recentMessage
}

type recentMessage struct {
	// numbering says which stream the message is of.
	numbering bookmark
	*message
}

// add takes over the message's body.
func (r *recentMessages) add(numbering bookmark, m *message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) == maxRecent {
		buffers.Put(r.waiting[0].body)
		r.waiting = slices.Delete(r.waiting, 0, 1)
	}
	r.waiting = append(r.waiting, recentMessage{numbering, m})
}

// takeAfter returns the message that directly follows a bookmark, or nil. It drops those before, which were read from NATS.
func (r *recentMessages) takeAfter(read bookmark) (next *message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = slices.DeleteFunc(r.waiting, func(m recentMessage) bool {
		switch {
		case !m.numbering.sameNumbering(read) || m.sequence > read.Sequence+1:
			return false
		case m.sequence == read.Sequence+1:
			next = m.message
		default:
			buffers.Put(m.body)
		}
		return true
	})
	return next
}

// nextMessage returns the first message past the owner's position, or nil if there is none yet.
func (o *owner) nextMessage(ctx context.Context) (*message, error) {
	if m := o.bus.recent.takeAfter(o.head.bookmark); m != nil {
		return m, nil
	}
	raw, err := o.input.after(ctx, o.head.Sequence)
	if raw == nil {
		return nil, err
	}
	return messageFrom(raw), nil
}
