package record

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/loopwatch/loopwatch/internal/model"
)

// randomEntry returns a Forward entry whose keys, and most of whose values, follow from style.
func randomEntry(rng *rand.Rand, style int, at time.Time) []byte {
	usually := func(usual string, others ...string) string {
		if rng.IntN(8) > 0 {
			return usual
		}
		return others[rng.IntN(len(others))]
	}
	line := usually(at.String(), "", "ends\n", "ends\r\n", "two\nlines", "\n\n", strings.Repeat("long", 40), `{"cluster":"eu"}`, `{"auditID":"1"}`)
	var pairs []string
	for bit, pair := range [][]string{
		{"time", at.Add(time.Millisecond).Format(time.RFC3339Nano)}, {"stream", usually("stderr", "stdout", "video")},
		{"logtag", usually("F", "P")}, {"cluster", usually("eu", "us")}, {"level", "info"},
	} {
		if style>>bit&1 == 1 {
			pairs = append(pairs, pair...)
		}
	}
	if rng.IntN(8) == 0 {
		at = at.Truncate(time.Second)
	}
	b := msgp.AppendFloat64(msgp.AppendArrayHeader(nil, 2), float64(at.UnixMicro())/1e6)
	b = msgp.AppendMapHeader(b, uint32(len(pairs)/2+2))
	for _, s := range append(pairs, "log", line, "kubernetes") {
		b = msgp.AppendString(b, s)
	}
	return msgp.AppendString(msgp.AppendString(msgp.AppendMapHeader(b, 1), "pod_name"), usually("a", "b"))
}

func TestEntriesTogetherGiveWhatEachGivesAlone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for style := range 32 {
		spend := func(int) error { return nil }
		together, alone := Collector{MaxLine: 100, MaxDepth: 8, Spend: spend}, Collector{MaxLine: 100, MaxDepth: 8, Spend: spend}
		var all []byte
		for i := range 300 {
			entry := randomEntry(rng, style, time.Unix(1_700_000_000, int64(i+1)*7e6))
			all = append(all, entry...)
			if err := alone.Entries(model.Source{Namespace: "shop"}, entry); err != nil {
				t.Fatal(err)
			}
		}
		if err := together.Entries(model.Source{Namespace: "shop"}, all); err != nil {
			t.Fatal(err)
		}
		if together.Len() == 0 || !reflect.DeepEqual(together.Batches(), alone.Batches()) || together.Shortened != alone.Shortened {
			t.Fatalf("style %05b: together %v, alone %v", style, together.Batches(), alone.Batches())
		}
	}
}
