package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/loopwatch/loopwatch/internal/pause"
)

// tuneGC lowers GOGC while the heap is large, until ctx
// ends. That costs about a twentieth more CPU, which a small heap is not worth.
func tuneGC(ctx context.Context) {
	const largeHeap, defaultPercent, largeHeapPercent = 20 << 20, 100, 60
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, defaultPercent
	for pause.For(ctx, 250*time.Millisecond) {
		wanted := defaultPercent
		if metrics.Read(live); live[0].Value.Uint64() > largeHeap {
			wanted = largeHeapPercent
		}
		if wanted != current {
			debug.SetGCPercent(wanted)
			current = wanted
		}
	}
}
