// Package record turns what shippers send into batches of lines. It knows the
// shapes that a shipper gives a log line, whichever protocol carries them.
package record

import (
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// What a record and a batch cost in memory beside their text, with room for slices to grow.
const (
	recordCost = 64
	batchCost  = 512
)

// Grouping is how records are gathered into batches.
type Grouping int

const (
	// BySource makes one batch of each source's records.
	BySource Grouping = iota
	// Singles is BySource for records that were each sent alone: its batches are Distinct.
	Singles
	// InOrder starts a Distinct batch whenever the source changes, so that the order across sources survives.
	InOrder
)

// Collector gathers records into batches. Lines share the memory of the input,
// which must stay unchanged until Reset.
type Collector struct {
	// MaxLine is the length at which a line is cut, and MaxDepth the nesting at which a record is malformed.
	MaxLine, MaxDepth int
	// Spend is told of the memory that the collector takes. After it has failed, nothing more is collected.
	Spend func(bytes int) error
	// Malformed counts the records skipped, and Shortened the lines cut.
	Malformed, Shortened int

	batches  []model.Batch
	grouping Grouping
	first    int                  // the first batch since Start
	open     map[model.Source]int // the batches since Start
	source   model.Source         // of the last record
	current  int                  // that source's batch, plus one
	pieces   map[pieceKey]piece
	err      error

	fields  []Field
	scratch []byte
	arena   strings.Builder
	pod     podCache
	audit   auditState
	// form is that of the last entry, and lastWasPlain is set if the last record can give one.
	form         form
	lastWasPlain bool
}

// Start begins a new chunk, whose records join no batch of an earlier one.
// Only Singles carries on where it left off.
func (c *Collector) Start(grouping Grouping) {
	if grouping == Singles && c.grouping == Singles {
		return
	}
	c.finishPieces()
	clear(c.open)
	c.audit.restart()
	c.grouping, c.first, c.current = grouping, len(c.batches), 0
}

// Discard drops the current chunk after a failure. The chunks before it stay.
func (c *Collector) Discard() {
	clear(c.pieces)
	if c.grouping != Singles {
		c.truncate(c.first)
	}
	c.Start(BySource)
}

// Err returns the first failure of Spend.
func (c *Collector) Err() error { return c.err }

// Batches returns what has been collected. It is valid until Reset.
func (c *Collector) Batches() []model.Batch {
	c.finishPieces()
	return c.batches
}

// Len returns the number of records collected.
func (c *Collector) Len() (records int) {
	for _, batch := range c.batches {
		records += len(batch.Records)
	}
	return records
}

// Reset empties the collector, and keeps its memory for the next use.
func (c *Collector) Reset() {
	clear(c.pieces)
	c.truncate(0)
	c.Start(BySource)
	clear(c.fields[:cap(c.fields)])
	c.Malformed, c.Shortened, c.err, c.source = 0, 0, nil, model.Source{}
}

func (c *Collector) truncate(keep int) {
	for i := keep; i < len(c.batches); i++ {
		records := c.batches[i].Records
		clear(records)
		if i > 0 { // most chunks have one source, so only its slice is worth keeping
			records = nil
		}
		c.batches[i] = model.Batch{Records: records[:0]}
	}
	c.batches = c.batches[:keep]
}

func (c *Collector) spend(bytes int) bool {
	if c.err == nil {
		c.err = c.Spend(bytes)
	}
	return c.err == nil
}

// Keep copies b into memory that is not reused.
func (c *Collector) Keep(b []byte) string {
	if !c.spend(len(b)) {
		return ""
	}
	if c.arena.Cap()-c.arena.Len() < len(b) {
		c.arena.Reset()
		c.arena.Grow(max(len(b), 32<<10))
	}
	start := c.arena.Len()
	c.arena.Write(b)
	return c.arena.String()[start:]
}

// addText adds a record for each line of content. A shipper's multi-line filter puts a whole stack trace in one.
func (c *Collector) addText(source model.Source, at time.Time, content string) {
	if isIndented(content) && c.addAudit(source, content) {
		return
	}
	for {
		line, rest, _ := strings.Cut(content, "\n")
		if c.add(source, at, strings.TrimSuffix(line, "\r")); c.err != nil || rest == "" {
			return
		}
		content = rest
	}
}

// add adds a line, or else the audit events that it holds.
func (c *Collector) add(source model.Source, at time.Time, line string) {
	if !c.addAudit(source, line) {
		c.addRecord(source, at, c.shorten(line))
	}
}

// addRecord returns the batch that took the line, or nil once Spend has failed.
func (c *Collector) addRecord(source model.Source, at time.Time, line string) *model.Batch {
	if !c.spend(recordCost) {
		return nil
	}
	if (c.current == 0 || source != c.source) && !c.selectBatch(source) {
		return nil
	}
	return c.appendToCurrent(at, line)
}

func (c *Collector) appendToCurrent(at time.Time, line string) *model.Batch {
	// Only times that fit in 64 bits of nanoseconds can be stored, and shippers write 0 for "unknown".
	if seconds := at.Unix(); seconds <= 0 || seconds > 1<<33 {
		at = time.Time{}
	}
	batch := &c.batches[c.current-1]
	batch.Records = append(batch.Records, model.Record{Time: at.UTC(), Line: line})
	return batch
}

func (c *Collector) shorten(line string) string {
	if len(line) <= c.MaxLine {
		return line
	}
	c.Shortened++
	return text.Cut(line, c.MaxLine)
}

// selectBatch makes source's batch the current one.
func (c *Collector) selectBatch(source model.Source) bool {
	index, known := c.open[source]
	if !known {
		if !c.spend(batchCost) {
			return false
		}
		index = len(c.batches)
		var records []model.Record
		if index < cap(c.batches) {
			records = c.batches[:index+1][index].Records
		}
		c.batches = append(c.batches, model.Batch{Source: Sanitize(source), Records: records, Distinct: c.grouping != BySource})
		if c.open == nil {
			c.open = map[model.Source]int{}
		}
		if c.grouping != InOrder {
			c.open[source] = index
		}
	}
	c.source, c.current = source, index+1
	return true
}
