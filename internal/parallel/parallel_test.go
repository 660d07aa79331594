package parallel

import (
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
)

func numbers(count int) (all []int) {
	for i := range count {
		all = append(all, i)
	}
	return all
}

func TestResultsKeepTheirOrder(t *testing.T) {
	for _, count := range []int{0, 1, batches - 1, batches, 10_000} {
		if got := slices.Collect(Map(numbers(count), func(i int) int { return i })); !slices.Equal(got, numbers(count)) {
			t.Errorf("%d items give %v", count, got)
		}
	}
}

func TestStoppingEarlyFinishesWhatWasBegunAndNoMore(t *testing.T) {
	var worked atomic.Int64
	for range Map(numbers(batches-1), func(int) int64 { return worked.Add(1) }) {
		break
	}
	if got, want := worked.Load(), int64(2*runtime.GOMAXPROCS(0)+1); got != want {
		t.Errorf("%d items were worked on, want %d", got, want)
	}
}
