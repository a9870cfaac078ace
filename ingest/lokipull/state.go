package lokipull

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/loopwatch/loopwatch/ingest/internal/loki"
	"github.com/loopwatch/loopwatch/internal/model"
)

const (
	stateVersion = 1
	// maxMarks keeps the stored state under 512 KiB, with a page of pending marks
	// on top: a mark takes 4 bytes, and the step in time to it under 5 on average.
	maxMarks = 45_000
)

// ErrDamaged is the error of a Run whose position cannot be read, which no retry mends.
var ErrDamaged = errors.New("the stored Loki position is damaged")

// mark identifies a line by its time, and a hash of its source and text. Identical lines have one mark each.
type mark struct {
	time int64
	hash uint32
}

func markOf(e loki.Entry) mark {
	var h xxhash.Digest
	h.Reset()
	for _, part := range [...]string{e.Source.Cluster, e.Source.Namespace, e.Source.Pod, e.Source.Container, e.Line} {
		_, _ = h.WriteString(part) // a hash cannot fail
		_, _ = h.WriteString("\x00")
	}
	return mark{e.Time.UnixNano(), uint32(h.Sum64())}
}

// state is the follower's position.
type state struct {
	// floor is the time before which nothing is read again.
	floor int64
	// stored is the lines from floor on that are in the store, in order of time.
	stored []mark
	// pending is the lines of a write that may or may not have happened, in order of time.
	pending []mark
}

// filterByMarks returns the entries whose mark is in marks or, if marked is false, the others. It also returns their marks.
func filterByMarks(entries []loki.Entry, marks []mark, marked bool) (chosen []loki.Entry, chosenMarks []mark) {
	if len(entries) == 0 {
		return nil, nil
	}
	left := map[mark]int{}
	for _, m := range marks[search(marks, entries[0].Time.UnixNano()):search(marks, entries[len(entries)-1].Time.UnixNano()+1)] {
		left[m]++
	}
	for _, e := range entries {
		m := markOf(e)
		has := left[m] > 0
		if has {
			left[m]--
		}
		if has == marked {
			chosen, chosenMarks = append(chosen, e), append(chosenMarks, m)
		}
	}
	return chosen, chosenMarks
}

// search returns the place of the first mark at or after time.
func search(marks []mark, time int64) int {
	at, _ := slices.BinarySearchFunc(marks, time, func(m mark, time int64) int { return cmp.Compare(m.time, time) })
	return at
}

// commit records that the pending write is over, and stored these lines.
func (s *state) commit(marks []mark) {
	s.stored, s.pending = append(s.stored, marks...), nil
	slices.SortStableFunc(s.stored, func(a, b mark) int { return cmp.Compare(a.time, b.time) })
}

// raiseFloor moves the floor up to floor, and further if there are too many
// marks: a flood shortens the overlap, and never makes a line count twice.
func (s *state) raiseFloor(floor int64) {
	if excess := len(s.stored) - maxMarks; excess > 0 {
		floor = max(floor, s.stored[excess-1].time+1)
	}
	s.floor = max(s.floor, floor)
	s.stored = slices.Delete(s.stored, 0, search(s.stored, s.floor))
}

func (s *state) encode() []byte {
	b := binary.AppendVarint([]byte{stateVersion}, s.floor)
	for _, marks := range [][]mark{s.stored, s.pending} {
		b = binary.AppendUvarint(b, uint64(len(marks)))
		last := s.floor
		for _, m := range marks {
			b = binary.BigEndian.AppendUint32(binary.AppendUvarint(b, uint64(m.time-last)), m.hash)
			last = m.time
		}
	}
	return binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

func decodeState(b []byte) (s state, err error) {
	if len(b) > 0 && b[0] > stateVersion {
		return s, model.NewerFormat("the stored Loki position", int(b[0]), stateVersion)
	}
	end := len(b) - crc32.Size
	if end < 1 || binary.BigEndian.Uint32(b[end:]) != crc32.ChecksumIEEE(b[:end]) {
		return s, ErrDamaged
	}
	floor, size := binary.Varint(b[1:end])
	if size <= 0 {
		return s, ErrDamaged
	}
	s.floor, b = floor, b[1+size:end]
	for _, marks := range []*[]mark{&s.stored, &s.pending} {
		count, size := binary.Uvarint(b)
		if size <= 0 {
			return s, ErrDamaged
		}
		b = b[size:]
		for last := s.floor; count > 0; count-- {
			step, size := binary.Uvarint(b)
			if size <= 0 || len(b) < size+4 {
				return s, ErrDamaged
			}
			last += int64(step)
			*marks, b = append(*marks, mark{last, binary.BigEndian.Uint32(b[size:])}), b[size+4:]
		}
	}
	return s, nil
}
