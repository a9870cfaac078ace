package bus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const turnLength = 250 * time.Millisecond

// streamJob is what every replica keeps about a stream that a machine reads: a partition's, or the correlator's.
type streamJob struct {
	// storing counts the writes of lines that this process has under way.
	storing atomic.Int32
	// name is the job's. Label is its part of the subjects of checkpoints and views.
	name, label, subject string
	stream               *stream
	// turns limits how many jobs work at once.
	turns  *semaphore.Weighted
	gauges streamGauges

	// elsewhere is set while the job falls to another replica.
	elsewhere atomic.Bool
	// live is set while this replica runs the job.
	live atomic.Pointer[report]
	// known is the latest report seen, from whichever owner.
	known atomic.Pointer[report]
}

// partition is a log stream, with what its writers share.
type partition struct {
	streamJob
	number   int
	gatherer gatherer
	writers  *semaphore.Weighted
}

func (b *Bus) newPartition(number int, stream *stream) *partition {
	label := strconv.Itoa(number)
	return &partition{
		streamJob: streamJob{
			name: "partition-" + label, label: label, subject: logSubjects + label, stream: stream,
			turns: b.turns, gauges: b.metrics.partitionStreams.withLabels(label),
		},
		number: number, writers: semaphore.NewWeighted(largeWriters),
	}
}

// newCorrelatorJob takes no turns with the partitions, so that a backlog of lines delays no notification.
func (b *Bus) newCorrelatorJob(stream *stream) *streamJob {
	return &streamJob{
		name: "correlator", label: "correlator", subject: updatesSubject, stream: stream,
		turns: semaphore.NewWeighted(1), gauges: b.metrics.correlatorStream,
	}
}

// owner runs a streamJob from a claim until the first error, after which its
// machine is dropped: the checkpoint and the stream hold all that matters.
type owner struct {
	bus      *Bus
	job      *streamJob
	position *Position
	machine  processor
	input    *follower
	decoder  decoder
	rollback *rollback

	// saved is the committed head. The other runs ahead of it, with the machine.
	head, saved head
	outbox      outbox
	schedule    schedule
	// stalled is set while the outbox is too full to read on.
	stalled bool
}

// own runs a job until ctx ends, and then checkpoints it.
func (b *Bus) own(ctx context.Context, job *streamJob, position *Position, newMachine newProcessor) error {
	for discards := new(rollback); ; {
		o := &owner{bus: b, job: job, position: position, rollback: discards}
		if err := o.run(ctx, newMachine); !errors.Is(err, errRollBack) {
			return err
		}
	}
}

func (o *owner) run(ctx context.Context, newMachine newProcessor) error {
	defer o.close()
	// Each step runs to its end, so that stopping never leaves one half done.
	steps := context.WithoutCancel(ctx)
	var err error
	if o.input, err = o.bus.follow(o.job.stream, o.job.subject); err != nil {
		return err
	}
	defer o.input.close()
	if err := o.load(steps, newMachine); err != nil {
		return err
	}
	viewers, err := o.bus.serveReports(o.job)
	if err != nil {
		return err
	}
	defer unsubscribe(viewers)
	o.bus.noteStarted()

	for o.job.turns.Acquire(ctx, 1) == nil {
		idle, err := o.takeTurn(steps)
		o.job.turns.Release(1)
		if err != nil {
			return err
		}
		if idle {
			o.input.wait(ctx, time.Until(o.schedule.next(o.machine.NextTick(), o.head.Sequence)))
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
		if err := o.runDueTasks(ctx); err != nil {
			return false, err
		}
		if o.checkStalled() {
			return true, nil
		}
		msg, err := o.nextMessage(ctx)
		if err != nil {
			return false, fmt.Errorf("read the stream: %w", err)
		}
		switch {
		case o.job.stream.renumberedSince(o.head.bookmark):
			// The message was looked up by a sequence that now means another place.
			err = o.checkStream(ctx)
		case msg == nil:
			return true, nil
		default:
			err = o.process(ctx, msg)
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// nextMessage returns the first message past the owner's position, or nil if there is none yet.
func (o *owner) nextMessage(ctx context.Context) (*message, error) {
	if m := o.bus.recent.takeAfter(o.head.bookmark); m != nil {
		return m, nil
	}
	// NATS shows a message before its writer hears that it is stored. It will be in memory in a moment.
	if o.bus.server != nil && o.job.storing.Load() > 0 && o.job.stream.watermark.get().Sequence <= o.head.Sequence {
		o.input.wait(ctx, maxRecentWait)
		if m := o.bus.recent.takeAfter(o.head.bookmark); m != nil {
			return m, nil
		}
	}
	raw, err := o.input.after(ctx, o.head.Sequence)
	if raw == nil {
		return nil, err
	}
	return messageFrom(raw), nil
}

// checkStalled reports whether the outbox is too full to read on. The job's own stream then fills, and holds its senders back.
func (o *owner) checkStalled() bool {
	stalled := o.schedule.heldBack && o.outbox.bytes > maxOutboxBytes
	if stalled && !o.stalled {
		o.bus.log.Error("a partition's outbox is full, so it reads no more lines until the correlator catches up", "job", o.job.name)
	}
	o.stalled = stalled
	return stalled
}

func (o *owner) close() {
	o.job.live.Store(nil)
	o.job.gauges.forget()
	if o.machine != nil {
		o.machine.Close()
	}
}

func (o *owner) process(ctx context.Context, msg *message) error {
	if msg.sequence != o.head.Sequence+1 {
		if err := o.skipGap(ctx, msg.sequence); err != nil {
			return err
		}
	}
	if o.rollback.skips(msg.sequence) {
		o.head.Sequence, o.schedule.unsaved = msg.sequence, urgent
		return nil
	}
	defer o.decoder.release()
	e, err := o.decoder.decode(msg)
	if err == nil {
		err = o.apply(e, msg.at)
	}
	if err != nil {
		if err := o.tolerate(ctx, fmt.Errorf("message %d of %s: %w", msg.sequence, o.job.subject, err)); err != nil {
			return err
		}
		if failure, failed := errors.AsType[*machineFailure](err); failed {
			return o.rollBack(failure, msg.sequence)
		}
	}
	o.head.Sequence = msg.sequence
	o.schedule.noteMessage(msg.storedBytes, e.tick, o.outbox.needsCommit())

	if e.update.isCommand() {
		o.schedule.reported = time.Time{} // whoever sent it waits to see it
	}

	records := 0
	for _, batch := range e.batches {
		records += len(batch.Records)
	}
	o.bus.metrics.processed.Add(float64(records))
	return nil
}

// apply gives the machine one message, after the tick that it is or that it implies.
func (o *owner) apply(e entry, at time.Time) error {
	if elapsed, due := o.head.Clock.advance(e, at, o.machine.NextTick()); due {
		err := o.callMachine(true, func() error {
			messages, err := o.machine.tick(o.head.Clock.Now, elapsed)
			o.outbox.add(messages...)
			return err
		})
		if err != nil {
			return err
		}
		o.rollback.tickFailed = false
	}
	if e.tick {
		return nil
	}
	return o.callMachine(false, func() error { return o.machine.consume(e, o.head.Clock.Now) })
}

// tolerate returns nil if err is damage that the settings allow to be discarded.
func (o *owner) tolerate(ctx context.Context, err error) error {
	if err := o.position.tolerate(ctx, err); err != nil {
		return err
	}
	o.noteLoss()
	return nil
}

// noteLoss asks for a prompt checkpoint, so that the next start does not meet the same loss.
// It also numbers the updates anew: the head may be an older one, whose next numbers the
// correlator has had already and would drop.
func (o *owner) noteLoss() {
	o.schedule.unsaved, o.schedule.tickSequence = urgent, 0
	o.head.Sender, o.head.Sent = "", 0
}

// runDueTasks does whatever the schedule says is due.
func (o *owner) runDueTasks(ctx context.Context) error {
	s, now := &o.schedule, time.Now()
	s.noteAwake(now)
	if !now.Before(s.tickDue(o.machine.NextTick(), o.head.Sequence)) {
		if err := o.storeTick(ctx, now); err != nil {
			return err
		}
	}
	if !now.Before(s.publishDue()) {
		if err := o.publishOutbox(ctx, now); err != nil {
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
	if !now.Before(s.checkDue()) {
		return o.checkStream(ctx)
	}
	return nil
}

func (o *owner) storeTick(ctx context.Context, now time.Time) error {
	s := &o.schedule
	sequence, err := o.bus.store(ctx, o.job.subject, encodeTick(now.Sub(s.upSince)))
	// A full stream refuses lines too, so its silence must not count. A checkpoint will make room.
	if err != nil && !errors.Is(err, ErrFull) {
		return fmt.Errorf("store a tick: %w", err)
	}
	s.ticked, s.upSince, s.tickSequence = now, now, sequence
	return nil
}

// checkStream finds the owner's place in the stream, reports what is missing from it, and measures it.
func (o *owner) checkStream(ctx context.Context) error {
	info, place, err := o.bus.locate(ctx, o.job.stream, o.head.bookmark)
	if err != nil {
		return fmt.Errorf("look at the stream: %w", err)
	}
	o.schedule.checked, o.schedule.capacity = time.Now(), info.Config.MaxBytes
	switch first := info.State.FirstSeq; {
	case o.head.Stream == "" && first > 1:
		// Only a commit purges, so there was a checkpoint, and going on would delete it.
		err = o.tolerate(ctx, damaged("the job's position is lost: messages 1 to %d of %s are purged, and no checkpoint covers them", first-1, o.job.subject))
	case o.head.Stream != "" && place != o.head.bookmark:
		o.noteLoss()
	}
	if err != nil {
		return err
	}
	o.head.bookmark = place
	if first := info.State.FirstSeq; first > place.Sequence+1 {
		if err := o.skipGap(ctx, first); err != nil {
			return err
		}
	}
	if lost := o.bus.latestLoss(updateStream).At; lost.After(o.head.Resent) {
		o.machine.Resend()
		o.head.Resent = lost
	}

	var lag time.Duration
	next, err := o.input.after(ctx, o.head.Sequence)
	if next != nil {
		lag = max(info.TimeStamp.Sub(next.Time), 0)
	}
	g := o.job.gauges
	g.set(g.lagSeconds, lag.Seconds())
	g.set(g.lagMessages, float64(info.State.LastSeq-o.head.Sequence))
	g.set(g.fill, float64(info.State.Bytes)/float64(info.Config.MaxBytes))
	return err
}

// skipGap reports the messages between the last that was read and the next that there is, and moves past them.
func (o *owner) skipGap(ctx context.Context, next uint64) error {
	// What looks like a gap to a former owner is only what its successor has purged.
	if err := o.position.renew(ctx); err != nil {
		return err
	}
	name := o.job.stream.name
	o.bus.reportLoss(ctx, name, fmt.Sprintf("messages %d to %d of stream %s are missing; %s", o.head.Sequence+1, next-1, name, effectOfLoss(name)))
	o.head.Sequence = next - 1
	o.noteLoss()
	return nil
}

// report makes what the machine shows visible to every replica.
func (o *owner) report() {
	began := time.Now()
	r := o.machine.report()
	r.version = newID()
	o.job.live.Store(r)
	o.job.known.Store(r)
	o.schedule.noteReport(began, time.Now())
}
