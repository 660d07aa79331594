package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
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

	"github.com/loadline-io/loadline/internal/ingest"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// nodeDelay lets a burst of node changes become one update of every balancer.
const nodeDelay = time.Second

// targets follows endpoints on a queue of its own, so that pods coming and going never wait for rule changes.
type targets struct {
	cluster  *cluster
	driver   providers.Driver
	events   *events
	reported sync.Map // model.ID to the text of the failure that has had its events
	backends sync.Map // model.ID to []model.Backend
	services relation[model.ID, serviceKey]
	changes  endpointChanges

	started chan struct{}
	queue   workqueue.TypedRateLimitingInterface[model.ID]
}

func newTargets(cluster *cluster, driver providers.Driver, events *events) *targets {
	return &targets{cluster: cluster, driver: driver, events: events, started: make(chan struct{})}
}

func (t *targets) watch(mgr manager.Manager) error {
	options := queueOptions[model.ID]()
	options.Reconciler = t
	// Stale targets drop requests, so these retries stay quick.
	options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[model.ID](200*time.Millisecond, 30*time.Second)
	queue, err := ctrl.NewTyped("targets", mgr, options)
	if err != nil {
		return err
	}
	if t.cluster.gates != (gateNames{}) {
		err = queue.Watch(onChange(mgr, t.cluster.sight, &corev1.Pod{}, 0, t.usersOfPod, candidacyChanged))
	}
	return errors.Join(err,
		queue.Watch(source.TypedFunc[model.ID](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[model.ID]) error {
			t.queue = queue
			close(t.started)
			return nil
		})),
		queue.Watch(onChange(mgr, t.cluster.sight, &discoveryv1.EndpointSlice{}, 0, t.usersOfSlice, anyChange)),
		queue.Watch(onChange(mgr, t.cluster.sight, &corev1.Node{}, nodeDelay, t.all, nodeChanged)),
	)
}

func (t *targets) usersOfSlice(ctx context.Context, slice client.Object) []model.ID {
	service := serviceKey{slice.GetNamespace(), slice.GetLabels()[discoveryv1.LabelServiceName]}
	return t.noteChange(ctx, t.services.usersOf(service), service)
}

func (t *targets) usersOfPod(ctx context.Context, pod client.Object) (ids []model.ID) {
	for _, name := range t.cluster.servicesOfGated(ctx, pod) {
		service := serviceKey{pod.GetNamespace(), name}
		ids = append(ids, t.noteChange(ctx, t.services.usersOf(service), service)...)
	}
	return ids
}

func (t *targets) all(ctx context.Context, _ client.Object) []model.ID {
	return t.noteChange(ctx, t.services.allUsers(), anyService)
}

func (t *targets) noteChange(ctx context.Context, ids []model.ID, service serviceKey) []model.ID {
	if providers.UrgencyOf(ctx) != providers.Resync {
		for _, id := range ids {
			t.changes.note(id, service)
		}
	}
	return ids
}

func serviceOf(backend model.Backend) serviceKey {
	return serviceKey{backend.Key.Owner.Namespace, backend.Key.Service}
}

// nodeChanged ignores heartbeats, which the cache has trimmed away.
func nodeChanged(before, after client.Object) bool {
	a, b := before.(*corev1.Node), after.(*corev1.Node)
	same := equality.Semantic.DeepEqual
	return !same(a.Labels, b.Labels) || !same(a.Spec, b.Spec) || !same(a.Status, b.Status)
}

// follow sets the backends whose targets are kept current on a balancer.
func (t *targets) follow(id model.ID, backends []model.Backend) {
	backends = slices.Clone(backends)
	services := make([]serviceKey, len(backends))
	for i := range backends {
		backends[i].Targets = nil
		services[i] = serviceOf(backends[i])
	}
	t.services.set(id, services)
	t.backends.Store(id, backends)
	t.refresh(id)
}

func (t *targets) followed(id model.ID) []model.Backend {
	stored, _ := t.backends.Load(id)
	backends, _ := stored.([]model.Backend)
	return backends
}

func (t *targets) forget(id model.ID) {
	t.services.set(id, nil)
	t.backends.Delete(id)
	t.reported.Delete(id)
}

// refresh also mends what a pass wrote from a view that had gone stale meanwhile.
func (t *targets) refresh(id model.ID) {
	if <-t.started; t.changes.await(id) {
		t.queue.Add(id)
	} else {
		addLast(t.queue, id)
	}
}

// Reconcile sends a balancer's present targets to the driver.
func (t *targets) Reconcile(ctx context.Context, id model.ID) (reconcile.Result, error) {
	followed, found := t.backends.Load(id)
	if !found {
		return reconcile.Result{}, nil
	}
	changed, untilNextChange, done := t.changes.take(ctx, id)
	defer done()
	objects := t.cluster.view(ctx)
	backends := slices.Clone(followed.([]model.Backend))
	for i := range backends {
		backends[i].Targets, backends[i].Unresolved = ingest.Targets(backends[i], objects)
	}
	if objects.err != nil {
		return reconcile.Result{}, objects.err
	}
	urgent := slices.DeleteFunc(slices.Clone(backends), func(b model.Backend) bool { return !changed[serviceOf(b)] && !changed[anyService] })
	var err error
	if len(urgent) > 0 {
		err = t.driver.SetTargets(providers.WithUrgency(ctx, providers.Endpoints), id, urgent)
	}
	if len(urgent) < len(backends) {
		if err = t.driver.SetTargets(providers.WithUrgency(untilNextChange, providers.Resync), id, backends); untilNextChange.Err() != nil {
			return reconcile.Result{}, nil // the change has queued it again
		}
	}
	t.report(id, err, objects)
	if pending, waiting := errors.AsType[*providers.Pending](err); waiting {
		return reconcile.Result{RequeueAfter: max(pending.After, batchDelay)}, nil
	}
	if err != nil && ctx.Err() == nil {
		return reconcile.Result{}, fmt.Errorf("setting the targets of %s: %w", id, err)
	}
	return reconcile.Result{}, nil
}

// report tells the members whose targets the provider refuses, once for as long as it does.
func (t *targets) report(id model.ID, err error, objects *view) {
	if err == nil {
		t.reported.Delete(id)
		return
	}
	if before, _ := t.reported.Swap(id, err.Error()); before == err.Error() {
		return
	}
	for _, refusal := range refusalsIn(err) {
		for _, origin := range refusal.Blame {
			if member := objects.Member(origin.Object); member != nil {
				t.events.finding(member, providerFinding(origin.Object, origin.Field, refusal))
			}
		}
	}
}

// refusalsIn finds every refusal among joined errors, since each backend can fail by itself.
func refusalsIn(err error) (found []*providers.Refusal) {
	if joined, several := err.(interface{ Unwrap() []error }); several {
		for _, one := range joined.Unwrap() {
			found = append(found, refusalsIn(one)...)
		}
	} else if refusal, refused := errors.AsType[*providers.Refusal](err); refused {
		found = append(found, refusal)
	}
	return found
}
