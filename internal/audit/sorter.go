package audit

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

// Sorter puts the events of any number of files in order of time, in bounded
// memory. Exports come newest first, or one API server after the other, which
// is far beyond the disorder that the detectors take. What does not fit in
// memory goes to a temporary file in sorted runs; it holds only reduced events.
type Sorter struct {
	// MaxBytes is how much is held in memory.
	MaxBytes int

	// clusters lists the events' clusters, which the entries refer to by index.
	clusters []string
	encoded  []byte
	entries  []sortEntry

	file *os.File
	// runEnds are the offsets at which the file's runs end.
	runEnds []int64
}

type sortEntry struct {
	time       int64
	cluster    uint32
	start, end uint32
}

// maxClusters bounds the clusters of one scan.
const maxClusters = 1000

// Add keeps an event.
func (s *Sorter) Add(e *Event) error {
	if s.encoded == nil {
		s.encoded = make([]byte, 0, s.MaxBytes) // its pages cost nothing until they are used
	}
	cluster := slices.Index(s.clusters, e.Cluster)
	if cluster < 0 {
		if len(s.clusters) == maxClusters {
			return fmt.Errorf("the audit events name more than %d clusters; scan fewer at a time", maxClusters)
		}
		cluster = len(s.clusters)
		s.clusters = append(s.clusters, strings.Clone(e.Cluster))
	}
	start := len(s.encoded)
	s.encoded = e.Append(s.encoded)
	s.entries = append(s.entries, sortEntry{e.Time, uint32(cluster), uint32(start), uint32(len(s.encoded))})
	const entryBytes = 24
	if len(s.encoded)+entryBytes*len(s.entries) < s.MaxBytes {
		return nil
	}
	if err := s.spill(); err != nil {
		return fmt.Errorf("sorting the audit events in a temporary file (TMPDIR says where): %w", err)
	}
	return nil
}

// Clusters lists the clusters that the events have named, "" among them.
func (s *Sorter) Clusters() []string { return s.clusters }

// spill writes what is in memory as a run of records, each after its time, its cluster and its length.
func (s *Sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "loopwatch-audit"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // where an open file cannot be removed, Close does it
	}
	s.sort()
	out := bufio.NewWriter(s.file)
	var head []byte
	for _, e := range s.entries {
		head = binary.AppendUvarint(head[:0], uint64(e.time))
		head = binary.AppendUvarint(head, uint64(e.cluster))
		head = binary.AppendUvarint(head, uint64(e.end-e.start))
		_, _ = out.Write(head) // the writer keeps its first error for Flush
		_, _ = out.Write(s.encoded[e.start:e.end])
	}
	if err := out.Flush(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.runEnds = append(s.runEnds, end)
	s.encoded = s.encoded[:0]
	s.entries = s.entries[:0]
	return err
}

func (s *Sorter) sort() {
	slices.SortFunc(s.entries, func(a, b sortEntry) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.start, b.start)) })
}

// Drain passes on every event as a record, oldest first. The record is valid during the call.
func (s *Sorter) Drain(visit func(cluster string, record model.Record) error) error {
	if s.file == nil {
		s.sort()
		for _, e := range s.entries {
			if err := visit(s.clusters[e.cluster], model.Record{Time: time.Unix(0, e.time), Line: text.Borrow(s.encoded[e.start:e.end])}); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.encoded, s.entries = nil, nil
	return s.merge(visit)
}

// run reads one sorted run, and holds its next event.
type run struct {
	*bufio.Reader
	time, cluster uint64
	line          []byte
}

func (r *run) next() (err error) {
	var length uint64
	for _, n := range [...]*uint64{&r.time, &r.cluster, &length} {
		if *n, err = binary.ReadUvarint(r); err != nil {
			return err
		}
	}
	r.line = slices.Grow(r.line[:0], int(length))[:length]
	_, err = io.ReadFull(r, r.line)
	return err
}

func (s *Sorter) merge(visit func(string, model.Record) error) error {
	// open has the runs in order of their next events, the earliest last.
	var open []*run
	advance := func(r *run) error {
		if err := r.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		at, _ := slices.BinarySearchFunc(open, r, func(a, b *run) int { return cmp.Compare(b.time, a.time) })
		open = slices.Insert(open, at, r)
		return nil
	}
	var start int64
	for _, end := range s.runEnds {
		if err := advance(&run{Reader: bufio.NewReader(io.NewSectionReader(s.file, start, end-start))}); err != nil {
			return err
		}
		start = end
	}
	for len(open) > 0 {
		r := open[len(open)-1]
		open = open[:len(open)-1]
		if err := visit(s.clusters[r.cluster], model.Record{Time: time.Unix(0, int64(r.time)), Line: text.Borrow(r.line)}); err != nil {
			return err
		}
		if err := advance(r); err != nil {
			return err
		}
	}
	return nil
}

// Close removes the temporary file, if there is one.
func (s *Sorter) Close() {
	if s.file != nil {
		s.file.Close()
		os.Remove(s.file.Name())
	}
}
