package source

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/detect"
	"github.com/loopwatch/loopwatch/internal/model"
)

// logOf returns count lines a period apart. Their text differs unless same is set.
func logOf(text string, count int, period time.Duration, same bool) (lines []model.Observation) {
	for i := range count {
		line := model.Observation{Time: time.Unix(1e9, 0).Add(time.Duration(i) * period).UnixNano(), Raw: text}
		if !same {
			line.Raw = fmt.Sprint(text, i)
		}
		line.Hash = detect.Hash(line.Raw)
		lines = append(lines, line)
	}
	return lines
}

// counted delivers chunks, each from a sender of its own, and counts the lines that are not dropped.
func counted(r *repeats, live bool, chunks ...[]model.Observation) (count int) {
	for _, chunk := range chunks {
		fresh, _ := r.drop(slices.Clone(chunk), live, false)
		count += len(fresh)
	}
	return count
}

func chunked(lines []model.Observation, size int) [][]model.Observation {
	return slices.Collect(slices.Chunk(lines, size))
}

func TestRepeats(t *testing.T) {
	day, other := logOf("poll", 14400, 6*time.Second, false), logOf("other", 14400, 6*time.Second, false)
	hot := chunked(logOf("loop", 60_000, 10*time.Millisecond, false), 100)
	twins := logOf("same", 3, 0, true)
	stamped := func(lines []model.Observation, from time.Duration) []model.Observation {
		lines = slices.Clone(lines)
		for i := range lines {
			lines[i].Envelope = lines[i].Time + int64(from+time.Duration(i)*time.Microsecond)
		}
		return lines
	}
	for name, c := range map[string]struct {
		chunks [][]model.Observation
		want   int
	}{
		"a day again, in other chunks":            {slices.Concat(chunked(day, 288), chunked(day, 3001)), 14400},
		"a day again, a line at a time":           {slices.Concat(chunked(day, 288), chunked(day, 1)), 14400},
		"the middle of a day again":               {slices.Concat(chunked(day, 288), chunked(day[5000:9000], 500)), 14400},
		"a day again, and more":                   {[][]model.Observation{day[:10000], day}, 14400},
		"another process's day":                   {[][]model.Observation{day, other}, 28800},
		"a chunk that comes ten minutes late":     {slices.Concat(hot[:5], hot[6:], hot[5:6]), 60_000},
		"a burst with one time":                   {chunked(logOf("resync", 10_000, 0, false), 2000), 10_000},
		"equal lines in one chunk, sent twice":    {[][]model.Observation{twins, twins}, 3},
		"equal lines with their own envelopes":    {chunked(slices.Concat(stamped(twins, 0), stamped(twins, 0)), 1), 3},
		"equal lines that the shipper read again": {[][]model.Observation{stamped(twins, 0), stamped(twins, time.Minute)}, 3},
		// This is the stated limit: nothing tells these from a repeat.
		"equal lines in chunks of their own": {chunked(twins, 1), 1},
	} {
		var r repeats
		if got := counted(&r, true, c.chunks...); got != c.want {
			t.Errorf("%s: %d lines count, want %d", name, got, c.want)
		}
		if len(r.records) > 2*(MaxRecent+maxLandmarks) || len(r.covered) > maxSpans {
			t.Errorf("%s: %d records and %d spans are kept", name, len(r.records), len(r.covered))
		}
	}
}

func TestOneWildTimeDropsNothingAfterIt(t *testing.T) {
	lines := logOf("poll", 2000, time.Second, false)
	lines[10].Time += int64(50 * time.Hour)
	if got := counted(new(repeats), true, chunked(lines, 20)...); got != len(lines) {
		t.Errorf("%d lines count", got)
	}
}
