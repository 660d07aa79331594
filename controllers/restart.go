package controllers

import (
	"context"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// groupsAwaitedBy finds the groups whose endpoints have changed before their first pass, as after a restart.
// Their targets are not followed until then, so that pass must not wait its turn.
func (c *controller) groupsAwaitedBy(ctx context.Context, slice client.Object) (groups []model.Group) {
	service := serviceKey{slice.GetNamespace(), slice.GetLabels()[discoveryv1.LabelServiceName]}
	if providers.UrgencyOf(ctx) == providers.Resync {
		return nil
	}
	for _, id := range c.unfollowed(c.cluster.view(ctx), service) {
		c.targets.changes.note(id, service)
		groups = append(groups, id.Group)
	}
	return groups
}

func (c *controller) unfollowed(objects *view, service serviceKey) (ids []model.ID) {
	users := []model.Ref{model.ServiceRef(service.namespace, service.name)}
	for _, ingress := range objects.Ingresses(client.InNamespace(service.namespace), client.MatchingFields{byService: service.name}) {
		users = append(users, refOf(ingress))
	}
	for _, user := range users {
		for _, id := range c.store.balancersOf(user) {
			if _, known := c.targets.backends.Load(id); !known {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
