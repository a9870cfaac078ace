package engine

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/ruleset"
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

func drawStory(t *rapid.T, stories []story) (s story, layout string) {
	return stories[rapid.IntRange(0, len(stories)-1).Draw(t, "story")], rapid.SampledFrom(logtest.Layouts()).Draw(t, "layout")
}

// drawSize returns a size for chunks, which is often one line.
func drawSize(t *rapid.T, l log) int {
	return rapid.OneOf(rapid.Just(1), rapid.IntRange(1, 8), rapid.IntRange(1, len(l))).Draw(t, "size")
}

// delivery is a batch and the time at which it arrives.
type delivery struct {
	batch model.Batch
	at    time.Time
}

// deliver sends batches at their times, and returns the alerts once late chunks have had their time.
func deliver(t failer, set *ruleset.Set, deliveries []delivery) []model.Alert {
	slices.SortStableFunc(deliveries, func(a, b delivery) int { return a.at.Compare(b.at) })
	r := newRig(t, set, DefaultConfig(), deliveries[0].at.Sub(logtest.Start()))
	for _, d := range deliveries {
		if pause := d.at.Sub(r.now); pause >= second {
			r.wait(pause)
		}
		r.lend(d.batch)
	}
	r.wait(6 * minute)
	return r.Alerts()
}

const horizon = history.Horizon * ms

// withinHorizon cuts the batches whose first line would be later than the horizon before their last is written.
func withinHorizon(batches []model.Batch) (cut []model.Batch) {
	for _, b := range batches {
		for rest := b.Records; len(rest) > 0; rest = rest[len(b.Records):] {
			n := 1
			for n < len(rest) && rest[n].Time.Sub(rest[0].Time) < horizon {
				n++
			}
			b.Records = rest[:n]
			cut = append(cut, b)
		}
	}
	return cut
}

// This is the promise on order: within the horizon, neither the order of chunks, nor their
// size, nor repeats in the same or other chunks change an alert's rule, object or count.
func TestOrderChunkingAndRepeatsChangeNoAlert(t *testing.T) {
	set, stories := loadRules(t), slices.Concat(sick(), healthy())
	rapid.Check(t, func(t *rapid.T) {
		s, layout := drawStory(t, stories)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		lateShare := rapid.SampledFrom([]float64{0, 0.05, 0.3, 1}).Draw(t, "late")
		var deliveries []delivery
		for range rapid.IntRange(1, 2).Draw(t, "copies") {
			for _, b := range withinHorizon(chunks(s.log, layout, drawSize(t, s.log))) {
				// A chunk is sent once its last line is written, and its first line is at most the horizon late.
				at := b.Records[len(b.Records)-1].Time
				if random.Float64() < lateShare {
					at = at.Add(time.Duration(random.Int64N(int64(horizon - at.Sub(b.Records[0].Time)))))
				}
				deliveries = append(deliveries, delivery{b, at})
			}
		}
		if got := verdicts(deliver(t, set, deliveries), true); got != s.want {
			t.Fatalf("%s: got %q, want %q", s.name, got, s.want)
		}
	})
}

// Beyond the horizon, a chunk that fills a gap is backlog and still counts.
func TestAShuffledBacklogGivesTheSameAlerts(t *testing.T) {
	set, stories := loadRules(t), slices.Concat(sick(), healthy())
	rapid.Check(t, func(t *rapid.T) {
		s, layout := drawStory(t, stories)
		batches := chunks(s.log, layout, 1+len(s.log)/rapid.IntRange(1, 40).Draw(t, "chunks"))
		sent := slices.Concat(batches, rapid.SliceOfN(rapid.SampledFrom(batches), 0, 10).Draw(t, "repeats"))
		rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)).Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
		if got, want := judged(t, set, sent), judged(t, set, batches); verdicts(got, false) != verdicts(want, false) {
			t.Fatalf("%s: got %q, want %q", s.name, verdicts(got, true), verdicts(want, true))
		}
	})
}

// Beyond the horizon, what the container has covered already is dropped.
func TestALogThatIsSentAgainInOtherChunksChangesNothing(t *testing.T) {
	set, stories := loadRules(t), slices.Concat(sick(), healthy())
	rapid.Check(t, func(t *rapid.T) {
		s, layout := drawStory(t, stories)
		twice := slices.Concat(chunks(s.log, layout, drawSize(t, s.log)), chunks(s.log, layout, drawSize(t, s.log)))
		if got := verdicts(judged(t, set, twice), true); got != s.want {
			t.Fatalf("%s: got %q, want %q", s.name, got, s.want)
		}
	})
}

func TestRestoringChangesNothing(t *testing.T) {
	set, stories := loadRules(t), sick()
	rapid.Check(t, func(t *rapid.T) {
		s, layout := drawStory(t, stories)
		batches := chunks(s.log, layout, 1+len(s.log)/rapid.IntRange(1, 30).Draw(t, "chunks"))
		for i := range len(batches) - 1 {
			if rapid.IntRange(0, 3).Draw(t, "late") == 0 {
				batches[i], batches[i+1] = batches[i+1], batches[i]
			}
		}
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
			want, _ := json.Marshal([]any{steady.Alerts(), steady.Operators()})
			if got, _ := json.Marshal([]any{restarted.Alerts(), restarted.Operators()}); string(got) != string(want) {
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
		// Each poll says that it creates a Service, which is advice and no alert.
		all := judged(t, set, chunks(l, "json", drawSize(t, l)))
		if alerts := slices.DeleteFunc(all, func(a model.Alert) bool { return a.Advice }); len(alerts) > 0 {
			t.Fatal(alerts[0].Summary)
		}
	})
}

func TestAnAutoscalerThatFollowsALoadNeverFires(t *testing.T) {
	set := loadRules(t)
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var l log
		for at, size := time.Duration(0), 4; at < 6*hour; at += 30*second + time.Duration(random.ExpFloat64()*float64(minute)) {
			next := size + []int{-1, 1}[random.IntN(2)]
			if next >= 2 && next <= 9 {
				l = append(l, logtest.Passes("orders", at, 0, 1, line{Message: fmt.Sprintf("Scaled Deployment web from %d to %d", size, next)})...)
				size = next
			}
		}
		if alerts := judged(t, set, chunks(l, "json", 100)); len(alerts) > 0 {
			t.Fatal(alerts[0].Summary)
		}
	})
}
