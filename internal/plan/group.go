package plan

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/loadline-io/loadline/api/v1alpha1"
	"github.com/loadline-io/loadline/grouping"
	"github.com/loadline-io/loadline/internal/ingest"
	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// Planner plans the groups of one provider.
type Planner struct {
	Options  Options
	Provider model.Provider
	Renderer providers.Renderer
}

// Claimant is an Ingress that asks to be in a group.
type Claimant struct {
	Ingress *networkingv1.Ingress
	Claim   ingest.Claim
}

// Ref identifies the Ingress.
func (c Claimant) Ref() model.Ref { return model.IngressRef(c.Ingress.Namespace, c.Ingress.Name) }

// reading is one version of an Ingress, read against the Services and Secrets of this moment.
type reading struct {
	version  *ingest.Version
	member   model.Member
	findings []model.Finding
	// underPresentClass is a held version under its class's present parameters, if they have changed.
	underPresentClass *reading
}

// Group is a group whose Ingresses have been read.
type Group struct {
	Planner
	group      model.Group
	records    []Record
	prohibited []model.ProhibitedTarget
	current    map[model.Ref]*reading
	// held[i] belongs to records[i]. A version that has not changed shares its reading with current.
	held []map[model.Ref]*reading
}

// Read reads the claimants, and the versions that the group's balancers hold.
func (p Planner) Read(group model.Group, claimants []Claimant, records []Record, objects ingest.Objects) *Group {
	reader := ingest.Reader{
		Objects: objects, Provider: p.Provider, DefaultTargetType: p.Options.DefaultTargetType,
		Capabilities: p.Renderer.Capabilities(nil),
	}
	// Only this group is on a gateway that others use too.
	if p.Provider == model.Azure && group.Name == model.DefaultGroup {
		reader.Prohibited = ingest.ProhibitedTargets(objects)
	}
	g := &Group{Planner: p, group: group, prohibited: reader.Prohibited, current: make(map[model.Ref]*reading, len(claimants))}
	for _, claimant := range claimants {
		version := ingest.VersionOf(claimant.Ingress, claimant.Claim.Class)
		member, findings := reader.Read(claimant.Ref(), claimant.Ingress.CreationTimestamp.Time, version)
		g.current[member.Ref] = &reading{version: &version, member: member, findings: append(findings, claimant.Claim.Findings...)}
	}
	g.records = slices.SortedFunc(slices.Values(records), func(a, b Record) int { return a.ID.Compare(b.ID) })
	for _, record := range g.records {
		held := map[model.Ref]*reading{}
		for ref, seat := range record.Seats {
			if seat.Held != nil && seat.HasRoutes() && p.Options.Watches(ref.Namespace) {
				held[ref] = readHeld(reader, ref, seat.Held, g.current[ref])
			}
		}
		g.held = append(g.held, held)
	}
	return g
}

func readHeld(reader ingest.Reader, ref model.Ref, version *ingest.Version, now *reading) *reading {
	var created time.Time
	if now != nil {
		if created = now.member.Created; now.version.Equal(version) {
			return now
		}
	}
	read := func(version *ingest.Version) *reading {
		member, findings := reader.Read(ref, created, *version)
		return &reading{version: version, member: member, findings: findings}
	}
	held := read(version)
	// An admin's change to a class must reach an Ingress that is stuck on its last good version.
	if now != nil && now.version.Class.Name == version.Class.Name && now.version.Class.Params != nil {
		rechecked := *version
		if rechecked.Class = now.version.Class; !rechecked.Equal(version) && !rechecked.Equal(now.version) {
			held.underPresentClass = read(&rechecked)
		}
	}
	return held
}

// members returns every version that might be served.
func (g *Group) members() []model.Member {
	var members []model.Member
	seen := map[*reading]bool{}
	for _, readings := range append([]map[model.Ref]*reading{g.current}, g.held...) {
		for _, ref := range sortedRefs(readings) {
			for r := readings[ref]; r != nil; r = r.underPresentClass {
				if !seen[r] && !model.AnyRefuses(r.findings) {
					seen[r] = true
					members = append(members, r.member)
				}
			}
		}
	}
	return members
}

// Fingerprint identifies what one version of a member asks of the provider, apart from its targets.
type Fingerprint [sha256.Size]byte

// FingerprintOf changes whenever the Ingress, or a Service or Secret that it uses, changes in a way that matters.
func FingerprintOf(member model.Member) Fingerprint {
	member.Backends = slices.Clone(member.Backends)
	for i := range member.Backends {
		member.Backends[i].Targets = nil
	}
	data, _ := json.Marshal(member) // a member is plain data
	return sha256.Sum256(data)
}

// Refusals holds what the provider itself has refused, by member and version.
type Refusals map[model.Ref]map[Fingerprint]model.Finding

// Result is a planned group.
type Result struct {
	// Balancers has one entry for each record, and one more if the group needs a new balancer.
	Balancers []Balancer
	Findings  []model.Finding
	// Unserved holds the claimants whose present version is on no balancer.
	Unserved []model.Member
}

// Resolver gives the facts about a balancer and its would-be members. It is nil offline.
type Resolver func(model.ID, []model.Member) (providers.Facts, error)

func (g *Group) builder(id model.ID, resolve Resolver, refusals Refusals) (b builder, err error) {
	b = builder{Group: g, refusals: refusals, checked: map[*reading][]model.Finding{}}
	if resolve != nil {
		b.facts, err = resolve(id, g.members())
	}
	if err == nil {
		b.capabilities = g.Renderer.Capabilities(b.facts)
	}
	return b, err
}

// Build settles and renders the group's balancers. Only the resolver can fail it.
func (g *Group) Build(resolve Resolver, refusals Refusals) (Result, error) {
	var result Result
	next := Record{ID: model.ID{Group: g.group}}
	// unplaced holds until a balancer has taken the claimants.
	active, unplaced := Active(g.records), true
	for i, record := range g.records {
		b, err := g.builder(record.ID, resolve, refusals)
		if err != nil {
			return Result{}, err
		}
		open := i >= active && unplaced
		balancer, findings, replace := b.balancer(record, g.held[i], open)
		next = Record{ID: model.ID{Group: g.group, Ordinal: record.ID.Ordinal + 1}, InForce: inherited(balancer.InForce)}
		if open && replace {
			balancer, findings, _ = b.balancer(record, g.held[i], false)
		}
		unplaced = unplaced && !balancer.Open
		result.Balancers, result.Findings = append(result.Balancers, balancer), append(result.Findings, findings...)
	}
	if unplaced && len(g.current) > 0 {
		b, err := g.builder(next.ID, resolve, refusals)
		if err != nil {
			return Result{}, err
		}
		balancer, findings, _ := b.balancer(next, nil, true)
		balancer.Inherited = next.InForce
		if result.Findings = append(result.Findings, findings...); len(balancer.Members) > 0 {
			result.Balancers = append(result.Balancers, balancer)
		}
	}
	for _, ref := range sortedRefs(g.current) {
		if !slices.ContainsFunc(result.Balancers, func(balancer Balancer) bool { return balancer.Served[ref].Current }) {
			result.Unserved = append(result.Unserved, g.current[ref].member)
		}
	}
	result.Findings = model.SortFindings(result.Findings)
	return result, nil
}

// inherited is what a replacement starts from: all that is in force, but for the name, which is taken.
func inherited(inForce grouping.InForce) grouping.InForce {
	inForce.Settings = slices.DeleteFunc(slices.Clone(inForce.Settings), func(s model.Setting) bool { return s.Name == model.NameSetting })
	return inForce
}

func (s Seat) released() bool { return s.State == v1alpha1.Removing || s.State == v1alpha1.Pending }

func sortedRefs[T any](byRef map[model.Ref]T) []model.Ref {
	return slices.SortedFunc(maps.Keys(byRef), model.Ref.Compare)
}
