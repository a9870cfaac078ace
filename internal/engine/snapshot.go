package engine

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// A snapshot is snapshotMark, one byte of version, and then records in the form
// of package snapshot, each after its length: the head, and for each operator the
// operator itself and its objects. One with no mark is of format 1.
const (
	snapshotMark    = "loopwatch-engine"
	snapshotVersion = 2
	// maxRecordBytes keeps a damaged length from allocating without bound.
	maxRecordBytes = 256 << 20
)

// head is the engine's state apart from its operators.
type head struct {
	*Engine
	operatorCount int
	// reader is the version of the reader that the counters' hashes come from.
	reader uint64
}

func (h *head) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "arrival", &h.arrival)
	snapshot.Int(f, "uptime", &h.uptime)
	snapshot.Int(f, "swept_at", &h.sweptAt)
	snapshot.Int(f, "seen", &h.seen)
	snapshot.Int(f, "judged", &h.judged)
	snapshot.Int(f, "batch", &h.batches.count)
	snapshot.Ints(f, "batches", &h.batches.hashes)
	h.alerts.store(f)
	snapshot.Int(f, "reader", &h.reader)
	snapshot.Int(f, "operators", &h.operatorCount)
}

// operatorRecord is an operator, and how many records of objects follow it.
type operatorRecord struct {
	*operator
	objectCount int
}

func (r *operatorRecord) Fields(f *snapshot.Fields) {
	r.operator.Fields(f)
	snapshot.Int(f, "objects", &r.objectCount)
}

// settingsRecord comes first. It says by which settings the stored text was masked.
type settingsRecord struct{ evidence uint64 }

func (r *settingsRecord) Fields(f *snapshot.Fields) { snapshot.Int(f, "evidence", &r.evidence) }

func (e *Engine) evidenceSettings() uint64 {
	return detect.Hash(fmt.Sprintf("%v %q", e.cfg.Evidence.RawLines, e.cfg.Evidence.Mask))
}

// readerRevision is to be raised by a release whose reader gives a line another signature than before.
const readerRevision = 1

// readerVersion is equal for releases and rules that read every line alike.
func readerVersion(set *ruleset.Set) uint64 {
	sum := uint64(readerRevision)
	for _, p := range set.Profiles {
		sum = sum*31 + detect.Hash(fmt.Sprint(p.Operator, p.Keys, p.Words, p.MoreWords, p.Kinds))
		for _, rule := range p.Lines {
			sum = sum*31 + detect.Hash(fmt.Sprint(rule.Contains, rule.Match, rule.Means))
		}
	}
	return sum
}

// Snapshot writes the engine's state.
func (e *Engine) Snapshot(w io.Writer) error {
	out := bufio.NewWriter(w)
	_, err := out.WriteString(snapshotMark + string(rune(snapshotVersion)))
	var record, length []byte
	write := func(v snapshot.Value) {
		if err == nil {
			record, err = snapshot.Append(record[:0], v)
			length = binary.AppendUvarint(length[:0], uint64(len(record)))
			_, _ = out.Write(length) // the writer keeps its first error for Flush
			_, _ = out.Write(record)
		}
	}
	write(&settingsRecord{e.evidenceSettings()})
	write(&head{e, len(e.operators), e.readerVersion})
	for _, op := range e.operators {
		write(&operatorRecord{op, op.objects.size})
		_, specs := e.detectorsOf(op)
		for o := range op.objects.all() {
			write(storedObject{o, specs})
		}
	}
	if err = errors.Join(err, out.Flush()); err != nil {
		return fmt.Errorf("writing the detector state: %w", err)
	}
	return nil
}

// Restore reads a snapshot of this or an earlier release into a new engine. After an error the engine must be discarded.
func (e *Engine) Restore(r io.Reader) error {
	in := bufio.NewReader(r)
	var err error
	switch start, _ := in.Peek(len(snapshotMark) + 1); { // a failure comes back on the first read
	case len(start) <= len(snapshotMark) || string(start[:len(snapshotMark)]) != snapshotMark:
		err = e.restoreFormat1(in)
	case start[len(snapshotMark)] > snapshotVersion:
		return model.NewerFormat("the detector state", int(start[len(snapshotMark)]), snapshotVersion)
	default:
		_, _ = in.Discard(len(start)) // peeked, so it cannot fail
		err = e.restoreRecords(func() ([]byte, error) { return readRecord(in) })
	}
	if err != nil {
		return fmt.Errorf("reading the detector state: %w", err)
	}
	return nil
}

func readRecord(in *bufio.Reader) ([]byte, error) {
	length, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, err
	}
	if length > maxRecordBytes {
		return nil, fmt.Errorf("a record has an impossible length of %d bytes", length)
	}
	record := make([]byte, length)
	_, err = io.ReadFull(in, record)
	return record, err
}

// restoreRecords reads the records that next returns.
func (e *Engine) restoreRecords(next func() ([]byte, error)) error {
	var filter *snapshot.Filter
	read := func(v snapshot.Value) error {
		record, err := next()
		if err != nil {
			return err
		}
		return snapshot.Read(record, v, filter)
	}
	var settings settingsRecord
	if err := read(&settings); err != nil {
		return err
	}
	if settings.evidence != e.evidenceSettings() {
		filter = &snapshot.Filter{Text: func(s string) string { return e.masker.Clean(s, max(2*len(s), detect.MaxText)) }, Line: e.env.RawLine}
	}
	h := head{Engine: e}
	if err := read(&h); err != nil {
		return err
	}
	for range h.operatorCount {
		record := operatorRecord{operator: &operator{}}
		if err := read(&record); err != nil {
			return err
		}
		e.operators[record.name] = record.operator
		_, specs := e.detectorsOf(record.operator)
		for range record.objectCount {
			o := &object{operator: record.operator}
			if err := read(storedObject{o, specs}); err != nil {
				return err
			}
			e.adopt(o)
		}
	}
	if h.reader != e.readerVersion {
		e.inheritCounters()
	}
	alerts := e.Alerts()
	for i := range alerts {
		e.alerts.noteChange(&alerts[i])
	}
	return nil
}

// adopt takes in a restored object.
func (e *Engine) adopt(o *object) {
	if s := o.operator.streams[o.stream]; s != nil {
		o.stream = s.key // so that the objects share one copy
	}
	o.operator.objects.add(o)
	e.stats.Objects++
	e.watch(o)
	if o.dirty {
		e.dirty = append(e.dirty, o)
	}
}
