package engine

import (
	"testing"

	"github.com/loopwatch/loopwatch/internal/mask"
)

func TestInterningChangesNoText(t *testing.T) {
	masker, err := mask.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	c := &cleaner{Masker: masker}
	for range 2 {
		for _, text := range []string{"", "orders", "password=hunter2hunter2", "a\x1b[31mb"} {
			for _, limit := range []int{100, 4} {
				if got, want := c.Clean(text, limit), masker.Clean(text, limit); got != want {
					t.Errorf("%q within %d bytes is %q, want %q", text, limit, got, want)
				}
			}
		}
	}
}
