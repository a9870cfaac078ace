package intake

import (
	"io"
	"time"
)

// A sender has stalled if it was waited on for stallTime and gave less than
// progressBytes. At that rate, a shipper's full chunk would not arrive within
// the default idle timeout either.
const (
	stallTime     = time.Second
	progressBytes = 16 << 10
)

// sender reads what a peer sends for a job. While the peer stalls, the job's
// memory can be taken for others.
type sender struct {
	from      io.Reader
	interrupt func()
	job       *Job

	// The rest is guarded by the budget's lock.
	received  int           // since it last made progress
	waited    time.Duration // in the reads that have ended since then
	readStart time.Time
	held      int64 // by the job, during this read
	evicted   bool
}

// From returns a reader of what the job's peer sends. If the peer stalls while
// other jobs wait for memory, interrupt is called, and must end the read that
// is under way. That read and all later ones then fail.
func (j *Job) From(peer io.Reader, interrupt func()) io.Reader {
	return &sender{from: peer, interrupt: interrupt, job: j}
}

func (s *sender) Read(b []byte) (n int, err error) {
	budget := &s.job.input.gate.budget
	if budget.startRead(s) {
		n, err = s.from.Read(b)
		if budget.endRead(s, n) {
			return n, err
		}
	}
	return n, Refusal(TooSlow, "the sender stalled while others needed its share of limits.max_in_flight_bytes (%d)", budget.limit)
}

// startRead reports false if the sender has been evicted.
func (b *budget) startRead(s *sender) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !s.evicted {
		s.readStart, s.held = time.Now(), s.job.held
		b.reading[s] = true
	}
	return !s.evicted
}

// endRead reports false if the sender has been evicted.
func (b *budget) endRead(s *sender, n int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.reading, s)
	s.waited += time.Since(s.readStart)
	if s.received += n; s.received >= progressBytes {
		s.received, s.waited = 0, 0
	}
	return !s.evicted
}

// evictStalled interrupts the stalled sender whose job holds the most memory, if there is one.
func (b *budget) evictStalled() {
	b.mu.Lock()
	defer b.mu.Unlock()
	var largest *sender
	now := time.Now()
	for s := range b.reading {
		if s.waited+now.Sub(s.readStart) >= stallTime && (largest == nil || s.held > largest.held) {
			largest = s
		}
	}
	if largest != nil {
		largest.evicted = true
		delete(b.reading, largest)
		largest.interrupt()
	}
}
