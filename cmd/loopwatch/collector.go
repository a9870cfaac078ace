package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/loopwatch/loopwatch/internal/pause"
)

// paceCollector has garbage collected sooner while the heap is large, until ctx
// ends. That costs about a twentieth more CPU, which a small heap is not worth.
func paceCollector(ctx context.Context) {
	const large, usual, sooner = 44 << 20, 100, 65
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, usual
	for pause.For(ctx, 250*time.Millisecond) {
		wanted := usual
		if metrics.Read(live); live[0].Value.Uint64() > large {
			wanted = sooner
		}
		if wanted != current {
			debug.SetGCPercent(wanted)
			current = wanted
		}
	}
}
