package pack

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tinylib/msgp/msgp"
)

// records returns an array of records, each with the metadata of one of two pods.
func records(count int) []byte {
	b := msgp.AppendArrayHeader(nil, uint32(count))
	for i := range count {
		b = msgp.AppendString(msgp.AppendString(msgp.AppendMapHeader(b, 2), "log"), fmt.Sprint("line ", i))
		b = msgp.AppendMapHeader(msgp.AppendString(b, "kubernetes"), 10)
		for key := range 10 {
			b = msgp.AppendString(msgp.AppendString(b, fmt.Sprint("key", key)), fmt.Sprint("pod-", i/50*key))
		}
	}
	return b
}

func TestFramerFindsTheEndPastRepeatedMaps(t *testing.T) {
	value := records(120)
	input := slices.Concat(value, value)
	for _, step := range []int{1, 7, 300, len(input)} {
		var f Framer
		size := 0
		for have := step; size == 0 && have < len(input)+step; have += step {
			size, _ = f.Scan(input[:min(have, len(input))])
		}
		if size != len(value) {
			t.Errorf("in steps of %d: got %d, want %d", step, size, len(value))
		}
	}
}

func BenchmarkFramer(b *testing.B) {
	value := records(2000)
	b.SetBytes(int64(len(value)))
	for b.Loop() {
		if _, _, err := Next(value); err != nil {
			b.Fatal(err)
		}
	}
}
