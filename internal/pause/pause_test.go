package pause

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitsUntilTheTimeOrTheContextIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		for _, c := range []struct {
			wait, until time.Duration
			lasted      bool
		}{{time.Second, time.Second, true}, {time.Hour, time.Minute, false}, {0, time.Minute, false}} {
			if lasted := For(ctx, c.wait); lasted != c.lasted || time.Since(began) != c.until {
				t.Errorf("a wait of %s gave %t at %s, want %t at %s", c.wait, lasted, time.Since(began), c.lasted, c.until)
			}
		}
	})
}
