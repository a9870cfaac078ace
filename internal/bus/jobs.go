package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/pause"
)

const (
	minRetry = 250 * time.Millisecond
	maxRetry = 2 * time.Second
	// damageRetry is how often a stopped job looks again, and logs its error again.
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
	// slot chooses the job's owner among the replicas that can run it.
	slot uint64
	// stream is set for a partition and for the correlator.
	stream *streamJob
	// running is set from a start until the run is over, which stop asks for.
	running atomic.Bool
	stop    context.CancelFunc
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

	group := &taskGroup{bus: b, tasks: tasks, ended: make(chan struct{}, 1)}
	defer group.running.Wait() // the tasks end with ctx
	if b.server != nil {
		// No other replica can reach an embedded server, so all the work is this one's.
		b.metrics.replicas.Set(1)
		group.assign(ctx, members)
		return
	}

	var watching sync.WaitGroup
	defer watching.Wait()
	watch, stop := context.WithCancel(ctx)
	defer stop()
	watching.Go(func() { b.leaveIsolatedServers(watch) })
	watching.Go(func() { b.watchStreams(watch) })
	if err := b.exchangeHeartbeats(ctx, members, group); err != nil {
		b.log.Error("cannot join the replicas", "error", err)
	}
}

// taskGroup starts and stops this replica's tasks. Its methods are called from one goroutine.
type taskGroup struct {
	bus     *Bus
	tasks   []*task
	running sync.WaitGroup
	// ended gets a signal when a task's run is over.
	ended chan struct{}
}

// assign starts the jobs that have fallen to this replica, and stops those that have left
// it. A job is started only once no replica is known to run it, so that its former owner can
// finish a post or a checkpoint. It returns the names of the jobs that run here or are stopping.
func (g *taskGroup) assign(ctx context.Context, members *roster) (running []string) {
	for _, t := range g.tasks {
		mine := ctx.Err() == nil && !g.bus.upgrading() && members.owns(t.Name, t.slot)
		switch {
		case !t.running.Load() && mine && !members.runsElsewhere(t.Name):
			g.start(ctx, t)
		case t.running.Load() && !mine:
			t.stop()
		}
		if t.running.Load() {
			running = append(running, t.Name)
		}
		if t.stream != nil {
			t.stream.elsewhere.Store(!mine || !t.running.Load())
		}
	}
	g.bus.noteStarted()
	return running
}

func (g *taskGroup) start(ctx context.Context, t *task) {
	ctx, t.stop = context.WithCancel(ctx)
	t.running.Store(true)
	g.running.Go(func() {
		g.bus.supervise(ctx, t.Job)
		t.running.Store(false)
		select {
		case g.ended <- struct{}{}:
		default:
		}
	})
}

func (b *Bus) noteStarted() {
	loading := func(job *streamJob) bool { return !job.elsewhere.Load() && job.live.Load() == nil }
	if !slices.ContainsFunc(b.streamJobs(), loading) && !b.started.Swap(true) {
		b.log.Info("ready: the stored state has been loaded")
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
		case errors.Is(err, errTakenOver) && failures < 10, errors.Is(err, errDisconnected), errors.Is(err, errCannotStore):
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
	go b.watchClaim(ctx, job.Name, position)

	err = job.Run(ctx, position)
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	return explain(err)
}

// watchClaim ends a job's run once its claim cannot be shown to hold. A job that has
// got through one check is no longer counted as stopped.
func (b *Bus) watchClaim(ctx context.Context, job string, position *Position) {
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
