package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

// cursor is the place reached in one input.
type cursor struct {
	*pipeline
	input    inputLog
	queue    chan *chunk
	failed   error        // set before queue is closed
	auditLog *auditReader // not to be read before queue is closed
	// truncated counts the records that were too long to be read whole. It too is set before queue is closed.
	truncated int
	chunk     *chunk
	// observations are those of chunk, and point into it.
	observations []model.Observation
	// delivery is that of chunk, and hasRecords is set once the input has given a record.
	delivery   source.Delivery
	hasRecords bool
}

// open starts to read an input.
func (p *pipeline) open(ctx context.Context, input inputLog) *cursor {
	c := &cursor{pipeline: p, input: input, queue: make(chan *chunk, 1), auditLog: p.auditReader(input)}
	c.delivery = source.Delivery{Live: p.live, Sender: p.inputs.Add(1), Window: p.Window}
	if !p.contents.Date.IsZero() {
		// A time with no year gets the one that brings it nearest to this, and logs are older than their bundle.
		const typicalAge = 90 * 24 * time.Hour
		c.delivery.Dated = p.contents.Date.Add(-typicalAge).UnixNano()
	}
	go func() {
		defer close(c.queue)
		c.failed = c.split(ctx)
	}()
	return c
}

// split cuts the input into chunks of records, and queues each for the workers and for the cursor.
func (c *cursor) split(ctx context.Context) error {
	file, err := c.input.Open()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var in io.Reader = countingReader{file, &c.Read}
	if !c.input.Pipe {
		in = fullReader{in}
	}
	in, err = c.auditLog.readDocument(in, c.live)
	if in == nil {
		return err
	}
	splitter, blocks := layout.Splitter{Base: c.input.Source}, blockReader{r: in}
	defer func() { c.truncated += blocks.broken }()
	var unfinished []layout.Entry
	// extraLines counts the lines that the block reader has made of long lines of JSON.
	extraLines := 0
	for err == nil {
		next := c.newChunk()
		next.block, err = blocks.next(next.block)
		next.entries = append(next.entries, unfinished...)
		linesBefore := c.auditLog.line
		for line := range strings.Lines(text.Borrow(next.block)) {
			next.entries = c.auditLog.push(&splitter, next.entries, line)
		}
		if err != nil {
			next.entries = splitter.Flush(next.entries)
		}
		for i := len(unfinished); i < len(next.entries); i++ {
			entry := &next.entries[i]
			if blocks.fromItems {
				entry.Line = linesBefore + 1
			}
			if c.input.OfContainer { // what looks like a pod's prefix is the program's own
				entry.Source = &c.input.Source
			}
			entry.Line -= extraLines
			if len(entry.Text) >= layout.MaxRecord {
				c.truncated++
			}
		}
		if blocks.fromItems {
			extraLines += c.auditLog.line - linesBefore
		}
		if c.input.onlyEvents {
			next.entries = slices.DeleteFunc(next.entries, func(e layout.Entry) bool { return !layout.MayBeEvent(e.Text) })
		}
		unfinished = unfinished[:0]
		if err == nil && !c.live {
			next.entries, unfinished = holdUnfinished(next.entries, unfinished)
		}
		select {
		case c.queue <- next:
		case <-ctx.Done():
			return nil
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// advance moves on to the next chunk that holds a record, and reports false at the end of the input.
func (c *cursor) advance(ctx context.Context) (bool, error) {
	for {
		if c.chunk != nil {
			c.chunks.Put(c.chunk)
		}
		var open bool
		select {
		case c.chunk, open = <-c.queue:
		case <-ctx.Done():
			return false, ctx.Err()
		}
		if !open {
			return false, c.finish()
		}
		if c.observations = c.parse(c.observations, c.chunk); len(c.observations) > 0 {
			c.hasRecords = true
			c.delivery.Now = c.Now()
			c.delivery.Dated = cmp.Or(source.FirstDated(c.observations), c.delivery.Dated)
			return true, nil
		}
	}
}

// start is the time at which the current chunk begins, as its lines spell it, or 0.
func (c *cursor) start() int64 {
	for i := range c.observations {
		if o := &c.observations[i]; o.Envelope != 0 || o.Stamp.Nanos != 0 {
			return cmp.Or(o.Envelope, o.Stamp.Nanos)
		}
	}
	return 0
}

// finish notes what could not be read of an input. It returns an error if that should end the scan too.
func (c *cursor) finish() error {
	if warning := c.auditLog.warning(c.input); warning != nil {
		c.noteGap(warning)
	}
	if c.truncated > 0 && !c.input.onlyEvents {
		c.noteGap(fmt.Errorf("%s: %s over %d KiB, read only in part", c.input.Name, text.Count(int64(c.truncated), "records"), layout.MaxRecord>>10))
	}
	switch {
	case c.auditLog.failed != nil:
		return c.auditLog.failed
	case c.failed == nil:
	case c.input.Named && !c.hasRecords && c.auditLog.Events == 0 && !errors.Is(c.failed, context.Canceled):
		return fmt.Errorf("%s: %w", c.input.Name, c.failed)
	default:
		c.noteGap(bundle.Gap(c.input.Name, c.failed))
	}
	return nil
}
