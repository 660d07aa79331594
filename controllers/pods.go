package controllers

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/model"
)

// For a provider that reads pods, these decide when a backend's probe or target port may have changed.

func (c *controller) usersOfPod(ctx context.Context, pod client.Object) (groups []model.Group) {
	for _, name := range c.cluster.view(ctx).servicesOf(pod) {
		groups = append(groups, c.cluster.users.usersOf(model.ServiceRef(pod.GetNamespace(), name))...)
	}
	return groups
}

func podChanged(before, after client.Object) bool {
	a, b := before.(*corev1.Pod), after.(*corev1.Pod)
	return !maps.Equal(a.Labels, b.Labels) || !a.DeletionTimestamp.Equal(b.DeletionTimestamp) || !equality.Semantic.DeepEqual(a.Status, b.Status)
}

func (c *controller) usersOfSlice(_ context.Context, slice client.Object) []model.Group {
	service := serviceOfSlice(slice)
	return c.cluster.users.usersOf(model.ServiceRef(service.namespace, service.name))
}

func slicePortsChanged(before, after client.Object) bool {
	a, b := before.(*discoveryv1.EndpointSlice), after.(*discoveryv1.EndpointSlice)
	return !equality.Semantic.DeepEqual(a.Ports, b.Ports) || (len(a.Endpoints) == 0) != (len(b.Endpoints) == 0)
}
