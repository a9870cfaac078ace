package detect

import (
	"math"
	"time"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
)

// An alert's history has at most maxSpans, and the time on either side of it at most marginSpans.
const maxSpans, marginSpans = 60, 6

// History spreads the counts of the chosen parts over at most maxSpans equal spans, each a whole number of slots.
func History(f *Finding, chosen func(Part) bool) []model.Span {
	p := newPlot(f.Start/history.SlotMillis, f.Last/history.SlotMillis, spanWidth(f))
	for _, part := range f.Parts {
		if !chosen(part) {
			continue
		}
		if part.Counter.Folded.Overlaps(part.Stretch) {
			p.spread(part.Counter.Folded)
		}
		p.addBuckets(part.Counter, part.Start, part.Last)
	}
	return p.spans()
}

// Before returns the spans that lead up to a finding, as far back as the log was seen and its counts are kept.
func Before(f *Finding, firstSeen int64) []model.Span {
	const minWidth = 6
	counter, end := f.Parts[0].Counter, f.Start/history.SlotMillis
	known := end - (max(firstSeen, counter.Forgotten)/history.SlotMillis + 1)
	width := min(max(3*spanWidth(f), minWidth), known)
	if width <= 0 {
		return nil
	}
	p := newPlot(end-min(known/width, marginSpans)*width, end-1, width)
	p.addBuckets(counter, p.first*history.SlotMillis, end*history.SlotMillis-1)
	return p.spans()
}

// After returns the spans from the end of a finding's History to the time up to which the log was seen.
func After(f *Finding, lastSeen int64) []model.Span {
	start := f.Start / history.SlotMillis
	start += (f.Last/history.SlotMillis-start)/spanWidth(f)*spanWidth(f) + spanWidth(f)
	known := lastSeen/history.SlotMillis - start
	if known <= 0 {
		return nil
	}
	width := (known-1)/marginSpans + 1
	p := newPlot(start, start+known/width*width-1, width)
	p.addBuckets(f.Parts[0].Counter, start*history.SlotMillis, (p.last+1)*history.SlotMillis-1)
	return p.spans()
}

// spanWidth is the number of slots in each span of a finding's History.
func spanWidth(f *Finding) int64 {
	return (f.Last/history.SlotMillis-f.Start/history.SlotMillis)/maxSpans + 1
}

// plot sums counts from the first slot to the last, in spans that are width slots wide.
type plot struct {
	first, last, width int64
	counts             []float64
}

func newPlot(first, last, width int64) plot {
	return plot{first, last, width, make([]float64, (last-first)/width+1)}
}

func (p plot) addBuckets(c *Counter, from, to int64) {
	for _, b := range c.Between(from, to) {
		p.spread(history.Stretch{Start: b.First(), Last: b.Last(), Count: c.Weight(b)})
	}
}

func (p plot) spread(s history.Stretch) {
	from, to := max(s.Start/history.SlotMillis, p.first), min(s.Last/history.SlotMillis, p.last)
	for i := (from - p.first) / p.width; from <= to && i <= (to-p.first)/p.width; i++ {
		slots := min(to, p.first+(i+1)*p.width-1) - max(from, p.first+i*p.width) + 1
		p.counts[i] += float64(s.Count) * float64(slots) / float64(to-from+1)
	}
}

func (p plot) spans() []model.Span {
	all := make([]model.Span, len(p.counts))
	for i, count := range p.counts {
		all[i] = model.Span{
			Start:   time.UnixMilli((p.first + int64(i)*p.width) * history.SlotMillis).UTC(),
			Seconds: float64(p.width * history.SlotMillis / 1000), Count: int64(math.Round(count)),
		}
	}
	return all
}
