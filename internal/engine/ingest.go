package engine

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
)

// Ingest reads a batch that has come through a source.Door. at is the stream's
// time for it. The engine keeps no reference to the batch.
func (e *Engine) Ingest(b model.Batch, at time.Time) {
	e.IngestFrom(b, source.Delivery{Now: at, Live: true})
}

// IngestFrom is Ingest for a batch that need not be live. It fills in the delivery's sender.
func (e *Engine) IngestFrom(b model.Batch, d source.Delivery) {
	if len(b.Records) == 0 {
		return
	}
	if audit.IsSource(b.Source) {
		e.ingestAudit(b, d)
		return
	}
	if source.IsOwn(b.Source) {
		e.stats.SkippedLines += int64(len(b.Records))
		return
	}
	name := b.Source.Operator()
	op := e.operator(name, b.Source.Cluster, func() string {
		by, _ := e.admission.ByRecords(b.Records)
		return cmp.Or(e.admission.ByName(name), by)
	})
	switch {
	case op == nil:
		e.skip(len(b.Records))
		return
	case !b.Distinct && e.batches.repeats(&b):
		e.stats.RepeatedBatches++
		e.stats.RepeatedLines += int64(len(b.Records))
		return
	}
	e.batches.count++
	// Messages of one line each come over one connection, one after the other.
	d.Sender = e.batches.count
	if b.Distinct {
		d.Sender = math.MaxUint32
	}
	stream := op.stream(&b.Source, e.seen)
	for records := b.Records; len(records) > 0; {
		records = e.takeEntries(stream, &b.Source, records)
		e.observations = e.tools.Reader.Read(e.observations[:0], e.entries)
		e.observe(op, stream, e.observations, d)
		clear(e.entries)
		clear(e.observations)
	}
	// The start of a record that the next batch will finish is now part of the state.
	for i := range stream.joiner.Held {
		e.keepEntry(&stream.joiner.Held[i])
	}
	if stream.piece != nil {
		e.keepEntry(stream.piece)
	}
}

// keepEntry makes an entry fit to keep, unless that has been done.
func (e *Engine) keepEntry(entry *layout.Entry) {
	if entry.Source != nil {
		entry.Source = nil
		entry.Text = e.masker.Clean(entry.Text, layout.MaxRecord)
	}
}

// takeEntries joins the leading records into e.entries, and returns the rest. It takes few
// enough for their observations to stay in the processor's cache, but does not cut a stack trace.
func (e *Engine) takeEntries(s *stream, from *model.Source, records []model.Record) []model.Record {
	const enough, maxEntries = 256, 4096
	entries := e.entries[:0]
	for len(records) > 0 && (len(entries) < enough || len(entries) < maxEntries && !layout.Opens(records[0].Line)) {
		entry := layout.Entry{Source: from, Text: layout.Clean(records[0].Line)}
		if !records[0].Time.IsZero() {
			entry.Time = records[0].Time.UnixNano()
		}
		entry.Partial = records[0].Partial
		entries, records = s.join(entries, entry), records[1:]
	}
	for i := range entries {
		entries[i].Source = from // that of a joined record may be an earlier batch's
	}
	e.entries = entries
	return records
}

// maxRecentBatches is how many batches are known again when a shipper retries them.
const maxRecentBatches = 1 << 15

// recentBatches knows a retried batch without reading it, also where its lines have no time.
type recentBatches struct {
	// count numbers the batches.
	count uint32
	// hashes has the oldest first, and known indexes them.
	hashes []uint64
	known  map[uint64]struct{}
}

// repeats reports whether a batch equals a recent one, and remembers it.
func (r *recentBatches) repeats(b *model.Batch) bool {
	s := &b.Source
	sum := xxhash.Sum64String(strings.Join([]string{s.Cluster, s.Namespace, s.Workload, s.Pod, s.Container, s.ContainerID}, "\x00"))
	var link [24]byte
	for i := range b.Records {
		binary.LittleEndian.PutUint64(link[0:], sum)
		binary.LittleEndian.PutUint64(link[8:], uint64(b.Records[i].Time.UnixNano()))
		binary.LittleEndian.PutUint64(link[16:], xxhash.Sum64String(b.Records[i].Line))
		sum = xxhash.Sum64(link[:])
	}
	if len(r.hashes) >= maxRecentBatches {
		r.hashes, r.known = slices.Delete(r.hashes, 0, maxRecentBatches/8), nil
	}
	if r.known == nil {
		r.known = make(map[uint64]struct{}, len(r.hashes))
		for _, hash := range r.hashes {
			r.known[hash] = struct{}{}
		}
	}
	if _, ok := r.known[sum]; ok {
		return true
	}
	r.known[sum], r.hashes = struct{}{}, append(r.hashes, sum)
	return false
}
