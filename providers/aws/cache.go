package aws

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/loadline-io/loadline/providers"
)

const (
	// longKeep is how long an answer is trusted, and shortKeep how long a lack or a failure is.
	longKeep  = 10 * time.Minute
	shortKeep = 30 * time.Second
	// unusedKeep is how long an answer that nobody asks for takes up memory.
	unusedKeep = 24 * time.Hour
)

// cache remembers lookups. When one fails, the last answer stands. The zero value is ready.
type cache[T any] struct {
	mu      sync.Mutex
	entries map[string]*cacheEntry[T]
}

type cacheEntry[T any] struct {
	used time.Time // guarded by the cache's lock

	mu      sync.Mutex
	result  lookup[T]
	fetched time.Time
	failed  bool
}

// get fetches if it has no fresh answer. One that does not suffice goes stale as soon as a lack does.
func (c *cache[T]) get(ctx context.Context, key string, suffices func(T) bool, fetch func(context.Context, string) lookup[T]) lookup[T] {
	e := c.entry(key)
	e.mu.Lock()
	defer e.mu.Unlock()
	keep := shortKeep
	if e.result.found && !e.failed && (suffices == nil || suffices(e.result.value)) {
		keep = longKeep
	}
	if time.Since(e.fetched) < keep {
		return e.result
	}
	result := fetch(onBehalfOf(ctx, providers.Edit), key)
	result.err = classify(result.err)
	if ctx.Err() != nil {
		return result
	}
	if result.err == nil || e.fetched.IsZero() || e.result.err != nil {
		e.result = result
	}
	e.fetched, e.failed = time.Now(), result.err != nil
	return e.result
}

// require is get for what nothing can be done without, and so remembers no failure.
func (c *cache[T]) require(ctx context.Context, suffices func(T) bool, fetch func(context.Context) (T, error)) (T, error) {
	result := c.get(onBehalfOf(ctx, providers.Endpoints), "", suffices, func(ctx context.Context, _ string) lookup[T] {
		value, err := fetch(ctx)
		return lookup[T]{value: value, found: err == nil, err: err}
	})
	if result.err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.entries, "")
	}
	return result.value, result.err
}

func (c *cache[T]) entry(key string) *cacheEntry[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[string]*cacheEntry[T]{}
	}
	if c.entries[key] == nil {
		maps.DeleteFunc(c.entries, func(_ string, e *cacheEntry[T]) bool { return time.Since(e.used) > unusedKeep })
		c.entries[key] = &cacheEntry[T]{}
	}
	c.entries[key].used = time.Now()
	return c.entries[key]
}
