package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// lookAgainAfter is how soon a group is planned again when a fault can mend itself at the provider.
const lookAgainAfter = 30 * time.Second

// errReplan ends a pass in which the provider refused a member, so that the next goes on without it.
var errReplan = errors.New("the provider refused a member")

// pass is one reconciliation of a group.
type pass struct {
	*controller
	group  model.Group
	memory *memory
	// began is when the first of the edits that this pass takes was seen.
	began time.Time

	objects   *view
	claimants map[model.Ref]plan.Claimant
	findings  []model.Finding
	// addresses are those of all the group's balancers.
	addresses []providers.Address
	// wake is when the group next needs a pass, whatever happens meanwhile.
	wake time.Time
}

func (p *pass) wakeAt(when time.Time) {
	if p.wake.IsZero() || when.Before(p.wake) {
		p.wake = when
	}
}

func (p *pass) run(ctx context.Context) error {
	p.objects, p.findings = p.cluster.viewFor(ctx, p.group), nil
	p.addresses = p.store.addressesOf(p.group)
	claimants := p.findClaimants()
	records, err := p.seatedRecords(ctx)
	if err != nil {
		return err
	}
	group := p.planner.Read(p.group, claimants, records, p.objects)
	if p.objects.err != nil {
		return p.objects.err
	}
	p.objects.settle()
	for _, other := range p.hosts.enforce(p.group, group) {
		p.queue.AddAfter(other, batchDelay)
	}

	result, err := p.build(ctx, group)
	if err != nil {
		return err
	}
	p.findings = append(p.findings, result.Findings...)
	for ref := range p.claimants {
		p.findings = append(p.findings, p.names.findingsOf(ref)...)
	}
	var failures []error
	// A replacement must be built before the balancers that it replaces let go.
	slices.SortStableFunc(result.Balancers, func(a, b plan.Balancer) int { return b.ID.Generation - a.ID.Generation })
	for _, planned := range result.Balancers {
		record := plan.Record{ID: planned.ID, InForce: planned.Inherited, Seats: map[model.Ref]plan.Seat{}}
		if i := slices.IndexFunc(records, func(r plan.Record) bool { return r.ID == planned.ID }); i >= 0 {
			record = records[i]
		}
		err := (&provision{pass: p, planned: planned, record: record}).run(ctx, result.Paused)
		if errors.Is(err, errReplan) {
			return err
		}
		failures = append(failures, err)
	}
	if owner := p.group.Owner; !owner.IsZero() && !p.options.DryRun {
		failures = append(failures, p.releaseIfFree(ctx, owner))
	}
	return errors.Join(append(failures, p.report(ctx))...)
}

func (p *pass) build(ctx context.Context, group *plan.Group) (plan.Result, error) {
	result, err := group.Build(plan.ResolverOf(ctx, p.driver), p.memory.refusals.active())
	if err != nil {
		for ref := range p.claimants {
			p.findings = append(p.findings, providerFinding(ref, "", err))
		}
		return plan.Result{}, errors.Join(fmt.Errorf("asking the provider: %w", err), p.report(ctx))
	}
	for _, finding := range result.Findings {
		switch finding.Reason { //nolint:exhaustive // every other fault is mended by an edit, which wakes the group
		case model.CertificateNotFound, model.ResourceNotFound, model.ProviderUnavailable, model.PermissionDenied, model.Frozen:
			p.wakeAt(time.Now().Add(lookAgainAfter))
		}
	}
	return result, nil
}
