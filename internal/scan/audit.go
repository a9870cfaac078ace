package scan

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/engine"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

// maxSortedBytes is how much of the reduced audit events is sorted in memory.
const maxSortedBytes = 12 << 20

// auditSink takes the audit events of all inputs, which leave the pipeline as soon as they are read.
type auditSink struct {
	// keepHeartbeats is for showing every write, and not only those that are judged.
	keepHeartbeats bool
	// mu is held while take runs.
	mu   *sync.Mutex
	take func(*audit.Event) error
}

// auditReader picks the audit events out of one input.
type auditReader struct {
	*audit.Decoder
	// line is the number of the input's latest line.
	line int
	// inPieces is set once the container runtime has split an event.
	inPieces bool
	failed   error
}

func (p *pipeline) auditReader(input inputLog) *auditReader {
	r, s := &auditReader{}, p.audit
	r.Decoder = audit.NewDecoder(func(e *audit.Event) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if r.failed != nil || !p.Window.Holds(time.Unix(0, e.Time).UTC()) {
			return
		}
		e.Cluster = cmp.Or(input.Source.Cluster, e.Cluster)
		p.contents.Kinds.Complete(&e.Object, "")
		if p.OnAudit != nil {
			p.OnAudit(e)
		}
		r.failed = s.take(e)
	})
	r.KeepHeartbeats = s.keepHeartbeats
	return r
}

// readDocument reads in to its end if it is an export that cannot be read line by line.
// Otherwise it returns a reader with the same content. A live input is judged by what has come so far.
func (r *auditReader) readDocument(in io.Reader, live bool) (lines io.Reader, err error) {
	buffered := bufio.NewReaderSize(in, audit.HeadBytes)
	size := audit.HeadBytes
	if live {
		_, _ = buffered.Peek(1)
		size = buffered.Buffered()
	}
	head, err := buffered.Peek(size)
	in = buffered
	if err != nil { // Peek has taken it from the reader
		in = io.MultiReader(io.LimitReader(buffered, int64(len(head))), failingReader{err})
	}
	if format := audit.Recognise(text.Borrow(head)); format != audit.Lines {
		return nil, r.Stream(in, format, nil)
	}
	return in, nil
}

type failingReader struct{ err error }

func (f failingReader) Read([]byte) (int, error) { return 0, f.err }

// push gives a line to the splitter, unless it holds audit events. One in the
// container runtime's wrapping may be in pieces, and is looked at once it is whole.
func (r *auditReader) push(splitter *layout.Splitter, entries []layout.Entry, line string) []layout.Entry {
	r.line++
	if audit.MayHold(line) {
		if new(layout.Unwrapper).Unwrap(line).Partial {
			r.inPieces = true
		} else if r.Decode(line, r.line) {
			line = ""
		}
	}
	known := len(entries)
	if entries = splitter.Push(entries, line, 0); !r.inPieces {
		return entries
	}
	others := slices.DeleteFunc(entries[known:], func(e layout.Entry) bool { return audit.MayHold(e.Text) && r.Decode(e.Text, e.Line) })
	return entries[:known+len(others)]
}

// warning says what could not be read of an input, or is nil.
func (r *auditReader) warning(input inputLog) error {
	if r.Broken == 0 {
		return nil
	}
	return fmt.Errorf("%s: skipped %s, cut short, malformed or over %d MiB", input.Name, text.Count(int64(r.Broken), "audit events"), audit.MaxEventBytes>>20)
}

// sortAudit returns a sink that gathers the events for observeAudit. The sorter must be closed.
func sortAudit() (*audit.Sorter, auditSink) {
	sorter := &audit.Sorter{MaxBytes: maxSortedBytes}
	return sorter, auditSink{mu: &sync.Mutex{}, take: sorter.Add}
}

// close closes the sink's sorter. After a failure, an input may still be adding to it.
func (s auditSink) close(sorter *audit.Sorter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sorter.Close()
}

// ingestAudit gives an engine one audit event as it is read.
func ingestAudit(e *engine.Engine, event *audit.Event, now time.Time) {
	e.Ingest(model.Batch{Source: audit.Source(event.Cluster), Records: []model.Record{{Line: string(event.Append(nil))}}}, now)
}

// observeAudit runs the sorted audit events through the engine, which is judged
// as often as serve's would be: an alert's evidence is kept only for a while.
func (e *offlineEngine) observeAudit(ctx context.Context, sorter *audit.Sorter, inputs []inputLog, now time.Time) error {
	const interval = time.Minute
	// An export may name its cluster, which the operators' logs beside it do not. With only one, the name tells nothing apart.
	unnamed := len(sorter.Clusters()) == 1 && e.Stats().Operators > 0 && !slices.ContainsFunc(inputs, func(in inputLog) bool { return in.Source.Cluster != "" })
	var judgedAt time.Time
	return sorter.Drain(func(cluster string, record model.Record) error {
		if record.Time.Sub(judgedAt) >= interval {
			e.Judge(interval)
			judgedAt = record.Time
		}
		if unnamed {
			cluster = ""
		}
		e.IngestFrom(model.Batch{Source: audit.Source(cluster), Records: []model.Record{record}}, source.Delivery{Now: now})
		return ctx.Err()
	})
}
