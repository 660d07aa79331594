package controllers

import (
	"context"
	"sync"

	"github.com/loadline-io/loadline/model"
)

// anyService stands for a change of nodes, which can touch every backend.
var anyService = serviceKey{}

type serviceKey struct{ namespace, name string }

// endpointChanges lets a fresh change of endpoints cut in ahead of the check of a balancer's other targets.
type endpointChanges struct {
	mu       sync.Mutex
	services map[model.ID]map[serviceKey]bool
	checks   map[model.ID]context.CancelFunc
}

func (c *endpointChanges) note(id model.ID, service serviceKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	link(&c.services, id, service)
	if interrupt := c.checks[id]; interrupt != nil {
		interrupt()
	}
}

func (c *endpointChanges) await(id model.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.services[id]) > 0
}

// take returns the Services that have changed, and a context that ends when another does.
func (c *endpointChanges) take(ctx context.Context, id model.ID) (changed map[serviceKey]bool, _ context.Context, done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed = c.services[id]
	delete(c.services, id)
	if c.checks == nil {
		c.checks = map[model.ID]context.CancelFunc{}
	}
	ctx, cancel := context.WithCancel(ctx)
	c.checks[id] = cancel
	return changed, ctx, func() {
		cancel()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.checks, id)
	}
}
