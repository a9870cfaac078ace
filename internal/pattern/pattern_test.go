package pattern

import (
	"strings"
	"testing"
)

func TestMatchOperator(t *testing.T) {
	for pattern, want := range map[string]bool{
		"queue-operator": true, "ops/queue-operator": true, "eu-1/ops/queue-operator": true,
		"*-operator": true, "ops/*": true, "eu-?/*": true, "Queue-*": true, "*": true,
		"operator": false, "ops": false, "eu-1/queue-operator": false, "ps/*": false, "": false,
	} {
		if got := MatchOperator(pattern, "eu-1/ops/queue-operator"); got != want {
			t.Errorf("%q: got %t", pattern, got)
		}
	}
}

func TestDoubt(t *testing.T) {
	for _, c := range []struct{ key, pattern, want string }{
		{"namespace", "shop,web", "not a list"},
		{"name", "a b", "not a list"},
		{"name", "dev-.*", "no regular expression"},
		{"operator", "^a|b$", "no regular expression"},
		{"namespace", "“dev-*”", "straight quotes"},
		{"namespace", "dev–1", "long dash"},
		{"namespace", "${NS}", "variables"},
		{"namespace", "!dev", "exclude"},
		{"namespace", "kube_system", "letters, digits and dashes"},
		{"operator", "ops/", "namespace/workload"},
		{"kind", "deployments.apps", "kind alone"},

		{"namespace", "dev-*", ""},
		{"name", "system:node.a_b", ""},
		{"operator", "eu-?/ops/*", ""},
		{"kind", "StatefulSet", ""},
	} {
		if got := Doubt(c.key, c.pattern); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s %s: got %q, want %q", c.key, c.pattern, got, c.want)
		}
	}
}
