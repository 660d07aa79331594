package controllers

import (
	"context"
	"sync"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/model"
)

type serviceKey struct{ namespace, name string }

// anyService stands for a change of nodes, which can touch every backend.
var anyService = serviceKey{}

func serviceOf(backend model.Backend) serviceKey {
	return serviceKey{backend.Key.Owner.Namespace, backend.Key.Service}
}

func serviceOfSlice(slice client.Object) serviceKey {
	return serviceKey{slice.GetNamespace(), slice.GetLabels()[discoveryv1.LabelServiceName]}
}

type serviceSet map[serviceKey]bool

func (s serviceSet) covers(backend model.Backend) bool { return s[serviceOf(backend)] || s[anyService] }

// endpointChanges holds, for each balancer, the Services whose targets are yet to be sent. The zero value is ready.
type endpointChanges struct {
	mu       sync.Mutex
	services map[model.ID]serviceSet
}

func (c *endpointChanges) note(id model.ID, service serviceKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.services == nil {
		c.services = map[model.ID]serviceSet{}
	}
	if c.services[id] == nil {
		c.services[id] = serviceSet{}
	}
	c.services[id][service] = true
}

func (c *endpointChanges) await(id model.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.services[id]) > 0
}

func (c *endpointChanges) take(id model.ID) serviceSet {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.services, id)
	return c.services[id]
}

func (c *endpointChanges) putBack(id model.ID, services serviceSet) {
	for service := range services {
		c.note(id, service)
	}
}

// turns keeps two queues from setting one balancer's targets at once. The zero value is ready.
type turns struct{ taken sync.Map } // model.ID to *turn

type turn struct {
	interrupt context.CancelFunc
	over      chan struct{}
}

// take waits for the other queue to finish with a balancer, or makes it. The context ends if the other does the same.
func (t *turns) take(ctx context.Context, id model.ID, interrupt bool) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	mine := &turn{interrupt: cancel, over: make(chan struct{})}
	for {
		other, taken := t.taken.LoadOrStore(id, mine)
		if !taken {
			return ctx, func() {
				cancel()
				t.taken.Delete(id)
				close(mine.over)
			}
		}
		if interrupt {
			other.(*turn).interrupt()
		}
		<-other.(*turn).over
	}
}
