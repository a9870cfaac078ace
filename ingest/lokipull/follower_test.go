package lokipull

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/testing/ingesttest"
)

// direct calls a handler with no socket, so that tests can run in their own time.
type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	d.ServeHTTP(reply, r)
	return reply.Result(), nil
}

func testConfig(pageSize int) Config {
	cfg := DefaultConfig()
	cfg.URL, cfg.Query, cfg.PageSize = "http://127.0.0.1:1", `{namespace="ns"}`, pageSize
	return cfg
}

type scene struct {
	*ingesttest.Rig
	t        *testing.T
	loki     ingesttest.Loki
	position ingesttest.Position
	follower *Follower
	want     []string
}

func newScene(t *testing.T, pageSize int) *scene {
	s := &scene{Rig: ingesttest.New(), t: t}
	var err error
	if s.follower, err = NewFollower(testConfig(pageSize), s.Gate, s.Registry, s.Log); err != nil {
		t.Fatal(err)
	}
	s.follower.client.http.Transport = direct{&s.loki}
	return s
}

// log puts count lines into Loki, spread over three pods, in groups of ties at each step back from the given age.
func (s *scene) log(count, ties int, age, step time.Duration) {
	entries := make([]ingesttest.LokiEntry, count)
	for i := range entries {
		line := fmt.Sprint("line ", len(s.want))
		entries[i] = ingesttest.LokiEntry{
			Labels: map[string]string{"namespace": "ns"}, Metadata: map[string]string{"pod": fmt.Sprint("op-", i%3)},
			Time: time.Now().Add(-age - time.Duration(i/ties)*step), Line: line,
		}
		s.want = append(s.want, line)
	}
	s.loki.Add(entries...)
}

func (s *scene) run(d time.Duration) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), d)
	defer cancel()
	return s.follower.Run(ctx, s.Rig, &s.position)
}

// check compares the lines that the engine would count, after it has dropped repeated batches, with those logged.
func (s *scene) check(err error) {
	s.t.Helper()
	batches, _ := s.Batches()
	seen := map[string]bool{}
	var got []string
	for _, batch := range batches {
		if key := fmt.Sprint(batch); !seen[key] || batch.Distinct {
			seen[key] = true
			for _, r := range batch.Records {
				got = append(got, r.Line)
			}
		}
		if batch.Source.Operator() != "ns/op" {
			s.t.Fatalf("source %+v", batch.Source)
		}
	}
	slices.Sort(got)
	if want := slices.Sorted(slices.Values(s.want)); err != nil || !slices.Equal(got, want) {
		s.t.Fatalf("%d lines counted, %d of them different, of %d logged; error %v", len(got), len(slices.Compact(got)), len(want), err)
	}
	if held := s.Metric(s.t, "ingest_in_flight_bytes", ""); held != 0 {
		s.t.Errorf("%d bytes are still held", held)
	}
}

func TestTiesLateLinesAndOwnAlerts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, 10)
		s.log(700, 7, time.Second, time.Second) // no page ends between two times
		s.log(90, 9, 3*time.Minute, 1)
		s.loki.Add(
			ingesttest.LokiEntry{Labels: map[string]string{"job": "loopwatch", "detector": "d"}, Time: time.Now().Add(-5 * time.Minute), Line: "an alert"},
			ingesttest.LokiEntry{Labels: map[string]string{"namespace": "ns"}, Time: time.Now().Add(-time.Hour), Line: "before the lookback"},
		)
		time.AfterFunc(21*time.Second, func() {
			s.log(20, 2, 40*time.Second, time.Second) // late, and tied with lines that were read long ago
			twin := ingesttest.LokiEntry{Labels: map[string]string{"namespace": "ns", "pod": "op-0"}, Time: time.Now().Add(-time.Millisecond), Line: "twin"}
			s.loki.Add(twin, twin)
			s.want = append(s.want, "twin", "twin")
		})
		s.check(s.run(5 * time.Minute))
		if got := s.Metric(t, "records_received_total", "loki_pull"); got != len(s.want) || s.Metric(t, "loki_pull_gaps_total", "") > 0 {
			t.Errorf("%d lines were stored, want each of %d once, and no gap", got, len(s.want))
		}
	})
}

func TestMoreTiesThanAPageHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, 10)
		s.log(12, 12, 10*time.Minute, 0)
		s.want = s.want[:10]
		s.log(5, 1, 9*time.Minute, time.Second)
		s.check(s.run(time.Minute))
		if gaps := s.Metric(t, "loki_pull_gaps_total", ""); gaps != 1 {
			t.Errorf("%d gaps, want 1", gaps)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := newScene(t, 10), time.Now()
		s.log(30, 1, time.Minute, time.Second)
		s.loki.Before = func(w http.ResponseWriter, _ *http.Request) bool {
			if waited := time.Since(start); waited > 0 {
				if waited < 90*time.Second {
					t.Errorf("asked again after %s", waited)
				}
				return false
			}
			w.Header().Set("Retry-After", "90")
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		}
		s.check(s.run(2 * time.Minute))
		if failures := s.Metric(t, "loki_pull_failures_total", ""); failures != 1 {
			t.Errorf("%d failures, want 1", failures)
		}
	})
}

// halfStore stores the first of a write's batches, or all, and may then say that it failed.
type halfStore struct {
	*ingesttest.Rig
	random *rand.Rand
}

func (h halfStore) Append(ctx context.Context, batches []model.Batch) error {
	if h.random.IntN(4) > 0 {
		return h.Rig.Append(ctx, batches)
	}
	return errors.Join(h.Rig.Append(ctx, batches[:h.random.IntN(len(batches)+1)]), errors.New("no answer from the store"))
}

// Loki, the store and the position fail at random, and late lines join the range of a write whose outcome is unknown.
func TestNothingLostOrDoubledThroughFailuresAndRestarts(t *testing.T) {
	for seed := range uint64(5) {
		synctest.Test(t, func(t *testing.T) {
			s, random, fenced := newScene(t, 25), rand.New(rand.NewPCG(seed, 1)), errors.New("fenced")
			s.follower.client.cfg.Overlap = 20 * time.Minute
			s.log(200, 4, time.Minute, time.Second)
			s.loki.Before = func(w http.ResponseWriter, _ *http.Request) bool {
				status := random.IntN(30)
				if status < 2 {
					w.WriteHeader([]int{http.StatusTooManyRequests, http.StatusBadGateway}[status])
				}
				return status < 2
			}
			s.position.Before = func() error {
				if random.IntN(4) == 0 {
					return fenced
				}
				return nil
			}
			restarts := 0
			for range 25 {
				s.log(6, 2, time.Duration(random.IntN(100))*time.Second, 700*time.Millisecond)
				ctx, cancel := context.WithTimeout(t.Context(), 7*time.Second)
				if errors.Is(s.follower.Run(ctx, halfStore{s.Rig, random}, &s.position), fenced) {
					restarts++
				}
				cancel()
			}
			s.loki.Before, s.position.Before = nil, nil
			if s.check(s.run(10 * time.Second)); restarts == 0 {
				t.Error("no restart was tried")
			}
		})
	}
}

func TestAFloodShortensTheOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, maxPageSize)
		s.log(maxMarks+3000, 1, 3*time.Second, 100*time.Microsecond)
		s.check(s.run(6 * time.Second))
		if got := s.Metric(t, "records_received_total", ""); got != len(s.want) {
			t.Errorf("%d lines were stored, want %d", got, len(s.want))
		}
	})
}

func TestStoredPosition(t *testing.T) {
	// The widest that marks can lie apart: all through the longest overlap and one window.
	widest := state{floor: math.MaxInt64 / 2}
	for i := range int64(maxMarks + maxPageSize) {
		m := mark{widest.floor + i*(int64(time.Hour)+followWidth)/(maxMarks+maxPageSize), math.MaxUint32}
		if i%10 == 0 {
			widest.pending = append(widest.pending, m)
		} else {
			widest.stored = append(widest.stored, m)
		}
	}
	if size := len(widest.encode()); size >= 512<<10 {
		t.Errorf("the largest position takes %d bytes", size)
	}

	const version1 = "\x01\xc8\x01\x01\x05\x00\x00\x00\x07\x01\x06\x00\x00\x00\x08\x27\xbf\x77\x3b"
	if got, err := decodeState([]byte(version1)); err != nil || fmt.Sprint(got) != "{100 [{105 7}] [{106 8}]}" {
		t.Errorf("version 1: %v, %v", got, err)
	}
	for value, want := range map[string]string{"": "damaged", version1[:12]: "damaged", "\x02": "version 2"} {
		s := newScene(t, 10)
		s.position.Value = []byte(value)
		if err := s.run(time.Minute); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", value, err)
		}
	}
}
