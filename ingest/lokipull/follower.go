package lokipull

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/ingest/internal/loki"
	"github.com/loopwatch/loopwatch/internal/pause"
)

const (
	// followWidth is the widest window when following. A window's lines are
	// stored pod by pod, so it is also how far out of order they can be.
	followWidth = int64(5 * time.Minute)
	// lag keeps polls behind the present, where most lines have yet to reach Loki.
	lag = 2 * time.Second
	// idleSave is how far the position moves with no new line before it is saved.
	idleSave = int64(time.Minute)
)

// Position is where a follower keeps its place between runs. The value stays under 512 KiB.
type Position interface {
	// Load returns nil when nothing is stored.
	Load(ctx context.Context) ([]byte, error)
	// Save fails when the place can no longer be kept, as when another follower has taken over.
	Save(ctx context.Context, value []byte) error
}

// Follower polls Loki for new lines.
type Follower struct {
	client *client
	input  *intake.Input
	log    *slog.Logger

	failures, gaps prometheus.Counter
	reached        prometheus.Gauge
}

// NewFollower reads the files that cfg names. It makes no query.
func NewFollower(cfg Config, gate *ingest.Gate, reg prometheus.Registerer, log *slog.Logger) (*Follower, error) {
	c, err := newClient(cfg)
	if err != nil {
		return nil, err
	}
	metrics := promauto.With(reg)
	return &Follower{
		client: c, input: (*intake.Gate)(gate).Input(inputName), log: log.With("input", inputName),
		failures: metrics.NewCounter(prometheus.CounterOpts{Name: "loopwatch_loki_pull_failures_total", Help: "Polls of Loki that failed and will be repeated."}),
		gaps:     metrics.NewCounter(prometheus.CounterOpts{Name: "loopwatch_loki_pull_gaps_total", Help: "Reads of a nanosecond that held a whole page of lines, and perhaps more."}),
		reached:  metrics.NewGauge(prometheus.GaugeOpts{Name: "loopwatch_loki_pull_position_timestamp_seconds", Help: "The log time up to which this replica has read Loki."}),
	}, nil
}

// Run follows the query until ctx ends, and then returns nil. It outlasts the
// failures of Loki and of the store, and returns an error only when position
// fails. Once it has returned it may be called again.
//
// Before each write to the store it saves which lines the write holds. After a
// crash it sends exactly those lines again, in the same batches, which the
// engine knows for a repeat if they had arrived.
func (f *Follower) Run(ctx context.Context, store ingest.Store, position Position) error {
	defer f.client.http.CloseIdleConnections()
	r := &run{Follower: f, store: store, position: position}
	r.pager = newPager(f.client, f.input, f.log, followWidth, f.gaps.Inc)
	err := r.load(ctx)
	if err == nil {
		err = r.follow(ctx)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// run is one call of Run.
type run struct {
	*Follower
	store      ingest.Store
	position   Position
	pager      *pager
	state      state
	savedFloor int64
}

// saveError is the failure that ends a run.
type saveError struct{ error }

func (r *run) load(ctx context.Context) error {
	value, err := r.position.Load(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("load the Loki position: %w", err)
	case value == nil:
		r.state.floor = time.Now().Add(-r.client.cfg.Lookback).UnixNano()
		return r.save(ctx)
	}
	r.state, err = decodeState(value)
	r.savedFloor = r.state.floor
	return err
}

func (r *run) save(ctx context.Context) error {
	if err := r.position.Save(ctx, r.state.encode()); err != nil {
		return saveError{fmt.Errorf("save the Loki position: %w", err)}
	}
	r.savedFloor = r.state.floor
	return nil
}

func (r *run) follow(ctx context.Context) error {
	retries := newBackoff(ctx)
	for {
		floor, delay := r.state.floor, r.client.cfg.Interval
		err := r.poll(ctx)
		if failure, ok := errors.AsType[saveError](err); ok {
			return failure.error
		}
		if err == nil || r.state.floor > floor {
			retries.Reset()
		}
		if err != nil && ctx.Err() == nil {
			delay = delayAfter(err, retries)
			r.failures.Inc()
			r.log.Warn("could not pull from Loki", "retry_in", delay.Round(100*time.Millisecond), "error", err)
		}
		if !pause.For(ctx, delay) {
			return nil
		}
	}
}

// poll reads from the floor to the present, and stores the lines that are new.
func (r *run) poll(ctx context.Context) error {
	if len(r.state.pending) > 0 {
		if err := r.repeatPending(ctx); err != nil {
			return err
		}
	}
	for start, now := r.state.floor, time.Now().Add(-lag).UnixNano(); start < now; {
		w, err := r.pager.next(ctx, start, now)
		if err == nil {
			err = r.take(ctx, w)
		}
		if err != nil {
			return err
		}
		start = max(w.end, r.state.floor)
	}
	return nil
}

func (r *run) take(ctx context.Context, w window) error {
	defer w.job.End()
	fresh, marks := filterByMarks(w.entries, r.state.stored, false)
	if len(fresh) > 0 {
		r.state.pending = marks
		if err := r.save(ctx); err != nil {
			return err
		}
		if err := r.write(w.job, fresh); err != nil {
			return err
		}
		r.state.commit(marks)
	}
	r.state.raiseFloor(w.end - int64(r.client.cfg.Overlap))
	r.reached.Set(float64(w.end) / float64(time.Second))
	if len(fresh) == 0 && r.state.floor-r.savedFloor < idleSave {
		return nil
	}
	return r.save(ctx)
}

// repeatPending makes again the write whose outcome is unknown. Late lines may
// have joined its range since; they are left for the poll.
func (r *run) repeatPending(ctx context.Context) error {
	pending := r.state.pending
	var entries []loki.Entry
	var marks []mark
	for start, end := pending[0].time, pending[len(pending)-1].time+1; start < end; {
		w, err := r.pager.next(ctx, start, end)
		if err != nil {
			return err
		}
		found, chosenMarks := filterByMarks(w.entries, pending, true)
		for _, e := range found {
			entries = append(entries, e.Clone())
		}
		w.job.End()
		start, marks = w.end, append(marks, chosenMarks...)
	}
	job := r.input.Begin(ctx)
	defer job.End()
	if err := r.write(job, entries); err != nil {
		return err
	}
	r.state.commit(marks)
	r.state.raiseFloor(r.state.floor)
	return r.save(ctx)
}

func (r *run) write(job *intake.Job, entries []loki.Entry) error {
	for _, e := range entries {
		job.Records.Line(e.Source, e.Time, e.Line)
	}
	if err := job.Records.Err(); intake.ReasonOf(err) == intake.TooLarge {
		r.input.Refuse(r.client.address.Host, err) // it would never fit, so the position moves on with the part that does
	} else if err != nil {
		return err
	}
	return job.Store(r.store)
}
