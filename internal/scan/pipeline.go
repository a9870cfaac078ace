package scan

import (
	"sync"
	"sync/atomic"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// chunk is a run of one input's records on its way through the pipeline.
type chunk struct {
	// block holds the text that entries point into, until the chunk is reused.
	block   []byte
	entries []layout.Entry
}

// pipeline reads and splits each input in a goroutine of its own. The records are parsed
// by the goroutine that judges them, since moving observations between cores costs more than it saves.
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
	chunks sync.Pool
	// parsing guards reader, since Follow reads each pipe in a goroutine of its own.
	parsing sync.Mutex
	reader  *meaning.Reader
}

func (s *Scanner) newPipeline(contents *bundle.Contents, live bool, audit auditSink) *pipeline {
	p := &pipeline{Scanner: s, contents: contents, live: live, audit: audit, chunks: sync.Pool{New: func() any { return &chunk{} }}}
	for _, gap := range contents.Gaps {
		p.noteGap(gap)
	}
	p.reader = meaning.NewReader(s.Rules)
	return p
}

// parse returns the observations of a chunk, in the memory of out.
func (p *pipeline) parse(out []model.Observation, c *chunk) []model.Observation {
	p.parsing.Lock()
	defer p.parsing.Unlock()
	out = source.Read(p.reader, out[:0], c.entries)
	p.completeKinds(out)
	return out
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
	c.entries = c.entries[:0]
	return c
}
