package meaning_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/meaning"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/testing/logtest"
	"github.com/loopwatch/loopwatch/rules"
)

func newReader(t testing.TB) *meaning.Reader {
	t.Helper()
	set, err := rules.Load()
	if err != nil {
		t.Fatal(err)
	}
	return meaning.NewReader(set)
}

func read(r *meaning.Reader, log string) []model.Observation {
	var splitter layout.Splitter
	var entries []layout.Entry
	for line := range strings.Lines(log) {
		entries = splitter.Push(entries, line, 0)
	}
	events := r.Read(nil, splitter.Flush(entries))
	new(source.Stream).Complete(events, source.Delivery{Now: logtest.Start()})
	return events
}

func TestAFailureIsItsOwnersThoughLoggedUnderAChildFirst(t *testing.T) {
	events := read(newReader(t), klog("E", `"could not patch" pod="shop/web-0" err="no way"`)+"\n"+klog("E", `"Reconciler error" key="shop/orders" err="patch: no way"`))
	if got := gist(&events[0]); got != "~shop/orders, error" {
		t.Errorf("got %s", got)
	}
}

func TestErrorKey(t *testing.T) {
	key := func(name, err string) uint64 {
		return meaning.ErrorKey(err, model.Object{Namespace: "shop", Name: name})
	}
	a := key("orders", `dial 192.0.2.7:40112 for "orders-db" on web-7c9d5b8f64-xzlqp: reset (request 0b6f2c1e-5d0a-4f7b-9a53-2f1c7e9d4a10)`)
	if b := key("mail", `dial 192.0.2.200:7 for "mail-db" on web-bcdfghjk-mnpqr: reset (request abcdefab-cdef-4abc-abcd-efabcdefabcd)`); a != b {
		t.Error("errors that differ in names, ports and ids have different keys")
	}
	if key("orders", "disk is full") == key("orders", "disk is slow") {
		t.Error("different errors have one key")
	}
}

func TestTimes(t *testing.T) {
	at := func(s string) int64 { return layout.ParseStamp(s).Nanos }
	for name, c := range map[string]struct{ log, want string }{
		"the year of a later line":       {"I0704 09:00:00.000000 1 a.go:1] m\n2019-07-04T09:00:01Z INFO m\nI0704 09:00:02.000000 1 a.go:1] m", "2019-07-04T09:00:02Z"},
		"a year that is not the future":  {"I1228 09:00:00.000000 1 a.go:1] m", "2025-12-28T09:00:00Z"},
		"today":                          {"I0302 08:59:00.000000 1 a.go:1] m", "2026-03-02T08:59:00Z"},
		"across New Year":                {"2019-12-31T23:59:59Z INFO m\nI0101 00:00:01.000000 1 a.go:1] m", "2020-01-01T00:00:01Z"},
		"the envelope's year":            {"2021-07-04T09:00:00.100000000Z stderr F I0704 09:00:00.000000 1 a.go:1] m", "2021-07-04T09:00:00Z"},
		"the envelope's zone":            {"2026-03-01T09:00:00.100000000Z stderr F 2026-03-01 14:30:00 INFO m", "2026-03-01T09:00:00Z"},
		"no zone from a late envelope":   {"2026-03-01T09:07:00.100000000Z stderr F 2026-03-01 08:00:00 INFO m", "2026-03-01T08:00:00Z"},
		"the envelope's, for the future": {"2026-03-01T09:00:00.000000000Z stderr F 2031-01-01T00:00:00Z INFO m", "2026-03-01T09:00:00Z"},
		"the last, for the future":       {"2026-03-01T09:00:00Z INFO m\n2031-01-01T00:00:00Z INFO m", "2026-03-01T09:00:00Z"},
		"the last, for none":             {"2026-03-01T09:00:00Z INFO m\npanic: m", "2026-03-01T09:00:00Z"},
	} {
		if events := read(newReader(t), c.log); events[len(events)-1].Time != at(c.want) {
			t.Errorf("%s: got %s, want %s", name, time.Unix(0, events[len(events)-1].Time).UTC(), c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range slices.Concat(objectCases(), writeCases(), failureCases(), otherCases()) {
		f.Add(c[0])
	}
	warm := newReader(f)
	f.Fuzz(func(t *testing.T, log string) {
		first, second := read(warm, log), read(warm, log)
		for i := range first {
			if first[i].Layout == layout.Unreadable {
				t.Fatal("the reader panicked")
			}
			if a, b := gist(&first[i]), gist(&second[i]); a != b || first[i].Signature != second[i].Signature {
				t.Fatalf("the caches changed a result: %s, then %s", a, b)
			}
		}
	})
}
