// Package parallel spreads pure work over the cores.
package parallel

import (
	"iter"
	"runtime"
	"slices"
)

// batches is how many goroutines a long list takes in all. Its items tend to be too small for one each.
const batches = 1000

// Map yields the results in the items' order. It works only a little ahead, so they are never all in memory.
func Map[Item, Result any](items []Item, work func(Item) Result) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		var ahead []chan []Result
		// Once it returns, no work is running.
		defer func() {
			for _, done := range ahead {
				<-done
			}
		}()
		yieldFirst := func() bool {
			results := <-ahead[0]
			ahead = ahead[1:]
			return !slices.ContainsFunc(results, func(result Result) bool { return !yield(result) })
		}
		for some := range slices.Chunk(items, 1+len(items)/batches) {
			done := make(chan []Result, 1)
			go func() {
				results := make([]Result, len(some))
				for i, item := range some {
					results[i] = work(item)
				}
				done <- results
			}()
			if ahead = append(ahead, done); len(ahead) > 2*runtime.GOMAXPROCS(0) && !yieldFirst() {
				return
			}
		}
		for len(ahead) > 0 {
			if !yieldFirst() {
				return
			}
		}
	}
}
