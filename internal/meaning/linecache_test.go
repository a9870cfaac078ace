package meaning_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
)

// readBothWays reads a log of those lines with and without the cache, and returns how many lines the cache serves.
func readBothWays(t *testing.T, lines []string, objects int) int {
	t.Helper()
	cached, plain := newReader(t), newReader(t)
	plain.DisableCache()
	rng, at, source := rand.New(rand.NewPCG(1, 2)), time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC), &model.Source{}
	for range 20 {
		var entries []layout.Entry
		for range 10 * objects {
			at = at.Add(time.Duration(rng.IntN(2)) * time.Second)
			text := strings.NewReplacer(
				"TIME", at.Format(time.RFC3339), "EPOCH", fmt.Sprint(at.Unix()), "KLOG", at.Format("0102 15:04:05.000000"),
				"UUID", fmt.Sprintf("%08x-1111-4222-8333-%012x", rng.Uint32(), rng.Uint32()), "NAME", fmt.Sprint("orders-", rng.IntN(objects)),
			).Replace(lines[rng.IntN(len(lines))])
			for line := range strings.SplitSeq(text, "\n") {
				entries = append(entries, layout.Entry{Source: source, Line: len(entries) + 1, Text: line})
			}
		}
		got, want := cached.Read(nil, entries), plain.Read(nil, entries)
		for i := range want {
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Fatalf("the cache gave\n%+v\nin place of\n%+v", got[i], want[i])
			}
		}
	}
	known, served, templateBytes := cached.CacheSize()
	if known > meaning.MaxCachedLines || templateBytes > meaning.MaxTemplateBytes {
		t.Errorf("the cache holds %d lines and %d bytes of templates", known, templateBytes)
	}
	return served
}

func TestTheCacheServesLinesThatRecur(t *testing.T) {
	for _, line := range []string{
		`{"level":"info","ts":"TIME","msg":"updated StatefulSet","namespace":"shop","name":"NAME","reconcileID":"UUID","statefulSetName":"db-NAME"}`,
		`{"level":"error","ts":EPOCH,"msg":"Reconciler error","namespace":"shop","name":"NAME","reconcileID":"UUID","error":"NAME \"x\" not found"}`,
		"TIME\tINFO\tReconciling\t" + `{"namespace": "shop", "name": "NAME", "reconcileID": "UUID"}`,
		`IKLOG       1 sync.go:10] "Deleted pod" pod="shop/NAME" reconcileID="UUID"`,
		`time="TIME" level=info msg="syncing shop/NAME"`,
	} {
		if got := readBothWays(t, []string{line}, 3); got != 3 {
			t.Errorf("%d of 3 objects' lines are served: %s", got, line)
		}
	}
}

func TestTheCacheServesNoLineWhoseMeaningHoldsItsTimeOrID(t *testing.T) {
	for _, line := range []string{
		`{"until":"TIME","level":"info","ts":"2025-01-01T00:00:00Z","msg":"waiting","name":"NAME"}`,
		`{"level":"info","ts":"TIME","msg":"sync of shop/NAME with reconcileID=UUID failed"}`,
		`{"level":"info","ts":"TIME","msg":"updated","reconcileID":"UUID","diff":"UUID"}`,
		`expired at TIME: shop/NAME`,
	} {
		if got := readBothWays(t, []string{line}, 3); got != 0 {
			t.Errorf("the cache serves %s", line)
		}
	}
}

func TestTheCacheKeepsAStackTraceWithItsLine(t *testing.T) {
	const failure = `TIME ERROR failed to sync shop/NAME`
	const quoting = `EKLOG 1 a.go:1] failed to sync shop/NAME`
	readBothWays(t, []string{
		failure, failure + "\njava.lang.IllegalStateException: no disk\n\tat a.B.c(B.java:1)",
		quoting, quoting + "\nF0101 00:00:00.000000 1 b.go:1] another pod died",
	}, 3)
}

func TestTheCacheIsBounded(t *testing.T) {
	readBothWays(t, []string{`{"ts":"TIME","msg":"synced shop/NAME"}`, `{"ts":"TIME","msg":"took UUID"}`}, meaning.MaxCachedLines/100)
}
