package snapshot

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/model"
)

type sample struct {
	number     int64
	hash       uint64
	flag       bool
	text, line string
	object     model.Object
	numbers    []uint64
	next       *sample
	children   []sample
}

func (s *sample) Fields(f *Fields) {
	Int(f, "number", &s.number)
	Int(f, "hash", &s.hash)
	Bool(f, "flag", &s.flag)
	Text(f, "text", &s.text)
	Line(f, "line", &s.line)
	Object(f, "object", &s.object)
	Ints(f, "numbers", &s.numbers)
	Pointer(f, "next", &s.next)
	List(f, "children", &s.children)
}

func written(t *testing.T) (sample, []byte) {
	t.Helper()
	s := sample{
		-7, 1<<64 - 1, true, "text", "line", model.Object{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"},
		[]uint64{1<<64 - 1, 0, 1 << 63}, &sample{text: "next"}, []sample{{}, {number: 1}},
	}
	data, err := Append(nil, &s)
	if err != nil {
		t.Fatal(err)
	}
	return s, data
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	want, data := written(t)
	var got sample
	if err := Read(data, &got, nil); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for size := range data {
		if Read(data[:size], new(sample), nil) == nil {
			t.Fatalf("the first %d bytes were accepted", size)
		}
	}
}

func TestAFilterAppliesToLogTextOnly(t *testing.T) {
	_, data := written(t)
	var got sample
	err := Read(data, &got, &Filter{Text: strings.ToUpper, Line: func(string) string { return "" }})
	if err != nil || got.text != "TEXT" || got.next.text != "NEXT" || got.line != "" || got.object.Name != "web" {
		t.Errorf("got %+v, %v", got, err)
	}
}

type forgetful struct{ number int64 }

func (s *forgetful) Fields(f *Fields) { Int(f, "number", &s.number) }

func TestAFieldThatNothingReadsIsAnError(t *testing.T) {
	_, data := written(t)
	if err := Read(data, new(forgetful), nil); !errors.Is(err, model.ErrNewerFormat) || !strings.Contains(err.Error(), `"hash"`) {
		t.Errorf("got %v", err)
	}
}
