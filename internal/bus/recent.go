package bus

import (
	"slices"
	"sync"
	"time"
)

// maxRecent bounds the messages that wait in memory for the partitions' owners. An owner that is further behind reads from NATS.
const maxRecent = 4

// maxRecentWait bounds how long a large append waits for an owner to take one of them, and an owner for an append to add one.
const maxRecentWait = 20 * time.Millisecond

// recentMessages holds what this process has just stored in the log streams of the embedded
// server, so that their owners need not fetch and decompress it. It is safe for concurrent use.
type recentMessages struct {
	mu      sync.Mutex
	waiting []recentMessage
	// room is made by a writer that waits, and closed once there is room.
	room chan struct{}
}

type recentMessage struct {
	// numbering names the stream, and how many times it had reused sequences when the message was stored.
	numbering bookmark
	*message
}

// awaitRoom briefly holds back a sender that is faster than the owners. It would gain nothing
// by running ahead, and they would have to fetch and decompress all that it has stored.
func (r *recentMessages) awaitRoom() {
	r.mu.Lock()
	if len(r.waiting) < maxRecent {
		r.mu.Unlock()
		return
	}
	if r.room == nil {
		r.room = make(chan struct{})
	}
	room := r.room
	r.mu.Unlock()
	select {
	case <-room:
	case <-time.After(maxRecentWait):
	}
}

// add takes over the message's body. If there is no room, it drops the oldest message.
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
	if r.room != nil && len(r.waiting) < maxRecent {
		close(r.room)
		r.room = nil
	}
	return next
}
