package lokipull

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/grafana/loki-client-go/pkg/backoff"

	"github.com/loopwatch/loopwatch/ingest/internal/intake"
	"github.com/loopwatch/loopwatch/ingest/internal/loki"
)

// minWidth is the narrowest window that is tried first. A full page narrows it further.
const minWidth = int64(10 * time.Millisecond)

// pager reads a range of time in windows. Loki has no cursor, and a page that
// comes back full may lack lines from any part of its range. So only a page
// with room to spare counts, and a full one is asked for again more narrowly.
type pager struct {
	*client
	input    *intake.Input
	log      *slog.Logger
	width    int64 // of the next window, in nanoseconds
	maxWidth int64
	onGap    func()
}

// window is every entry from its start to just before end, less loopwatch's own alerts.
type window struct {
	end     int64
	entries []loki.Entry
	job     *intake.Job // holds the entries' memory; the caller must End it
}

// next reads the window that begins at start and ends no later than limit.
func (p *pager) next(ctx context.Context, start, limit int64) (window, error) {
	end := min(limit, start+p.width)
	for {
		job := p.input.Begin(ctx)
		entries, err := p.query(ctx, job, start, end)
		full, narrowest := len(entries) >= p.cfg.PageSize, end == start+1
		if err == nil && (!full || narrowest) {
			if full {
				p.onGap()
				p.log.Warn("a whole page of lines share one nanosecond; Loki cannot give any more of them", "time", time.Unix(0, start).UTC(), "page_size", p.cfg.PageSize)
			}
			if end < limit || len(entries) > p.cfg.PageSize/2 {
				p.aim(end-start, len(entries))
			}
			return window{end, slices.DeleteFunc(entries, func(e loki.Entry) bool {
				return e.Alert || e.Time.UnixNano() < start || e.Time.UnixNano() >= end
			}), job}, nil
		}
		job.End()
		half := start + (end-start)/2
		switch {
		case err == nil:
			if most := entries[len(entries)*3/4].Time.UnixNano(); most < end {
				half = most
			}
		case intake.ReasonOf(err) != intake.TooLarge || narrowest:
			p.width = max(minWidth, p.width/2) // perhaps it was too much for Loki
			return window{}, err
		}
		end = max(half, start+1)
	}
}

// aim sets the next window's width so that, at the last one's rate, it fills three quarters of a page.
func (p *pager) aim(width int64, entries int) {
	const maxGrowth = 8
	growth := min(maxGrowth, 0.75*float64(p.cfg.PageSize)/float64(max(entries, 1)))
	if entries == 0 {
		growth = maxGrowth
	}
	p.width = min(max(int64(float64(width)*growth), minWidth), p.maxWidth)
}

func newBackoff(ctx context.Context) *backoff.Backoff {
	return backoff.New(ctx, backoff.BackoffConfig{MinBackoff: 500 * time.Millisecond, MaxBackoff: time.Minute})
}

// delayAfter returns how long to wait after a failure.
func delayAfter(err error, b *backoff.Backoff) time.Duration {
	failure, _ := errors.AsType[queryError](err)
	return max(b.NextDelay(), failure.retryAfter)
}
