package terminal

import (
	"io"
	"strings"
	"testing"
)

func TestWrap(t *testing.T) {
	const prose = "See who writes it with `kubectl get pod web`, then act."
	for style, want := range map[Style]string{
		StyleOf(io.Discard): prose,
		{Width: 20}:         "See who writes\nit with\n`kubectl get pod web`,\nthen act.",
		{Colour: true}:      "See who writes it with \x1b[36m`kubectl get pod web`\x1b[0m, then act.",
	} {
		if got := strings.Join(style.Wrap(prose, 4), "\n"); got != want {
			t.Errorf("%+v gives %q, want %q", style, got, want)
		}
	}
}
