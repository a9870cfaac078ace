package intake

import (
	"context"
	"math/bits"
	"sync"
	"time"
)

// patience is how long a request waits for memory before it is refused. Waiting
// rides out the burst that a shipper's backlog makes; a refusal costs it a back-off.
const patience = 2 * time.Second

// budget shares out memory among jobs. Jobs take it as their bytes arrive, so
// they could all be left half read and waiting for each other. To rule that
// out, one job at a time may overdraw. A job that waits also takes the memory
// of senders that have stalled.
type budget struct {
	limit int64

	mu        sync.Mutex
	used      int64
	overdrawn *Job
	freed     chan struct{} // closed when memory comes back; nil while nobody waits
	reading   map[*sender]bool
}

func (b *budget) take(ctx context.Context, job *Job, bytes int64) error {
	var timeout <-chan time.Time
	for {
		freed := b.try(job, bytes)
		if freed == nil {
			return nil
		}
		if timeout == nil {
			timeout = time.After(patience)
		}
		b.evictStalled()
		select {
		case <-freed:
			continue
		case <-time.After(stallTime / 10): // more may have stalled
			continue
		case <-timeout:
		case <-ctx.Done():
		}
		return Refusal(Busy, "other senders hold all of limits.max_in_flight_bytes (%d); try again", b.limit)
	}
}

// try takes the bytes and returns nil, or returns a channel that says when to try again.
func (b *budget) try(job *Job, bytes int64) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+bytes > b.limit {
		if b.overdrawn != nil && b.overdrawn != job {
			if b.freed == nil {
				b.freed = make(chan struct{})
			}
			return b.freed
		}
		b.overdrawn = job
	}
	b.used += bytes
	return nil
}

// give returns bytes. done says that the job will take no more.
func (b *budget) give(job *Job, bytes int64, done bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used -= bytes; b.used <= b.limit || done && b.overdrawn == job {
		b.overdrawn = nil
	}
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

func (b *budget) inUse() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

const (
	// minBuffer is the size of the smallest buffer.
	minBuffer = 16 << 10
	// maxReused is the size above which memory is not kept for the next job. Shippers' chunks are below it.
	maxReused = 4 << 20
)

// buffers holds idle buffers, by size. Sizes are powers of two.
type buffers [33]sync.Pool

func roundUp(size int) int { return 1 << bits.Len(uint(max(size, minBuffer)-1)) }

func (p *buffers) get(size int) *[]byte {
	if buffer, ok := p[bits.Len(uint(size))].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 0, size))
}

func (p *buffers) put(buffer *[]byte) {
	if size := cap(*buffer); size <= maxReused {
		p[bits.Len(uint(size))].Put(buffer)
	}
}
