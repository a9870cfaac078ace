package layout

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// split gives each record as "line operator container [envelope] text".
func split(log string) (records []string) {
	var s Splitter
	var entries []Entry
	for line := range strings.Lines(log) {
		entries = s.Push(entries, line, 0)
	}
	for _, e := range s.Flush(entries) {
		records = append(records, fmt.Sprintf("%d %s %s [%d] %s", e.Line, e.Source.Operator(), e.Source.Container, e.Time/1e9, e.Text))
	}
	return records
}

func TestSplitter(t *testing.T) {
	const pod, at = "queues-7c9d5b8f64-x2lqp", "2026-03-02T09:00:00.123456789Z"
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"blank lines, colours and CRLF": {"\ufeff\x1b[31ma\x1b[0m\r\n\r\n  \nb", []string{"1 unknown  [0] a", "4 unknown  [0] b"}},
		"CRI pieces":                    {at + " stderr P a\n" + at + " stderr P  b\n" + at + " stderr F c\n", []string{"1 unknown  [1772442000] a bc"}},
		"a piece with no end":           {at + " stdout P a\n", []string{"1 unknown  [1772442000] a"}},
		"Docker":                        {`{"log":"a \"b\"\n","stream":"stderr","time":"` + at + `"}`, []string{`1 unknown  [1772442000] a "b"`}},
		"a Fluent Bit export": {
			`{"date":1772442000.1,"log":"a","kubernetes":{"pod_name":"` + pod + `","namespace_name":"shop","container_name":"manager"}}`,
			[]string{"1 shop/queues manager [1772442000] a"},
		},
		"kubectl's prefix and time": {"[pod/" + pod + "/manager] " + at + " a", []string{"1 queues manager [1772442000] a"}},
		"a line's own time stays":   {at + " INFO a", []string{"1 unknown  [0] " + at + " INFO a"}},
		"kail":                      {"shop/" + pod + "[manager]: a\na/b[c d]: e", []string{"1 shop/queues manager [0] a", "2 unknown  [0] a/b[c d]: e"}},
		"the sections of cluster-info dump": {
			"==== START logs for container manager of pod shop/" + pod + " ====\na\nb==== END logs for container manager of pod shop/" + pod + " ====\n" +
				"c\n==== START logs for shop/db-0 ====  \r\nd\n==== END logs for shop/db-0 ====\n==== e ====",
			[]string{"2 shop/queues manager [0] a", "3 shop/queues manager [0] b", "4 unknown  [0] c", "6 shop/db  [0] d", "8 unknown  [0] ==== e ===="},
		},
		"kubetail":                    {"[" + pod + "] a\n[main] b", []string{"1 queues  [0] a", "2 unknown  [0] [main] b"}},
		"compose":                     {"queues-1  | a", []string{"1 queues  [0] a"}},
		"stern, also on a stack line": {"+ " + pod + " › manager\nshop " + pod + " manager panic: a\nshop " + pod + " manager \tmain.go:1", []string{"2 shop/queues manager [0] panic: a", "3 shop/queues manager [0] \tmain.go:1"}},
		"prose is no prefix":          {`could not parse {"a":1}` + "\nwell-known thing a=b", []string{`1 unknown  [0] could not parse {"a":1}`, "2 unknown  [0] well-known thing a=b"}},
		"pretty JSON":                 {"{\n  \"a\": \"}\",\n  \"items\": [\n    1\n  ]\n}\nb", []string{`1 unknown  [0] {"a": "}","items": [1]}`, "7 unknown  [0] b"}},
		"pretty JSON cut short":       {"{\n  \"a\": 1,\n{\"b\":2}", []string{"1 unknown  [0] {", `2 unknown  [0] "a": 1,`, `3 unknown  [0] {"b":2}`}},
		"a pretty array":              {"[\n  {\n    \"a\": 1\n  },\n  {\n    \"a\": 2\n  }\n]", []string{`2 unknown  [0] {"a": 1}`, `5 unknown  [0] {"a": 2}`}},
		"a huddled array":             {"[{\n\"a\": 1\n}, {\n\"a\": 2\n}]", []string{`1 unknown  [0] {"a": 1}`, `3 unknown  [0] {"a": 2}`}},
		"an array on one line":        {`[{"a":1},{"a":2}]`, []string{`1 unknown  [0] {"a":1}`, `1 unknown  [0] {"a":2}`}},
		"kubectl's list": {
			"{\n  \"apiVersion\": \"v1\",\n  \"items\": [\n    {\n      \"a\": 1\n    }\n  ],\n  \"kind\": \"List\",\n  \"metadata\": {\n    \"b\": \"\"\n  }\n}\nc",
			[]string{`4 unknown  [0] {"a": 1}`, "13 unknown  [0] c"},
		},
		"two pods' pretty JSON, mixed": {
			"[pod/a/m] {\n[pod/b/m] {\n[pod/a/m] \"n\": 1\n[pod/b/m] \"n\": 2\n[pod/b/m] }\n[pod/a/m] }",
			[]string{`2 b m [0] {"n": 2}`, `1 a m [0] {"n": 1}`},
		},
	} {
		if got := split(c.log); !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func FuzzSplitter(f *testing.F) {
	f.Add("[pod/a/m] {\n\"a\": [\n]}\n2026-03-02T09:00:00.123456789Z stdout P x\na-b c {\"log\":\"\x1b[1m\"}\nd-1 | [{\"a\":1}]")
	f.Fuzz(func(t *testing.T, log string) {
		var s Splitter
		var entries []Entry
		lines := 0
		for line := range strings.Lines(log) {
			entries, lines = s.Push(entries, line, 0), lines+1
		}
		for _, e := range s.Flush(entries) {
			if e.Source == nil || e.Line < 1 || e.Line > lines || len(e.Text) > MaxRecord {
				t.Fatalf("%+v", e)
			}
			ParseEvent(e.Text)
		}
	})
}
