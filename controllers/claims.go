package controllers

import (
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/internal/ingest"
	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/model"
)

// classify is ingest.Classify, except that what serves is not moved by something its owner did not do.
func (c *controller) classify(ingress *networkingv1.Ingress, objects *view) (ingest.Claim, bool) {
	if !c.options.Plan.Watches(ingress.Namespace) {
		return ingest.Claim{}, false
	}
	options := c.options.Plan.Claiming()
	var held *ingest.Version
	for _, id := range c.store.balancersOf(refOf(ingress)) {
		if seat := c.store.seat(id, refOf(ingress)); seat.Held != nil && (seat.State == v1alpha1.Serving || seat.State == v1alpha1.Frozen) {
			if held = seat.Held; !held.NamesPlacement() {
				options.DefaultMode = id.Group.Mode() // a new default is for new Ingresses
			}
		}
	}
	claim, claimed := ingest.Classify(ingress, objects, options)
	// Without its IngressClass, the same name could mean other defaults and another group.
	classDeleted := held != nil && held.Class.Defined && !claim.Class.Defined && held.Class.Name == claim.Class.Name
	if classDeleted && !objects.MayRead(&networkingv1.IngressClass{}) {
		classDeleted = held.Class.Params != nil || held.Class.Peer != claim.Class.Peer
	}
	return claim, claimed && !classDeleted
}

// findClaimants returns the Ingresses that ask to be in the group.
func (p *pass) findClaimants() []plan.Claimant {
	p.claimants = map[model.Ref]plan.Claimant{}
	var claimants []plan.Claimant
	for _, ingress := range p.possibleMembers() {
		if _, seen := p.claimants[refOf(ingress)]; seen || ingress.DeletionTimestamp != nil {
			continue
		}
		if claim, claimed := p.classify(ingress, p.objects); claimed && claim.Group == p.group {
			claimant := plan.Claimant{Ingress: ingress, Claim: claim}
			p.claimants[claimant.Ref()], claimants = claimant, append(claimants, claimant)
		}
	}
	return claimants
}

func (p *pass) possibleMembers() []*networkingv1.Ingress {
	switch owner := p.group.Owner; {
	case p.group.Name == model.DefaultGroup:
		return p.objects.Ingresses()
	case p.group.Mode() == model.Shared:
		return append(p.objects.Ingresses(client.MatchingFields{byGroup: p.group.Name}), p.groupedByClass()...)
	case p.options.Plan.Watches(owner.Namespace):
		if ingress := p.objects.Ingress(owner); ingress != nil {
			return []*networkingv1.Ingress{ingress}
		}
	}
	return nil
}

func (p *pass) groupedByClass() (ingresses []*networkingv1.Ingress) {
	for _, class := range p.objects.IngressClasses() {
		name, hasParams := ingest.ParamsName(class)
		if !hasParams {
			continue
		}
		if params := p.objects.IngressClassParams(name); params != nil && params.Spec.Group != nil && params.Spec.Group.Name == p.group.Name {
			// The class may be the default one.
			for _, written := range []string{class.Name, ""} {
				ingresses = append(ingresses, p.objects.Ingresses(client.MatchingFields{byClass: written})...)
			}
		}
	}
	return ingresses
}
