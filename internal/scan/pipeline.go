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

// maxWorkers bounds the goroutines that read lines. The one engine cannot keep up with more.
const maxWorkers = 6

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
	// block holds the text that entries and observations point into, until the chunk is reused.
	block        []byte
	entries      []layout.Entry
	observations []model.Observation
	// understood is closed once observations is filled in.
	understood chan struct{}
}

// pipeline understands the records of its inputs on several cores, and hands each input's back in order.
type pipeline struct {
	*Scanner
	// live is set for logs that are still being written, whose lines must not wait for those that follow them.
	live  bool
	audit auditSink
	// inputs numbers the inputs.
	inputs atomic.Uint32
	work   chan *chunk
	chunks sync.Pool
}

// start returns a pipeline that runs until ctx ends.
func (s *Scanner) start(ctx context.Context, live bool, audit auditSink) *pipeline {
	p := &pipeline{Scanner: s, live: live, audit: audit, work: make(chan *chunk, maxWorkers), chunks: sync.Pool{New: func() any { return &chunk{} }}}
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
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
			c.observations = source.Read(reader, c.observations[:0], c.entries)
			close(c.understood)
		}
	}
}

// cursor is the place reached in one input.
type cursor struct {
	*pipeline
	input  Input
	queue  chan *chunk
	failed error        // set before queue is closed
	events *auditReader // not to be read before queue is closed
	chunk  *chunk
	// delivery is that of chunk, and read is set once the input has given a record.
	delivery source.Delivery
	read     bool
}

// open starts to read an input, up to ahead chunks ahead of the cursor.
func (p *pipeline) open(ctx context.Context, input Input, ahead int) *cursor {
	c := &cursor{pipeline: p, input: input, queue: make(chan *chunk, ahead), events: p.audit.reader(input)}
	c.delivery = source.Delivery{Live: p.live, Sender: p.inputs.Add(1)}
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
	if in, err = c.events.document(in, c.live); in == nil {
		return err
	}
	splitter, blocks := layout.Splitter{Base: c.input.Source}, blockReader{r: in}
	var held []layout.Entry
	for err == nil {
		next := c.take()
		next.block, err = blocks.next(next.block)
		next.entries = append(next.entries, held...)
		for line := range strings.Lines(text.Borrow(next.block)) {
			next.entries = c.events.push(&splitter, next.entries, line)
		}
		if held = held[:0]; err != nil {
			next.entries = splitter.Flush(next.entries)
		} else if !c.live {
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
	const maxTrace = 200
	for at := len(entries) - 1; at >= max(0, len(entries)-maxTrace); at-- {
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
		select {
		case <-c.chunk.understood:
		case <-ctx.Done():
			return false, ctx.Err()
		}
		if observations := c.chunk.observations; len(observations) > 0 {
			c.read, c.delivery.Now, c.delivery.Dated = true, c.Now(), cmp.Or(source.FirstDated(observations), c.delivery.Dated)
			return true, nil
		}
	}
}

// start is the time at which the current chunk begins, as its lines spell it, or 0.
func (c *cursor) start() int64 {
	for i := range c.chunk.observations {
		if o := &c.chunk.observations[i]; o.Envelope != 0 || o.Stamp.Nanos != 0 {
			return cmp.Or(o.Envelope, o.Stamp.Nanos)
		}
	}
	return 0
}

// finish says why an input ended early, if that should end the scan too.
func (c *cursor) finish() error {
	var unreadable *fs.PathError
	if warning := c.events.warning(c.input); warning != nil {
		c.Warn(warning)
	}
	switch {
	case c.events.failed != nil:
		return c.events.failed
	case c.failed == nil:
	case errors.As(c.failed, &unreadable):
		return c.failed
	case c.read || c.events.Events > 0:
		c.Warn(fmt.Errorf("%s is damaged or cut short, and was read up to there: %w", c.input.Name, c.failed))
	case c.input.Found:
		c.Warn(fmt.Errorf("passed over %s: %w", c.input.Name, c.failed))
	default:
		return fmt.Errorf("%s: %w", c.input.Name, c.failed)
	}
	return nil
}
