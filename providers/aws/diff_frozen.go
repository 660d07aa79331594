package aws

import (
	"slices"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

func (d *differ) frozen(r rule) bool { return !r.foreign && !d.mayChange(r.owner) }

// keepFrozen changes what is wanted so that frozen members, and resources that are not ours, keep all
// that they rely on. A member that asks for the opposite is refused, not served without what it asked for.
func (d *differ) keepFrozen() {
	frozenPorts := d.frozenPorts()
	d.held = map[int32]bool{}
	for _, live := range d.now.listeners {
		frozen, want := frozenPorts[live.port], d.want.listener(live.port)
		if !frozen && !live.foreign && !slices.ContainsFunc(live.rules, func(r rule) bool { return r.foreign }) {
			continue
		}
		d.held[live.port] = true
		switch {
		case want == nil:
			d.keepListener(live, frozen)
		case live.foreign:
			d.block(providers.Create, listenerKind, want.name(), want.members, model.ProviderRefused,
				"port %d has a listener that Loadline did not make; delete it, or use another port", live.port)
		case frozen && changesHands(&live, want):
			d.block(providers.Update, listenerKind, live.name(), want.fallbackOrigins(), model.RouteConflict, "%s already holds port %d; use another", live.owner, live.port)
		case want.protocol != live.protocol:
			d.block(providers.Update, listenerKind, live.name(), want.members, model.Frozen,
				"it carries routes that may not change, and so cannot become %s; use another port", want.protocol)
		case frozen:
			d.keepSettings(live, want)
		}
		if frozen || want == nil {
			d.keepOpenings(live.port)
		}
	}
	if len(frozenPorts) > 0 {
		d.keepNetwork()
	}
}

// frozenPorts are those with a frozen route, and those that only redirect to one of them.
func (d *differ) frozenPorts() map[int32]bool {
	ports := map[int32]bool{}
	for _, l := range d.now.listeners {
		if !l.foreign && (!d.mayChange(l.owner) || slices.ContainsFunc(l.rules, d.frozen)) {
			ports[l.port] = true
		}
	}
	for _, l := range d.now.listeners {
		if !l.foreign && l.owner.IsZero() && ports[l.fallback.redirect.Port] && d.want.listener(l.port) == nil {
			ports[l.port] = true
		}
	}
	return ports
}

// keepListener wants a listener that no member does, less the routes that may go.
func (d *differ) keepListener(live listener, frozen bool) {
	if live.foreign {
		return
	}
	live.rules = nil
	if !live.owner.IsZero() && d.mayChange(live.owner) || !frozen {
		live.fallback, live.owner, live.tags = notFoundAction(), model.Ref{}, live.tags.withOwner(model.Ref{})
	}
	d.want.listeners = append(d.want.listeners, live)
	d.want.sortListeners()
}

func (d *differ) keepSettings(live listener, want *listener) {
	if !d.mayChange(live.owner) {
		want.fallback, want.owner, want.tags = live.fallback, live.owner, live.tags
	}
	if asked := d.portOrigins(model.TLSPolicySetting, live.port); len(asked) > 0 && want.tlsPolicy != live.tlsPolicy {
		d.block(providers.Update, listenerKind, live.name(), asked, model.Frozen,
			"its TLS policy stays %s while it carries frozen routes; ask for that policy, or release them", live.tlsPolicy)
	}
	if asked := d.portOrigins(model.ClientCertificatesSetting, live.port); len(asked) > 0 && !sameClientCertificates(live.clients, want.clients) {
		d.block(providers.Update, listenerKind, live.name(), asked, model.Frozen,
			"its client certificates stay as they are while it carries frozen routes; ask for the same, or release them")
	}
	want.clients = live.clients
	want.certificates = without(distinct(slices.Concat(live.certificates, want.allCertificates())), []string{live.certificate})
	want.tlsPolicy, want.certificate = live.tlsPolicy, live.certificate
}

func (d *differ) keepOpenings(port int32) {
	if d.now.front == nil || d.want.front == nil {
		return
	}
	onPort := func(o opening) bool { return o.port == port }
	live, want := filter(d.now.front.openings, onPort), filter(d.want.front.openings, onPort)
	if len(live) == 0 {
		return // nobody can reach the port, so there is nothing to keep
	}
	if asked := d.portOrigins(model.SourceRangesSetting, port); len(asked) > 0 && len(want) > 0 && len(without(live, want)) > 0 {
		d.block(providers.Update, securityGroupKind, d.now.front.name, asked, model.Frozen,
			"the source ranges of port %d stay as they are while it carries frozen routes; ask for those ranges, or release the routes", port)
	}
	d.want.front.openings = append(without(d.want.front.openings, want), live...)
}

// keepNetwork keeps a default from replacing what a frozen member may have asked for.
func (d *differ) keepNetwork() {
	live, want := d.now.balancer, d.want.balancer
	if len(d.originsOf(model.IPFamilySetting)) == 0 {
		want.family = live.family
	}
	if len(d.originsOf(model.SecurityGroupsSetting)) == 0 && !live.securityGroups.front {
		want.securityGroups, d.want.front = live.securityGroups, nil
	}
}
