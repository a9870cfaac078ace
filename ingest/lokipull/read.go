package lokipull

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/loopwatch/loopwatch/ingest"
	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/ingest/internal/record"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/pause"
)

const (
	// readWidth is the widest window of a one-off read.
	readWidth = int64(6 * time.Hour)
	// readRetries is how often a one-off read repeats a query: for about a minute in all.
	readRetries = 6
)

// Read passes the lines from from to just before to to emit, in order of time
// across all sources. A batch is valid only during the call. After each window
// of time it tells progress, which may be nil, how far it has come. Lines get
// the default limits.
func Read(ctx context.Context, cfg Config, from, to time.Time, log *slog.Logger, emit func(model.Batch) error, progress func(reached time.Time)) error {
	c, err := newClient(cfg)
	if err != nil {
		return err
	}
	defer c.http.CloseIdleConnections()
	return c.read(ctx, from, to, log, emit, progress)
}

func (c *client) read(ctx context.Context, from, to time.Time, log *slog.Logger, emit func(model.Batch) error, progress func(time.Time)) error {
	input := intake.NewGate(ingest.DefaultLimits(), nil, log).Input(inputName)
	p := newPager(c, input, log, readWidth, func() {})
	retries, answered := newBackoff(ctx), false
	for start := from.UnixNano(); start < to.UnixNano(); {
		w, err := p.next(ctx, start, to.UnixNano())
		if err != nil {
			// An address that has never taken a query is more likely wrong than busy, and someone is waiting.
			failure, fromLoki := errors.AsType[queryError](err)
			if failure.permanent || !answered && !fromLoki || retries.NumRetries() >= readRetries || ctx.Err() != nil {
				return err
			}
			delay := delayAfter(err, retries)
			log.Warn("a query failed and will be tried again", "in", delay.Round(100*time.Millisecond), "error", err)
			pause.For(ctx, delay)
			continue
		}
		if err := emitInOrder(w, emit); err != nil {
			return err
		}
		retries.Reset()
		if start, answered = w.end, true; progress != nil {
			progress(time.Unix(0, start).UTC())
		}
	}
	return nil
}

func emitInOrder(w window, emit func(model.Batch) error) error {
	defer w.job.End()
	records := &w.job.Records
	records.Start(record.InOrder)
	for _, e := range w.entries {
		records.Line(e.Source, e.Time, e.Line)
	}
	for _, batch := range records.Batches() {
		if err := emit(batch); err != nil {
			return err
		}
	}
	return records.Err()
}
