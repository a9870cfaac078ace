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

const (
	// minWidth is the narrowest window that is tried first. A full page narrows it further.
	minWidth = int64(10 * time.Millisecond)
	// pageBytes is the size that answers are kept near. With its default
	// settings, Loki never answers a query whose result passes 4 MiB.
	pageBytes = 2 << 20
	// firstPageLines is the limit until the size of the lines is known.
	firstPageLines = 1000
	// minPageLines is the least with which a page can have room to spare.
	minPageLines = 2
)

// pager reads a range of time in windows. Loki has no cursor, and a page that
// comes back full may lack lines from any part of its range. So only a page
// with room to spare counts, and a full one is asked for again more narrowly.
type pager struct {
	*client
	input    *intake.Input
	log      *slog.Logger
	width    int64 // of the next window, in nanoseconds
	maxWidth int64
	lines    int // the limit of the next query
	onGap    func()
}

func newPager(c *client, input *intake.Input, log *slog.Logger, maxWidth int64, onGap func()) *pager {
	return &pager{client: c, input: input, log: log, width: followWidth, maxWidth: maxWidth, lines: min(firstPageLines, c.cfg.PageSize), onGap: onGap}
}

// window is every entry from its start to just before end, less loopwatch's own alerts.
type window struct {
	end     int64
	entries []loki.Entry
	job     *intake.Job // holds the entries' memory; the caller must End it
}

// next reads the window that begins at start and ends no later than until.
func (p *pager) next(ctx context.Context, start, until int64) (window, error) {
	for end := min(until, start+p.width); ; {
		if end == start+1 {
			return p.instant(ctx, start)
		}
		job, lines := p.input.Begin(ctx), p.lines
		got, err := p.query(ctx, job, start, end, lines)
		if err == nil {
			p.fitLines(got)
		}
		if err == nil && len(got.entries) < lines {
			if end < until || len(got.entries) > lines/2 {
				p.fitWidth(end-start, len(got.entries))
			}
			return newWindow(job, got.entries, start, end), nil
		}
		job.End()

		narrower := start + (end-start)/2
		failure, _ := errors.AsType[queryError](err)
		switch {
		case err == nil:
			// The page is full, so the window is cut to where three quarters of it end.
			if cut := got.entries[len(got.entries)*3/4].Time.UnixNano(); cut < end {
				narrower = cut
			}
		case intake.ReasonOf(err) == intake.TooLarge, failure.rangeTooWide && end-start > minWidth:
			// Half of the window is tried at once.
		default:
			// The caller tries again later. That query asks for less, in case this one was too much for Loki.
			p.width = max(minWidth, p.width/2)
			if failure.timedOut {
				p.lines = max(minPageLines, p.lines/4)
			}
			return window{}, err
		}
		end = max(narrower, start+1)
	}
}

// instant reads one nanosecond. That cannot be narrowed, so the limit is raised
// instead, up to page_size or the most that Loki can answer.
func (p *pager) instant(ctx context.Context, at int64) (window, error) {
	var full window
	for lines := p.lines; ; lines = min(2*lines, p.cfg.PageSize) {
		job := p.input.Begin(ctx)
		got, err := p.query(ctx, job, at, at+1, lines)
		failure, _ := errors.AsType[queryError](err)
		if err != nil {
			job.End()
		}
		if full.job != nil && (failure.timedOut || intake.ReasonOf(err) == intake.TooLarge) {
			return p.reportGap(full), nil
		}
		if full.job != nil {
			full.job.End()
		}
		if err != nil {
			if failure.timedOut {
				p.lines = max(minPageLines, p.lines/4)
			}
			return window{}, err
		}
		count := len(got.entries)
		p.fitWidth(1, count)
		if full = newWindow(job, got.entries, at, at+1); count < lines {
			return full, nil
		}
		if lines == p.cfg.PageSize {
			return p.reportGap(full), nil
		}
	}
}

func (p *pager) reportGap(w window) window {
	p.onGap()
	p.log.Warn("a whole page of lines share one nanosecond; Loki cannot give any more of them", "time", time.Unix(0, w.end-1).UTC(), "lines", len(w.entries))
	return w
}

func newWindow(job *intake.Job, entries []loki.Entry, start, end int64) window {
	return window{end, slices.DeleteFunc(entries, func(e loki.Entry) bool {
		return e.Alert || e.Time.UnixNano() < start || e.Time.UnixNano() >= end
	}), job}
}

// fitLines sets the limit so that a page of lines like the last ones has about pageBytes. It at most doubles.
func (p *pager) fitLines(last page) {
	if len(last.entries) > 0 {
		fitting := pageBytes * len(last.entries) / last.bytes
		p.lines = max(minPageLines, min(fitting, 2*p.lines, p.cfg.PageSize))
	}
}

// fitWidth sets the next window's width so that, at the last one's rate, it fills three quarters of a page.
func (p *pager) fitWidth(width int64, entries int) {
	const maxGrowth = 8
	growth := min(maxGrowth, 0.75*float64(p.lines)/float64(max(entries, 1)))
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
