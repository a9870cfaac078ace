package detectors

import (
	"cmp"
	"strings"
	"time"

	"github.com/loopwatch/loopwatch/internal/history"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/text"
)

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func span(f *Finding) string { return text.Duration(millis(f.Span())) }

func period(s history.Stretch) string { return text.Duration(millis(s.Period())) }

func subject(a *model.Alert) string { return cmp.Or(a.Object.String(), "The operator") }

// word makes log text safe to paste into a shell as one argument, and no option.
func word(s string) string {
	s = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("-._:/@", r) {
			return r
		}
		return '_'
	}, s)
	return cmp.Or(strings.TrimLeft(s, "-"), "_")
}

func inNamespace(namespace string) string {
	if namespace == "" {
		return ""
	}
	return " -n " + word(namespace)
}

// reference spells an object for kubectl. One with no namespace is looked for in its owner's.
func reference(o, owner model.Object) string {
	spelt := "KIND"
	if o.Kind != "" {
		spelt = word(strings.ToLower(o.Kind))
	}
	if o.Name != "" {
		spelt += " " + word(o.Name)
	}
	return spelt + inNamespace(cmp.Or(o.Namespace, owner.Namespace))
}

func kubectlGet(o, owner model.Object) string {
	return "kubectl get " + reference(o, owner) + " -o yaml"
}

func watchWriters(o, owner model.Object) string {
	return "See who writes which field with `" + kubectlGet(o, owner) + " --show-managed-fields --watch`."
}
