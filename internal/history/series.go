// Package history holds the structures that count occurrences over time. Logs arrive
// out of order, so the result does not depend on the order of adding. Times are Unix milliseconds.
package history

import (
	"math"
	"slices"
	"sort"

	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// Horizon is how late a record may be and still be put in its exact place.
const Horizon = 5 * 60_000

// Forever is later than any time.
const Forever = math.MaxInt64

// SlotMillis is the width of a bucket.
const SlotMillis = 10_000

// Bucket counts the occurrences in one slot.
type Bucket struct {
	Slot, Count uint32
	// From and To are the first and last occurrence, within the slot.
	From, To uint16
	// Seconds has a bit for each second of the slot that saw an occurrence.
	Seconds uint16
}

// First is the time of the bucket's first occurrence.
func (b Bucket) First() int64 { return int64(b.Slot)*SlotMillis + int64(b.From) }

// Last is the time of its last.
func (b Bucket) Last() int64 { return int64(b.Slot)*SlotMillis + int64(b.To) }

// Stretch is a count between two times, both included.
type Stretch struct {
	Start, Last, Count int64
}

// Span is the time from the first occurrence to the last.
func (s Stretch) Span() int64 { return s.Last - s.Start }

// Period is the mean time between occurrences.
func (s Stretch) Period() int64 { return s.Span() / max(s.Count-1, 1) }

// Overlaps reports whether the two share a moment.
func (s Stretch) Overlaps(other Stretch) bool { return s.Start <= other.Last && other.Start <= s.Last }

// Series counts occurrences over time.
type Series struct {
	// Buckets are in order of time.
	Buckets []Bucket
	// Folded sums the early part of a long episode, whose buckets are gone.
	Folded Stretch
}

// Add counts n occurrences at a time. A negative n takes occurrences back.
func (s *Series) Add(at, n int64) {
	if s.Folded.Count > 0 && at >= s.Folded.Start && at <= s.Folded.Last {
		s.Folded.Count += n
		return
	}
	slot, offset := uint32(at/SlotMillis), uint16(at%SlotMillis)
	i := len(s.Buckets)
	if i > 0 && s.Buckets[i-1].Slot == slot {
		i--
	} else if i > 0 && s.Buckets[i-1].Slot > slot {
		i = sort.Search(i, func(i int) bool { return s.Buckets[i].Slot >= slot })
	}
	found := i < len(s.Buckets) && s.Buckets[i].Slot == slot
	if n < 0 {
		if found {
			s.takeBack(i, -n)
		}
		return
	}
	if !found {
		if len(s.Buckets) == cap(s.Buckets) { // grow by a quarter: doubling would waste most of an object's memory
			s.Buckets = append(make([]Bucket, 0, len(s.Buckets)*5/4+2), s.Buckets...)
		}
		s.Buckets = slices.Insert(s.Buckets, i, Bucket{Slot: slot, From: offset, To: offset})
	}
	b := &s.Buckets[i]
	b.Count = uint32(min(int64(b.Count)+n, math.MaxUint32))
	b.From, b.To = min(b.From, offset), max(b.To, offset)
	b.Seconds |= 1 << (offset / 1000)
}

func (s *Series) takeBack(i int, n int64) {
	if b := &s.Buckets[i]; int64(b.Count) > n {
		b.Count -= uint32(n)
	} else {
		s.Buckets = slices.Delete(s.Buckets, i, i+1)
	}
}

// Between returns the buckets that overlap the time between from and to.
func (s *Series) Between(from, to int64) []Bucket {
	// Most questions are about the last few buckets, and a search among all would touch much cold memory.
	const few = 8
	buckets := s.Buckets
	if n := len(buckets); n > few && buckets[n-few].Last() < from {
		buckets = buckets[n-few:]
	}
	start := sort.Search(len(buckets), func(i int) bool { return buckets[i].Last() >= from })
	end := sort.Search(len(buckets), func(i int) bool { return buckets[i].First() > to })
	return buckets[start:max(start, end)]
}

// Sum counts the occurrences in the buckets that overlap the time between from and to.
func (s *Series) Sum(from, to int64) (sum int64) {
	if s.Folded.Overlaps(Stretch{Start: from, Last: to}) {
		sum = s.Folded.Count
	}
	for _, b := range s.Between(from, to) {
		sum += int64(b.Count)
	}
	return sum
}

// All is everything that the series holds.
func (s *Series) All() Stretch {
	all := s.Folded
	for _, b := range s.Buckets {
		if all.Count == 0 {
			all.Start = b.First()
		}
		all = Stretch{min(all.Start, b.First()), max(all.Last, b.Last()), all.Count + int64(b.Count)}
	}
	return all
}

// Latest is the time of the last occurrence, or 0.
func (s *Series) Latest() int64 {
	if len(s.Buckets) == 0 {
		return s.Folded.Last
	}
	return max(s.Folded.Last, s.Buckets[len(s.Buckets)-1].Last())
}

// Around counts the occurrences in bucket i and the slots on either side of it.
func (s *Series) Around(i int) int64 {
	b := s.Buckets
	sum := int64(b[i].Count)
	if i > 0 && b[i-1].Slot+1 == b[i].Slot {
		sum += int64(b[i-1].Count)
	}
	if i+1 < len(b) && b[i+1].Slot-1 == b[i].Slot {
		sum += int64(b[i+1].Count)
	}
	return sum
}

// Forget drops what happened up to a time.
func (s *Series) Forget(until int64) {
	if s.Folded.Start <= until {
		s.Folded = Stretch{}
	}
	s.Buckets = slices.DeleteFunc(s.Buckets, func(b Bucket) bool { return b.Last() <= until })
}

// StoreStretch stores a stretch, unless it is empty.
func StoreStretch(f *snapshot.Fields, name string, s *Stretch) {
	if f.Reading() || *s != (Stretch{}) {
		snapshot.Struct(f, name, (*storedStretch)(s))
	}
}

type storedStretch Stretch

func (s *storedStretch) Fields(f *snapshot.Fields) {
	snapshot.Int(f, "start", &s.Start)
	snapshot.Int(f, "last", &s.Last)
	snapshot.Int(f, "count", &s.Count)
}

// StoreSeries stores a series among the fields of the value that holds it.
func StoreSeries(f *snapshot.Fields, s *Series) {
	StoreStretch(f, "folded", &s.Folded)
	snapshot.Table(f, "buckets", &s.Buckets, 5, func(b Bucket) snapshot.Row {
		return snapshot.Row{int64(b.Slot), int64(b.Count), int64(b.From), int64(b.To), int64(b.Seconds)}
	}, func(r snapshot.Row) Bucket {
		return Bucket{Slot: uint32(r[0]), Count: uint32(r[1]), From: uint16(r[2]), To: uint16(r[3]), Seconds: uint16(r[4])}
	})
}
