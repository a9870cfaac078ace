package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pause"
)

const (
	// storeTimeout bounds one write of lines. It outlasts most elections of a stream's leader.
	storeTimeout = 10 * time.Second
	// maxFullWaitElsewhere bounds the wait for room in a full stream that this replica does not read.
	maxFullWaitElsewhere = 3 * time.Second
	fullRetry            = 100 * time.Millisecond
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
	if isLarge(batches) {
		queueing, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		if err := p.writers.Acquire(queueing, 1); err != nil {
			return fmt.Errorf("waiting for earlier writes: %w", err)
		}
		defer p.writers.Release(1)
		if p.live.Load() != nil {
			b.recent.awaitRoom()
		}
	}
	body := emptyBuffer()
	for _, batch := range batches {
		for piece, size := range pieces(batch) {
			if len(*body)+size+frameOverhead > maxBodyBytes {
				if err := b.storeLines(ctx, p, body); err != nil {
					return err
				}
				body = emptyBuffer()
			}
			var cut int
			if *body, cut = appendBatch(slices.Grow(*body, size), piece, b.format()); cut > 0 {
				b.metrics.linesCut.Add(float64(cut))
			}
		}
	}
	if len(*body) >= minSyncBytes {
		return b.storeLines(ctx, p, body)
	}
	defer buffers.Put(body)
	if len(*body) == 0 {
		return nil
	}
	return b.gather(ctx, p, *body)
}

// isLarge reports whether batches fill a message that is worth a sync of its own.
func isLarge(batches []model.Batch) bool {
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

// storeLines stores one message of a partition, and takes over its body, which is from buffers.
// It waits for room, so that a sender that is merely faster than the detectors is slowed down rather than refused.
func (b *Bus) storeLines(ctx context.Context, p *partition, body *[]byte) error {
	numbering, began := p.stream.watermark.get(), time.Now()
	p.storing.Add(1)
	defer p.storing.Add(-1)
	m, err := b.writeSealed(ctx, p.subject, *body)
	for errors.Is(err, ErrFull) && time.Since(began) <= p.maxFullWait() && pause.For(ctx, fullRetry) {
		m, err = b.writeSealed(ctx, p.subject, *body)
	}
	if err == nil && b.server != nil {
		m.body = body
		b.recent.add(numbering, m)
	} else {
		buffers.Put(body)
	}
	if err == nil {
		b.wakeFollowers(p.subject)
	}
	return err
}

// maxFullWait is longer if this replica runs the partition, since it then knows that room is being made.
func (p *partition) maxFullWait() time.Duration {
	if p.live.Load() != nil {
		return storeTimeout
	}
	return maxFullWaitElsewhere
}

// store writes one message to the stream of a partition or of the correlator, wakes its owner, and returns its sequence.
func (b *Bus) store(ctx context.Context, subject string, body []byte) (uint64, error) {
	m, err := b.writeSealed(ctx, subject, body)
	if err != nil {
		return 0, err
	}
	b.wakeFollowers(subject)
	return m.sequence, nil
}

// writeSealed compresses and writes a message. What it returns lacks the content.
func (b *Bus) writeSealed(ctx context.Context, subject string, body []byte) (*message, error) {
	sealed := emptyBuffer()
	defer buffers.Put(sealed)
	*sealed = sealAs(b.format(), *sealed, body)

	// Rounding drops the monotonic clock, which a time that is read back does not have either.
	m := &message{at: time.Now().Round(0), storedBytes: len(*sealed)}
	var header nats.Header
	// All messages of a stream must go by one clock. That is NATS's unless this function writes them
	// all, which it does not with several replicas, or in the correlator's stream.
	if b.server != nil && subject != updatesSubject {
		header = headerWithTime(m.at)
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	ack, err := b.write(ctx, subject, *sealed, header)
	if err != nil {
		return nil, err
	}
	if subject != updatesSubject {
		b.metrics.messagesStored.Inc()
	}
	m.sequence = ack.Sequence
	return m, nil
}
