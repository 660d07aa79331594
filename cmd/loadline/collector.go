package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Go lets a heap double between collections. That is cheap for a small one, but a large one is mostly cache, and need not.
const (
	largeHeap        = 32 << 20
	largeHeapPercent = 40
)

// tightenCollector waits for the heap to grow large. It leaves a choice of GOGC alone.
func tightenCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for os.Getenv("GOGC") == "" {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		if metrics.Read(live); live[0].Value.Uint64() > largeHeap {
			debug.SetGCPercent(largeHeapPercent)
			return
		}
	}
}
