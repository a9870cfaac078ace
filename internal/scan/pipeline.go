package scan

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// maxWorkers bounds the goroutines that read lines. The one engine cannot keep up with more.
const maxWorkers = 6

// chunk is a run of one input's records on its way through the pipeline.
type chunk struct {
	// block holds the text that entries and observations point into, until the chunk is reused.
	block        []byte
	entries      []layout.Entry
	observations []model.Observation
	// parsed is closed once observations is filled in.
	parsed chan struct{}
}

// pipeline parses the records of its inputs on several cores, and hands each input's back in order.
type pipeline struct {
	*Scanner
	contents *bundle.Contents
	gaps     gapList
	restarts restartTracker
	// live is set for logs that are still being written, whose lines must not wait for those that follow them.
	live  bool
	audit auditSink
	// inputs numbers the inputs.
	inputs atomic.Uint32
	work   chan *chunk
	chunks sync.Pool
}

// start returns a pipeline that runs until ctx ends.
func (s *Scanner) start(ctx context.Context, contents *bundle.Contents, live bool, audit auditSink) *pipeline {
	p := &pipeline{Scanner: s, contents: contents, live: live, audit: audit, work: make(chan *chunk, maxWorkers), chunks: sync.Pool{New: func() any { return &chunk{} }}}
	for _, gap := range contents.Gaps {
		p.noteGap(gap)
	}
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		go p.parseChunks(ctx)
	}
	return p
}

// parseChunks is a worker, which turns the records of chunks into observations.
func (p *pipeline) parseChunks(ctx context.Context) {
	reader := meaning.NewReader(p.Rules)
	for {
		select {
		case <-ctx.Done():
			return
		case c := <-p.work:
			c.observations = source.Read(reader, c.observations[:0], c.entries)
			p.completeKinds(c.observations)
			close(c.parsed)
		}
	}
}

// completeKinds gives objects the kinds of the bundle's CustomResourceDefinitions.
func (p *pipeline) completeKinds(observations []model.Observation) {
	if p.contents.Kinds.Empty() {
		return
	}
	for i := range observations {
		o, controller := &observations[i], ""
		if o.ObjectFrom == model.FromOwner {
			controller = o.Controller
		}
		p.contents.Kinds.Complete(&o.Object, controller)
		p.contents.Kinds.Complete(&o.Target, "")
	}
}

func (p *pipeline) newChunk() *chunk {
	c := p.chunks.Get().(*chunk)
	c.entries, c.parsed = c.entries[:0], make(chan struct{})
	return c
}
