package istio

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/naming"
	"github.com/loadline-io/loadline/providers/internal/kubeset"
)

// crossing finds the members that get a new host, or give up one's TLS, where there is a wildcard.
// Requests may be passing from one VirtualService to another, so their old routes go last.
func (c *change) crossing(keys []string) map[model.Ref]bool {
	members := map[model.Ref]bool{}
	if !slices.ContainsFunc(keys, model.IsPattern) {
		return members
	}
	for key, routes := range c.share.routes {
		for port, wanted := range routes {
			for _, r := range wanted {
				if live := c.hosts[key]; live == nil || !slices.ContainsFunc(live.routes[port], func(l route) bool { return l.label == r.label }) {
					members[r.owner] = true
				}
			}
		}
	}
	for _, key := range keys {
		for _, old := range cmp.Or(c.hosts[key], &virtualHost{}).offers {
			if c.share.replaces(old.label()) && !slices.ContainsFunc(c.share.offers[key], func(o offer) bool { return o.Member == old.Member }) {
				members[old.label().owner] = true
			}
		}
	}
	return members
}

// mergeHost leaves the old routes of some members in place, behind the new.
func (c *change) mergeHost(key string, lingering map[model.Ref]bool) {
	live := c.hosts[key]
	if live == nil {
		live = &virtualHost{}
	}
	routes, offers := table{}, c.mergeOffers(key, live.offers)
	for _, port := range ports {
		wanted := slices.Clip(c.share.routes[key][port])
		// A host that is going stays whole until then, since it still hides the wildcard.
		whole := len(wanted) == 0 && slices.ContainsFunc(live.routes[port], func(old route) bool { return lingering[old.owner] })
		for _, old := range live.routes[port] {
			if (whole || lingering[old.owner]) && c.share.replaces(old.label) && !slices.ContainsFunc(c.share.routes[key][port], old.contests) {
				wanted = append(wanted, old)
			}
		}
		routes[port] = interleave(c.withFrozenFallThrough(key, port, live.routes[port], offers), wanted, c.share.replaces)
	}
	blame := c.blameFor(live, routes, offers)
	if len(routes.all()) > 0 {
		c.putHost(key, sorted(slices.Concat(live.bound, c.binding(key, routes, offers))), routes, offers, blame)
	} else if c.hosts[key] != nil {
		c.drop(live.Object, blame)
	}
}

// withFrozenFallThrough keeps a frozen member's wildcard and host-less routes on just those hosts that its balancer names.
func (c *change) withFrozenFallThrough(key string, port int32, live []route, offers []offer) []route {
	ours := func(r route) bool { return r.balancer == c.share.balancer }
	frozen := func(r route) bool { return ours(r) && !c.share.replaces(r.label) }
	switch named := len(c.share.routes[key][port]) > 0; {
	case named && !slices.ContainsFunc(live, ours):
		for _, above := range []string{parentWildcard(key), anyHost} {
			if host := c.hosts[above]; host != nil && above != key && slices.ContainsFunc(host.routes[port], ours) {
				return slices.Concat(live, slices.DeleteFunc(slices.Clone(host.routes[port]), func(r route) bool { return !frozen(r) || !r.reaches(key) }))
			}
		}
	case !named && !slices.ContainsFunc(live, func(r route) bool { return frozen(r) && hostKey(r.host) == key }) &&
		(port == plainPort || !slices.ContainsFunc(offers, func(o offer) bool { return o.Balancer == c.share.balancer })):
		return slices.DeleteFunc(slices.Clone(live), ours)
	}
	return live
}

// blameFor lists the members whose own routes or certificates differ.
func (c *change) blameFor(live *virtualHost, routes table, offers []offer) (blame []model.Origin) {
	var owners []model.Ref
	for _, r := range slices.Concat(routes.all(), live.routes.all()) {
		if c.share.replaces(r.label) && !slices.Contains(owners, r.owner) {
			owners = append(owners, r.owner)
		}
	}
	for _, owner := range owners {
		own := func(routes []route) []route {
			return slices.DeleteFunc(slices.Clone(routes), func(r route) bool { return r.owner != owner || r.balancer != c.share.balancer })
		}
		offered := func(offers []offer) []offer {
			return slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return o.Member != owner.String() })
		}
		if !slices.EqualFunc(own(live.routes.all()), own(routes.all()), sameRoute) || !slices.Equal(offered(live.offers), offered(offers)) {
			blame = append(blame, model.Origin{Object: owner, Field: "spec.rules"})
		}
	}
	return blame
}

// binding lists the Gateways that a host's VirtualService needs.
func (c *change) binding(key string, routes table, offers []offer) (bound []string) {
	seen := map[label]bool{}
	for _, r := range routes[plainPort] {
		if r.host = ""; seen[r.label] {
			continue
		}
		seen[r.label] = true
		id, _ := model.ParseID(r.balancer) // a label that was tampered with has no Gateway
		name := naming.IstioHTTP(c.install, id, r.owner)
		if own := c.gateways[name] != nil; own && (!c.share.replaces(r.label) || c.share.plain[r.owner] != nil) {
			bound = append(bound, c.qualified(name))
		} else {
			bound = append(bound, c.globalName())
		}
	}
	if len(offers) > 0 {
		bound = append(bound, c.qualified(offers[0].Copy))
	}
	if len(bound) == 0 || len(offers) > 0 && c.global.serverFor(key) != nil {
		bound = append(bound, c.globalName())
	}
	return sorted(bound)
}

func (r *renderer) qualified(name string) string { return r.namespace + "/" + name }

func (c *change) putHost(key string, bound []string, routes table, offers []offer, blame []model.Origin) {
	if c.GlobalGateway == "" && slices.Contains(bound, c.globalName()) {
		c.put(c.gatewayObject(naming.IstioGlobal(c.install), plainServer(anyHost)), nil)
	}
	object := kubeset.Object{
		APIVersion: apiVersion, Kind: virtualServiceKind, Namespace: c.namespace, Name: naming.IstioHost(c.install, key),
		Annotations: map[string]string{hostAnnotation: key},
		Body:        kubeset.Encode(body[virtualServiceSpec]{virtualServiceSpec{Hosts: []string{key}, Gateways: bound, HTTP: routes.written()}}),
	}
	if len(offers) > 0 {
		text, _ := json.Marshal(offers) //nolint:gosec // plain data, in which a Secret is only named
		object.Annotations[certificatesAnnotation] = string(text)
	}
	c.put(object, blame)
}
