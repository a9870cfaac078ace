package pack

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"
)

func TestFramerAgreesWithMsgpOnEveryForm(t *testing.T) {
	var values [][]byte
	for _, size := range []int{0, 1, 2, 4, 8, 16, 17, 40, 300, 70_000} {
		extension, err := msgp.AppendExtension(nil, &msgp.RawExtension{Type: 9, Data: make([]byte, size)})
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, extension, msgp.AppendBytes(nil, make([]byte, size)), msgp.AppendString(nil, string(make([]byte, size))),
			append(msgp.AppendArrayHeader(nil, uint32(size)), make([]byte, size)...), append(msgp.AppendMapHeader(nil, uint32(size)), make([]byte, 2*size)...))
	}
	for _, shift := range []int{0, 7, 15, 31, 62} {
		values = append(values, msgp.AppendInt64(nil, -1<<shift), msgp.AppendUint64(nil, 1<<shift))
	}
	values = append(values, msgp.AppendNil(nil), msgp.AppendBool(nil, true), msgp.AppendFloat32(nil, 1), msgp.AppendFloat64(nil, 1), msgp.AppendTime(nil, time.Unix(1, 0)))
	all := msgp.AppendArrayHeader(nil, uint32(len(values)))
	for _, value := range values {
		all = append(all, value...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, value := range append(values, all) {
		var f Framer
		for seen := 0; seen < len(value); seen += 1 + random.IntN(3) {
			if size, err := f.Scan(value[:seen]); size != 0 || err != nil || f.AtLeast() > int64(len(value)) {
				t.Fatalf("%x: %d of %d bytes gave %d, %v, at least %d", value[0], seen, len(value), size, err, f.AtLeast())
			}
		}
		if size, err := f.Scan(append(value, 0xc1)); size != len(value) || err != nil {
			t.Errorf("%x: got %d, %v, want %d", value[0], size, err, len(value))
		}
	}
}

func TestFramerKnowsWhereAnArraysLastElementStarts(t *testing.T) {
	nested := []any{[]any{1, map[string]any{"a": []any{}}}, "b"}
	for _, elements := range [][]any{{"only"}, {"tag", nested, map[string]any{"chunk": nested}}, {nested, []any{}, nil}} {
		whole, _ := msgp.AppendIntf(nil, elements)
		want, _ := msgp.AppendIntf(nil, elements[len(elements)-1])
		var f Framer
		for size := range len(whole) { // as it arrives
			if _, err := f.Scan(whole[:size+1]); err != nil {
				t.Fatal(err)
			}
		}
		if got := whole[f.LastElement():]; !bytes.Equal(got, want) {
			t.Errorf("the last element of %v is %x, want %x", elements, got, want)
		}
	}
}
