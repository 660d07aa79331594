package controllers

import (
	"context"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/loadline-io/loadline/model"
)

// scanForDrift goes through the balancers one at a time. The driver's pace may stretch a round past the period.
func (c *controller) scanForDrift(ctx context.Context) {
	for began := time.Now(); ; {
		select {
		case <-time.After(time.Until(began.Add(c.options.ResyncPeriod))):
		case <-ctx.Done():
			return
		}
		scanPeriod.Set(time.Since(began).Seconds())
		began = time.Now()
		for _, id := range slices.SortedFunc(slices.Values(c.store.ids()), model.ID.Compare) {
			if err := c.driver.Scan(ctx, id); ctx.Err() != nil {
				return
			} else if err != nil {
				c.options.Logger.Error(err, "scanning for drift", "balancer", id.String())
				continue
			}
			c.scanned.Store(id, true)
			c.resync(id.Group)
		}
	}
}

// resync queues a group behind all that someone is waiting for.
func (c *controller) resync(group model.Group) {
	c.edited.LoadOrStore(group, false)
	addLast(c.queue, group)
}

func addLast[Key comparable](queue workqueue.TypedRateLimitingInterface[Key], key Key) {
	if ranked, is := queue.(priorityqueue.PriorityQueue[Key]); is {
		ranked.AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority)}, key)
		return
	}
	queue.Add(key)
}
