package bus

import (
	"encoding/binary"
	"iter"
	"sync"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// The body of a message that a machine reads is a run of frames:
//
//	batch:  kind, number of source texts, those texts, count, then count × (seconds, nanoseconds, line)
//	tick:   kind, elapsed nanoseconds
//	update: kind, partition, sender, number, content
//
// Numbers are varints, and a text is its length and its bytes. A batch of format 1
// always has six source texts, and does not give their number. The kinds keep their values for good.
// The nanoseconds of a partial line have their bits inverted.
const (
	frameBatchV1 = iota + 1
	frameDistinctBatchV1
	frameTick
	frameBatch
	frameDistinctBatch
	frameUpdate
)

const sourceFieldsV1 = 6

// MaxLineBytes is the longest line that is stored whole.
const MaxLineBytes = 768 << 10

// These sizes decide where a batch is cut. A retry is recognised only if it is
// cut as the first copy was, so they must not depend on settings or on load.
const (
	maxBodyBytes   = 896 << 10
	maxSourceBytes = 1 << 10
	frameOverhead  = 8 << 10
	recordOverhead = 18
)

// buffers holds scratch space for one message.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func emptyBuffer() *[]byte {
	buf := buffers.Get().(*[]byte)
	*buf = (*buf)[:0]
	return buf
}

// pieces cuts a batch into runs that each fit a message, and gives an upper
// bound on the size of each one's frame, less frameOverhead.
func pieces(batch model.Batch) iter.Seq2[model.Batch, int] {
	return func(yield func(model.Batch, int) bool) {
		for rest := batch.Records; len(rest) > 0; rest = rest[len(batch.Records):] {
			count, size := 0, 0
			for _, record := range rest {
				more := min(len(record.Line), MaxLineBytes) + recordOverhead
				if size+more+frameOverhead > maxBodyBytes {
					break
				}
				count, size = count+1, size+more
			}
			batch.Records = rest[:count]
			if !yield(batch, size) {
				return
			}
		}
	}
}

// sourceFields lists a source's texts in their stored order. To store another, add it
// at the end: a reader skips the texts that it does not know, and leaves empty those that are absent.
func sourceFields(s *model.Source) []*string {
	return []*string{&s.Cluster, &s.Namespace, &s.Workload, &s.Pod, &s.Container, &s.ContainerID, &s.Image}
}

// appendBatch appends a batch's frame in a format, and counts the lines that it had to cut.
func appendBatch(body []byte, batch model.Batch, format byte) (_ []byte, cut int) {
	fields := sourceFields(&batch.Source)
	switch {
	case format == 1 && batch.Distinct:
		body, fields = append(body, frameDistinctBatchV1), fields[:sourceFieldsV1]
	case format == 1:
		body, fields = append(body, frameBatchV1), fields[:sourceFieldsV1]
	case batch.Distinct:
		body = binary.AppendVarint(append(body, frameDistinctBatch), int64(len(fields)))
	default:
		body = binary.AppendVarint(append(body, frameBatch), int64(len(fields)))
	}
	for _, field := range fields {
		body = appendText(body, text.Cut(*field, maxSourceBytes))
	}
	body = binary.AppendVarint(body, int64(len(batch.Records)))
	var previous int64
	for _, record := range batch.Records {
		seconds := record.Time.Unix()
		body = binary.AppendVarint(body, seconds-previous)
		nanoseconds := int64(record.Time.Nanosecond())
		if record.Partial && format > 1 {
			nanoseconds = ^nanoseconds
		}
		body = binary.AppendVarint(body, nanoseconds)
		previous = seconds
		if len(record.Line) > MaxLineBytes {
			record.Line = text.Cut(record.Line, MaxLineBytes)
			cut++
		}
		body = appendText(body, record.Line)
	}
	return body, cut
}

func appendText(body []byte, s string) []byte {
	return append(binary.AppendVarint(body, int64(len(s))), s...)
}

func encodeTick(elapsed time.Duration) []byte {
	return binary.AppendVarint([]byte{frameTick}, int64(elapsed))
}

// update is a numbered message from a partition to the correlator.
type update struct {
	partition int
	sender    string
	number    uint64
	content   []byte
}

func encodeUpdate(u update) []byte {
	body := binary.AppendVarint([]byte{frameUpdate}, int64(u.partition))
	body = binary.AppendVarint(appendText(body, u.sender), int64(u.number))
	return appendText(body, text.Borrow(u.content))
}

// entry is a decoded message: batches, an update or a tick.
type entry struct {
	batches []model.Batch
	update  update
	tick    bool
	elapsed time.Duration
}

// decoder reads the messages of a log stream with no allocation: their texts are parts of a pooled buffer.
type decoder struct {
	buf     *[]byte
	batches []model.Batch
	records []model.Record
}

// decode returns an entry whose slices and texts are valid until release. It takes over the message's body.
func (d *decoder) decode(m *message) (entry, error) {
	if d.buf = m.body; d.buf == nil {
		d.buf = emptyBuffer()
		unsealed, err := unseal(*d.buf, m.sealed)
		if err != nil {
			return entry{}, err
		}
		*d.buf = unsealed
	}
	body := *d.buf
	in := frameReader{body: body}
	var e entry
	for in.at < len(body) && !in.broken {
		kind := body[in.at]
		in.at++
		switch kind {
		case frameTick:
			e.tick, e.elapsed = true, time.Duration(in.number())
		case frameBatch, frameDistinctBatch:
			d.readBatch(&in, in.number(), kind == frameDistinctBatch)
		case frameBatchV1, frameDistinctBatchV1:
			d.readBatch(&in, sourceFieldsV1, kind == frameDistinctBatchV1)
		case frameUpdate:
			e.update = update{partition: int(in.number()), sender: string(in.bytes()), number: uint64(in.number()), content: in.bytes()}
		default:
			in.broken = true
		}
	}
	if in.broken {
		d.release()
		return entry{}, damaged("a malformed frame")
	}
	e.batches = d.batches
	return e, nil
}

func (d *decoder) readBatch(in *frameReader, sourceTexts int64, distinct bool) {
	batch := model.Batch{Distinct: distinct}
	fields := sourceFields(&batch.Source)
	for i := int64(0); i < sourceTexts && !in.broken; i++ {
		if value := in.text(); i < int64(len(fields)) {
			*fields[i] = value
		}
	}
	first := len(d.records)
	var seconds int64
	for count := in.number(); count > 0 && !in.broken; count-- {
		seconds += in.number()
		nanoseconds := in.number()
		at := time.Unix(seconds, max(nanoseconds, ^nanoseconds)).UTC()
		d.records = append(d.records, model.Record{Time: at, Line: in.text(), Partial: nanoseconds < 0})
	}
	batch.Records = d.records[first:len(d.records):len(d.records)]
	d.batches = append(d.batches, batch)
}

// release lets go of the last message, which an idle partition would otherwise keep in memory.
func (d *decoder) release() {
	if d.buf != nil {
		buffers.Put(d.buf)
		d.buf = nil
	}
	clear(d.batches)
	clear(d.records)
	d.batches, d.records = d.batches[:0], d.records[:0]
}

// frameReader reads a body. After a fault it is broken, and returns zeros.
type frameReader struct {
	body   []byte
	at     int
	broken bool
}

func (r *frameReader) number() int64 {
	value, size := binary.Varint(r.body[r.at:])
	if size <= 0 {
		r.broken = true
		return 0
	}
	r.at += size
	return value
}

func (r *frameReader) text() string { return text.Borrow(r.bytes()) }

func (r *frameReader) bytes() []byte {
	size := r.number()
	if size < 0 || size > int64(len(r.body)-r.at) {
		r.broken = true
		return nil
	}
	r.at += int(size)
	return r.body[r.at-int(size) : r.at]
}
