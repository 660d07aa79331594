package cilium

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
	"github.com/loadline-io/loadline/providers/internal/kubeset"
)

// Driver keeps balancers' objects in the cluster.
type Driver struct {
	renderer
	*kubeset.Store

	mu sync.Mutex
	// loadedAt says when the agents should have each member's latest change.
	loadedAt map[model.ID]map[model.Ref]time.Time
}

// New returns a driver. The client must not be a cache. onCall, if set, hears of each call.
func New(options Options, cluster client.Client, onCall func(service, operation, result string)) *Driver {
	r := newRenderer(options)
	return &Driver{renderer: r, loadedAt: map[model.ID]map[model.Ref]time.Time{}, Store: kubeset.NewStore(kubeset.Options{
		Client: cluster, Install: options.Install, Provider: model.Cilium, OnCall: onCall,
		Places: []kubeset.Place{
			{APIVersion: configVersion, Kind: configKind, Namespace: options.Namespace},
			{APIVersion: "v1", Kind: serviceKind, Namespace: options.Namespace},
			{APIVersion: sliceVersion, Kind: sliceKind, Namespace: options.Namespace},
			{APIVersion: "v1", Kind: secretKind, Namespace: r.options.SecretsNamespace},
		},
	})}
}

type facts struct{}

func (facts) Provider() model.Provider { return model.Cilium }

// Resolve has nothing to look up.
func (*Driver) Resolve(context.Context, model.ID, []model.Member) (providers.Facts, error) {
	return facts{}, nil
}

// Observe returns a balancer's objects.
func (d *Driver) Observe(ctx context.Context, id model.ID) (providers.Config, error) {
	objects, err := d.Store.Observe(ctx, id)
	if err != nil {
		return nil, err
	}
	live := newConfig(id, objects)
	live.settling, _ = d.settling(id)
	return live, nil
}

// Apply runs one step.
func (d *Driver) Apply(ctx context.Context, given providers.Step) error {
	switch step := given.(type) {
	case kubeset.Step:
		return d.write(ctx, step)
	case settle:
		if members, wait := d.settling(step.id); len(members) > 0 {
			return &providers.Pending{Why: "Cilium's agents are loading the change", After: wait}
		}
		return nil
	}
	return &providers.Refusal{Reason: model.ProviderRefused, Err: errors.New("the step is another provider's")}
}

func (d *Driver) write(ctx context.Context, step kubeset.Step) error {
	if step.Object.Kind != configKind || step.About.Verb == providers.Delete {
		return d.Store.Apply(ctx, step)
	}
	if size := len(step.Object.Body.JSON()); size > mostBytes {
		return &providers.Refusal{Reason: model.QuotaExceeded, Err: fmt.Errorf(tooLarge, size>>10, mostBytes>>10)}
	}
	if err := d.Store.Apply(ctx, step); err != nil || d.options.PropagationDelay == 0 {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.loadedAt[step.ID] == nil {
		d.loadedAt[step.ID] = map[model.Ref]time.Time{}
	}
	for _, origin := range step.About.For {
		d.loadedAt[step.ID][origin.Object] = time.Now().Add(d.options.PropagationDelay)
	}
	return nil
}

// settling returns the members whose change is too recent to count on, and how long the first must wait.
func (d *Driver) settling(id model.ID) (members []model.Ref, wait time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	times := d.loadedAt[id]
	if maps.DeleteFunc(times, func(_ model.Ref, at time.Time) bool { return time.Now().After(at) }); len(times) == 0 {
		delete(d.loadedAt, id)
		return nil, 0
	}
	return slices.SortedFunc(maps.Keys(times), model.Ref.Compare), time.Until(slices.MinFunc(slices.Collect(maps.Values(times)), time.Time.Compare))
}

// SetTargets does nothing, since the agents follow EndpointSlices themselves.
func (*Driver) SetTargets(context.Context, model.ID, []model.Backend) error { return nil }

// Health lists the clusters. Their targets are the agents' to know.
func (d *Driver) Health(ctx context.Context, id model.ID, members ...model.Ref) (backends []providers.BackendHealth, _ error) {
	objects, err := d.Store.Observe(ctx, id)
	for _, c := range newConfig(id, objects).proxy().clusters {
		if len(members) == 0 || slices.Contains(members, c.owner()) {
			backends = append(backends, providers.BackendHealth{Resource: c.Name, Owner: c.owner(), Unprobed: true})
		}
	}
	return backends, err
}
