package bus

import (
	"context"
	"sync"
	"time"
)

const (
	// minSyncBytes is the size from which a message does not wait for other appends.
	minSyncBytes = 32 << 10
	// gatherWindow is the longest that a small append waits for others.
	gatherWindow = 200 * time.Millisecond
	// probeInterval is how often waiting is tried again after it has not paid.
	probeInterval = 3 * time.Second
	// minStreak is how many small appends in quick succession make waiting worth a try.
	minStreak = 32
)

// gatherer joins a partition's small appends into shared messages, since each
// message costs a disk sync. One group is written at a time, and the next
// fills meanwhile.
type gatherer struct {
	writing sync.Mutex

	mu   sync.Mutex
	open *group
}

type group struct {
	body *[]byte // from buffers
	// full is closed when body is worth a sync, and done when err is set.
	full, done chan struct{}
	err        error
}

// gather stores frames together with those of other callers.
func (b *Bus) gather(ctx context.Context, p *partition, frames []byte) error {
	wait := b.gathering.wait(time.Now())

	p.gatherer.mu.Lock()
	g := p.gatherer.open
	if g == nil || len(*g.body)+len(frames) > maxBodyBytes {
		g = &group{body: emptyBuffer(), full: make(chan struct{}), done: make(chan struct{})}
		p.gatherer.open = g
		go b.writeGroup(context.WithoutCancel(ctx), p, g, wait)
	}
	if len(*g.body) < minSyncBytes && len(*g.body)+len(frames) >= minSyncBytes {
		close(g.full)
	}
	*g.body = append(*g.body, frames...)
	p.gatherer.mu.Unlock()

	select {
	case <-g.done:
		return g.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Bus) writeGroup(ctx context.Context, p *partition, g *group, wait time.Duration) {
	defer close(g.done)
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if wait > 0 {
		select {
		case <-g.full:
		case <-time.After(wait):
		}
	}
	p.gatherer.writing.Lock()
	defer p.gatherer.writing.Unlock()

	p.gatherer.mu.Lock()
	if p.gatherer.open == g {
		p.gatherer.open = nil
	}
	p.gatherer.mu.Unlock()
	g.err = b.storeLines(ctx, p, g.body)
}

// gatherPolicy decides whether small appends wait for each other. Waiting pays with
// many independent senders, who keep arriving throughout a window. It only
// slows senders that each wait for their answer: those all arrive at its start.
type gatherPolicy struct {
	mu sync.Mutex
	// streak counts the small appends, up to latest, that came close together.
	streak int
	latest time.Time
	closes time.Time // the end of the latest window
	paid   bool      // whether an append came in its second half
}

// wait notes a small append, and returns how long it should wait.
func (c *gatherPolicy) wait(now time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.streak++; now.Sub(c.latest) > gatherWindow/2 {
		c.streak = 0
	}
	c.latest = now
	if left := c.closes.Sub(now); left > 0 {
		c.paid = c.paid || left < gatherWindow/2
		return left
	}
	if c.streak >= minStreak && (c.paid || now.Sub(c.closes) > probeInterval) {
		c.closes, c.paid = now.Add(gatherWindow), false
		return gatherWindow
	}
	return 0
}
