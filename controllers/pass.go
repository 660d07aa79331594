package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/loadline-io/loadline/internal/plan"
	"github.com/loadline-io/loadline/model"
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
	// reread means that the balancers are read afresh, to find drift.
	reread bool

	objects   *view
	claimants map[model.Ref]plan.Claimant
	findings  []model.Finding
	// wake is when the group next needs a pass, whatever happens meanwhile.
	wake time.Time
}

func (p *pass) wakeAt(when time.Time) {
	if p.wake.IsZero() || when.Before(p.wake) {
		p.wake = when
	}
}

func (p *pass) scheduleDriftCheck() {
	if p.options.ResyncPeriod <= 0 {
		return
	}
	if due := p.memory.nextDrift; due.Before(time.Now()) {
		if p.reread = !due.IsZero(); p.reread {
			for _, record := range p.store.records(p.group) {
				p.driver.Forget(record.ID)
			}
		}
		p.memory.nextDrift = time.Now().Add(wait.Jitter(p.options.ResyncPeriod, 0.1))
	}
	p.wakeAt(p.memory.nextDrift)
}

func (p *pass) run(ctx context.Context) error {
	p.objects, p.findings = p.cluster.viewFor(ctx, p.group), nil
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

	result, err := p.build(ctx, group)
	if err != nil {
		return err
	}
	p.findings = append(p.findings, result.Findings...)
	var failures []error
	// A replacement is the last, and must be built before the balancer that it replaces lets go.
	for i, planned := range slices.Backward(result.Balancers) {
		record := plan.Record{ID: planned.ID, InForce: planned.Inherited, Seats: map[model.Ref]plan.Seat{}}
		if i < len(records) {
			record = records[i]
		}
		err := (&provision{pass: p, planned: planned, record: record}).run(ctx)
		if errors.Is(err, errReplan) {
			return err
		}
		failures = append(failures, err)
	}
	if owner := p.group.Owner; !owner.IsZero() {
		failures = append(failures, p.releaseIfFree(ctx, owner, nil))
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
