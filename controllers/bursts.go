package controllers

import (
	"cmp"
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/model"
)

// longestBurst, in pauses, bounds how long a steady stream of edits can hold a group back.
const longestBurst = 15

// bursts lets edits to a group finish before a provider with slow, whole writes is sent the first of them.
type bursts struct {
	pause time.Duration

	mu      sync.Mutex
	byGroup map[model.Group]burst
}

type burst struct{ first, last time.Time }

func (c *controller) noteEdits(groupsOf func(context.Context, client.Object) []model.Group) func(context.Context, client.Object) []model.Group {
	return func(ctx context.Context, object client.Object) []model.Group {
		groups := groupsOf(ctx, object)
		for _, group := range groups {
			c.bursts.note(group, time.Now())
		}
		return groups
	}
}

func (b *bursts) note(group model.Group, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	current, going := b.byGroup[group]
	if !going {
		current.first = now
	}
	b.byGroup[group] = burst{first: current.first, last: now}
}

// wait returns how much longer the group should be left, and since when it has been. Once that is nothing, its burst is over.
func (b *bursts) wait(group model.Group, now time.Time) (left time.Duration, since time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	current := b.byGroup[group]
	if left := min(current.last.Add(b.pause).Sub(now), current.first.Add(longestBurst*b.pause).Sub(now)); left > 0 {
		return left, current.first
	}
	delete(b.byGroup, group)
	return 0, cmp.Or(current.first, now)
}
