package global

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/loadline-io/loadline/model"
)

// CheckTargets warns of what only the addresses of all sites can show.
func CheckTargets(policies []Policy, addresses func(*Policy, Destination) []string) (findings []model.Finding) {
	for _, p := range policies {
		var families []string
		for i, t := range p.Targets {
			known := addresses(&p, t.Destination)
			if len(known) == 0 {
				findings = append(findings, model.Warn(p.Object, model.BackendNotFound, fmt.Sprintf("%s.policy.targets[%d].destination", p.Field, i),
					"no entry %s is known here, so it gets no traffic; check its spelling and its cluster, or write a GlobalServiceEntry", t.Destination))
			} else if family := p.familiesOf(known); family != "" && t.Weight > 0 && !slices.Contains(families, family) {
				families = append(families, family)
			}
		}
		if len(families) > 1 {
			findings = append(findings, model.Warn(p.Object, model.IgnoredSetting, p.Field+".policy.targets",
				"their address families differ, and each family is shared only among the targets that have it, even a canary or a backup alone; give all the same, or set spec.ipType"))
		}
	}
	return findings
}

// familiesOf is empty for a host name, whose families only a resolver knows.
func (p *Policy) familiesOf(addresses []string) (families string) {
	for _, text := range addresses {
		switch address, _ := netip.ParseAddr(text); {
		case address.Is4() && p.IPv4:
			families += "4"
		case address.Is6() && p.IPv6:
			families += "6"
		}
	}
	return families
}
