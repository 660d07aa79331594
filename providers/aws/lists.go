package aws

import "slices"

// without returns, in a new slice, the items that are not among the unwanted.
func without[T comparable](items, unwanted []T) []T {
	const few = 16
	if len(unwanted) <= few {
		return filter(items, func(item T) bool { return !slices.Contains(unwanted, item) })
	}
	set := make(map[T]bool, len(unwanted))
	for _, item := range unwanted {
		set[item] = true
	}
	return filter(items, func(item T) bool { return !set[item] })
}

// filter returns, in a new slice, the items to keep.
func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// distinct drops repeats, and keeps the order.
func distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return filter(items, func(item T) bool {
		first := !seen[item]
		seen[item] = true
		return first
	})
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

func convert[From, To any](items []From, to func(From) To) []To {
	converted := slices.Grow([]To(nil), len(items))
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}

func sameItems[T comparable](a, b []T) bool {
	counts := make(map[T]int, len(a))
	for _, item := range a {
		counts[item]++
	}
	for _, item := range b {
		if counts[item]--; counts[item] < 0 {
			return false
		}
	}
	return len(a) == len(b)
}
