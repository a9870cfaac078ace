package layout

import (
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/testing/logtest"
)

func ownMembers(fields []Field, object string) []Field {
	for m := (Members{Rest: object}); m.Next(); {
		fields = append(fields, Field{m.Key, m.Value, m.Nested})
	}
	return fields
}

func gjsonMembers(fields []Field, object string) []Field {
	gjson.Result{Type: gjson.JSON, Raw: object}.ForEach(func(key, value gjson.Result) bool {
		if value.Type == gjson.String {
			fields = append(fields, Field{Key: key.Str, Value: value.Str})
		} else if value.Type != gjson.Null {
			fields = append(fields, Field{key.Str, value.Raw, value.Type == gjson.JSON})
		}
		return true
	})
	return fields
}

func FuzzMembers(f *testing.F) {
	f.Add(`{ "a\"b" : "c\\", "n":-1.5e3,"z":null, "o":{"x":["}\"",{}]},"long key of many bytes":"\u00e9\n" }`)
	f.Fuzz(func(t *testing.T, object string) {
		got := ownMembers(nil, object)
		if len(object) > 0 && len(object) < 4096 && object[0] == '{' && gjson.Valid(object) && !slices.Equal(got, gjsonMembers(nil, object)) {
			t.Fatalf("got %+v, want %+v", got, gjsonMembers(nil, object))
		}
	})
}

func BenchmarkMembers(b *testing.B) {
	object := logtest.Passes("orders", 0, 0, 1).Lines("json")[0]
	for name, members := range map[string]func([]Field, string) []Field{"own": ownMembers, "gjson": gjsonMembers} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			var fields []Field
			for b.Loop() {
				fields = members(fields[:0], object)
			}
		})
	}
}
