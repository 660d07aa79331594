// Package grouping settles what the members of a balancer ask for: its settings, who holds
// a contested route, the order of routes, and who fits. It is pure.
package grouping

import (
	"cmp"
	"slices"

	"github.com/loadline-io/loadline/model"
)

// RouteOrder chooses how routes of one order value are sorted.
type RouteOrder string

// The route orders.
const (
	SpecificFirst RouteOrder = "specific" // as the Ingress specification says
	Listed        RouteOrder = "listed"   // as AWS Load Balancer Controller does
)

// ConflictPolicy chooses who gets a route that two members ask for.
type ConflictPolicy string

// The conflict policies.
const (
	Oldest       ConflictPolicy = "oldest" // whoever serves it now, else the oldest
	Alphabetical ConflictPolicy = "alphabetical"
)

// Candidate is one version of a member, offered for a place on a balancer.
type Candidate struct {
	model.Member
	// Serving means that the balancer serves some version of the member now.
	Serving bool
	// Held is that version, if it is known.
	Held *model.Member
	// Unchanged means that this is the version being served.
	Unchanged bool
	// Fallback means that it stands in for a newer version, or for a member that has moved away.
	Fallback bool
	// Lost is the member's entry in the previous Result.Lost.
	Lost []string
}

// InForce is what earlier passes decided for a balancer.
type InForce struct {
	Settings []model.Setting
	// Founder is the namespace that may change the settings that are at their defaults.
	// Without one, the record is new or was lost, and no default is known to be in force.
	Founder string
}

// Input is all that decides a balancer.
type Input struct {
	// Name is the balancer's, which consent to replace it must quote.
	Name       string
	Candidates []Candidate
	// Frozen members have resources on the balancer, but what they ask for is unknown.
	Frozen []model.Ref
	// Waiting members would be here but for a fault. They are incomplete.
	Waiting        []model.Member
	InForce        InForce
	Capabilities   model.Capabilities
	RouteOrder     RouteOrder
	ConflictPolicy ConflictPolicy
}

// Result is a composed balancer. If a finding refuses a candidate, only
// the findings are set, and the caller composes again without that version.
type Result struct {
	// Balancer lacks its identity and Released, which the caller knows.
	Balancer model.Balancer
	Findings []model.Finding
	InForce  InForce
	// Replace means that the settings need a new balancer, and that their owner has consented.
	Replace bool
	// Lost holds, for each member, digests of the routes that another member holds.
	Lost map[model.Ref][]string
}

// Compose builds one balancer. The order of the candidates makes no difference.
func Compose(in Input) Result {
	in.Candidates = slices.SortedFunc(slices.Values(in.Candidates), func(a, b Candidate) int { return compareAge(&a.Member, &b.Member) })
	settled := settle(in)
	if model.AnyRefuses(settled.findings) {
		return Result{Findings: settled.findings}
	}
	members, findings := placeRoutes(in.Candidates, settled.settings)
	lost, conflicts := resolveConflicts(in, members)
	usage, overflow := admit(in, members, settled.settings)
	findings = slices.Concat(settled.findings, findings, conflicts, overflow)
	if model.AnyRefuses(findings) {
		return Result{Findings: findings}
	}

	slices.SortFunc(members, func(a, b model.Member) int { return cmp.Or(cmp.Compare(a.Order, b.Order), a.Ref.Compare(b.Ref)) })
	listeners, doubts := buildListeners(members, settled.settings, in)
	balancer := model.Balancer{Settings: settled.settings, Origins: settled.origins, Listeners: listeners, Usage: usage}
	for _, member := range members {
		balancer.Members = append(balancer.Members, member.Ref)
		balancer.Backends = append(balancer.Backends, member.Backends...)
	}
	slices.SortFunc(balancer.Members, model.Ref.Compare)
	slices.SortFunc(balancer.Backends, func(a, b model.Backend) int { return a.Key.Compare(b.Key) })
	return Result{Balancer: balancer, Findings: append(findings, doubts...), InForce: settled.inForce, Replace: settled.replace, Lost: lost}
}

// compareAge puts the oldest first. No timestamp is newest, and ties go by namespace/name.
func compareAge(a, b *model.Member) int {
	return cmp.Or(trueFirst(!a.Created.IsZero(), !b.Created.IsZero()), a.Created.Compare(b.Created), a.Ref.Compare(b.Ref))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
