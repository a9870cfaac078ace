package jsonlist

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
)

func items(s string) (all []string, err error) {
	for r := NewReader(strings.NewReader(s)); ; {
		item, err := r.Next()
		if err != nil {
			return all, err
		}
		all = append(all, string(item))
	}
}

func TestItems(t *testing.T) {
	for _, c := range []struct {
		in, want string
		whole    bool
	}{
		{`[{"a":1}, {"b":[2]}]`, `{"a":1} {"b":[2]}`, true},
		{`{"kind":"List","items":[{"a":1}],"metadata":{}} {"Items":null} {"Items":[{"b":2}]}`, `{"a":1} {"b":2}`, true},
		{`{"a": 1, "b": {"items":[]}}{}`, `{"a":1,"b":{"items":[]}} {}`, true},
		{`{"msg":"listed","items":[1]}`, `{"msg":"listed","items":[1]}`, true},
		{`[{"a":1},{"b":`, `{"a":1}`, false},
		{`[{"a":1}`, `{"a":1}`, false},
		{`{"items":[{"a":1}] oops`, `{"a":1}`, false},
		{`{"items":{"a":1}}`, ``, false},
	} {
		got, err := items(c.in)
		if strings.Join(got, " ") != c.want || errors.Is(err, io.EOF) != c.whole {
			t.Errorf("%s: got %q, %v", c.in, got, err)
		}
	}
}

func FuzzItems(f *testing.F) {
	f.Add(`{"kind":"List","items":[{"a":1}]} [{"b":2}] {"c":3}`)
	f.Fuzz(func(t *testing.T, s string) {
		got, _ := items(s)
		for _, item := range got {
			if !json.Valid([]byte(item)) {
				t.Errorf("%q is no JSON", item)
			}
		}
	})
}
