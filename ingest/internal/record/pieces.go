package record

import (
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
)

// pieceKey names a container's stdout or stderr. The pieces of the two can interleave.
type pieceKey struct {
	source model.Source
	stream string
}

// piece is a line that the container runtime split, and whose end has not come yet.
type piece struct {
	batch, record int // the place held for it, with the time of its first part
	text          []byte
	limit         int
}

// join takes part if it belongs to a split line, and reports whether it did.
func (c *Collector) join(key pieceKey, at time.Time, part string, partial bool) bool {
	p, begun := c.pieces[key]
	if !begun {
		if !partial {
			return false
		}
		batch := c.addRecord(key.source, at, "")
		if batch == nil || !c.spend(batchCost) {
			return true
		}
		p = piece{batch: c.current - 1, record: len(batch.Records) - 1}
		if c.pieces == nil {
			c.pieces = map[pieceKey]piece{}
		}
	}
	// One byte beyond the limit is enough for the line to be cut and counted.
	if len(p.text) == 0 {
		p.limit = c.limitFor(part)
	}
	if part = part[:min(len(part), p.limit+1-len(p.text))]; c.spend(len(part)) {
		p.text = append(p.text, part...)
	}
	c.pieces[key] = p
	if !partial {
		c.finish(key, p)
	}
	return true
}

func (c *Collector) finish(key pieceKey, p piece) {
	// The place held for an audit event stays a blank line.
	if line := string(p.text); !c.addAudit(key.source, line) {
		c.batches[p.batch].Records[p.record].Line = c.shorten(line)
	}
	delete(c.pieces, key)
}

// finishPieces passes on the lines whose end is in a later chunk. That chunk may
// come to another replica, so it is the engine that joins them.
func (c *Collector) finishPieces() {
	for key, p := range c.pieces {
		c.finish(key, p)
		c.batches[p.batch].Records[p.record].Partial = true
	}
}
