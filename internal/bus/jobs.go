package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/pause"
)

const (
	minRetry = 250 * time.Millisecond
	maxRetry = 2 * time.Second
	// damageRetry is how often a stopped job looks again, and repeats its complaint.
	damageRetry = 30 * time.Second
)

// Job is work that one replica at a time should do.
type Job struct {
	// Name is the same on every replica, and names the job's Position.
	Name string
	// Run works until ctx ends, which it does when the job moves to another
	// replica. If it returns sooner it is started again, after a pause.
	Run func(ctx context.Context, position *Position) error
}

// task is a job as the scheduler keeps it.
type task struct {
	Job
	slot uint64
	// stream is set for a partition and for the correlator.
	stream *streamJob
	// stop is set while the job falls to this replica.
	stop context.CancelFunc
	// done is closed when its latest run is over.
	done chan struct{}
}

// Run does this replica's share of the partitions, the correlator and jobs until
// ctx ends. It then checkpoints, hands its work to the other replicas, and returns.
func (b *Bus) Run(ctx context.Context, machines Machines, jobs ...Job) {
	var tasks []*task
	addStream := func(job *streamJob, newMachine newProcessor) {
		run := func(ctx context.Context, position *Position) error { return b.own(ctx, job, position, newMachine) }
		tasks = append(tasks, &task{Job: Job{Name: job.name, Run: run}, slot: uint64(len(tasks)), stream: job})
	}
	for _, p := range b.partitions {
		addStream(&p.streamJob, machines.partitionProcessor(p.number))
	}
	addStream(b.correlator, machines.correlatorProcessor)
	for _, job := range jobs {
		tasks = append(tasks, &task{Job: job, slot: xxhash.Sum64String(job.Name)})
	}
	members := &roster{self: heartbeat{Member: b.folder.member, Process: newID(), Format: formatVersion}, others: map[string]*peer{}}
	for _, t := range tasks {
		members.self.Jobs = append(members.self.Jobs, t.Name)
		b.metrics.jobOwned.WithLabelValues(t.Name).Set(0)
		b.metrics.jobDamaged.WithLabelValues(t.Name).Set(0)
		b.metrics.jobRestarts.WithLabelValues(t.Name).Add(0)
	}

	if b.server == nil {
		var watching sync.WaitGroup
		defer watching.Wait()
		watch, stop := context.WithCancel(ctx)
		defer stop()
		watching.Go(func() { b.leaveIsolatedServers(watch) })
	}
	if err := b.exchangeHeartbeats(ctx, members, func() { b.share(ctx, members, tasks) }); err != nil {
		b.log.Error("cannot join the replicas", "error", err)
	}
	for _, t := range tasks {
		if t.done != nil {
			<-t.done
		}
	}
	members.self.Leaving = true
	b.announce(members.self, false)
	_ = b.conn.FlushTimeout(time.Second) // unheard, the others take over after their time-out
}

// share starts the jobs that have fallen to this replica, and stops those that have left it.
func (b *Bus) share(ctx context.Context, members *roster, tasks []*task) {
	for _, t := range tasks {
		switch mine := !b.upgrading() && members.owns(t.Name, t.slot); {
		case mine && t.stop == nil:
			var owning context.Context
			owning, t.stop = context.WithCancel(ctx)
			previous, done := t.done, make(chan struct{})
			t.done = done
			go func() {
				defer close(done)
				if previous != nil {
					<-previous
				}
				b.supervise(owning, t.Job)
			}()
		case !mine && t.stop != nil:
			t.stop()
			t.stop = nil
		}
		if t.stream != nil {
			t.stream.elsewhere.Store(t.stop == nil)
		}
	}
	b.noteStarted()
}

func (b *Bus) noteStarted() {
	loading := func(job *streamJob) bool { return !job.elsewhere.Load() && job.live.Load() == nil }
	if !slices.ContainsFunc(b.streamJobs(), loading) {
		b.started.Store(true)
	}
}

// supervise runs a job again and again until ctx ends.
func (b *Bus) supervise(ctx context.Context, job Job) {
	b.metrics.jobOwned.WithLabelValues(job.Name).Set(1)
	defer b.metrics.jobOwned.WithLabelValues(job.Name).Set(0)
	defer b.setStopped(job.Name, nil)

	for wait, failures := minRetry, 0; ctx.Err() == nil; failures++ {
		began := time.Now()
		err := b.attempt(ctx, job)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > damageRetry {
			wait, failures = minRetry, 0
		}
		b.metrics.jobRestarts.WithLabelValues(job.Name).Inc()
		switch {
		case unreadable(err):
			err = withRemedy(err)
			b.setStopped(job.Name, err)
			b.log.Error("a job has stopped, and nothing was discarded", "job", job.Name, "error", err)
			wait = damageRetry
		case errors.Is(err, errTakenOver) && failures < 10, errors.Is(err, errDisconnected):
			b.log.Debug("a job was interrupted", "job", job.Name, "error", err)
		case failures%30 == 0:
			b.log.Warn("a job failed, and will start again from its stored position", "job", job.Name, "error", err)
		}
		b.restoreStreams(ctx, err)
		pause.For(ctx, wait)
		wait = min(2*wait, maxRetry)
	}
}

// attempt claims a job and runs it for as long as the claim holds.
func (b *Bus) attempt(ctx context.Context, job Job) error {
	position, err := b.readPosition(ctx, job.Name)
	if err != nil {
		return explain(err)
	}
	ctx, position.abandon = context.WithCancelCause(ctx)
	defer position.abandon(nil)
	if err := position.renew(ctx); err != nil {
		return fmt.Errorf("claim: %w", explain(err))
	}
	go b.guard(ctx, job.Name, position)

	err = job.Run(ctx, position)
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	return explain(err)
}

// guard ends a job's run once its claim cannot be shown to hold. A job that has
// got through one check is no longer counted as stopped.
func (b *Bus) guard(ctx context.Context, job string, position *Position) {
	for pause.For(ctx, checkInterval) {
		if err := position.verify(ctx); err != nil {
			position.abandon(err)
			return
		}
		b.setStopped(job, nil)
	}
}

func (b *Bus) setStopped(job string, reason error) {
	if reason == nil {
		b.stopped.Delete(job)
		b.metrics.jobDamaged.WithLabelValues(job).Set(0)
		return
	}
	b.stopped.Store(job, reason)
	b.metrics.jobDamaged.WithLabelValues(job).Set(1)
}
