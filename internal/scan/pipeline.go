package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

// mostWorkers bounds the goroutines that read lines. The one engine cannot keep up with more.
const mostWorkers = 6

// Scanner runs the engine over inputs.
type Scanner struct {
	Rules  *ruleset.Set
	Config engine.Config
	// Now is the present, which supplies a missing year.
	Now func() time.Time
	// Warn is told of a file that is passed over or cut short.
	Warn func(error)
	// Read counts the bytes taken from the inputs. It may be read at any time.
	Read atomic.Int64
}

// chunk is a run of one input's records on its way through the pipeline.
type chunk struct {
	// block holds the text that entries and events point into, until the chunk is reused.
	block   []byte
	entries []layout.Entry
	events  []model.Observation
	// understood is closed once events is filled in.
	understood chan struct{}
}

// pipeline understands the records of its inputs on several cores, and hands each input's back in order.
type pipeline struct {
	*Scanner
	// eager is set where lines must not wait for those that follow them.
	eager  bool
	work   chan *chunk
	chunks sync.Pool
}

// start returns a pipeline that runs until ctx ends.
func (s *Scanner) start(ctx context.Context, eager bool) *pipeline {
	p := &pipeline{Scanner: s, eager: eager, work: make(chan *chunk, mostWorkers), chunks: sync.Pool{New: func() any { return &chunk{} }}}
	for range min(runtime.GOMAXPROCS(0), mostWorkers) {
		go p.understand(ctx)
	}
	return p
}

func (p *pipeline) understand(ctx context.Context) {
	reader := meaning.NewReader(p.Rules)
	for {
		select {
		case <-ctx.Done():
			return
		case c := <-p.work:
			c.events = reader.Read(c.events[:0], c.entries)
			for i := range c.events {
				if e := &c.events[i]; e.Layout == layout.Event {
					if source, ok := engine.EventSource(e.Raw, e.Source.Cluster); ok {
						e.Source = &source
					}
				}
			}
			close(c.understood)
		}
	}
}

// cursor is the place reached in one input.
type cursor struct {
	*pipeline
	input  Input
	queue  chan *chunk
	failed error // set before queue is closed
	chunk  *chunk
	// events are those of chunk that have not been taken.
	events  []model.Observation
	streams map[*model.Source]*source.Stream
	dated   int64
}

// open starts to read an input, up to ahead chunks ahead of the cursor.
func (p *pipeline) open(ctx context.Context, input Input, ahead int) *cursor {
	c := &cursor{pipeline: p, input: input, queue: make(chan *chunk, ahead), streams: map[*model.Source]*source.Stream{}}
	go func() {
		defer close(c.queue)
		c.failed = c.split(ctx)
	}()
	return c
}

func (c *cursor) split(ctx context.Context) error {
	file, err := c.input.Open()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	in, err := decode(countingReader{file, &c.Read})
	if err != nil {
		return err
	}
	splitter, blocks := layout.Splitter{Base: c.input.Source}, blockReader{r: in}
	var held []layout.Entry
	for err == nil {
		next := c.take()
		next.block, err = blocks.next(next.block)
		next.entries = append(next.entries, held...)
		for line := range strings.Lines(text.Borrow(next.block)) {
			next.entries = splitter.Push(next.entries, line, 0)
		}
		if held = held[:0]; err != nil {
			next.entries = splitter.Flush(next.entries)
		} else if !c.eager {
			next.entries, held = holdUnfinished(next.entries, held)
		}
		for _, queue := range [...]chan *chunk{c.queue, c.work} {
			select {
			case queue <- next:
			case <-ctx.Done():
				return nil
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (p *pipeline) take() *chunk {
	c := p.chunks.Get().(*chunk)
	c.entries, c.understood = c.entries[:0], make(chan struct{})
	return c
}

// holdUnfinished moves to held the entries at the end that a stack trace may yet continue.
func holdUnfinished(entries, held []layout.Entry) (finished, unfinished []layout.Entry) {
	const longestTrace = 200
	for at := len(entries) - 1; at >= max(0, len(entries)-longestTrace); at-- {
		if layout.Opens(entries[at].Text) {
			for _, entry := range entries[at:] {
				entry.Text = strings.Clone(entry.Text)
				held = append(held, entry)
			}
			return entries[:at], held
		}
	}
	return entries, held
}

// fill makes sure that there are events to take, and reports false at the end of the input.
func (c *cursor) fill(ctx context.Context) (bool, error) {
	for len(c.events) == 0 {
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
		select {
		case <-c.chunk.understood:
		case <-ctx.Done():
			return false, ctx.Err()
		}
		c.events = c.chunk.events
		c.resolve()
	}
	return true, nil
}

// finish says why an input ended early, if that should end the scan too.
func (c *cursor) finish() error {
	var unreadable *fs.PathError
	switch {
	case c.failed == nil:
	case errors.As(c.failed, &unreadable):
		return c.failed
	case len(c.streams) > 0:
		c.Warn(fmt.Errorf("%s is damaged or cut short, and was read up to there: %w", c.input.Name, c.failed))
	case c.input.Found:
		c.Warn(fmt.Errorf("passed over %s: %w", c.input.Name, c.failed))
	default:
		return fmt.Errorf("%s: %w", c.input.Name, c.failed)
	}
	return nil
}

// resolve gives the chunk's events their times and context.
func (c *cursor) resolve() {
	const mostStreams = 4096
	c.dated = cmp.Or(source.FirstDated(c.events), c.dated)
	now := c.Now()
	for events := c.events; len(events) > 0; {
		run := sameSource(events)
		stream := c.streams[run[0].Source]
		if stream == nil {
			if len(c.streams) >= mostStreams {
				clear(c.streams)
			}
			stream = &source.Stream{}
			c.streams[run[0].Source] = stream
		}
		stream.Dated = cmp.Or(stream.Dated, c.dated)
		stream.Resolve(run, now, c.eager)
		events = events[len(run):]
	}
}

// sameSource returns the leading events that share the first one's source.
func sameSource(events []model.Observation) []model.Observation {
	n := 1
	for n < len(events) && events[n].Source == events[0].Source {
		n++
	}
	return events[:n]
}
