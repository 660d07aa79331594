package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Go lets a heap double between collections. A large one is mostly cache, and need grow by no more than a small one does.
const (
	heapHeadroom = 32 << 20
	leastPercent = 25
)

func collectorPercent(liveBytes uint64) int {
	return max(leastPercent, int(100*heapHeadroom/max(liveBytes, heapHeadroom))) //nolint:gosec // it is at most 100
}

// paceCollector leaves a choice of GOGC alone.
func paceCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for now := 100; os.Getenv("GOGC") == ""; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		metrics.Read(live)
		if percent := collectorPercent(live[0].Value.Uint64()); percent != now {
			debug.SetGCPercent(percent)
			now = percent
		}
	}
}
