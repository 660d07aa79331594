package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// collector bounds how far a large heap, which is mostly objects that stay, grows between collections. Go would let it double.
type collector struct {
	headroom uint64
	interval time.Duration
}

var (
	controllerCollector = collector{headroom: 32 << 20, interval: time.Second}
	planCollector       = collector{headroom: 96 << 20, interval: 50 * time.Millisecond}
)

// leastPercent keeps a far larger heap from being collected all the time.
const leastPercent = 25

// pace leaves a choice of GOGC alone.
func (c collector) pace(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for now := 100; os.Getenv("GOGC") == ""; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(c.interval):
		}
		metrics.Read(live)
		percent := max(leastPercent, int(100*c.headroom/max(live[0].Value.Uint64(), c.headroom))) //nolint:gosec // it is at most 100
		if percent != now {
			debug.SetGCPercent(percent)
			now = percent
		}
	}
}
