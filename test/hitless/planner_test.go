package hitless

import (
	"slices"
	"testing"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// informed gives plan.After, which knows no cloud, the facts that the controller would have.
type informed struct {
	providers.Driver
	t       *testing.T
	id      model.ID
	served  []model.Ref
	members map[model.Ref][]model.Member
}

// Capabilities keeps nothing spare, so that a balancer can fill up, as an adopted one may.
func (d informed) Capabilities(providers.Facts) model.Capabilities {
	capabilities := d.Driver.Capabilities(d.facts(nil))
	capabilities.Quotas = slices.Clone(capabilities.Quotas)
	for i := range capabilities.Quotas {
		capabilities.Quotas[i].Spare = 0
	}
	return capabilities
}

func (d informed) Check(member model.Member, _ providers.Facts) []model.Finding {
	d.members[member.Ref] = append(d.members[member.Ref], member)
	return d.Driver.Check(member, d.facts([]model.Member{member}))
}

func (d informed) Render(balancer model.Balancer, _ providers.Facts) (providers.Config, []model.Finding) {
	var versions []model.Member
	for _, ref := range balancer.Members {
		versions = append(versions, d.members[ref]...)
	}
	// plan.After only shows where a change ends, and so names nobody whose resources are to go.
	balancer.Released = slices.DeleteFunc(slices.Clone(d.served), func(ref model.Ref) bool { return slices.Contains(balancer.Members, ref) })
	return d.Driver.Render(balancer, d.facts(versions))
}

func (d informed) facts(members []model.Member) providers.Facts {
	facts, err := d.Resolve(d.t.Context(), d.id, members)
	must(d.t, err)
	return facts
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
