package controllers

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/internal/ingest"
	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

const removeDirective = "$deleteFromPrimitiveList/finalizers"

func refOf(member client.Object) model.Ref { return ingest.RefOf(member) }

func (c *controller) finalizes(member client.Object) bool {
	return slices.Contains(member.GetFinalizers(), c.finalizer)
}

// stub is an empty object of a member's kind. A patch is decoded into one, since the cached object must not change.
func stub(ref model.Ref) client.Object {
	meta := metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}
	if ref.Kind == model.ServiceKind {
		return &corev1.Service{ObjectMeta: meta}
	}
	return &networkingv1.Ingress{ObjectMeta: meta}
}

func (c *controller) addFinalizer(ctx context.Context, member client.Object) error {
	if c.finalizes(member) {
		return nil
	}
	return c.patchFinalizers(ctx, member, "finalizers", c.finalizer)
}

// patchFinalizers touches only one entry, so that it cannot conflict with another writer.
func (c *controller) patchFinalizers(ctx context.Context, member client.Object, directive, finalizer string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,%q:[%q]}}`, member.GetUID(), directive, finalizer)
	if err := c.client.Patch(ctx, stub(refOf(member)), client.RawPatch(types.StrategicMergePatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating the finalizers of %s: %w", refOf(member), err)
	}
	return nil
}

// releaseIfFree lets go of a member that has no seat left and asks for none.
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
	member := objects.Member(ref)
	if member == nil || !p.finalizes(member) {
		return objects.err
	}
	if member.GetDeletionTimestamp() == nil {
		if _, claimed := p.classify(member, objects); claimed || objects.err != nil {
			return objects.err
		}
		if err := p.setAddresses(ctx, member, othersAddresses(member, p.addresses)); err != nil {
			return err
		}
	}
	return p.removeFinalizer(ctx, member)
}

// releaseUnwatched does without the cache, which may not hold the namespace.
func (p *pass) releaseUnwatched(ctx context.Context, ref model.Ref) error {
	member := stub(ref)
	err := p.live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, member)
	if apierrors.IsForbidden(err) {
		p.options.Logger.Error(err, "its resources are gone; if it still exists, remove the finalizer by hand", "member", ref.String(), "finalizer", p.finalizer)
		return nil
	}
	if err != nil || !p.finalizes(member) {
		return client.IgnoreNotFound(err)
	}
	if err := p.setAddresses(ctx, member, othersAddresses(member, p.addresses)); err != nil {
		return err
	}
	return p.removeFinalizer(ctx, member)
}

func (c *controller) removeFinalizer(ctx context.Context, member client.Object) error {
	return c.patchFinalizers(ctx, member, removeDirective, c.finalizer)
}

// published returns a copy of the addresses in a member's status. Both kinds spell them alike.
func published(member client.Object) (entries []networkingv1.IngressLoadBalancerIngress) {
	service, isService := member.(*corev1.Service)
	if !isService {
		return slices.Clone(member.(*networkingv1.Ingress).Status.LoadBalancer.Ingress)
	}
	for _, entry := range service.Status.LoadBalancer.Ingress {
		entries = append(entries, networkingv1.IngressLoadBalancerIngress{Hostname: entry.Hostname, IP: entry.IP})
	}
	return entries
}

func othersAddresses(member client.Object, ours []providers.Address) []networkingv1.IngressLoadBalancerIngress {
	return slices.DeleteFunc(published(member), func(entry networkingv1.IngressLoadBalancerIngress) bool {
		return slices.ContainsFunc(ours, func(address providers.Address) bool { return addressText(address) == entry.Hostname+entry.IP })
	})
}

func (c *controller) setAddresses(ctx context.Context, member client.Object, addresses []networkingv1.IngressLoadBalancerIngress) error {
	if equality.Semantic.DeepEqual(published(member), addresses) {
		return nil
	}
	if len(published(member)) > 0 && len(addresses) > 0 {
		c.events.addressChanged(member, addresses[0].Hostname+addresses[0].IP)
	}
	list, err := json.Marshal(addresses)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"loadBalancer":{"ingress":%s}}}`, member.GetUID(), list)
	if err := c.client.Status().Patch(ctx, stub(refOf(member)), client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("updating the address of %s: %w", refOf(member), err)
	}
	return nil
}

// addressesFor keeps the addresses at which the member listens. A Service that has lost
// all its ports gets none, since whatever answers there is someone else's.
func addressesFor(served plan.Served, addresses []providers.Address) (entries []networkingv1.IngressLoadBalancerIngress) {
	member := served.Member
	if member.Ref.Kind == model.ServiceKind && len(served.Lost) >= len(member.Ports) {
		return nil
	}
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
