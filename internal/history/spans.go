package history

import (
	"slices"
	"sort"

	"github.com/loopwatch/loopwatch/internal/snapshot"
)

// Span is a stretch of time that is covered, but for gaps of at most Hole.
type Span struct {
	From, To, Hole int64
}

// Spans is a set of times, as spans in order.
type Spans []Span

// Add covers the time between from and to, and joins it to the spans that are at
// most slack away. Beyond limit spans, the two that are closest are joined.
func (s *Spans) Add(from, to, slack int64, limit int) {
	spans := *s
	first := sort.Search(len(spans), func(i int) bool { return spans[i].To+slack >= from })
	added, end := Span{From: from, To: to}, first
	for ; end < len(spans) && spans[end].From-slack <= to; end++ {
		added = Span{min(added.From, spans[end].From), max(added.To, spans[end].To), max(added.Hole, spans[end].Hole)}
	}
	spans = slices.Replace(spans, first, end, added)
	if len(spans) > limit {
		gap := func(i int) int64 { return spans[i+1].From - spans[i].To }
		closest := 0
		for i := range len(spans) - 1 {
			if gap(i) < gap(closest) {
				closest = i
			}
		}
		a, b := spans[closest], spans[closest+1]
		spans = slices.Replace(spans, closest, closest+2, Span{a.From, b.To, max(a.Hole, b.Hole, gap(closest))})
	}
	*s = spans
}

// Next returns the span that covers a time, or else the first one after it.
func (s Spans) Next(at int64) (Span, bool) {
	i := sort.Search(len(s), func(i int) bool { return s[i].To >= at })
	if i == len(s) {
		return Span{}, false
	}
	return s[i], true
}

// Covers reports whether a time lies in a span.
func (s Spans) Covers(at int64) bool {
	span, ok := s.Next(at)
	return ok && span.From <= at
}

// StoreSpans stores a set of times.
func StoreSpans(f *snapshot.Fields, name string, s *Spans) {
	snapshot.Table(f, name, (*[]Span)(s), 3,
		func(s Span) snapshot.Row { return snapshot.Row{s.From, s.To, s.Hole} },
		func(r snapshot.Row) Span { return Span{r[0], r[1], r[2]} })
}

// Length returns how much time the spans cover after a given moment.
func (s Spans) Length(after int64) (length int64) {
	for i := len(s) - 1; i >= 0 && s[i].To > after; i-- {
		length += s[i].To - max(s[i].From, after)
	}
	return length
}

// LongestGap is the longest stretch between two times that is not covered.
func (s Spans) LongestGap(from, to int64) (longest int64) {
	for from < to {
		span, ok := s.Next(from + 1)
		if !ok {
			return max(longest, to-from)
		}
		longest, from = max(longest, min(span.From, to)-from), span.To
	}
	return longest
}
