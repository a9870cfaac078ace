package detectors

import (
	"math/bits"
	"slices"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
)

// This file reads the counters of the audit log's detectors.

// writerOf returns the user whose requests a counter counts, or the first of them.
func writerOf(c *detect.Counter) detect.Writer {
	if writers := detect.AttributionOf(c).Writers; len(writers) > 0 {
		return writers[0]
	}
	return detect.Writer{}
}

// mentionsSince returns the objects that a counter has counted from a time on, as far as it remembers them.
func mentionsSince(c *detect.Counter, since int64) []detect.Mention {
	latest := detect.AttributionOf(c).Latest
	if first := slices.IndexFunc(latest, func(m detect.Mention) bool { return m.At >= since }); first >= 0 {
		return latest[first:]
	}
	return nil
}

// activeSeconds counts the seconds of a stretch in which a counter counted anything.
func activeSeconds(c *detect.Counter, w history.Stretch) (seconds int64) {
	for _, b := range c.Between(w.Start, w.Last) {
		seconds += int64(bits.OnesCount16(b.Seconds))
	}
	return seconds
}

// gaps returns the times from each occurrence in a stretch to the one that is step later.
// Of those that share a bucket, only the first and the last are known.
func gaps(c *detect.Counter, w history.Stretch, step int) (gaps []int64) {
	var times []int64
	for _, b := range c.Between(w.Start, w.Last) {
		if times = append(times, b.First()); b.Count > 1 {
			times = append(times, b.Last())
		}
	}
	for i := step; i < len(times); i++ {
		gaps = append(gaps, times[i]-times[i-step])
	}
	return gaps
}

// isSteady reports whether gaps are a timer's: three in four are within a quarter of their median.
func isSteady(gaps []int64) bool {
	if len(gaps) == 0 {
		return false
	}
	median, near := slices.Sorted(slices.Values(gaps))[len(gaps)/2], 0
	for _, gap := range gaps {
		if 4*max(gap-median, median-gap) <= median {
			near++
		}
	}
	return 4*near >= 3*len(gaps)
}

// spreadWithin reports whether all gaps differ by no more than one in so many of the longest.
func spreadWithin(gaps []int64, oneIn int64) bool {
	return len(gaps) > 0 && oneIn*(slices.Max(gaps)-slices.Min(gaps)) <= slices.Max(gaps)
}

// countNoOps returns how many writes changed nothing, and of how many that could be told.
func countNoOps(writes []detect.Write) (unchanged, compared int64) {
	var previous *detect.Write
	for i := range writes {
		w := &writes[i]
		if noOp, known := detect.NoOp(previous, w); known && w.Counts() {
			if compared++; noOp {
				unchanged++
			}
		}
		previous = w
	}
	return unchanged, compared
}
