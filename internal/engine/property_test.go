package engine

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

// TestMain seeds the property tests. -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func drawChunks(t *rapid.T, stories []story) (story, []model.Batch) {
	s := stories[rapid.IntRange(0, len(stories)-1).Draw(t, "story")]
	// A verdict rests on what has arrived: were every pass cut in two, its first
	// halves alone could look like a fault. Shippers cut by size or time, not so.
	const fewestLines = 4
	size := max(fewestLines, len(s.log)/rapid.IntRange(1, 40).Draw(t, "chunks"))
	return s, chunks(s.log, rapid.SampledFrom(logtest.Layouts()).Draw(t, "layout"), size)
}

func TestShuffledAndRepeatedChunksChangeNoVerdict(t *testing.T) {
	set, stories := loadRules(t), slices.Concat(sick(), healthy())
	rapid.Check(t, func(t *rapid.T) {
		s, batches := drawChunks(t, stories)
		want := judged(t, set, batches)
		sent := slices.Concat(batches, rapid.SliceOfN(rapid.SampledFrom(batches), 0, 10).Draw(t, "repeats"))
		order := make([]int, len(sent))
		for i := range order {
			order[i] = i
		}
		var shuffled []model.Batch
		for _, i := range rapid.Permutation(order).Draw(t, "order") {
			shuffled = append(shuffled, sent[i])
		}
		if got := judged(t, set, shuffled); verdicts(got, false) != verdicts(want, false) {
			t.Fatalf("%s: got %q, want %q", s.name, verdicts(got, true), verdicts(want, true))
		}
	})
}

func TestRestoringChangesNothing(t *testing.T) {
	set, stories := loadRules(t), sick()
	rapid.Check(t, func(t *rapid.T) {
		_, batches := drawChunks(t, stories)
		steady, restarted := newRig(t, set, DefaultConfig(), 48*hour), newRig(t, set, DefaultConfig(), 48*hour)
		for _, b := range slices.Concat(batches, batches[:1]) {
			steady.Ingest(b, steady.now)
			restarted.Ingest(b, steady.now)
			if rapid.IntRange(0, 3).Draw(t, "restart") == 0 {
				restarted.restart()
			}
			pause := time.Duration(rapid.IntRange(0, 3).Draw(t, "pause")) * 50 * second
			steady.wait(pause)
			restarted.wait(pause)
			want, _ := json.Marshal([]any{steady.Alerts(), steady.Operators(), steady.NextTick()})
			if got, _ := json.Marshal([]any{restarted.Alerts(), restarted.Operators(), restarted.NextTick()}); string(got) != string(want) {
				t.Fatalf("got %s\nwant %s", got, want)
			}
		}
	})
}

// drawHealthy returns the life of one healthy object: polls, and now and then a
// burst with a few conflicts, or an error that clears.
func drawHealthy(t *rapid.T, name string) (l log) {
	between := func(least, most time.Duration, label string) time.Duration {
		return time.Duration(rapid.Int64Range(int64(least), int64(most)).Draw(t, label))
	}
	const length = 40 * minute
	poll := between(10*second, 3*minute, "poll")
	l = logtest.Passes(name, 0, poll, int(length/poll), line{Message: "Reconciling"}, child("Creating Service", "web"))
	for at := between(0, 10*minute, "first"); at < length; at += between(8*minute, 30*minute, "calm") {
		if rapid.Bool().Draw(t, "burst") {
			count := rapid.IntRange(1, 60).Draw(t, "passes")
			l = append(l, logtest.Passes(name, at, between(0, 43*second, "lasting")/time.Duration(count), count)...)
			l = append(l, logtest.Passes(name, at, second, rapid.IntRange(0, 7).Draw(t, "conflicts"), failure(logtest.Conflict))...)
		} else {
			l = append(l, logtest.BackOff(name, at, rapid.IntRange(1, 15).Draw(t, "failures"), "no disk")...)
		}
	}
	return l
}

func TestHealthyOperatorsNeverFire(t *testing.T) {
	set := loadRules(t)
	rapid.Check(t, func(t *rapid.T) {
		l := logtest.Starts(0)
		for i := range rapid.IntRange(1, 3).Draw(t, "objects") {
			l = append(l, drawHealthy(t, fmt.Sprint("queue-", i))...)
		}
		if rapid.Bool().Draw(t, "without ids") {
			l = l.WithoutIDs()
		}
		if alerts := judged(t, set, chunks(l, "json", rapid.IntRange(20, 2000).Draw(t, "size"))); len(alerts) > 0 {
			t.Fatal(alerts[0].Summary)
		}
	})
}
