package detectors

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
)

// This file holds what the audit log's detectors share for counting, and for reading their counters.

// ofSameKind returns the object with o's group, kind and resource that has that namespace and name.
func ofSameKind(o model.Object, namespace, name string) model.Object {
	return model.Object{Group: o.Group, Kind: o.Kind, Resource: o.Resource, Namespace: namespace, Name: name}
}

// kindOf returns the stand-in for all objects of o's kind.
func kindOf(o model.Object) model.Object { return ofSameKind(o, "", "") }

func isKubelet(user string) bool { return strings.HasPrefix(user, "system:node:") }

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
		times = append(times, b.First())
		if b.Count > 1 {
			times = append(times, b.Last())
		}
	}
	for i := step; i < len(times); i++ {
		gaps = append(gaps, times[i]-times[i-step])
	}
	return gaps
}

// isPeriodic reports whether gaps are a timer's: three in four are within a quarter of their median.
func isPeriodic(gaps []int64) bool {
	if len(gaps) == 0 {
		return false
	}
	median, near := slices.Sorted(slices.Values(gaps))[len(gaps)/2], 0
	for _, gap := range gaps {
		if 4*distance(gap, median) <= median {
			near++
		}
	}
	return 4*near >= 3*len(gaps)
}

// spreadWithin reports whether all gaps differ by no more than one in so many of the longest.
func spreadWithin(gaps []int64, oneIn int64) bool {
	return len(gaps) > 0 && oneIn*(slices.Max(gaps)-slices.Min(gaps)) <= slices.Max(gaps)
}

// countNoOps returns how many writes changed nothing, and for how many it is known whether they did.
func countNoOps(writes []detect.Write) (unchanged, compared int64) {
	var previous *detect.Write
	for i := range writes {
		w := &writes[i]
		if noOp, known := detect.NoOp(previous, w); known && w.Counts() {
			compared++
			if noOp {
				unchanged++
			}
		}
		previous = w
	}
	return unchanged, compared
}
