package intake

import (
	"context"
	"sync"
	"time"
)

// maxMemoryWait is how long a request waits for memory before it is refused. Waiting
// rides out the burst that a shipper's backlog makes; a refusal costs it a back-off.
const maxMemoryWait = 2 * time.Second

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
			timeout = time.After(maxMemoryWait)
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
