package controllers

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrl "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// nodeDelay lets a burst of node changes become one update of every balancer.
const nodeDelay = time.Second

// lane is a queue of balancers, which can be added to once it has started.
type lane struct {
	started chan struct{}
	queue   workqueue.TypedRateLimitingInterface[model.ID]
}

func (l *lane) open(mgr manager.Manager, name string, work reconcile.TypedFunc[model.ID]) (ctrl.TypedController[model.ID], error) {
	l.started = make(chan struct{})
	options := queueOptions[model.ID]()
	// Stale targets drop requests, so these retries stay quick.
	options.Reconciler, options.RateLimiter = work, workqueue.NewTypedItemExponentialFailureRateLimiter[model.ID](200*time.Millisecond, 30*time.Second)
	queue, err := ctrl.NewTyped(name, mgr, options)
	if err != nil {
		return nil, err
	}
	return queue, queue.Watch(source.TypedFunc[model.ID](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[model.ID]) error {
		l.queue = queue
		close(l.started)
		return nil
	}))
}

func (l *lane) ready() workqueue.TypedRateLimitingInterface[model.ID] {
	<-l.started
	return l.queue
}

func (t *targets) watch(mgr manager.Manager) error {
	_, checksErr := t.checks.open(mgr, "target-checks", t.check)
	queue, err := t.fresh.open(mgr, "targets", t.sendChanges)
	if err != nil {
		return err
	}
	if t.cluster.gates != (gateNames{}) {
		err = queue.Watch(onChange(mgr, t.cluster.sight, &corev1.Pod{}, 0, t.usersOfPod, candidacyChanged))
	}
	return errors.Join(err, checksErr,
		queue.Watch(onChange(mgr, t.cluster.sight, &discoveryv1.EndpointSlice{}, 0, t.usersOfSlice, anyChange)),
		queue.Watch(onChange(mgr, t.cluster.sight, &corev1.Service{}, 0, t.usersOfService, portsChanged)),
		queue.Watch(onChange(mgr, t.cluster.sight, &corev1.Node{}, nodeDelay, t.all, nodeChanged)),
	)
}

func (t *targets) usersOfSlice(ctx context.Context, slice client.Object) []model.ID {
	return t.noteChange(ctx, serviceOfSlice(slice))
}

func (t *targets) usersOfService(ctx context.Context, service client.Object) []model.ID {
	return t.noteChange(ctx, serviceKey{service.GetNamespace(), service.GetName()})
}

func (t *targets) usersOfPod(ctx context.Context, pod client.Object) (ids []model.ID) {
	for _, name := range t.cluster.servicesOfGated(ctx, pod) {
		ids = append(ids, t.noteChange(ctx, serviceKey{pod.GetNamespace(), name})...)
	}
	return ids
}

func (t *targets) all(ctx context.Context, _ client.Object) []model.ID {
	return t.noteChange(ctx, anyService)
}

// noteChange passes over the first listing, which each balancer's first check covers.
func (t *targets) noteChange(ctx context.Context, service serviceKey) (ids []model.ID) {
	switch {
	case providers.UrgencyOf(ctx) == providers.Resync:
	case service == anyService:
		ids = append(slices.DeleteFunc(t.store.ids(), t.isFollowed), t.services.allUsers()...)
	default:
		// In this order, a balancer that is followed meanwhile is not missed.
		ids = append(t.unfollowed(t.cluster.view(ctx), service), t.services.usersOf(service)...)
	}
	for _, id := range ids {
		t.changes.note(id, service)
	}
	return ids
}

func portsChanged(before, after client.Object) bool {
	return !equality.Semantic.DeepEqual(before.(*corev1.Service).Spec.Ports, after.(*corev1.Service).Spec.Ports)
}

// nodeChanged ignores heartbeats, which the cache has trimmed away.
func nodeChanged(before, after client.Object) bool {
	a, b := before.(*corev1.Node), after.(*corev1.Node)
	same := equality.Semantic.DeepEqual
	return !same(a.Labels, b.Labels) || !same(a.Spec, b.Spec) || !same(a.Status, b.Status)
}
