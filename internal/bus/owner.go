package bus

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/loopwatch/loopwatch/internal/model"
)

const turnLength = 250 * time.Millisecond

// partition is what every replica keeps about one log stream.
type partition struct {
	number int
	// label is number as text.
	label, job, subject string
	stream              jetstream.Stream
	lane                lane
	writers             *semaphore.Weighted

	// elsewhere is set while the partition falls to another replica.
	elsewhere atomic.Bool
	// live is set while this replica runs the partition.
	live atomic.Pointer[report]
	// known is the latest report seen, from whichever owner.
	known atomic.Pointer[report]
}

func newPartition(number int, stream jetstream.Stream) *partition {
	label := strconv.Itoa(number)
	return &partition{
		number: number, label: label, job: "partition-" + label, subject: logSubjects + label,
		stream: stream, writers: semaphore.NewWeighted(largeWriters),
	}
}

// owner runs one partition from a claim until the first error, after which its
// machine is dropped: the checkpoint and the stream hold all that matters.
type owner struct {
	bus      *Bus
	part     *partition
	position *Position
	machine  Machine
	lines    *follower
	decoder  decoder

	// head is the committed one, but for its bookmark and clock, which run ahead.
	head head
	// outbox holds the notifications made since the last commit.
	outbox   []model.Notification
	schedule schedule
}

// own runs a partition until ctx ends, and then checkpoints it.
func (b *Bus) own(ctx context.Context, p *partition, position *Position, newMachine func(int) (Machine, error)) error {
	o := &owner{bus: b, part: p, position: position}
	defer o.close()
	// Each step runs to its end, so that stopping never leaves one half done.
	steps := context.WithoutCancel(ctx)
	var err error
	if o.lines, err = b.follow(p.stream, p.subject); err != nil {
		return err
	}
	defer o.lines.close()
	if err := o.load(steps, newMachine); err != nil {
		return err
	}
	viewers, err := b.serveReports(p)
	if err != nil {
		return err
	}
	defer unsubscribe(viewers)
	b.noteStarted()

	for b.turns.Acquire(ctx, 1) == nil {
		idle, err := o.takeTurn(steps)
		b.turns.Release(1)
		if err != nil {
			return err
		}
		if idle {
			o.lines.wait(ctx, time.Until(o.schedule.next(o.machine.NextTick(), o.head.Sequence)))
		}
	}
	if o.schedule.unsaved == nothing || !errors.Is(context.Cause(ctx), context.Canceled) {
		return nil
	}
	return o.commit(steps)
}

// takeTurn works until nothing is left to read, or others should have a turn.
// Partitions take turns because NATS holds in memory each file that is being read.
func (o *owner) takeTurn(ctx context.Context) (idle bool, err error) {
	for began := time.Now(); time.Since(began) < turnLength; {
		if err := o.doChores(ctx); err != nil {
			return false, err
		}
		msg, err := o.lines.after(ctx, o.head.Sequence)
		if err != nil {
			return false, fmt.Errorf("read the log stream: %w", err)
		}
		if msg == nil {
			return true, nil
		}
		if err := o.process(ctx, msg); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (o *owner) close() {
	o.part.live.Store(nil)
	o.bus.metrics.forgetPartition(o.part.label)
	if o.machine != nil {
		o.machine.Close()
	}
}

func (o *owner) process(ctx context.Context, msg *jetstream.RawStreamMsg) error {
	if msg.Sequence != o.head.Sequence+1 {
		if err := o.tolerate(ctx, missing(o.head.Sequence, msg.Sequence)); err != nil {
			return err
		}
	}
	defer o.decoder.release()
	e, err := o.decoder.decode(msg.Data)
	if err == nil {
		err = o.apply(e, msg.Time)
	}
	if err != nil {
		if err := o.tolerate(ctx, fmt.Errorf("message %d of the log stream: %w", msg.Sequence, err)); err != nil {
			return err
		}
	}
	o.head.Sequence = msg.Sequence
	o.schedule.noteMessage(len(msg.Data), e.tick, len(o.outbox) > 0)

	records := 0
	for _, batch := range e.batches {
		records += len(batch.Records)
	}
	o.bus.metrics.processed.Add(float64(records))
	return nil
}

// apply reports a machine's panic as damage, since it would come again on every start.
func (o *owner) apply(e entry, at time.Time) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			o.bus.log.Error("the detectors have failed; please report this", "cause", cause, "stack", string(debug.Stack()))
			err = damaged("the detectors fail on it, which is a bug in loopwatch")
		}
	}()
	o.outbox = append(o.outbox, o.head.Clock.apply(o.machine, e, at)...)
	return nil
}

// tolerate is Position.tolerate. What it discards is settled by a prompt
// checkpoint, so that the next start needs no leave to discard.
func (o *owner) tolerate(ctx context.Context, err error) error {
	if err := o.position.tolerate(ctx, err); err != nil {
		return err
	}
	o.schedule.unsaved = urgent
	return nil
}

// doChores does whatever the schedule says is due.
func (o *owner) doChores(ctx context.Context) error {
	s, now := &o.schedule, time.Now()
	s.noteAwake(now)
	if !now.Before(s.tickDue(o.machine.NextTick(), o.head.Sequence)) {
		if err := o.storeTick(ctx, now); err != nil {
			return err
		}
	}
	if !now.Before(s.checkpointDue()) {
		if err := o.commit(ctx); err != nil {
			return err
		}
	}
	if !now.Before(s.reportDue()) {
		o.report()
	}
	if !now.Before(s.patrolDue()) {
		return o.patrol(ctx)
	}
	return nil
}

func (o *owner) storeTick(ctx context.Context, now time.Time) error {
	s := &o.schedule
	sequence, err := o.bus.store(ctx, o.part, appendTick(nil, now.Sub(s.upSince)))
	// A full stream refuses lines too, so its silence must not count. A checkpoint will make room.
	if err != nil && !errors.Is(err, ErrFull) {
		return fmt.Errorf("store a tick: %w", err)
	}
	s.ticked, s.upSince, s.tickSequence = now, now, sequence
	return nil
}

// patrol measures the stream, and checks that it is still the one being read.
func (o *owner) patrol(ctx context.Context) error {
	info, err := o.part.stream.Info(ctx)
	if err != nil {
		return fmt.Errorf("look at the log stream: %w", err)
	}
	o.schedule.patrolled, o.schedule.capacity = time.Now(), info.Config.MaxBytes
	if o.head.Stream == "" {
		o.head.Stream = identityOf(info)
	}
	err = o.head.check(info)
	if first := info.State.FirstSeq; err == nil && first > o.head.Sequence+1 {
		err = missing(o.head.Sequence, first)
	}
	if err != nil {
		if err := o.tolerate(ctx, err); err != nil {
			return err
		}
		o.head.bookmark = startOf(info)
	}

	var lag time.Duration
	next, err := o.lines.after(ctx, o.head.Sequence)
	if next != nil {
		lag = max(info.TimeStamp.Sub(next.Time), 0)
	}
	m, label := o.bus.metrics, o.part.label
	m.lagSeconds.WithLabelValues(label).Set(lag.Seconds())
	m.lagMessages.WithLabelValues(label).Set(float64(info.State.LastSeq - o.head.Sequence))
	m.fill.WithLabelValues(label).Set(float64(info.State.Bytes) / float64(info.Config.MaxBytes))
	return err
}

func missing(after, before uint64) error {
	return damaged("messages %d to %d of the log stream are missing, and no checkpoint covers them", after+1, before-1)
}

// report makes the machine's alerts and operators visible.
func (o *owner) report() {
	began := time.Now()
	r := &report{version: newID(), Alerts: o.machine.Alerts(), Operators: o.machine.Operators()}
	o.part.live.Store(r)
	o.part.known.Store(r)
	o.schedule.noteReport(began, time.Now())
}
