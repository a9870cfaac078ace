package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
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
	// Warn is told of what cannot be read or reported.
	Warn func(error)

	// The rest is optional.

	// Window leaves out the records outside it.
	Window *source.Window
	// MinLogSpan is the shortest log in which the rules can fire. Zero means DefaultMinLogSpan.
	MinLogSpan time.Duration
	// OnAudit is shown each audit event. Filter may change or drop alerts before they are grouped.
	OnAudit func(*audit.Event)
	Filter  func([]model.Alert) []model.Alert

	// Read counts the bytes of text that have been read, out of Size if that is not 0. They may be read at any time.
	Read, Size atomic.Int64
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
	found  *bundle.Contents
	gaps   gapList
	status podStatus
	// live is set for logs that are still being written, whose lines must not wait for those that follow them.
	live  bool
	audit auditSink
	// inputs numbers the inputs.
	inputs atomic.Uint32
	work   chan *chunk
	chunks sync.Pool
}

// start returns a pipeline that runs until ctx ends.
func (s *Scanner) start(ctx context.Context, found *bundle.Contents, live bool, audit auditSink) *pipeline {
	p := &pipeline{Scanner: s, found: found, live: live, audit: audit, work: make(chan *chunk, maxWorkers), chunks: sync.Pool{New: func() any { return &chunk{} }}}
	for _, gap := range found.Gaps {
		p.noteGap(gap)
	}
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
			p.completeKinds(c.observations)
			close(c.understood)
		}
	}
}

// completeKinds gives objects the kinds of the bundle's CustomResourceDefinitions.
func (p *pipeline) completeKinds(observations []model.Observation) {
	if p.found.Kinds.Empty() {
		return
	}
	for i := range observations {
		o, controller := &observations[i], ""
		if o.ObjectFrom == model.FromOwner {
			controller = o.Controller
		}
		p.found.Kinds.Complete(&o.Object, controller)
		p.found.Kinds.Complete(&o.Target, "")
	}
}

// cursor is the place reached in one input.
type cursor struct {
	*pipeline
	input  Input
	queue  chan *chunk
	failed error        // set before queue is closed
	events *auditReader // not to be read before queue is closed
	// cut counts the records that were too long to be read whole. It too is set before queue is closed.
	cut   int
	chunk *chunk
	// delivery is that of chunk, and read is set once the input has given a record.
	delivery source.Delivery
	read     bool
}

// open starts to read an input, up to ahead chunks ahead of the cursor.
func (p *pipeline) open(ctx context.Context, input Input, ahead int) *cursor {
	c := &cursor{pipeline: p, input: input, queue: make(chan *chunk, ahead), events: p.auditReader(input)}
	c.delivery = source.Delivery{Live: p.live, Sender: p.inputs.Add(1), Window: p.Window}
	if !p.found.Date.IsZero() {
		// A time with no year gets the one that brings it nearest to this, and logs are older than their bundle.
		const typicalAge = 90 * 24 * time.Hour
		c.delivery.Dated = p.found.Date.Add(-typicalAge).UnixNano()
	}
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
	var in io.Reader = countingReader{file, &c.Read}
	if !c.input.Pipe {
		in = fullReader{in}
	}
	in, err = c.events.document(in, c.live)
	if in == nil {
		return err
	}
	splitter, blocks := layout.Splitter{Base: c.input.Source}, blockReader{r: in}
	defer func() { c.cut += blocks.broken }()
	var held []layout.Entry
	// items counts the lines that the block reader has made of long lines of JSON.
	items := 0
	for err == nil {
		next := c.take()
		next.block, err = blocks.next(next.block)
		next.entries = append(next.entries, held...)
		linesBefore := c.events.line
		for line := range strings.Lines(text.Borrow(next.block)) {
			next.entries = c.events.push(&splitter, next.entries, line)
		}
		if err != nil {
			next.entries = splitter.Flush(next.entries)
		}
		for i := len(held); i < len(next.entries); i++ {
			entry := &next.entries[i]
			if blocks.ofItems {
				entry.Line = linesBefore + 1
			}
			if c.input.OfContainer { // what looks like a pod's prefix is the program's own
				entry.Source = &c.input.Source
			}
			if entry.Line -= items; len(entry.Text) >= layout.MaxRecord {
				c.cut++
			}
		}
		if blocks.ofItems {
			items += c.events.line - linesBefore
		}
		if c.input.onlyEvents {
			next.entries = slices.DeleteFunc(next.entries, func(e layout.Entry) bool { return !layout.MayBeEvent(e.Text) })
		}
		if held = held[:0]; err == nil && !c.live {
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

// finish notes what could not be read of an input. It returns an error if that should end the scan too.
func (c *cursor) finish() error {
	if warning := c.events.warning(c.input); warning != nil {
		c.noteGap(warning)
	}
	if c.cut > 0 && !c.input.onlyEvents {
		c.noteGap(fmt.Errorf("%s: %s over %d KiB, read only in part", c.input.Name, text.Count(int64(c.cut), "records"), layout.MaxRecord>>10))
	}
	switch {
	case c.events.failed != nil:
		return c.events.failed
	case c.failed == nil:
	case c.input.Named && !c.read && c.events.Events == 0 && !errors.Is(c.failed, context.Canceled):
		return fmt.Errorf("%s: %w", c.input.Name, c.failed)
	default:
		c.noteGap(bundle.Gap(c.input.Name, c.failed))
	}
	return nil
}
