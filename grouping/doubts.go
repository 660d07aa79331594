package grouping

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/loadline-io/loadline/model"
)

// shadowed warns of routes that no request can reach.
func shadowed(ordered []entry) (findings []model.Finding) {
	// Only a route that names the same host, or one that takes others too, can cover another.
	named, open := map[model.Host][]int{}, []int(nil)
	for i := range ordered {
		e, first, sameHost := &ordered[i], i, []int(nil)
		if len(e.Hosts) > 0 {
			sameHost = named[e.Hosts[0]]
		}
		for _, earlier := range [][]int{sameHost, open} {
			if j := slices.IndexFunc(earlier, func(j int) bool { return e.coveredBy(&ordered[j]) }); j >= 0 {
				first = min(first, earlier[j])
			}
		}
		if len(e.Hosts) == 0 || e.IsWide() {
			open = append(open, i)
		} else {
			for _, host := range e.Hosts {
				named[host] = append(named[host], i)
			}
		}
		// A redirect listed ahead of the real backend is the usual way to force HTTPS.
		if by := ordered[first]; first < i && by.Action.Redirect == nil && !reflect.DeepEqual(by.Action, e.Action) {
			findings = append(findings, model.Warn(e.Owner, model.RouteShadowed, e.Field,
				"it is never reached: %s (%s, %s) comes first and takes all its requests; narrow that route, or give this one a lower order",
				describe(*by.Route), by.Owner, by.Field))
		}
	}
	return findings
}

// coveredBy is true only if the other route takes every request that this one would.
func (e entry) coveredBy(other *entry) bool {
	if !other.Conditions.IsZero() || len(other.Hosts) > 0 && len(e.Hosts) == 0 {
		return false
	}
	for _, host := range e.Hosts {
		if !slices.Contains(other.Hosts, host) && len(other.Hosts) > 0 && (host.Type != model.ExactHost || !other.MatchesHost(host.Value)) {
			return false
		}
	}
	for i, s := range e.stems {
		covers := func(o stem) bool {
			whole := s.kind == model.ExactPath || s.kind == model.PrefixPath
			return o.kind == model.PrefixPath && o.admits(s) && (whole || o.text == "/" || len(s.text) > len(o.text))
		}
		if !slices.Contains(other.Paths, e.Paths[i]) && !slices.ContainsFunc(other.stems, covers) {
			return false
		}
	}
	return true
}

// orderDifferences warns a member that comes from AWS Load Balancer Controller where
// its answers will differ. Each warning shows a request that proves it.
func orderDifferences(listed, ordered []entry) (findings []model.Finding) {
	if !slices.ContainsFunc(ordered, func(e entry) bool { return e.member.Peer == model.AWS }) {
		return nil
	}
	for i, now := range ordered {
		for _, before := range ordered[i+1:] {
			if before.listed > now.listed || now.member.Peer != model.AWS && before.member.Peer != model.AWS ||
				!now.mayOverlap(before) || reflect.DeepEqual(now.Action, before.Action) {
				continue
			}
			if host, path, found := witness(now, before, listed, ordered); found {
				findings = append(findings, model.Warn(now.Owner, model.RouteOrderDiffers, now.Field,
					"this route answers %s%s, where AWS Load Balancer Controller would use %s (%s), which is listed first; to keep that, set --route-order=listed or an order value",
					host, path, before.Owner, before.Field))
				break
			}
		}
	}
	return findings
}

// witness looks for a request that the sorted order gives to now, and the listed order to before.
func witness(now, before entry, listed, ordered []entry) (host, path string, found bool) {
	fill := strings.NewReplacer("*", "x", "?", "x").Replace
	hosts := slices.Concat(now.Hosts, before.Hosts, []model.Host{{Value: "any.example"}})
	for _, h := range hosts {
		for _, p := range slices.Concat(now.Paths, before.Paths) {
			for _, suffix := range []string{"", "/x"} {
				host, path = fill(h.Value), cmp.Or(fill(p.Value), "/")+suffix
				takes := func(e entry) bool {
					return (e.listed == now.listed || e.Conditions.IsZero()) && e.MatchesHost(host) && e.MatchesPath(path)
				}
				if takes(now) && ordered[slices.IndexFunc(ordered, takes)].listed == now.listed && slices.IndexFunc(listed, takes) == before.listed {
					return host, path, true
				}
			}
		}
	}
	return "", "", false
}
