package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/grouping"
	"github.com/loadline-io/loadline/internal/ingest"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/naming"
	"github.com/loadline-io/loadline/providers"
)

// Balancer is a planned balancer.
type Balancer struct {
	model.Balancer
	// Config is nil when there is nothing to serve and nothing to release.
	Config providers.Config
	// Served says which version of each member is served.
	Served map[model.Ref]Served
	// Frozen members have no usable version, so their resources stay as they are.
	Frozen []model.Ref
	// Followed are the backends whose targets must be kept current, frozen members' included.
	Followed []model.Backend
	// Outgoing are backends that this plan drops, and that serve until it is in place.
	Outgoing []model.Backend
	// InForce holds once the balancer serves this plan.
	InForce grouping.InForce
	// Inherited is what a new balancer takes over from the one that it replaces.
	Inherited grouping.InForce
	// Open means that it takes the group's Ingresses as they are now. Any other only keeps what it has.
	Open bool
}

// Served is the version of a member that a balancer serves.
type Served struct {
	Version *ingest.Version
	Member  *model.Member
	// Current is false for a last good version.
	Current bool
	Lost    []string
}

type builder struct {
	*Group
	facts        providers.Facts
	refusals     Refusals
	capabilities model.Capabilities
	checked      map[*reading][]model.Finding
}

// offer is one version of a member that a balancer might serve.
type offer struct {
	*reading
	fallback bool
	// objections are why it is out. Provisional ones hold only while the other offers stand.
	objections  []model.Finding
	provisional bool
}

// balancer serves each member's present version if it can, else its last good one.
// It also reports whether the members' settings need a new balancer.
func (b builder) balancer(record Record, held map[model.Ref]*reading, open bool) (_ Balancer, _ []model.Finding, replace bool) {
	offers := b.offers(record, held, open)
	refs := sortedRefs(offers)
	for {
		in, chosen := b.choose(record, held, refs, offers)
		composed := grouping.Compose(in)
		if model.AnyRefuses(composed.Findings) {
			strike(offers, chosen, composed.Findings)
			continue
		}
		balancer := b.assemble(record, in, composed, chosen)
		balancer.Open = open
		findings := composed.Findings
		if len(balancer.Members)+len(balancer.Released) > 0 {
			var rendered []model.Finding
			balancer.Config, rendered = b.Renderer.Render(balancer.Balancer, b.facts)
			if strike(offers, chosen, rendered) {
				continue
			}
			findings = append(findings, rendered...)
		}
		b.follow(&balancer, refs, held, chosen)
		return balancer, b.report(balancer, offers, findings), composed.Replace
	}
}

// offers lists each member's versions, the preferred one first.
func (b builder) offers(record Record, held map[model.Ref]*reading, open bool) map[model.Ref][]*offer {
	offers := map[model.Ref][]*offer{}
	if open {
		for ref, now := range b.current {
			offers[ref] = []*offer{{reading: now, objections: refusing(b.check(now))}}
		}
	}
	for ref, seat := range record.Seats {
		if !seat.HasRoutes() {
			continue
		}
		versions := offers[ref]
		// A member that is out of sight does not get even its last version applied again.
		outOfSight := seat.State == v1alpha1.Frozen && versions == nil
		if last := held[ref]; last != nil && !outOfSight {
			for _, r := range []*reading{last.underPresentClass, last} {
				if r != nil && (open || r == last) {
					versions = append(versions, &offer{reading: r, fallback: true, objections: refusing(b.check(r))})
				}
			}
		}
		offers[ref] = versions
	}
	return offers
}

// check adds the provider's word to what reading the Ingress found.
func (b builder) check(r *reading) []model.Finding {
	findings, done := b.checked[r]
	if done {
		return findings
	}
	if findings = r.findings; !model.AnyRefuses(findings) {
		findings = slices.Concat(findings, b.Renderer.Check(r.member, b.facts))
		if refused := b.refusals[r.member.Ref]; len(refused) > 0 {
			if finding, found := refused[FingerprintOf(r.member)]; found {
				findings = append(findings, finding)
			}
		}
	}
	b.checked[r] = findings
	return findings
}

// choose takes the first offer of each member that is still standing.
func (b builder) choose(record Record, held map[model.Ref]*reading, refs []model.Ref, offers map[model.Ref][]*offer) (grouping.Input, map[model.Ref]*offer) {
	in := grouping.Input{
		Name: naming.Balancer(b.Options.Install, b.Provider, record.ID), InForce: record.InForce,
		Capabilities: b.capabilities, RouteOrder: b.Options.RouteOrder, ConflictPolicy: b.Options.ConflictPolicy,
	}
	chosen := make(map[model.Ref]*offer, len(refs))
	for _, ref := range refs {
		seat := record.Seats[ref]
		i := slices.IndexFunc(offers[ref], func(o *offer) bool { return len(o.objections) == 0 })
		if i < 0 {
			if seat.HasRoutes() {
				in.Frozen = append(in.Frozen, ref)
			} else if !offers[ref][0].provisional {
				in.Waiting = append(in.Waiting, offers[ref][0].member)
			}
			continue
		}
		o := offers[ref][i]
		chosen[ref] = o
		candidate := grouping.Candidate{Member: o.member, Serving: seat.HasRoutes(), Fallback: o.fallback, Lost: seat.LostRoutes}
		if last := held[ref]; last != nil {
			candidate.Held, candidate.Unchanged = &last.member, last == o.reading
		}
		in.Candidates = append(in.Candidates, candidate)
	}
	return in, chosen
}

// strike takes the refused versions out, and reports whether there were any. A version that lost
// only to another's setting comes back when a version is struck for good, since that may be the one.
func strike(offers map[model.Ref][]*offer, chosen map[model.Ref]*offer, findings []model.Finding) bool {
	struck := map[*offer][]model.Finding{}
	forGood := false
	for _, finding := range refusing(findings) {
		if o := chosen[finding.Object]; o != nil {
			struck[o] = append(struck[o], finding)
			forGood = forGood || !isDissent(finding)
		}
	}
	if forGood {
		for versions := range maps.Values(offers) {
			for _, o := range versions {
				if o.provisional {
					o.objections, o.provisional = nil, false
				}
			}
		}
	}
	for o, objections := range struck {
		if provisional := !slices.ContainsFunc(objections, func(f model.Finding) bool { return !isDissent(f) }); !provisional || !forGood {
			o.objections, o.provisional = objections, provisional
		}
	}
	return len(struck) > 0
}

func isDissent(finding model.Finding) bool { return finding.Reason == model.GroupConflict }

func (b builder) assemble(record Record, in grouping.Input, composed grouping.Result, chosen map[model.Ref]*offer) Balancer {
	balancer := Balancer{
		Balancer: composed.Balancer, Frozen: in.Frozen, InForce: composed.InForce,
		Served:   make(map[model.Ref]Served, len(chosen)),
		Followed: slices.Clip(composed.Balancer.Backends),
	}
	balancer.ID, balancer.Name, balancer.Provider, balancer.Prohibited = record.ID, in.Name, b.Provider, b.prohibited
	for ref, o := range chosen {
		balancer.Served[ref] = Served{Version: o.version, Member: &o.member, Current: !o.fallback, Lost: composed.Lost[ref]}
	}
	for _, ref := range sortedRefs(record.Seats) {
		if record.Seats[ref].released() && chosen[ref] == nil {
			balancer.Released = append(balancer.Released, ref)
		}
	}
	return balancer
}

func (b builder) follow(balancer *Balancer, refs []model.Ref, held map[model.Ref]*reading, chosen map[model.Ref]*offer) {
	for _, ref := range balancer.Frozen {
		if known := cmp.Or(held[ref], b.current[ref]); known != nil {
			balancer.Followed = append(balancer.Followed, known.member.Backends...)
		}
	}
	for _, ref := range refs {
		if held[ref] == nil || chosen[ref] == nil || held[ref] == chosen[ref].reading {
			continue
		}
		for _, backend := range held[ref].member.Backends {
			if _, stays := balancer.Backend(backend.Key); !stays {
				balancer.Outgoing = append(balancer.Outgoing, backend)
			}
		}
	}
}

// report keeps the findings about present versions. Those about a last good
// version would point at fields that the Ingress no longer has.
func (b builder) report(balancer Balancer, offers map[model.Ref][]*offer, composed []model.Finding) []model.Finding {
	findings := slices.DeleteFunc(composed, func(f model.Finding) bool { return !balancer.Served[f.Object].Current })
	for ref, versions := range offers {
		if len(versions) == 0 || versions[0].fallback {
			continue
		}
		findings = append(append(findings, b.check(versions[0].reading)...), versions[0].objections...)
		if served, found := balancer.Served[ref]; found && !served.Current {
			findings = append(findings, model.Warn(ref, model.LastGoodRoutes, "",
				"balancer %s goes on serving its last good routes until its errors are mended", balancer.Name))
		} else if slices.Contains(balancer.Frozen, ref) {
			findings = append(findings, model.Warn(ref, model.Frozen, "",
				"its resources on balancer %s stay as they are until its errors are mended", balancer.Name))
		}
	}
	return findings
}

func refusing(findings []model.Finding) []model.Finding {
	var refusals []model.Finding
	for _, finding := range findings {
		if finding.Refuses {
			refusals = append(refusals, finding)
		}
	}
	return refusals
}
