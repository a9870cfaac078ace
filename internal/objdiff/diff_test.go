package objdiff

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func object(t testing.TB, document string) *Object {
	t.Helper()
	var decoded map[string]any
	if err := json.Unmarshal([]byte(document), &decoded); err != nil {
		t.Fatal(err)
	}
	return Parse(decoded)
}

func TestFlatten(t *testing.T) {
	var got []string
	for _, field := range object(t, `{
		"metadata": {"name": "web", "resourceVersion": "7", "generation": 2, "managedFields": [{"manager": "a"}], "labels": {"a.io/b": ""}},
		"spec": {"args": ["-v", 2], "emptyDir": {}, "paused": null, "size": 12000000000, "rules": [{"verbs": ["get"]}],
			"env": [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]},
		"status": {"conditions": [{"type": "Ready", "reason": "Fine"}]}}`).Flatten() {
		got = append(got, field.Path+": "+field.Text)
	}
	want := []string{
		`metadata.labels.a.io/b: ""`, "metadata.name: web",
		"spec.args: [-v 2]", "spec.emptyDir: {}",
		"spec.env: [name=A name=A]", "spec.env[name=A#2].name: A", "spec.env[name=A#2].value: 2", "spec.env[name=A].name: A", "spec.env[name=A].value: 1",
		"spec.paused: null", "spec.rules: (a list of 1)", "spec.rules[0].verbs: [get]", "spec.size: 12000000000",
		"status.conditions: [type=Ready]", "status.conditions[type=Ready].reason: Fine", "status.conditions[type=Ready].type: Ready",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestDiff(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"bookkeeping", `{"metadata":{"resourceVersion":"1","generation":1}}`, `{"metadata":{"resourceVersion":"2","generation":2,"managedFields":[]}}`, ""},
		{"a generation elsewhere", `{"spec":{"generation":1}}`, `{"spec":{"generation":2}}`, "spec.generation: 1 > 2"},
		{"a type", `{"port":80}`, `{"port":"80"}`, "port: 80 > 80"},
		{"a new map", `{}`, `{"data":{"a":"1"}}`, "data.a:  > 1"},
		{"an empty map", `{}`, `{"emptyDir":{}}`, "emptyDir:  > {}"},
		{"an item, wherever it is", `{"c":[{"type":"A","n":1}]}`, `{"c":[{"type":"B","n":1},{"type":"A","n":2}]}`, "c[type=A].n: 1 > 2; c[type=B]:  > {n type}"},
		{"the last item", `{"s":[{"name":"a"}]}`, `{}`, "s[name=a]: {name} > "},
		{"the first item", `{"s":[]}`, `{"s":[{"name":"a"}]}`, "s[name=a]:  > {name}"},
		{"an order of scalars", `{"l":["a","b"]}`, `{"l":["b","a"]}`, "l reordered"},
		{"an order of keys", `{"l":[{"name":"a"},{"name":"b"}]}`, `{"l":[{"name":"b"},{"name":"a"}]}`, "l reordered"},
		{"an order and a value", `{"l":[{"name":"a","n":1},{"name":"b"}]}`, `{"l":[{"name":"b"},{"name":"a","n":2}]}`, "l reordered; l[name=a].n: 1 > 2"},
		{"an order without keys", `{"l":[{"x":1},{"x":2}]}`, `{"l":[{"x":2},{"x":1}]}`, "l reordered"},
		{"an order of equal keys", `{"l":[{"type":"R","x":1},{"type":"R","x":2}]}`, `{"l":[{"type":"R","x":2},{"type":"R","x":1}]}`, "l reordered"},
		{"an inner order", `{"l":[{"v":["a","b"]}]}`, `{"l":[{"v":["b","a"]}]}`, "l[0].v reordered"},
		{"a length without keys", `{"rules":[{"x":1},{"x":2}]}`, `{"rules":null}`, "rules: (a list of 2) > null"},
		{"a repeat is no order", `{"l":["a","a","b"]}`, `{"l":["a","b","b"]}`, "l: [a a b] > [a b b]"},
	} {
		var got []string
		for _, change := range Diff(object(t, c.before), object(t, c.after)) {
			if change.Reordered() {
				got = append(got, change.Path+" reordered")
			} else {
				got = append(got, fmt.Sprintf("%s: %s > %s", change.Path, change.Before.Text, change.After.Text))
			}
		}
		if got := strings.Join(got, "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// managed returns an object with managed fields, given as a manager, a time and a field set for each.
func managed(t *testing.T, body string, entries ...string) *Object {
	t.Helper()
	var list []string
	for e := range slices.Chunk(entries, 3) {
		list = append(list, fmt.Sprintf(`{"manager":%q,"time":%q,"fieldsV1":%s}`, e[0], e[1], e[2]))
	}
	return object(t, `{"metadata":{"managedFields":[`+strings.Join(list, ",")+`]},`+body+`}`)
}

func TestAChangeNamesItsManager(t *testing.T) {
	const other, x = `{"f:other":{}}`, `{"f:x":{}}`
	port := func(fields string) string {
		return `{"f:ports":{"k:{\"port\":80,\"protocol\":\"TCP\"}":{` + fields + `}}}`
	}
	for _, c := range []struct {
		name          string
		before, after *Object
		want          string
	}{
		{"taken over within a second", managed(t, `"x":1`, "a", "1", x), managed(t, `"x":2`, "b", "1", x), "b"},
		{"written again within a second", managed(t, `"x":1`, "a", "1", x, "b", "1", other), managed(t, `"x":2`, "a", "1", x, "b", "1", other), "a"},
		{"within an atomic value", managed(t, `"x":[{"y":1}]`, "a", "1", x), managed(t, `"x":[{"y":2}]`, "a", "1", x), "a"},
		{
			"in an item with two keys",
			managed(t, `"ports":[{"port":80,"protocol":"TCP","x":1}]`, "a", "1", port(`".":{}`), "b", "1", port(`"f:x":{}`)),
			managed(t, `"ports":[{"port":80,"protocol":"TCP","x":2}]`, "a", "1", port(`".":{}`), "b", "1", port(`"f:x":{}`)), "b",
		},
		{"removed by an update", managed(t, `"x":1`, "a", "1", x, "b", "1", other), managed(t, `"y":null`, "b", "1", other), ""},
		{"removed by an apply", managed(t, `"x":1`, "a", "1", x, "b", "1", other), managed(t, `"y":null`, "b", "2", other), "b"},
		{
			"added to a shared set",
			managed(t, `"x":["a"]`, "a", "1", `{"f:x":{"v:\"a\"":{}}}`, "b", "1", other),
			managed(t, `"x":["a","b"]`, "a", "1", `{"f:x":{"v:\"a\"":{}}}`, "b", "1", `{"f:other":{},"f:x":{"v:\"b\"":{}}}`), "b",
		},
	} {
		if change := Diff(c.before, c.after)[0]; strings.Join(change.After.Managers, " ") != c.want {
			t.Errorf("%s: %s was set by %q, want %q", c.name, change.Path, change.After.Managers, c.want)
		}
	}
}

func TestAChangeBelowTheDeepestPathIsSeen(t *testing.T) {
	deep := func(value string) *Object {
		return object(t, strings.Repeat(`{"a":`, 500)+value+strings.Repeat("}", 500))
	}
	if changes := Diff(deep("1"), deep("2")); len(changes) != 1 || strings.Count(changes[0].Path, "a") != maxDepth {
		t.Errorf("got %+v", changes)
	}
}
