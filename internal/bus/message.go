package bus

import (
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// timeHeader holds a message's time in Unix nanoseconds, in place of the time that NATS gives it. NATS does
// not tell a writer that time, and a message must have the same in recentMessages as in a replay.
const timeHeader = "Loopwatch-Time"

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
