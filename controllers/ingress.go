package controllers

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

func (c *controller) finalizes(ingress *networkingv1.Ingress) bool {
	return slices.Contains(ingress.Finalizers, c.finalizer)
}

// stub is what a patch is decoded into, since the cached object must not change.
func stub(ingress *networkingv1.Ingress) *networkingv1.Ingress {
	return &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: ingress.Namespace, Name: ingress.Name}}
}

func (c *controller) addFinalizer(ctx context.Context, ingress *networkingv1.Ingress) error {
	if c.finalizes(ingress) {
		return nil
	}
	return c.patchFinalizers(ctx, ingress, "finalizers")
}

// patchFinalizers touches only our own entry, so that it cannot conflict with another writer.
func (c *controller) patchFinalizers(ctx context.Context, ingress *networkingv1.Ingress, directive string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,%q:[%q]}}`, ingress.UID, directive, c.finalizer)
	if err := c.client.Patch(ctx, stub(ingress), client.RawPatch(types.StrategicMergePatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating the finalizers of %s: %w", refOf(ingress), err)
	}
	return nil
}

// releaseIfFree lets go of an Ingress that has no seat left and asks for none.
// It takes back the addresses that were ours, and leaves any that another controller wrote.
func (p *pass) releaseIfFree(ctx context.Context, ref model.Ref) error {
	switch {
	case len(p.store.balancersOf(ref)) > 0:
		return nil
	case p.options.Plan.Deprovisions(ref.Namespace):
		return p.releaseUnwatched(ctx, ref)
	case !p.options.Plan.Watches(ref.Namespace):
		return nil
	}
	objects := p.cluster.view(ctx)
	ingress := objects.Ingress(ref)
	if ingress == nil || !p.finalizes(ingress) {
		return objects.err
	}
	if ingress.DeletionTimestamp == nil {
		if _, claimed := p.classify(ingress, objects); claimed || objects.err != nil {
			return objects.err
		}
		if err := p.setAddresses(ctx, ingress, othersAddresses(ingress, p.addresses)); err != nil {
			return err
		}
	}
	return p.removeFinalizer(ctx, ingress)
}

// releaseUnwatched does without the cache, which may not hold the namespace.
func (p *pass) releaseUnwatched(ctx context.Context, ref model.Ref) error {
	ingress := &networkingv1.Ingress{}
	err := p.live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, ingress)
	if apierrors.IsForbidden(err) {
		p.options.Logger.Error(err, "its resources are gone; if the Ingress still exists, remove the finalizer by hand", "ingress", ref.String(), "finalizer", p.finalizer)
		return nil
	}
	if err != nil || !p.finalizes(ingress) {
		return client.IgnoreNotFound(err)
	}
	if err := p.setAddresses(ctx, ingress, othersAddresses(ingress, p.addresses)); err != nil {
		return err
	}
	return p.removeFinalizer(ctx, ingress)
}

func (c *controller) removeFinalizer(ctx context.Context, ingress *networkingv1.Ingress) error {
	return c.patchFinalizers(ctx, ingress, "$deleteFromPrimitiveList/finalizers")
}

func othersAddresses(ingress *networkingv1.Ingress, ours []providers.Address) []networkingv1.IngressLoadBalancerIngress {
	return slices.DeleteFunc(slices.Clone(ingress.Status.LoadBalancer.Ingress), func(entry networkingv1.IngressLoadBalancerIngress) bool {
		return slices.ContainsFunc(ours, func(address providers.Address) bool { return addressText(address) == entry.Hostname+entry.IP })
	})
}

func (c *controller) setAddresses(ctx context.Context, ingress *networkingv1.Ingress, addresses []networkingv1.IngressLoadBalancerIngress) error {
	if equality.Semantic.DeepEqual(ingress.Status.LoadBalancer.Ingress, addresses) {
		return nil
	}
	if len(ingress.Status.LoadBalancer.Ingress) > 0 && len(addresses) > 0 {
		c.events.addressChanged(ingress, addresses[0].Hostname+addresses[0].IP)
	}
	list, err := json.Marshal(addresses)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"loadBalancer":{"ingress":%s}}}`, ingress.UID, list)
	if err := c.client.Status().Patch(ctx, stub(ingress), client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating the address of %s: %w", refOf(ingress), err)
	}
	return nil
}

// addressesFor keeps the addresses at which the member listens.
func addressesFor(member *model.Member, addresses []providers.Address) (entries []networkingv1.IngressLoadBalancerIngress) {
	for _, address := range addresses {
		if !slices.ContainsFunc(member.Ports, func(port model.Port) bool { return port.Private == address.Private }) {
			continue
		}
		entry := networkingv1.IngressLoadBalancerIngress{Hostname: address.Hostname}
		if address.Hostname == "" {
			entry.IP = address.IP.String()
		}
		entries = append(entries, entry)
	}
	return entries
}

func addressText(address providers.Address) string {
	if address.Hostname != "" {
		return address.Hostname
	}
	return address.IP.String()
}

func parseAddress(address v1alpha1.Address) providers.Address {
	if ip, err := netip.ParseAddr(address.Value); err == nil {
		return providers.Address{IP: ip, Private: address.Private}
	}
	return providers.Address{Hostname: address.Value, Private: address.Private}
}
