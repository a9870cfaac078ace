package objdiff

import (
	"fmt"
	"strings"
	"testing"
)

// series returns a field's values, each as JSON with any manager after an @. A dash is an absent field.
func series(t *testing.T, path string, values ...string) Series {
	t.Helper()
	s := Series{Path: path, Changes: len(values) - 1}
	for _, value := range values {
		value, manager, _ := strings.Cut(value, " @")
		sample := Sample{Managers: strings.Fields(manager)}
		if value != "-" {
			sample.Value = object(t, `{"x":`+value+`}`).root.children[".x"].Value
		}
		s.Samples = append(s.Samples, sample)
	}
	return s
}

func TestPattern(t *testing.T) {
	for _, c := range []struct {
		want   Pattern
		values []string
	}{
		{Timestamp, []string{`-`, `"2026-03-01T23:59:59.9Z"`, `"2026-03-02T00:00:00Z"`, `"2026-03-02T00:00:00.25Z"`}},
		{Timestamp, []string{`1772359200`, `1772359201`, `1772359203`}},
		{Timestamp, []string{`"draining, 1m0.2s left"`, `"draining, 59.87s left"`, `"draining, 900ms left"`}},
		{Timestamp, []string{`"10:00:01" @a`, `"10:00:02" @b`, `"10:00:03" @a`}},
		{Counter, []string{`9`, `10`, `12`}},
		{Counter, []string{`"attempt 3 of 99"`, `"attempt 2 of 99"`, `"attempt 1 of 99"`}},
		{Counter, []string{`"100m"`, `"200m"`, `"300m"`}},
		{NewValue, []string{`9`, `14`, `12`}},
		{NewValue, []string{`"9f3a" @a`, `"c07e" @a`, `"11bd" @a`}},
		{NewValue, []string{`"x" @helm`, `"y" @a`, `"z" @a`}},
		{Fight, []string{`2 @a`, `3 @b`, `2 @a`, `3 @b`}},
		{Fight, []string{`"p" @a`, `"q" @b`, `"r" @a`}},
		{Fight, []string{`1 @a`, `- @b`, `1 @a`, `-`}},
		{Removed, []string{`-`, `1 @a`, `-`, `1 @a`}},
		{Removed, []string{`["k"]`, `["k","p"] @a`, `["k"]`, `["k","q"] @a`, `["k"]`}},
		{Flap, []string{`2 @a`, `1 @a`, `0 @a`, `2 @a`, `1 @a`}},
		{Flap, []string{`1 @a`, `- @a`, `1 @a`, `-`}},
		{Flap, []string{`"30s" @a`, `"60s" @a`, `"30s" @a`}},
		{Reordered, []string{`["a","b","c"] @a`, `["c","a","b"] @b`, `["a","b","c"] @a`}},
		{Growing, []string{`-`, `["a"]`, `["a","a"]`, `["a","a","a"]`}},
	} {
		if got := series(t, "x", c.values...).Pattern(); got != c.want {
			t.Errorf("%v: got %s, want %s", c.values, got, c.want)
		}
	}
}

func TestTheCureFitsTheFieldAndItsManagers(t *testing.T) {
	for _, c := range []struct {
		pattern             Pattern
		path, manager, want string
	}{
		{Timestamp, "status.lastSync", "", "GenerationChangedPredicate"},
		{NewValue, "spec.template.metadata.annotations.checksum", "", "rollout"},
		{Reordered, "spec.hosts", "", "sort"},
		{Fight, "spec.replicas", "", "autoscaler"},
		{Fight, "spec.size", "argocd-controller", "RespectIgnoreDifferences"},
		{Removed, "imagePullSecrets[name=a]", "", "ServiceAccount"},
	} {
		if cure := c.pattern.Cure(c.path, []string{c.manager}); !strings.Contains(cure, c.want) {
			t.Errorf("%s at %s: %q lacks %q", c.pattern, c.path, cure, c.want)
		}
	}
}

func replay(t *testing.T, versions int, version func(i int) string) *History {
	t.Helper()
	var history History
	for i := range versions - 1 {
		history.Add(Diff(object(t, version(i)), object(t, version(i+1))))
	}
	return &history
}

func TestOnlyWhatRepeatsIsReturned(t *testing.T) {
	repeating := replay(t, 100, func(i int) string {
		return fmt.Sprintf(`{"once":%t,"count":%d,"secrets":[%s]}`, i > 5, i, strings.Repeat(`{"name":"a"}`, i/2%2))
	}).Repeating(3)
	if len(repeating) != 2 || repeating[0].Path != "count" || repeating[0].Changes != 99 || len(repeating[0].Samples) != maxSamples || repeating[1].Path != "secrets[name=a]" {
		t.Errorf("got %+v", repeating)
	}
}

func TestItemsUnderEverNewNamesRepeatAsTheirList(t *testing.T) {
	history := replay(t, 4*maxSeries, func(i int) string {
		return `{"secrets":[{"name":"own"}` + strings.Repeat(fmt.Sprintf(`,{"name":"pull-%d"}`, i), i%2) + `]}`
	})
	if repeating := history.Repeating(3); len(repeating) != 1 || repeating[0].Path != "secrets" || repeating[0].Pattern() != Removed {
		t.Errorf("got %+v", repeating)
	}
	if len(history.fields) > maxSeries || history.Dropped == 0 {
		t.Errorf("%d fields are kept, and %d were dropped", len(history.fields), history.Dropped)
	}
}
