package objdiff

import (
	"flag"
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// TestMain seeds the property tests. -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// anyValue draws from few names and scalars, so that two draws often have much in common.
func anyValue(depth int) *rapid.Generator[any] {
	scalar := rapid.SampledFrom([]any{nil, true, 1.0, 2.0, "", "1", "a", "a#2", "b"})
	if depth == 0 {
		return scalar
	}
	return rapid.OneOf(scalar, anyMap(depth-1).AsAny(), rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), rapid.SliceOfN(anyMap(depth-1).AsAny(), 0, 3).AsAny())
}

func anyMap(depth int) *rapid.Generator[map[string]any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"name", "type", "x"}), anyValue(depth), 0, 3)
}

// rewrite returns a copy of value in which edit has been applied to every part, the innermost first.
func rewrite(value any, edit func(any) any) any {
	switch v := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			copied[name] = rewrite(v[name], edit)
		}
		return edit(copied)
	case []any:
		copied := []any{}
		for _, item := range v {
			copied = append(copied, rewrite(item, edit))
		}
		return edit(copied)
	}
	return edit(value)
}

func withSpec(spec any) *Object { return Parse(map[string]any{"spec": spec}) }

func paths(changes []Change) (all []string) {
	for _, change := range changes {
		all = append(all, change.Path)
	}
	return all
}

func TestObjectsDifferExactlyWhenThereIsAChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := rewrite(anyValue(3).Draw(t, "before"), func(v any) any { return v })
		after := rewrite(before, func(v any) any {
			if rapid.IntRange(0, 9).Draw(t, "edit") == 9 {
				return rewrite(anyValue(1).Draw(t, "new"), func(v any) any { return v })
			}
			return v
		})
		equal := reflect.DeepEqual(before, after)
		forward, back := Diff(withSpec(before), withSpec(after)), Diff(withSpec(after), withSpec(before))
		if equal != (len(forward) == 0) || !slices.Equal(paths(forward), paths(back)) {
			t.Fatalf("%v to %v changes %v, and back %v", before, after, paths(forward), paths(back))
		}
		if equal != slices.Equal(withSpec(before).Flatten(), withSpec(after).Flatten()) {
			t.Fatalf("flattened, %v and %v compare otherwise", before, after)
		}
	})
}

func TestShuffledListsAreOnlyReordered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := rewrite(anyValue(3).Draw(t, "before"), func(v any) any { return v })
		after := rewrite(before, func(v any) any {
			if list, ok := v.([]any); ok && len(list) > 1 {
				return rapid.Permutation(list).Draw(t, "order")
			}
			return v
		})
		changes := Diff(withSpec(before), withSpec(after))
		if reflect.DeepEqual(before, after) != (len(changes) == 0) || slices.ContainsFunc(changes, func(c Change) bool { return !c.Reordered() }) {
			t.Fatalf("%v to %v changes %+v", before, after, changes)
		}
	})
}

func TestEveryFieldHasAPathOfItsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seen := map[string]bool{}
		for _, field := range withSpec(anyValue(3).Draw(t, "spec")).Flatten() {
			if seen[field.Path] || field.Absent() {
				t.Fatalf("%+v is repeated or absent", field)
			}
			seen[field.Path] = true
		}
	})
}
