package scan

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// maxReaders bounds the inputs whose lines are parsed at once. The one engine cannot keep up with more.
const maxReaders = 4

// chunk is a run of one input's records on its way through the pipeline.
type chunk struct {
	// block holds the text that entries and observations point into, until the chunk is reused.
	block        []byte
	entries      []layout.Entry
	observations []model.Observation
}

// pipeline parses each input in a goroutine of its own, ahead of the engine.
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
	// readers are shared out among the inputs. An input keeps to one, whose caches know its lines.
	readers []sharedReader
}

type sharedReader struct {
	sync.Mutex
	*meaning.Reader
}

func (s *Scanner) newPipeline(contents *bundle.Contents, live bool, audit auditSink) *pipeline {
	p := &pipeline{Scanner: s, contents: contents, live: live, audit: audit, chunks: sync.Pool{New: func() any { return &chunk{} }}}
	for _, gap := range contents.Gaps {
		p.noteGap(gap)
	}
	p.readers = make([]sharedReader, min(runtime.GOMAXPROCS(0), maxReaders))
	for i := range p.readers {
		p.readers[i].Reader = meaning.NewReader(s.Rules)
	}
	return p
}

// parse turns the entries of a chunk of the input with that number into observations.
func (p *pipeline) parse(c *chunk, input uint32) {
	reader := &p.readers[int(input)%len(p.readers)]
	reader.Lock()
	defer reader.Unlock()
	c.observations = source.Read(reader.Reader, c.observations[:0], c.entries)
	p.completeKinds(c.observations)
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
