package objdiff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loopwatch/loopwatch/internal/mask"
)

func redactor(t *testing.T, showConfidential bool) Redactor {
	t.Helper()
	masker, err := mask.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	return Redactor{Masker: masker, ShowConfidential: showConfidential}
}

func TestWhichValuesAreShown(t *testing.T) {
	for _, c := range []struct{ resource, path, value, stored, local string }{
		{"deployments", "spec.replicas", "2", "2", "2"},
		{"secrets", "data.auth", "abc", "", ""},
		{"secrets", "metadata.annotations.note", "abc", "", ""},
		{"serviceaccounts/token", "status.token", "abc", "", ""},
		{"services", "metadata.annotations.kubectl.kubernetes.io/last-applied-configuration", "abc", "", ""},
		{"objects", "spec.manifest.stringData.a", "abc", "", ""},
		{"configmaps", "data.mode", "fast", "", "fast"},
		{"configmaps", "data.db.password", "two words", "", "[masked]"},
		{"pods", "spec.containers[name=a].env[name=MODE].value", "fast", "", "fast"},
		{"pods", "spec.containers[name=a].env[name=DB_PASSWORD#2].value", "abc", "", "[masked]"},
		{"widgets", "spec.extraEnv.MODE", "fast", "", "fast"},
		{"widgets", "spec.envoy.image", "envoy", "envoy", "envoy"},
		{"widgets", "spec.apiToken", "abc", "[masked]", "[masked]"},
		{"widgets", "spec.url", "db://u:hunter2@host", "db://u:[masked]@host", "db://u:[masked]@host"},
		{"widgets", "status.message", "a\x1b\nb", "a b", "a b"},
	} {
		stored, local := redactor(t, false).Value(c.resource, c.path, Scalar(c.value)), redactor(t, true).Value(c.resource, c.path, Scalar(c.value))
		if stored != c.stored || local != c.local {
			t.Errorf("%s %s: got %q and %q, want %q and %q", c.resource, c.path, stored, local, c.stored, c.local)
		}
	}
}

func TestAnEmbeddedSecretKeepsNoText(t *testing.T) {
	fields := object(t, `{"spec":{"manifests":[{"kind":"Secret","data":{"auth":"hunter2"}}]}}`).Flatten()
	if all := fmt.Sprint(fields); strings.Contains(all, "hunter2") || !strings.Contains(all, "spec.manifests[0].data.auth") {
		t.Errorf("got %s", all)
	}
}

func TestFieldChange(t *testing.T) {
	long := strings.Repeat("é = same; ", 40)
	for _, c := range []struct {
		resource         string
		values           []string
		want, wantOwners []string
	}{
		{"widgets", []string{`2 @b`, `3 @a`, `2 @b`, `-`}, []string{"2", "3", AbsentText}, []string{"a", "b"}},
		{"widgets", []string{`1`, `2`, `3`, `4`, `5`}, []string{"2", "3", "4", "5"}, nil},
		{"widgets", []string{`["--password","hunter2","-v"]`, `[]`}, []string{"[--password [masked] -v]", "[]"}, nil},
		{"widgets", []string{`"` + long + `on"`, `"` + long + `off"`}, []string{"… é = same; é = same; on", "… é = same; é = same; off"}, nil},
		{"secrets", []string{`"a" @a`, `-`}, nil, []string{"a"}},
	} {
		got := redactor(t, false).FieldChange(c.resource, series(t, "spec.x", c.values...))
		if !slices.Equal(got.Values, c.want) || !slices.Equal(got.Managers, c.wantOwners) {
			t.Errorf("%.40q: got %q by %q", c.values, got.Values, got.Managers)
		}
	}
}
