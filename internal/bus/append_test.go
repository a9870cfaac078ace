package bus

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/loopwatch/loopwatch/internal/model"
)

// storedBatches reads back all that the first partition holds.
func (r *replica) storedBatches() (batches []model.Batch) {
	p := r.partitions[0]
	lines, err := r.follow(p.stream, p.subject)
	must(r.t, err)
	defer lines.close()
	for sequence := uint64(0); ; sequence++ {
		msg, err := lines.after(r.t.Context(), sequence)
		if must(r.t, err); msg == nil {
			return batches
		}
		e, err := new(decoder).decode(messageFrom(msg))
		must(r.t, err)
		batches = append(batches, e.batches...)
	}
}

func TestALargeBatchIsCutAlikeWhateverItTravelsWith(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	large := batchOf("large")
	for i := range 1000 {
		large.Records = append(large.Records, model.Record{Line: noise(uint64(i), 5000)})
	}
	must(t, r.Append(t.Context(), []model.Batch{large}))
	first := r.storedBatches()
	must(t, r.Append(t.Context(), []model.Batch{batchOf("other", noise(0, 300_000)), batchOf("empty"), large}))
	second := r.storedBatches()[len(first)+1:]

	if !reflect.DeepEqual(first, second) {
		t.Errorf("cut into %d pieces, and then into %d others", len(first), len(second))
	}
	var records []model.Record
	for _, piece := range first {
		records = append(records, piece.Records...)
	}
	if !slices.Equal(records, large.Records) {
		t.Error("the pieces are not the batch")
	}
}

func TestSmallAppendsShareMessagesButStayApart(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	const senders = 200
	batch := batchOf("same", "line")
	frame, _ := appendBatch(nil, batch, formatVersion)
	// A slow disk: an earlier write lasts until everyone has joined the next.
	shared := &r.partitions[0].gatherer
	shared.writing.Lock()
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			if err := r.Append(t.Context(), []model.Batch{batch}); err != nil {
				t.Error(err)
			}
		})
	}
	eventually(t, func() error {
		shared.mu.Lock()
		defer shared.mu.Unlock()
		if shared.open == nil || len(*shared.open.body) < senders*len(frame) {
			return errors.New("not all have joined")
		}
		return nil
	})
	shared.writing.Unlock()
	sending.Wait()

	if messages := testutil.ToFloat64(r.metrics.messagesStored); messages != 1 {
		t.Errorf("%v messages for %d appends", messages, senders)
	}
	if got := len(r.storedBatches()); got != senders {
		t.Errorf("%d batches, want %d", got, senders)
	}
}

func TestLargeAppendsQueueAndHoldUpNoSmallOne(t *testing.T) {
	t.Parallel()
	r := open(t, smallConfig(1), t.TempDir())
	must(t, r.partitions[0].writers.Acquire(t.Context(), largeWriters))
	r.send("operator", "small")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := r.Append(ctx, []model.Batch{batchOf("operator", noise(0, minSyncBytes))}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with every writer busy, got %v", err)
	}
	r.partitions[0].writers.Release(largeWriters)
	r.send("operator", noise(0, minSyncBytes))
	if got := len(r.storedBatches()); got != 2 {
		t.Errorf("%d batches were stored, want 2", got)
	}
}

func TestOnlyManyIndependentSendersWait(t *testing.T) {
	// waited simulates a minute in which senders append again after a pause, and returns the share that had to wait.
	waited := func(senders int, pause time.Duration) float64 {
		var c gatherPolicy
		start := time.Now()
		next := make([]time.Duration, senders)
		for i := range next {
			next[i] = pause * time.Duration(i) / time.Duration(senders)
		}
		var appends, waits float64
		for slices.Min(next) < time.Minute {
			i := slices.Index(next, slices.Min(next))
			wait := c.wait(start.Add(next[i]))
			if appends++; wait > 0 {
				waits++
			}
			next[i] += max(pause, wait+time.Millisecond)
		}
		return waits / appends
	}
	if share := waited(2, time.Second); share != 0 {
		t.Errorf("two slow senders waited for %.2f of their appends", share)
	}
	if share := waited(4, 5*time.Millisecond); share > 0.01 {
		t.Errorf("four hurried senders waited for %.2f of their appends", share)
	}
	if share := waited(200, time.Second); share < 0.95 {
		t.Errorf("200 steady senders waited for only %.2f of their appends", share)
	}
}

func TestAFullStreamRefusesAndThenRecovers(t *testing.T) {
	t.Parallel()
	r := open(t, Config{Partitions: 1, StorageBytes: 8 << 20}, t.TempDir())
	var accepted int64
	// Ever smaller lines, so that in the end not even a tick fits.
	for _, size := range []int{500_000, 20_000, 500, 1} {
		for {
			body, _ := appendBatch(nil, batchOf("flood", noise(uint64(accepted), size)), formatVersion)
			_, err := r.store(t.Context(), r.partitions[0].subject, body)
			if errors.Is(err, ErrFull) {
				break
			}
			must(t, err)
			accepted++
		}
	}
	more := []model.Batch{batchOf("flood", noise(0, 500_000))}
	if err := r.Append(t.Context(), more); !errors.Is(err, ErrFull) {
		t.Fatalf("a full stream answered %v", err)
	}
	r.run(tallies("v1")).awaitLines(map[string]int64{"flood": accepted})
	eventually(t, func() error { return r.Append(t.Context(), more) })
	r.awaitLines(map[string]int64{"flood": accepted + 1})
}

func TestALoweredLimitDeletesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := open(t, smallConfig(1), dir)
	for i := range 10 {
		r.send("backlog", noise(uint64(i), 500_000))
	}
	r.stop()

	lower := Config{Partitions: 1, StorageBytes: 8 << 20}
	r = open(t, lower, dir).run(tallies("v1"))
	r.awaitLines(map[string]int64{"backlog": 10})
	r.stop()
	if got := open(t, lower, dir).partitions[0].stream.CachedInfo().Config.MaxBytes; got != lower.partitionBytes() {
		t.Errorf("the emptied stream's limit is %d, want %d", got, lower.partitionBytes())
	}
}

func TestPartitionsAreStable(t *testing.T) {
	var got []int
	for _, operator := range []string{"a/b", "gitlab-system/gitlab-controller-manager", "unknown"} {
		got = append(got, partitionOf(operator, 64))
	}
	if want := []int{46, 45, 25}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v: operators would be parted from their stored state", got, want)
	}
}
