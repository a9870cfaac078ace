package source

import (
	"slices"
	"sort"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/snapshot"
)

const (
	// MaxRecent is how many of a container's records within history.Horizon are known one by one.
	MaxRecent = 4096
	// maxLandmarks bounds the older records that are kept as a sample, and maxSpans the stretches of time that are covered.
	maxLandmarks, maxSpans = 256, 64
	// usualPass is the number of lines for which scratch space is kept on the stack.
	usualPass = 384
	// maxStepBack is how far, in milliseconds, the lines of one pass through a log can be out of order.
	maxStepBack = 2000
	// maxCoveredGap is the longest pause between two lines for which the time between them counts as covered.
	maxCoveredGap = 60_000
	// maxTwinGap is how far apart, in microseconds, the envelopes of two equal lines with one time can be.
	maxTwinGap = 2_000_000
)

// repeats drops the records that a container has delivered before, in whatever chunks they come again.
//
// A recent record is known by its time and text. An older one is dropped if its
// time is covered and it comes as part of a replay. Otherwise it is backlog.
type repeats struct {
	// records is in order of time. It has every record from exactFrom on, and landmarks before that.
	records   []record
	exactFrom int64
	// pruneAt is the number of records at which they are next pruned.
	pruneAt int
	covered history.Spans

	// A pass is records that come in order, from one sender. passEnd is the newest
	// time in the current one, and seenUntil the newest before it began.
	passEnd, seenUntil int64
	// replay is what the latest old records turned out to be.
	replay replay
}

type record struct {
	at   int64
	hash uint32
	// envelope is the low bits of the shipper's time, in microseconds.
	envelope uint32
}

type replay uint8

const (
	replayUnknown replay = iota
	replayYes
	replayNo
)

func recordOf(line *model.Observation) record {
	return record{line.Millis(), uint32(line.Hash), uint32(line.Envelope / 1000)}
}

// isExempt reports whether a record is never taken for a repeat here. An Event has an id and a count of its own.
func isExempt(line *model.Observation) bool {
	return line.Time <= 0 || line.Witness != model.WitnessLog
}

// drop removes the repeats from lines, in place. It also returns the indexes of the remaining lines that follow a removed one.
func (r *repeats) drop(lines []model.Observation, live, continues bool) (fresh []model.Observation, afterGap []int) {
	kept, expected := 0, 0
	var scratch [usualPass]int
	for start := 0; start < len(lines); {
		end := start + 1
		if !isExempt(&lines[start]) {
			if at := lines[start].Millis(); !continues || at < r.passEnd-maxStepBack {
				r.seenUntil = max(r.seenUntil, r.passEnd)
				r.passEnd = at
				continues = true
			}
			end = start + r.extendPass(lines[start:])
		}
		for _, i := range r.fresh(scratch[:0], lines[start:end], live) {
			if start+i != expected {
				afterGap = append(afterGap, kept)
			}
			expected = start + i + 1
			if kept != start+i {
				lines[kept] = lines[start+i]
			}
			kept++
		}
		start = end
	}
	return lines[:kept], afterGap
}

// extendPass counts the leading lines that belong to the current pass.
func (r *repeats) extendPass(lines []model.Observation) (n int) {
	for ; n < len(lines) && !isExempt(&lines[n]) && lines[n].Millis() >= r.passEnd-maxStepBack; n++ {
		r.passEnd = max(r.passEnd, lines[n].Millis())
	}
	return n
}

// fresh remembers the lines of one pass, and appends the indexes of those that are new.
func (r *repeats) fresh(indexes []int, pass []model.Observation, live bool) []int {
	if isExempt(&pass[0]) {
		return append(indexes, 0)
	}
	replaying := pass[0].Millis() < r.exactFrom && r.isReplay(pass, live)
	if pass[0].Millis() > r.seenUntil {
		r.replay = replayUnknown
	}
	// Each remembered record stands for one line, so that equal lines in a row are counted as often as they were logged.
	var matched map[int]bool
	added := make([]record, 0, usualPass)
	for i := range pass {
		rec := recordOf(&pass[i])
		if rec.at <= r.seenUntil {
			if at, found := r.find(rec, matched); found {
				if matched == nil {
					matched = map[int]bool{}
				}
				matched[at] = true
				continue
			}
			if replaying && rec.at < r.exactFrom && r.covered.Covers(rec.at) {
				continue
			}
		}
		indexes = append(indexes, i)
		added = append(added, rec)
	}
	r.remember(added)
	return indexes
}

func (r *repeats) firstAt(at int64) int {
	return sort.Search(len(r.records), func(i int) bool { return r.records[i].at >= at })
}

// find returns the index of a remembered record that rec repeats, and that is not matched yet.
func (r *repeats) find(rec record, matched map[int]bool) (index int, found bool) {
	twin := false
	for i := r.firstAt(rec.at); i < len(r.records) && r.records[i].at == rec.at; i++ {
		switch gap := int32(r.records[i].envelope - rec.envelope); {
		case r.records[i].hash != rec.hash || matched[i]:
		case gap == 0:
			return i, true
		case gap > -maxTwinGap && gap < maxTwinGap:
			twin = true // the runtime wrote the two one after the other
		case !found:
			index, found = i, true // the shipper stamps lines as it reads them, and has read this one again
		}
	}
	return index, found && !twin
}

// isReplay reports whether a pass that begins in the past repeats what was
// delivered then. The records remembered from within its time show that. Where
// there are none, it is like the pass before it, or else a replay if a
// shipper sends it for a time that is covered.
func (r *repeats) isReplay(pass []model.Observation, live bool) bool {
	first, last := pass[0].Millis(), pass[len(pass)-1].Millis()
	within, matches := max(r.firstAt(last)-r.firstAt(first+1), 0), 0
	for i := range pass {
		if _, found := r.find(recordOf(&pass[i]), nil); found {
			matches++
		}
	}
	switch {
	case within > 0 && 2*matches < within:
		r.replay = replayNo
	case within > 0, matches == len(pass), matches > 0 && first == r.records[0].at:
		r.replay = replayYes
	case r.replay == replayUnknown:
		return live && r.isCovered(pass)
	}
	return r.replay == replayYes
}

// isCovered reports whether most of a pass lies inside covered time, and it is too long to fit a hole there.
func (r *repeats) isCovered(pass []model.Observation) bool {
	var inside int
	var hole int64
	for i := range pass {
		at := pass[i].Millis()
		if span, ok := r.covered.Next(at); ok && span.From < at && at < span.To {
			inside, hole = inside+1, max(hole, span.Hole)
		}
	}
	return 2*inside > len(pass) && (hole == 0 || pass[len(pass)-1].Millis()-pass[0].Millis() > hole)
}

func (r *repeats) remember(added []record) {
	var end int
	for start := 0; start < len(added); start = end {
		from, to := added[start].at, added[start].at
		for end = start + 1; end < len(added) && added[end].at-to <= maxCoveredGap; end++ {
			from, to = min(from, added[end].at), max(to, added[end].at)
		}
		r.covered.Add(from, to, 0, maxSpans)
	}
	for _, rec := range added {
		if n := len(r.records); n == 0 || r.records[n-1].at <= rec.at {
			r.records = append(r.records, rec)
		} else {
			r.records = slices.Insert(r.records, r.firstAt(rec.at+1), rec)
		}
	}
	if len(r.records) >= r.pruneAt {
		r.prune()
	}
}

// prune thins out the records that are no longer recent. The first is always kept, since a replay often starts there.
func (r *repeats) prune() {
	// The horizon is measured from a few records back, so that one line with a wild time does not move it.
	const wild = 4
	size := len(r.records)
	if size > wild {
		r.exactFrom = max(r.exactFrom, r.records[size-wild].at-history.Horizon)
	}
	if size > MaxRecent {
		r.exactFrom = max(r.exactFrom, r.records[size-MaxRecent-1].at+1)
	}
	if old := r.firstAt(r.exactFrom); old > maxLandmarks {
		// The older they are, the further apart. That leaves fewer than maxLandmarks of a year.
		const minSpacing, agePerSpacing = 1000, 12
		kept := 1
		for _, rec := range r.records[1:old] {
			if rec.at-r.records[kept-1].at >= max((r.exactFrom-rec.at)/agePerSpacing, minSpacing) {
				r.records[kept], kept = rec, kept+1
			}
		}
		r.records = slices.Delete(r.records, kept, old)
	}
	r.pruneAt = len(r.records)*3/2 + 16
	if cap(r.records) > 2*r.pruneAt {
		r.records = slices.Clone(r.records)
	}
}

func (r *repeats) Fields(f *snapshot.Fields) {
	snapshot.Table(f, "records", &r.records, 3,
		func(rec record) snapshot.Row { return snapshot.Row{rec.at, int64(rec.hash), int64(rec.envelope)} },
		func(row snapshot.Row) record { return record{row[0], uint32(row[1]), uint32(row[2])} })
	snapshot.Int(f, "exact_from", &r.exactFrom)
	snapshot.Int(f, "room", &r.pruneAt)
	history.StoreSpans(f, "covered", &r.covered)
	snapshot.Int(f, "pass_end", &r.passEnd)
	snapshot.Int(f, "seen_until", &r.seenUntil)
	snapshot.Int(f, "replay", &r.replay)
}
