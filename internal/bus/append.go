package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pause"
)

const (
	// storeTimeout outlasts the election of a stream's leader.
	storeTimeout = 10 * time.Second
	// maxFullWait bounds the wait for room in a full stream.
	maxFullWait = 3 * time.Second
	fullRetry   = 100 * time.Millisecond
	// largeWriters is how many large appends to one partition are encoded and
	// written at once. More would only wait for the disk, each with two buffers.
	largeWriters = 2
)

// ErrFull means that a partition has no room until its owner catches up.
var ErrFull = errors.New("the log stream is full until the detectors catch up")

// Append stores batches, each in its operator's partition, and returns once all
// are synced to disk. It keeps no reference to them. After an error any part
// may have been stored; a retry's batches will equal those, and be recognised.
func (b *Bus) Append(ctx context.Context, batches []model.Batch) error {
	shares := make([][]model.Batch, len(b.partitions))
	for _, batch := range batches {
		number := partitionOf(batch.Source.Operator(), len(shares))
		shares[number] = append(shares[number], batch)
	}
	var writers errgroup.Group
	for number, share := range shares {
		if len(share) > 0 {
			writers.Go(func() error { return b.appendShare(ctx, b.partitions[number], share) })
		}
	}
	switch err := writers.Wait(); {
	case err == nil:
		return nil
	case errors.Is(err, ErrFull):
		b.metrics.appendsFailed.WithLabelValues("full").Inc()
		return err
	default:
		b.metrics.appendsFailed.WithLabelValues("unavailable").Inc()
		return fmt.Errorf("cannot store log lines: %w", explain(err))
	}
}

// partitionOf is part of the stored format: an operator's state is in that partition's checkpoint.
func partitionOf(operator string, partitions int) int {
	return int(xxhash.Sum64String(operator) % uint64(partitions))
}

// appendShare stores one partition's batches in their order.
func (b *Bus) appendShare(ctx context.Context, p *partition, batches []model.Batch) error {
	if large(batches) {
		queueing, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		if err := p.writers.Acquire(queueing, 1); err != nil {
			return fmt.Errorf("waiting for earlier writes: %w", err)
		}
		defer p.writers.Release(1)
	}
	buf := buffers.Get().(*[]byte)
	body := (*buf)[:0]
	defer func() {
		*buf = body
		buffers.Put(buf)
	}()
	for _, batch := range batches {
		for piece, size := range pieces(batch) {
			if len(body)+size+frameOverhead > maxBodyBytes {
				if err := b.storeLines(ctx, p, body); err != nil {
					return err
				}
				body = body[:0]
			}
			var cut int
			if body, cut = appendBatch(slices.Grow(body, size), piece, b.format()); cut > 0 {
				b.metrics.linesCut.Add(float64(cut))
			}
		}
	}
	switch {
	case len(body) == 0:
		return nil
	case len(body) < minSyncBytes:
		return b.gather(ctx, p, body)
	}
	return b.storeLines(ctx, p, body)
}

// large reports whether batches fill a message that is worth a sync of its own.
func large(batches []model.Batch) bool {
	size := 0
	for _, batch := range batches {
		for _, record := range batch.Records {
			if size += len(record.Line); size >= minSyncBytes {
				return true
			}
		}
	}
	return false
}

// storeLines is store, but waits for room: a sender that is merely
// faster than the detectors is slowed down rather than refused.
func (b *Bus) storeLines(ctx context.Context, p *partition, body []byte) error {
	for began := time.Now(); ; {
		_, err := b.store(ctx, p.subject, body)
		maxWait := maxFullWait
		if p.live.Load() != nil {
			maxWait = storeTimeout // the owner is known to be at work
		}
		if !errors.Is(err, ErrFull) || time.Since(began) > maxWait || !pause.For(ctx, fullRetry) {
			return err
		}
	}
}

// store writes one message to the stream of a partition or of the correlator, and returns its sequence.
func (b *Bus) store(ctx context.Context, subject string, body []byte) (uint64, error) {
	buf := buffers.Get().(*[]byte)
	defer buffers.Put(buf)
	*buf = sealAs(b.format(), *buf, body)

	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	ack, err := b.write(ctx, subject, *buf, nil)
	if err != nil {
		return 0, err
	}
	if subject != updatesSubject {
		b.metrics.messagesStored.Inc()
	}
	b.notice(subject)
	return ack.Sequence, nil
}
